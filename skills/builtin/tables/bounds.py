"""Keeps the rows whose amount lies within bounds, or the rows of the groups whose figure does."""

import operator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import polars as pl

from skills.builtin.tables import basis, cells, stored
from skills.builtin.tables.every_day import days_of, with_every_day
from skills.builtin.tables.figures import (
    BUCKET,
    COUNT,
    PER_NAMES,
    QUOTIENT,
    How,
    Per,
    bucket,
    figures,
    is_latest,
    measure_called,
)
from skills.builtin.tables.grid import visible
from skills.builtin.tables.masking import identity
from skills.builtin.tables.summary import check_daily, figure_called, groups_of
from skills.builtin.tables.wording import SIGNS, bounds_spelled, listed
from skills.context import Context
from skills.errors import Failure
from skills.units import unit_size
from skills.values import Table

_TESTS = dict(zip(SIGNS, (operator.gt, operator.ge, operator.lt, operator.le, operator.eq, operator.ne), strict=True))
_MOST_DIGITS, _MOST_PLACES = 24, 10
_PLACE = "__place"
_NOTHING_EARLIER = "按大小挑出来的这些行，在别的时间段里没有对应的行。"


@dataclass(frozen=True)
class Condition:
    measure: str | None
    bounds: dict[str, Decimal]
    """By the keys of `SIGNS`. All of them must hold."""
    by: list[str]
    per: Per | None
    how: How
    top: int | None
    """Of the rows within the bounds, only so many from one end."""
    order: Literal["desc", "asc"]
    in_yuan: bool

    def in_unit_of(self, column: str) -> "Condition":
        if not self.in_yuan:
            return self
        return replace(self, bounds={name: amount / unit_size(column) for name, amount in self.bounds.items()})


def within(ctx: Context, table: Table, condition: Condition) -> Table:
    """No row is an answer too, so it is a table and not a failure."""
    if condition.bounds or not condition.top:
        _check(condition.bounds)
    is_grouped = bool(condition.by or condition.per)
    if is_grouped and condition.top:
        raise Failure("这里的 top 只能挑行。", code="bad_bound", hint="要给各组排名，请用 data.summarize 的 top。")
    source = stored.rows_behind(table)
    if not is_grouped and (source is not table or condition.how != "sum"):
        hint = "按每一行筛，请放在汇总之前；按每一组的数筛，请写上 by。"
        raise Failure("不知道是按每一行筛，还是按每一组筛。", code="no_dimension", hint=hint)
    rows = stored.scan(ctx, source.data).collect()
    source = source.model_copy(update={"days": days_of(ctx, source)})
    table, kept = (_of_groups if is_grouped else _of_rows)(ctx, source, rows, condition)
    notes = list(dict.fromkeys([*table.notes, *_outdated(table, rows, kept)]))
    update = {"data": stored.save(ctx, kept), "rows": kept.height, "notes": notes}
    return basis.described(table.model_copy(update=update), kept)


def _outdated(table: Table, rows: pl.DataFrame, kept: pl.DataFrame) -> list[str]:
    """Where an item's latest count was left out, an older one takes its place in the totals."""
    if not table.levels:
        return []
    before, after = (each.filter(is_latest(table)) for each in (rows, kept))
    if after.join(before, on=rows.columns, how="anti", nulls_equal=True).is_empty():
        return []
    return [f"{listed(table.levels)}是留下的这些行里最近的数，不是现在的数"]


def _check(bounds: dict[str, Decimal]) -> None:
    if not bounds:
        raise Failure("没有说按什么大小筛。", code="no_bound", hint=f"请写上 {'、'.join(SIGNS)} 中的一个。")
    for amount in bounds.values():
        if amount.adjusted() >= _MOST_DIGITS or -int(amount.normalize().as_tuple().exponent) > _MOST_PLACES:
            hint = f"整数最多 {_MOST_DIGITS} 位，小数最多 {_MOST_PLACES} 位。"
            raise Failure("用来比较的数太长了。", code="bad_bound", hint=hint)
    lows, highs = ([name for name in side if name in bounds] for side in (("above", "at_least"), ("below", "at_most")))
    if not all(_TESTS[a](bounds[b], bounds[a]) and _TESTS[b](bounds[a], bounds[b]) for a in lows for b in highs):
        raise Failure(f"没有哪个数能{bounds_spelled(bounds)}。", code="bad_bound", hint="请核对上下限。")


def _passes(amount: pl.Expr, kind: pl.DataType, bounds: dict[str, Decimal]) -> pl.Expr:
    """A blank is no figure, so it meets no bound."""
    if kind.is_float():
        amount, limits = amount.fill_nan(None), [pl.lit(float(each)) for each in bounds.values()]
    else:
        amount, limits = amount.cast(QUOTIENT), [pl.lit(f"{each:f}").cast(QUOTIENT) for each in bounds.values()]
    tests = (_TESTS[name](amount, limit) for name, limit in zip(bounds, limits, strict=True))
    return pl.all_horizontal(amount.is_not_null(), *tests)


