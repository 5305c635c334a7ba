"""Reads any kind of source into records."""

from datetime import datetime
from pathlib import Path

from skills.builtin.formula import Formula
from skills.builtin.tables.files import find_files, read_exports
from skills.builtin.tables.grid import Source
from skills.dataset import DatasetConfig
from skills.period import Period

MOST_VALUES = 200
"""Of one dimension."""


def needed_columns(config: DatasetConfig) -> list[str]:
    names = [config.date, *config.measures, *config.dimensions, *(config.key or []), *config.where, *config.exclude]
    for text in config.formulas.values():
        for term in Formula(text).terms:
            names += [term.column, *(column for column, _ in term.conditions)]
    return list(dict.fromkeys(filter(None, [*names, *config.personal])))


def read_source(
    folder: Path, name: str, config: DatasetConfig, windows: list[Period], since: datetime | None = None
) -> Source:
    """`windows` are the periods whose rows are needed; with none, all are. Rows before `since` are only compared."""
    if config.kind == "sql":
        from skills.builtin.tables.database import read_database

        return read_database(folder, name, config, windows)
    if config.kind == "http":
        from skills.builtin.tables.api import read_api

        return read_api(name, config, windows)
    return read_exports(find_files(folder, config.source), config.sheet, needed_columns(config), since)
