"""A file's cells as Parquet, so that a large workbook is parsed only once."""

import time

import polars as pl
from pydantic import BaseModel

from skills.builtin.tables.files import read_exports
from skills.builtin.tables.grid import Merge, Part, Source
from skills.context import Context
from skills.errors import Failure
from skills.values import File

SLOW_SECONDS = 0.05
"""What is parsed faster, such as most CSV, would take longer to store and fetch."""

_KEY = "zhaoban.cells"


class _Layout(BaseModel):
    of: File
    name: str
    merges: dict[str, list[Merge]]
    overflow: list[str]
    sheet: str | None
    notes: list[str]


def parse(ctx: Context, file: File, *, keep: bool) -> tuple[Source, list[File]]:
    """With `keep`, also the cells if they are worth keeping. They are as unmasked as the file itself."""
    path = ctx.open(file)
    began = time.perf_counter()
    source = read_exports({path: file.name}, None, [], None)
    if not keep or time.perf_counter() - began < SLOW_SECONDS:
        return source, []
    (part,) = source.parts
    layout = _Layout(
        of=file, name=part.name, merges=part.merges, overflow=part.overflow, sheet=part.sheet, notes=source.notes
    )
    path = ctx.scratch / "cells.parquet"
    part.rows.write_parquet(path, compression_level=1, statistics=False, metadata={_KEY: layout.model_dump_json()})
    return source, [ctx.save(path)]


def recall(ctx: Context, file: File, cells: File) -> Source | None:
    """`None` if they have been cleared away, or are not this file's."""
    try:
        path = ctx.open(cells)
        layout = _Layout.model_validate_json(pl.read_parquet_metadata(path)[_KEY])
    except (Failure, pl.exceptions.PolarsError, KeyError, ValueError):
        return None
    if layout.of != file:
        return None
    part = Part(layout.name, pl.read_parquet(path, glob=False), layout.merges, layout.overflow, layout.sheet)
    return Source([part], layout.notes)
