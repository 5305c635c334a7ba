"""Picks the sentences that say most of what a text says."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

_LONGEST = 200
_SENTENCE = re.compile(rf"[^\n]{{1,{_LONGEST}}}?(?:[。！？!?]+[”’」）]?|\.(?=\s)|$)|[^\n]{{{_LONGEST}}}", re.MULTILINE)
_SCRAP = re.compile(r"[^\d。！？!?]{1,10}")
"""A byline, a button or a menu."""
_TERM = re.compile(r"[a-z]{4,}|[\u4e00-\u9fff]{2,}")
_EMPTY = re.compile("[的了是在和与及或也都就而把被这那我你他它们个有为对以等]")


def sentences(text: str) -> list[str]:
    return [each for found in _SENTENCE.findall(text) if (each := found.strip())]


def pieces(text: str, size: int) -> Iterator[str]:
    """The whole text in parts of at most `size` characters, cut after a line or a sentence where one is near."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            end = max(text.rfind(mark, start + size // 2, end) for mark in ("\n", "。", ". ")) + 1 or end
        yield text[start:end]
        start = end


def shortened(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - 1] + "…"


def extract(text: str, size: int, title: str = "", wanted: Collection[str] = ()) -> str:
    """Up to `size` characters of the text's own sentences, in their order. Those with a `wanted` word go first."""
    found = list(dict.fromkeys(sentences(text)))
    prose = [each for each in found if each != title and not _SCRAP.fullmatch(each)]
    if 2 * sum(map(len, prose)) > sum(map(len, found)):  # Or else it is a list of short lines.
        found = prose
    terms = [_terms(each) for each in found]
    counts = Counter(term for each in terms for term in each)
    titled = _terms(title)

    def weight(index: int) -> tuple[bool, float]:
        own, sentence = terms[index], found[index]
        shared = sum(min(counts[term] - 1, 4) + 4 * (term in titled) for term in own) / (len(own) + 8)
        is_whole = sentence[-1] in "。！!.”"
        score = (shared + 0.2) * (1 + 1.5 / (index + 1)) * (1 if is_whole else 0.3)
        return any(word.casefold() in sentence.casefold() for word in wanted), score

    ranked = sorted(range(len(found)), key=weight, reverse=True)
    chosen, room = [], size
    for index in ranked:
        if len(found[index]) > room:
            break
        chosen.append(index)
        room -= len(found[index]) + found[index][-1].isascii()
    if ranked and not chosen:
        return shortened(found[ranked[0]], size)
    return "".join(found[index] + ("" if found[index][-1] in "。！？" else " ") for index in sorted(chosen)).strip()


def _terms(text: str) -> set[str]:
    """English words, and pairs of characters, which stand in for Chinese words without a dictionary."""
    runs = _TERM.findall(_EMPTY.sub(" ", text.lower()))
    return {term for run in runs for term in ([run] if run.isascii() else map(str.__add__, run, run[1:]))}
