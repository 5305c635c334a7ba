"""Reads vocabulary.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from nlu.words.wording import wordings

_VALUED = ("compare", "order", "top", "per", "statistic")


@dataclass(frozen=True)
class Vocabulary:
    words: dict[str, dict[str, tuple[str, ...]]]
    """For each word its tags, each with the values that the word stands for."""
    misheard: frozenset[str]
    """The words that are also recognised by their sound."""
    idle: dict[str, frozenset[str]]
    """By class, the words that say nothing in certain places."""
    soft: frozenset[str]
    """The tags that patterns do not see."""
    meaningful: frozenset[str]
    """The tags that must not be left over."""


@cache
def vocabulary() -> Vocabulary:
    sections = tomllib.loads((files("nlu.words") / "vocabulary.toml").read_text(encoding="utf-8"))
    misheard = frozenset(sections.pop("misheard")["words"].split())
    idle = {name: frozenset(_spelled(templates)) for name, templates in sections.pop("idle").items()}
    words: dict[str, dict[str, tuple[str, ...]]] = {}
    for section, entries in sections.items():
        for key, templates in entries.items():
            tag, values = (section, (key,)) if section in _VALUED else (key, ())
            for word in _spelled(templates):
                words.setdefault(word, {})[tag] = values
    return Vocabulary(
        words,
        misheard=misheard,
        idle=idle,
        soft=frozenset(sections["soft"]),
        meaningful=frozenset([*sections["content"], "compare", "order"]),
    )


def _spelled(templates: str) -> list[str]:
    return [word for template in templates.split() for word in wordings(template)]