def _of_rows(ctx: Context, table: Table, rows: pl.DataFrame, condition: Condition) -> tuple[Table, pl.DataFrame]:
    name = _column(table, rows, condition.measure)
    condition = condition.in_unit_of(name)
    is_level = name in table.levels and bool(table.date)
    if is_level:  # What was low last week may be plenty now.
        rows = rows.filter(is_latest(table))

    def kept(frame: pl.DataFrame) -> pl.DataFrame:
        amounts = _amounts(frame[name])
        passes = _passes(pl.lit(amounts), amounts.dtype, condition.bounds)
        if not condition.top:
            return frame.filter(passes)
        # Rows that tie for the last place all stay.
        place = pl.when(passes).then(pl.lit(amounts)).rank("min", descending=condition.order == "desc")
        ranked = frame.with_columns(place.alias(_PLACE)).filter(pl.col(_PLACE) <= min(condition.top, frame.height))
        return ranked.sort(_PLACE, maintain_order=True).drop(_PLACE)

    chosen, notes = kept(rows), []
    if is_level and (flows := [each for each in table.measures if each not in table.levels]):
        notes.append(f"{listed(flows)}只算了最近一次的那几行，不是整段时间的合计")
    if table.key and not table.levels and rows.select(table.key).drop_nulls().is_duplicated().any():
        notes.append(f"同一个{listed(table.key)}的几行是分开比的，没有先加起来")
    what = f"{'各项最近一次的' if is_level else '单行'}{name}{bounds_spelled(condition.bounds)}"
    if condition.top:
        what += (
            f"{' 里' * bool(condition.bounds)}最{'大' if condition.order == 'desc' else '小'}的 {condition.top:,} 个"
        )
    count = f"{rows.height:,} 行里有 {chosen.height:,} 行"
    if name in table.measures and chosen.height and (whole := rows[name].sum()) and not (rows[name] < 0).any():
        count += f"，{name}占 {float(chosen[name].sum()) / float(whole):.1%}"
    update = {"bounds": [*table.bounds, f"{what}（{count}）"], "notes": [*table.notes, *notes]}
    if is_level or condition.top:
        return table.model_copy(update=update | {"earlier_fault": _NOTHING_EARLIER}), chosen
    try:
        earlier = table.earlier and stored.save(ctx, kept(stored.scan(ctx, table.earlier).collect()))
    except Failure as failure:  # It matters only to a comparison.
        return table.model_copy(update=update | {"earlier_fault": failure.diagnosis.message}), chosen
    return table.model_copy(update=update | {"earlier": earlier}), chosen


def _column(table: Table, rows: pl.DataFrame, said: str | None) -> str:
    if not (said := said or next(iter(table.measures), None)):
        raise Failure(f"{table.dataset}里没有数值列。", code="no_measure", hint="请说明按哪一列筛。")
    if said in (*table.formulas, COUNT) and said not in rows.columns:
        hint = f"请说按什么分组，比如“{said}超过……的{next(iter(table.dimensions), '日子')}”。"
        raise Failure(f"{said}是一组行合起来算的，单独一行没有。", code="no_dimension", hint=hint)
    name = stored.column_called(said, [each for each in visible(rows) if each != table.date], table.dataset)
    if name in table.masked:
        raise Failure(f"{name}是打了码的，不能按它的大小筛。", code="masked", hint="请换一列。")
    return name


def _amounts(column: pl.Series) -> pl.Series:
    """A column that is no measure, such as a price, is still text."""
    if column.dtype.is_numeric():
        return column
    text = column.cast(pl.String)
    amounts = cells.numbers(text)
    if unread := pl.select((pl.lit(amounts.is_null()) & ~cells.is_blank(pl.lit(text))).sum()).item():
        raise Failure(f"{column.name}有 {unread:,} 行不是数字，没法比大小。", code="unreadable_cell", hint="请换一列。")
    return amounts


def _of_groups(ctx: Context, table: Table, rows: pl.DataFrame, condition: Condition) -> tuple[Table, pl.DataFrame]:
    by, per = groups_of(table, condition.by, condition.per, visible(rows))
    how, said = condition.how, condition.measure or next(iter(table.measures), COUNT)
    name = COUNT if how == "count" else measure_called(table, said)
    condition = condition.in_unit_of(name)
    if how == "daily":
        check_daily(table, [name])
    keys = [*([BUCKET] if per else []), *(identity(each) if each in table.masked else each for each in by)]
    buckets = [bucket(str(table.date), per)] if per else []
    counted = stored.scan(ctx, with_every_day(ctx, table).data) if how == "daily" else rows.lazy()
    groups = figures(counted.with_columns(buckets), table, keys, [name], how)
    passing = groups.filter(_passes(pl.col(name), groups.schema[name], condition.bounds)).select(keys)

    def kept(frame: pl.DataFrame) -> pl.DataFrame:
        keyed = frame.with_columns(buckets)
        return keyed.join(passing, on=keys, how="semi", nulls_equal=True, maintain_order="left").select(rows.columns)

    what = figure_called(name, how, table) + ("合计" if how == "sum" and name in table.measures else "")
    what += bounds_spelled(condition.bounds, is_ratio=groups.schema[name].is_float())
    whose = "、".join([*([PER_NAMES[per]] if per else []), *by])
    bound = f"{what} 的{whose}（{groups.height:,} 个里有 {passing.height:,} 个）"
    table = table.model_copy(update={"bounds": [*table.bounds, bound], "lacks_groups": True})
    if per:  # The days that were picked are all the days there are.
        is_picked = buckets[0].is_in(passing[BUCKET].implode())
        days = table.days and stored.save(ctx, stored.scan(ctx, table.days).filter(is_picked).collect())
        return table.model_copy(update={"earlier_fault": _NOTHING_EARLIER, "days": days}), kept(rows)
    earlier = table.earlier and stored.save(ctx, kept(stored.scan(ctx, table.earlier).collect()))
    return table.model_copy(update={"earlier": earlier}), kept(rows)
