"""What admins have taught: sentences that mean other sentences, and further names for things.

A lesson changes only how words are read. The gate still judges the plan, as the speaker's own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nlu.words.cleaning import clean
from skills.dataset import DatasetConfig
from skills.workspace import Workspace

_SECTIONS = ("contacts", "groups", "employees", "feeds", "datasets")


def folded(sentence: str) -> str:
    """Width, case, spaces and a full stop make no other sentence. A question mark does."""
    return "".join(clean(sentence).split()).rstrip(".!~,;")


def _columns(dataset: DatasetConfig) -> list[str]:
    return [*dataset.measures, *dataset.dimensions, *(each for found in dataset.dimensions.values() for each in found)]


def names_in(workspace: Workspace) -> set[str]:
    """Whatever an alias can stand for."""
    columns = {name for dataset in workspace.datasets.values() for name in _columns(dataset)}
    return columns.union(*(getattr(workspace, section) for section in _SECTIONS))


def swapped(missed: str, understood: str, names: set[str]) -> dict[str, str]:
    """The word that stood in a name's place, if the two sentences differ in nothing else."""
    for name in sorted((name for name in names if name in understood), key=len, reverse=True):
        before, _, after = understood.partition(name)
        word = missed[len(before) : len(missed) - len(after)]
        if len(word) > 1 and missed == before + word + after:
            return {word: name}
    return {}


@dataclass(frozen=True)
class Lessons:
    examples: Mapping[str, str] = field(default_factory=dict)
    """By the folded sentence."""
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    """By the name that they stand for."""

    def meaning(self, sentence: str) -> str:
        return self.examples.get(folded(sentence), sentence) if self.examples else sentence

    def laid_over(self, workspace: Workspace) -> Workspace:
        """For the parser only. Plans hold real names, so nothing that checks them ever sees an alias."""
        if not self.aliases:
            return workspace
        sections = {key: getattr(workspace, key) for key in _SECTIONS}
        taught = {
            key: {name: self._named(name, each) for name, each in found.items()} for key, found in sections.items()
        }
        return workspace.model_copy(update=taught)

    def _named(self, name: str, config: Any) -> Any:
        changes: dict[str, Any] = {"aliases": [*config.aliases, *self.aliases.get(name, ())]}
        if isinstance(config, DatasetConfig):
            taught = self.aliases.keys() & _columns(config)
            more = {column: [*config.synonyms.get(column, ()), *self.aliases[column]] for column in taught}
            changes["synonyms"] = config.synonyms | more
        return config.model_copy(update=changes)
