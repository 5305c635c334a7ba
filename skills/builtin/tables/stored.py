"""A table's rows on their way between steps."""

import re
from uuid import uuid4

import polars as pl

from skills.builtin.tables.layout import missing_columns, plain
from skills.context import Context
from skills.units import SCALED_COLUMN
from skills.values import File, Summary, Table


def save(ctx: Context, frame: pl.DataFrame) -> File:
    path = ctx.scratch / f"{uuid4().hex}.parquet"
    # A third of lz4's size, which counts for more: the file is hashed, sent, synced to disk and fetched again.
    frame.write_parquet(path, compression="zstd", compression_level=1, statistics=False)
    return ctx.save(path, "rows.parquet")


def scan(ctx: Context, file: File) -> pl.LazyFrame:
    return pl.scan_parquet(ctx.open(file), glob=False)


def rows_behind(table: Table) -> Table:
    """Work that follows a summary starts again from its rows."""
    return table.source if isinstance(table, Summary) and table.source else table


def column_called(name: str, columns: list[str], source: str) -> str:
    for column in sorted(columns, key=lambda column: column != name):
        if plain(column) == plain(name):
            return column
    if len(scaled := [column for column in columns if plain(SCALED_COLUMN.sub("", column)) == plain(name)]) == 1:
        return scaled[0]
    failure = missing_columns(source, [name], columns)
    failure.diagnosis = failure.diagnosis.model_copy(update={"hint": "请换成其中的一列再说一次。"})
    raise failure


def file_name(title: str, suffix: str) -> str:
    """One that Windows takes too."""
    name = re.sub(r'[\\/：*?"<>|\s\x00-\x1f]+', "_", re.sub(r" (?=[至项])|(?<=[至的]) ", "", title).replace(":", ""))
    return name.strip("._")[:70] + suffix
