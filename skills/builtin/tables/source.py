"""Reads any kind of source into records."""

from dataclasses import dataclass, field
from pathlib import Path

from skills.builtin.formula import Formula
from skills.builtin.tables.files import find_files, read_files
from skills.builtin.tables.grid import Part
from skills.dataset import DatasetConfig
from skills.period import Period

MOST_VALUES = 200
"""Of one dimension."""


@dataclass(frozen=True)
class Source:
    parts: list[Part]
    notes: list[str] = field(default_factory=list)
    partial: bool = False
    """Only the rows around the period were read."""
    extremes: list[str] = field(default_factory=list)
    """Of a partial source, its first and last date cells, if it can tell."""
    values: dict[str, list[str]] = field(default_factory=dict)
    """Of a partial source, each dimension's values, if it can tell."""


def needed_columns(config: DatasetConfig) -> list[str]:
    names = [config.date, *config.measures, *config.dimensions, *(config.key or []), *config.where, *config.exclude]
    for text in config.formulas.values():
        for term in Formula(text).terms:
            names += [term.column, *(column for column, _ in term.conditions)]
    return list(dict.fromkeys(filter(None, [*names, *config.personal])))


def read_source(folder: Path, name: str, config: DatasetConfig, windows: list[Period]) -> Source:
    """`windows` are the periods whose rows are needed; with none, all are."""
    if config.kind == "sql":
        from skills.builtin.tables.database import read_database

        return read_database(folder, name, config, windows)
    if config.kind == "http":
        from skills.builtin.tables.api import read_api

        return read_api(name, config, windows)
    return Source(*read_files(find_files(folder, config.source), config.sheet, needed_columns(config)))
