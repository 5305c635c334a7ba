"""A `Table` of the rows that a plugin has got for itself."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import polars as pl

from skills.builtin.tables import limits
from skills.builtin.tables.fetching import Request, table_of
from skills.builtin.tables.grid import ROW, Part, Source
from skills.builtin.tables.layout import column_names
from skills.context import Context
from skills.dataset import DatasetConfig
from skills.values import Table


def table_from(ctx: Context, rows: Iterable[Mapping[str, Any]], name: str, **columns: Any) -> Table:
    texts = []
    for row in rows:
        texts.append({str(column): _cell(value) for column, value in row.items()})
        limits.check(len(texts), limits.ROWS, f"{name}的行数", "行")
    header = list(dict.fromkeys(column for row in texts for column in row))
    limits.check(len(header), limits.COLUMNS, f"{name}的列数", "列")
    config = DatasetConfig(source=name, **columns) if texts else DatasetConfig(source=name)
    frame = pl.DataFrame(texts, dict.fromkeys(header, pl.String))
    frame.columns = column_names(name, header, [])
    part = Part(name, frame.with_row_index(ROW, 1))
    return table_of(ctx, Request(name, None, None, None), config, Source([part]))


def _cell(value: Any) -> str | None:
    if value is None or value != value:  # pandas leaves NaN in an empty cell.
        return None
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)
