"""Picks out, from all that is said in a room, what is said to an employee."""

import re

from nlu.words.cleaning import clean
from nlu.words.sounds import syllables

AWAKE_SECONDS = 8

_GREETING = re.compile(r"\W*(?:(?:你好|嗨|嘿|喂|哎|hi\b|hey\b)\W*)?", re.IGNORECASE)


class Waking:
    def __init__(self, names: list[str]) -> None:
        letters = ("".join(filter(str.isalnum, clean(name))) for name in names)
        # One syllable is heard in too many words.
        self._names = sorted((name for name in letters if len(name) > 1), key=len, reverse=True)
        self._awake_until = -1.0

    def command_in(self, text: str, began: float, ended: float) -> str | None:
        """What follows the name, or the sentence after a name said alone. Empty for that name, and `None` for chatter.

        A name in the middle of a sentence is talk about the employee, and not to it.
        """
        was_awake, self._awake_until = began <= self._awake_until, -1.0
        rest = self._after_name(text)
        if rest is None:
            return text if was_awake else None
        while (shorter := self._after_name(rest)) is not None:
            rest = shorter
        if not _GREETING.fullmatch(rest):
            return rest
        self._awake_until = ended + AWAKE_SECONDS
        return ""

    def _after_name(self, text: str) -> str | None:
        greeting = _GREETING.match(text)
        assert greeting
        letters = [(at, char) for at, char in enumerate(clean(text)) if char.isalnum()]
        for heard in (letters, [each for each in letters if each[0] >= greeting.end()]):
            for name in self._names:
                pairs = zip(name, heard, strict=False)
                if len(heard) >= len(name) and all(set(syllables(a)) & set(syllables(b)) for a, (_, b) in pairs):
                    return re.sub(r"^\W+", "", text[heard[len(name) - 1][0] + 1 :])
        return None
