"""Ordinary Chinese, from jieba: where its words lie in a sentence, how common they are, and what kind they are."""

from collections.abc import Iterator
from functools import cache
from math import log

import jieba


class Dictionary:
    def __init__(self) -> None:
        # Filling the tokenizer directly is as quick as its cache, which would be a file in the shared temp folder.
        self._tokenizer = jieba.Tokenizer()
        with self._tokenizer.get_dict_file() as file:
            fields = file.read().decode().split()
        words, counts = fields[0::3], list(map(int, fields[1::3]))
        self._counts = dict.fromkeys([word[0] for word in words], 0)
        longer, end = words, 2
        while longer := [word for word in longer if len(word) > end]:  # jieba's walk needs every prefix.
            self._counts.update(dict.fromkeys([word[:end] for word in longer], 0))
            end += 1
        self._counts.update(zip(words, counts, strict=True))
        self._kinds: dict[str, str] = dict(zip(words, fields[2::3], strict=True))
        self._log_total = log(sum(counts))
        self._tokenizer.FREQ, self._tokenizer.total, self._tokenizer.initialized = self._counts, sum(counts), True

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Every word that could be in the text."""
        for start, lasts in self._tokenizer.get_DAG(text).items():
            for last in lasts:
                yield start, last + 1

    def cost(self, word: str) -> float:
        """The negative log of its probability."""
        return self._log_total - log(self._counts.get(word) or 1)

    def kind(self, word: str) -> str:
        """jieba's part of speech, such as `n`, `v` or `d`; empty for what is no word."""
        return self._kinds.get(word, "")


@cache
def dictionary() -> Dictionary:
    return Dictionary()
