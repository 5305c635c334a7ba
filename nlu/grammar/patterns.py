"""Regular expressions over tagged words.

A pattern is written like any regular expression, but each atom is one word: `send` is a word with that tag, `to/at`
has either tag, `!de` lacks it, `contact&!value` meets both tests, and `.` is any word. A word without a tag is
`unknown`, and also a `verb`, `noun`, `adjective` or `other` by jieba. One that an earlier pattern took is `used`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

from nlu.words.tagging import Token

_PART = re.compile(r"\(\?P<\w+>|\(\?[=!]|\{[\d,]+\}|(?P<atom>[a-z!][a-z/&!]*|\.)|\S")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    parts = [_atom(part[0]) if part["atom"] else part[0] for part in _PART.finditer(pattern)]
    opened = []
    for index, (part, following) in enumerate(pairwise([*parts, ""])):
        if part[0] == "(" and part[-1] != ")":
            opened.append(index)
        elif part == ")" and parts[start := opened.pop()] == "(" and following.startswith(("*", "+", "{")):
            # Each round of a repeated group is final, so that no message can take exponential time.
            parts[start] = "(?>"
    return re.compile("".join(parts))


def _atom(tests: str) -> str:
    looks = (
        f"(?{'!' if test[0] == '!' else '='}[^>]*,(?:{test.lstrip('!').replace('/', '|')}),)"
        for test in tests.split("&")
        if test != "."
    )
    return f"(?:<{''.join(looks)}[^>]*+>)"


def _tags(token: Token) -> str:
    return ",".join(token.senses or ("unknown", token.kind))


@dataclass(frozen=True)
class Match:
    tokens: list[Token]
    groups: dict[str, list[Token]]

    def __getitem__(self, group: str) -> list[Token]:
        return self.groups[group]


class Phrase:
    """Words to match patterns against. Fillers and politeness are passed over."""

    def __init__(self, tokens: Iterable[Token], *, with_soft: bool = False) -> None:
        self.tokens = [token for token in tokens if with_soft or not token.soft]
        self.used: set[Token] = set()
        self._encode()

    def _encode(self) -> None:
        codes = [f"<,{'used' if token in self.used else _tags(token)},>" for token in self.tokens]
        self._text = "".join(codes)
        self._offsets = list(accumulate(map(len, codes), initial=0))

    def _match(self, found: re.Match[str]) -> Match:
        def between(start: int, end: int) -> list[Token]:
            return self.tokens[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]

        return Match(between(*found.span()), {name: between(*found.span(name)) for name in found.re.groupindex})

    def has(self, pattern: str) -> bool:
        return _compiled(pattern).search(self._text) is not None

    def find(self, pattern: str) -> Match | None:
        found = _compiled(pattern).search(self._text)
        return self._match(found) if found else None

    def scan(self, pattern: str) -> list[Match]:
        return [self._match(found) for found in _compiled(pattern).finditer(self._text)]

    def take(self, pattern: str) -> list[Match]:
        """Every match. No later pattern can have its words."""
        matches = self.scan(pattern)
        self.use(token for match in matches for token in match.tokens)
        return matches

    def take_words(self, pattern: str) -> list[Token]:
        return [token for match in self.take(pattern) for token in match.tokens]

    def use(self, tokens: Iterable[Token]) -> None:
        if fresh := set(tokens) - self.used:
            self.used |= fresh
            self._encode()


def said(tokens: Iterable[Token]) -> str:
    return "".join(token.said for token in tokens).strip()


def joined(tokens: list[Token], tag: str, *meanings: object) -> Token:
    """One word in place of several."""
    text = "".join(token.text for token in tokens)
    return Token(text, "".join(token.said for token in tokens), tokens[0].start, {tag: meanings})
