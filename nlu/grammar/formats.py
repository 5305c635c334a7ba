"""做成PDF: kinds of file that are asked for, and that no built-in skill makes."""

from nlu.grammar.patterns import Phrase
from nlu.words.tagging import Token

_ONLY_SPOKEN_OF = "url/opinion/already | that/de format | dont/except/not format"


def unmade_format(tokens: list[Token]) -> tuple[str, str] | None:
    """Its name, and the same message asking for a workbook."""
    phrase = Phrase(tokens)
    if not (found := phrase.find("format")) or phrase.has(_ONLY_SPOKEN_OF):
        return None
    (word,) = found.tokens
    asking = "".join("Excel" if token is word else token.said for token in tokens)
    return word.said, "做成Excel" if phrase.has("asks/ma") else asking
