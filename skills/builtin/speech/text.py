"""A recogniser's output as a person would have typed it."""

import re
from collections import defaultdict

SHORTEST_RESPELT = 3
"""Two syllables match by chance: 负责人是 holds the sound of 人事."""

_TAG = re.compile(r"<\|[^|]*\|>")
_SPACE_IN_CHINESE = re.compile(r"(?<=[一-鿿]) (?=[一-鿿] |[一-鿿]$)")


def tidied(text: str, hotwords: list[str]) -> str:
    """Empty if there are no words in it."""
    from opencc import OpenCC

    text = "".join(each for each in " ".join(_TAG.sub("", text).split()) if each.isprintable())
    text = OpenCC("t2s").convert(_SPACE_IN_CHINESE.sub("", text))  # Paraformer puts a space after each character.
    return _respelt(text, hotwords) if any(map(str.isalnum, text)) else ""


def _sound(text: str) -> tuple[str, ...]:
    from pypinyin import Style, lazy_pinyin

    return tuple(lazy_pinyin(text, Style.TONE3, errors=list))  # type: ignore[arg-type]


def _respelt(text: str, hotwords: list[str]) -> str:
    """Takes a name's spelling for what sounds exactly like it, tones included, and like no other name.

    Anything looser is a guess, which is left to the parser, since that can ask.
    """
    spellings = defaultdict(set)
    for word in hotwords:
        if len(word) >= SHORTEST_RESPELT:
            spellings[_sound(word)].add(word)
    lengths = sorted({len(sound) for sound in spellings}, reverse=True)
    heard, parts, at = _sound(text), [], 0
    while at < len(text):
        sound = next((each for length in lengths if (each := heard[at : at + length]) in spellings), heard[at : at + 1])
        names = spellings.get(sound, set())
        parts.append(min(names) if len(names) == 1 else text[at : at + len(sound)])
        at += len(sound)
    return "".join(parts)
