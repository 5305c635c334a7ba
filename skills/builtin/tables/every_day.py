"""日均 after a condition on amounts. A day on which nothing met it was a day all the same."""

import polars as pl

from skills.builtin.tables import periods, stored
from skills.context import Context
from skills.values import File, Table

EMPTY_DAY = "__empty_day"
"""Marks a row that stands only for its day."""


def days_of(ctx: Context, table: Table) -> File | None:
    if table.days or not table.date:
        return table.days
    day = pl.col(table.date).dt.truncate("1d").drop_nulls().unique()
    days = pl.concat(stored.scan(ctx, file).select(day) for file in (table.data, table.earlier) if file)
    return stored.save(ctx, days.sort(table.date).collect())


def with_every_day(ctx: Context, table: Table) -> Table:
    if not table.days or not table.date:
        return table
    days = stored.scan(ctx, table.days).with_columns(pl.lit(True).alias(EMPTY_DAY))
    is_current = periods.within(table.date, table.period) if table.period else pl.lit(True)

    def padded(file: File, which: pl.Expr) -> File:
        return stored.save(ctx, pl.concat([stored.scan(ctx, file), days.filter(which)], how="diagonal").collect())

    earlier = table.earlier and padded(table.earlier, ~is_current)
    return table.model_copy(update={"data": padded(table.data, is_current), "earlier": earlier})
