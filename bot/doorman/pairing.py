"""The one-time codes that make a platform's first admin. They live in memory only, so a restart ends them."""

import re
import secrets
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

PLATFORMS = {"dingtalk": "钉钉", "wecom": "企业微信", "web": "网页"}
CODE_SECONDS = 1800
GUESSES_EACH = 5
GUESSES_IN_ALL = 50

_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_SAID = re.compile(r"(?P<word>配对码?)?\W*(?P<first>[A-Z0-9]{4})\W{0,3}(?P<second>[A-Z0-9]{4})\W*")
_IN_A_SENTENCE = re.compile(
    rf"(?P<word>配对)码?是?\W{{0,5}}(?P<first>[{_LETTERS}]{{4}})-(?P<second>[{_LETTERS}]{{4}})(?![A-Z0-9-])"
)


@dataclass(frozen=True)
class Guess:
    code: str
    is_announced: bool
    """It began with 配对."""


def guess_in(text: str) -> Guess | None:
    """One at most, however many the text holds."""
    text = unicodedata.normalize("NFKC", text[:300]).upper().strip()
    said = _SAID.fullmatch(text) or _IN_A_SENTENCE.search(text)
    return Guess(f"{said['first']}-{said['second']}", bool(said["word"])) if said else None


@dataclass
class _Code:
    text: str
    ends_at: float
    misses: Counter[str] = field(default_factory=Counter)


class Pairing:
    def __init__(self) -> None:
        self._codes: dict[str, _Code] = {}

    def issue(self, channel: str, now: float) -> str:
        text = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(2))
        self._codes[channel] = _Code(text, now + CODE_SECONDS)
        return text

    def is_open(self, channel: str, now: float) -> bool:
        code = self._codes.get(channel)
        return code is not None and now < code.ends_at and code.misses.total() < GUESSES_IN_ALL

    def channel_of(self, guess: Guess) -> str | None:
        """Whose code this is, wherever it was said."""
        return next((name for name, code in self._codes.items() if secrets.compare_digest(code.text, guess.code)), None)

    def accepts(self, channel: str, account: str, guess: Guess, now: float) -> bool:
        """Counts a miss."""
        if not self.is_open(channel, now) or self._codes[channel].misses[account] >= GUESSES_EACH:
            return False
        is_right = self.channel_of(guess) == channel
        self._codes[channel].misses[account] += not is_right
        return is_right

    def end(self, channel: str) -> None:
        self._codes.pop(channel, None)
