"""Every word that means something here: the vocabulary and the workspace's names."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nlu.words.cleaning import clean
from nlu.words.sounds import Sound, sounds, syllables
from nlu.words.vocabulary import vocabulary
from skills.units import SCALED_COLUMN
from skills.workspace import Workspace

Senses = dict[str, tuple[Any, ...]]
"""A word's tags, each with everything that the word may stand for under it."""

NAMES = frozenset({"contact", "group", "employee", "feed", "dataset", "measure", "dimension", "value"})

_KIND = re.compile(
    r"(?<=..)(仓库|门店|校区|院区|大区|地区|车间|中心|部门|分公司|[仓店部区类组厂市省科室费群])$|^已(?=..)"
)
# What people leave off each kind of name.
_DROPPED = {
    **dict.fromkeys(("value", "contact", "group"), _KIND),
    "dataset": re.compile("(?<=..)(记录|明细|数据|台账|流水|订单|[单表])$"),
    "dimension": re.compile("(?<=省)份$"),
    "measure": re.compile("(?<=..)(金额|数量|工资|[额量数])$"),
}
# What else a measure is called.
_OTHER_NAMES = (
    ("(..+)[金数]([额量])", r"\1\2"),
    ("(.+[^金])额", r"\1金额"),
    ("销售数量", "销量"),
    *(("销售金?额|营业[额收]入?", other) for other in ("业绩", "营收", "营业额", "销售额")),
)


class Column(NamedTuple):
    """A data set's measure or dimension, or with `value` one of a dimension's values."""

    dataset: str
    name: str
    value: str = ""


class Lexicon:
    def __init__(self, workspace: Workspace) -> None:
        self.words: dict[str, Senses] = {word: dict(senses) for word, senses in vocabulary().words.items()}
        self.shortened: dict[str, Senses] = {}
        """What people may call a name without the workspace saying so: 上海 for 上海仓."""
        for word, tag, meaning in _names(workspace):
            word = clean(word).strip()
            _add(self.words, word, tag, meaning)
            for short in _short_forms(word, tag):
                _add(self.shortened, short, tag, meaning)
        for word, column in _kinds(workspace):
            _add(self.shortened, word, "dimension", column)
        self._prefixes = {word[:end] for word in (*self.words, *self.shortened) for end in range(1, len(word) + 1)}
        self._by_sound: dict[Sound, list[str]] = {}
        self._sound_prefixes: set[Sound] = set()
        misheard = vocabulary().misheard
        for word, senses in self.words.items():
            if len(word) > 1 and not word.isascii() and (word in misheard or not NAMES.isdisjoint(senses)):
                self._listen_for(word)

    def _listen_for(self, word: str) -> None:
        for sound in sounds(word):
            self._by_sound.setdefault(sound, []).append(word)
            self._sound_prefixes.update(sound[:end] for end in range(1, len(sound) + 1))

    def ends(self, text: str, start: int) -> Iterator[int]:
        """Where a word or a short form that begins at `start` may end."""
        for end in range(start + 1, len(text) + 1):
            if text[start:end] not in self._prefixes:
                return
            yield end

    def sounding_like(self, text: str, start: int) -> Iterator[tuple[int, list[str]]]:
        """The words that sound like the text from `start`, by where they would end."""
        heard: list[Sound] = [()]
        for end, char in enumerate(text[start : start + 12], start + 1):
            longer = ((*sound, syllable) for sound in heard for syllable in syllables(char))
            if not (heard := [sound for sound in longer if sound in self._sound_prefixes]):
                return
            if words := [word for sound in heard for word in self._by_sound.get(sound, ())]:
                yield end, words


def merged(all_senses: Iterable[Senses]) -> Senses:
    found: Senses = {}
    for senses in all_senses:
        for tag, meanings in senses.items():
            found[tag] = tuple(dict.fromkeys((*found.get(tag, ()), *meanings)))
    return found


def _add(words: dict[str, Senses], word: str, tag: str, meaning: Any) -> None:
    senses = words.setdefault(word, {})
    if meaning not in senses.get(tag, ()):
        senses[tag] = (*senses.get(tag, ()), meaning)


def _names(workspace: Workspace) -> Iterator[tuple[str, str, Any]]:
    sections: dict[str, Any] = {
        "contact": workspace.contacts,
        "group": workspace.groups,
        "employee": workspace.employees,
        "feed": workspace.feeds,
        "dataset": workspace.datasets,
    }
    for tag, section in sections.items():
        for name, config in section.items():
            yield name, tag, name
            # A name of its own beats another's alias, so that whoever is meant can always be named.
            yield from ((alias, tag, name) for alias in config.aliases if alias not in section)
    for dataset, config in workspace.datasets.items():
        columns = [(name, "measure", Column(dataset, name)) for name in (*config.measures, *config.formulas)]
        for dimension, values in config.dimensions.items():
            columns.append((dimension, "dimension", Column(dataset, dimension)))
            columns += [(value, "value", Column(dataset, dimension, value)) for value in values]
        for name, tag, column in columns:
            yield from ((word, tag, column) for word in (name, *config.synonyms.get(name, ()), *_not_yet(column)))


def _not_yet(column: Column) -> list[str]:
    """待发货 is also 没发货, which would otherwise be everything but 已发货."""
    found = re.fullmatch("[待未](..+)", column.value)
    return [word + found[1] for word in ("没", "还没", "没有", "还没有")] if found else []


def _kinds(workspace: Workspace) -> Iterator[tuple[str, Column]]:
    """仓 is the 仓库, and 店 the 门店, whose values all end in it."""
    for dataset, config in workspace.datasets.items():
        for name, values in config.dimensions.items():
            endings = {value[-1:] for value in values}
            if values[1:] and len(endings) == 1 and (ending := endings.pop()) and ending in (name[0], name[-1]):
                yield ending, Column(dataset, name)


def _short_forms(word: str, tag: str) -> Iterator[str]:
    if tag in _DROPPED and (short := _DROPPED[tag].sub("", word)) != word:
        yield short
    elif tag == "contact" and len(word) == 2:
        yield from (word + "部", word + "部门")
    if tag == "measure":
        if (bare := SCALED_COLUMN.sub("", word)) and bare != word:
            yield bare
        yield from (found.expand(other) for name, other in _OTHER_NAMES if (found := re.fullmatch(name, word)))
    if tag in ("contact", "dimension", "measure") and len(word) > 2 and not word.isascii():
        yield word[-2:]
