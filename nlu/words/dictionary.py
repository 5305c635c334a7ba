"""Ordinary Chinese, from jieba: where its words lie in a sentence, how common they are, and what kind they are."""

import io
from collections.abc import Iterator
from functools import cache
from math import log

import jieba

_Entry = tuple[int, str]
"""How common a word is, and its kind."""
_NO_WORD: _Entry = 1, ""


class Dictionary:
    def __init__(self) -> None:
        # Filling the tokenizer directly is as quick as its cache, which would be a file in the shared temp folder.
        self._tokenizer = jieba.Tokenizer()
        # 350,000 words share a few thousand entries, and reading by the line leaves no freed strings between them.
        shared: dict[str, _Entry] = {}
        entries: dict[str, _Entry | None] = {}
        total = 0
        with io.TextIOWrapper(self._tokenizer.get_dict_file(), "utf-8") as file:
            for line in file:
                word, _, rest = line.partition(" ")
                if not (entry := shared.get(rest)):
                    count, kind = rest.split()
                    entry = shared[rest] = int(count), kind
                entries[word] = entry
                total += entry[0]
                while (word := word[:-1]) and word not in entries:  # jieba's walk needs every prefix.
                    entries[word] = None
        self._entries, self._log_total = entries, log(total)
        self._tokenizer.FREQ, self._tokenizer.total, self._tokenizer.initialized = entries, total, True

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Every word that could be in the text."""
        for start, lasts in self._tokenizer.get_DAG(text).items():
            for last in lasts:
                yield start, last + 1

    def cost(self, word: str) -> float:
        """The negative log of its probability."""
        return self._log_total - log((self._entries.get(word) or _NO_WORD)[0])

    def kind(self, word: str) -> str:
        """jieba's part of speech, such as `n`, `v` or `d`; empty for what is no word."""
        return (self._entries.get(word) or _NO_WORD)[1]


@cache
def dictionary() -> Dictionary:
    return Dictionary()
