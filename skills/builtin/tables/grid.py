"""Cells as a source holds them, before anything is known about their meaning."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from skills.period import Period

HEAD_ROWS = 100
"""A header is looked for among this many rows."""

# Working columns. A source's own names never start like this.
HIDDEN = "__"
ROW = "__row"
PART = "__part"


class Merge(NamedTuple):
    """Cells that are merged downwards: the column and the first and last row, counted from 0."""

    column: int
    first: int
    last: int


@dataclass(frozen=True)
class Grid:
    """A sheet or a text file. Every cell is text or null."""

    name: str
    cells: pl.DataFrame
    merges: list[Merge] = field(default_factory=list)
    widths: list[int] | None = None
    """In a text file, how many fields each of the first rows has."""
    sheet: str | None = None


@dataclass(frozen=True)
class Part:
    """The text cells under one header, with each row's number in `ROW`. A source has one for each export."""

    name: str
    rows: pl.DataFrame
    merges: dict[str, list[Merge]] = field(default_factory=dict)
    overflow: list[str] = field(default_factory=list)
    """The columns of fields beyond the end of a text file's header."""
    sheet: str | None = None
    within: Period | None = None
    """What was asked of an API. Rows outside it may also be in another part."""

    @property
    def columns(self) -> list[str]:
        return [name for name in visible(self.rows) if name not in self.overflow]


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
    earlier_fault: str = ""
    """Why rows from before the period may be missing."""


def visible(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if not name.startswith(HIDDEN)]
