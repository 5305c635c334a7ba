"""How far a step has come, for a skill that does many things in one try."""


class Checkpoint:
    """A short text that the step's later tries can read. This one lasts as long as its process; a node's is in SQL."""

    _text = ""

    def load(self) -> str:
        """What a try of this step saved last, on any node. Empty if none has."""
        return self._text

    def save(self, text: str) -> None:
        """Returns once it is committed. Raises `Failure` if the try is no longer wanted, so save before each effect."""
        self._text = text
