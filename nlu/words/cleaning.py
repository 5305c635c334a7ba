"""Folds the ways of writing one character into one."""

import unicodedata
from functools import cache, lru_cache

from opencc import OpenCC

_SAME = {
    "。": ".",
    "“": '"',
    "”": '"',
    "「": '"',
    "」": '"',
    "『": '"',
    "』": '"',
    "…": ",",
    "—": "-",
    "著": "着",
    "妳": "你",
    "➡": "→",
}


def clean(text: str) -> str:
    """Half-width, simplified and in lower case, with a space for an emoji. Every character keeps its offset."""
    return "".join(map(_folded, text))


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")


@lru_cache(maxsize=20_000)
def _folded(char: str) -> str:
    if char in _SAME:
        return _SAME[char]
    if char == "\n":
        return ";"
    category = unicodedata.category(char)
    if category[0] in "CZM" or category in ("So", "Sk"):
        return " "
    plain = unicodedata.normalize("NFKC", char).lower()
    if not plain.isascii():
        plain = _converter().convert(plain)
    return plain if len(plain) == 1 else char
