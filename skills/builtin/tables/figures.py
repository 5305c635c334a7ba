"""Sums, averages, counts and formulas over groups of rows. Exact, and aware that stock does not add up over days."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

import polars as pl

from skills.builtin.formula import Formula, Term
from skills.builtin.tables import balances, limits
from skills.builtin.tables.every_day import EMPTY_DAY
from skills.builtin.tables.masking import identity
from skills.builtin.tables.stored import column_called
from skills.values import Table

How = Literal["sum", "average", "count", "daily"]
Per = Literal["day", "week", "month", "quarter", "year"]
Figure = Decimal | float | None

COUNT = "行数"
SHARE = "占比"
BUCKET = "__bucket"
STEPS: dict[Per, str] = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
PER_NAMES: dict[Per, str] = {"day": "日期", "week": "周", "month": "月份", "quarter": "季度", "year": "年份"}
QUOTIENT = pl.Decimal(38, 10)
_LATEST, _DAYS = "__latest", "__days"


def measure_called(table: Table, name: str) -> str:
    if balances.note(name) in table.notes:
        raise balances.refusal(name)
    return column_called(name, [*table.measures, *table.formulas, COUNT], f"{table.dataset}的指标")


def bucket(date: str, per: Per) -> pl.Expr:
    return pl.col(date).cast(pl.Datetime("us")).dt.truncate(STEPS[per]).alias(BUCKET)


def bucket_label(per: Per) -> pl.Expr:
    start = pl.col(BUCKET).dt
    if per == "quarter":
        return pl.format("{}年{}季度", start.year(), start.quarter())
    return start.strftime({"day": "%Y-%m-%d", "week": "%Y-%m-%d 起", "month": "%Y-%m", "year": "%Y年"}[per])


def is_latest(table: Table, also: Sequence[str] = ()) -> pl.Expr:
    """Whether a row belongs to the latest count of its item: its key, or else its combination of dimensions."""
    if not table.date:
        return pl.lit(True)
    item = [name for name in table.key if name != table.date]
    moment = pl.col(table.date)
    groups = [*(identity(name) if name in table.masked else name for name in item or table.dimensions), *also]
    if item:
        return moment == moment.max().over(groups)
    # The rows of one count may have been entered over a day. Those that differ in nothing else are recounts.
    day = moment.dt.date()
    is_last_entry = moment == moment.max().over(pl.struct(day, pl.exclude(table.date, *table.measures)))
    return is_last_entry & (day == (day.max().over(groups) if groups else day.max()))


def exact(schema: pl.Schema, table: Table) -> list[pl.Expr]:
    """A plugin's table may hold plain numbers, and a float would be taken for a ratio."""
    plain = [name for name in table.measures if not schema[name].is_decimal()]
    return [pl.col(name).cast(pl.Decimal(38, 0 if schema[name].is_integer() else 6)) for name in plain]


def figures(
    rows: pl.LazyFrame, table: Table, by: Sequence[str], names: Sequence[str], how: How = "sum"
) -> pl.DataFrame:
    """One row for each group, with a column for each of `names`: a measure, a formula, or `COUNT`."""
    rows = rows.with_columns(exact(rows.collect_schema(), table))
    if table.levels:
        rows = rows.with_columns(is_latest(table, [BUCKET] if BUCKET in by else []).alias(_LATEST))
    formulas = {name: Formula(table.formulas[name]) for name in names if name in table.formulas}
    terms = [term for formula in formulas.values() for term in formula.terms]
    for name in set(names) & set(table.measures):
        terms += [Term("sum", name), Term("filled", name)]
    terms = list(dict.fromkeys([*terms, Term("count")]))
    column = {term: f"__term{number}" for number, term in enumerate(terms)}
    aggregates = [_aggregate(term, table).alias(column[term]) for term in terms]
    if how == "daily":
        # The same days for every group: one that sold nothing on a day still had that day.
        days = pl.col(str(table.date)).dt.date().drop_nulls().n_unique()
        rows = rows.with_columns((days.over(BUCKET) if BUCKET in by else days).alias(_DAYS))
        if EMPTY_DAY in rows.collect_schema():
            rows = rows.filter(pl.col(EMPTY_DAY).is_null())
        aggregates.append(pl.col(_DAYS).max())
    grouped = (rows.group_by(by).agg(aggregates) if by else rows.select(aggregates)).collect()
    limits.check(grouped.height, limits.GROUPS, "分出来的组", "组", "请换一个取值少一些的列，或缩短时间段。")

    def result(name: str) -> pl.Expr | pl.Series:
        if name in formulas:
            each = grouped.select(column.values()).iter_rows()
            values = [formulas[name].value(dict(zip(terms, map(_exact, row), strict=True))) for row in each]
            if re.search("[率比]$", name):
                return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64)
            return pl.Series([None if value is None else f"{value:.10f}" for value in values], dtype=pl.String).cast(
                QUOTIENT
            )
        if how == "count" or name not in table.measures:
            return pl.col(column[Term("count")]).cast(pl.Decimal(38, 0))
        total, filled = pl.col(column[Term("sum", name)]), pl.col(column[Term("filled", name)])
        # Blank cells are no figure at all, and not zero.
        divisor = pl.col(_DAYS) if how == "daily" else filled
        return pl.when(filled > 0).then(total if how == "sum" else total.cast(QUOTIENT) / divisor.clip(1))

    return grouped.select(*by, *(result(name).alias(name) for name in names))


def totals(rows: pl.LazyFrame, table: Table, names: Sequence[str], how: How = "sum") -> dict[str, Figure]:
    return figures(rows, table, [], names, how).row(0, named=True) if names else {}


def share(frame: pl.DataFrame, name: str, total: Figure) -> pl.Series | None:
    """Each group's part of the total. With a negative group, shares would mislead."""
    if not total or (frame[name] < 0).any():
        return None
    return frame[name].cast(pl.Float64) / float(total)


def _exact(value: Decimal | int | None) -> Decimal | None:
    return None if value is None else Decimal(value)


def _aggregate(term: Term, table: Table) -> pl.Expr:
    conditions = [pl.col(name) == value for name, value in term.conditions]
    if term.column is None:
        return pl.all_horizontal(conditions).sum() if conditions else pl.len()
    if term.column in table.levels:
        conditions.append(pl.col(_LATEST))
    cells = pl.col(identity(term.column) if term.column in table.masked else term.column)
    if conditions:
        cells = cells.filter(conditions)
    return {"sum": cells.sum(), "filled": cells.count(), "count": cells.drop_nulls().n_unique()}[term.function]
