"""环比 and 同比: finds the earlier rows, like for like when the period is not over."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

import polars as pl

from skills.builtin.tables import periods, stored
from skills.builtin.tables.figures import BUCKET, STEPS, Figure, Per
from skills.builtin.tables.periods import Compare
from skills.builtin.tables.wording import change, figure
from skills.context import Context
from skills.errors import Failure
from skills.period import Period
from skills.values import Table

NAMES: dict[Compare, tuple[str, str]] = {"previous": ("上期", "环比"), "year": ("去年同期", "同比")}
DIFFERENCE = "增减"


@dataclass(frozen=True)
class Comparison:
    current: pl.LazyFrame
    earlier: pl.LazyFrame
    """With their dates moved forward, so that they fall into the current period's days, weeks and months."""
    notes: list[str]


def with_earlier(ctx: Context, table: Table) -> pl.LazyFrame:
    if table.earlier_fault:
        hint = "请改正后再试，或者先不做比较。"
        raise Failure(f"用来比较的那段数据有问题。{table.earlier_fault}", code="unreadable_cell", hint=hint)
    rows = stored.scan(ctx, table.data)
    return pl.concat([stored.scan(ctx, table.earlier), rows]) if table.earlier else rows


def compared(ctx: Context, table: Table, compare: Compare, per: Per | None) -> Comparison:
    period = table.period or (table.covers if per else None)
    if not table.date or not period:
        word = NAMES[compare][1]
        raise Failure(
            f"算{word}要先知道是哪段时间。", code="no_period", hint=f"请带上时间再说一次，比如「上个月的{word}」。"
        )
    rows = with_earlier(ctx, table)
    elapsed = _elapsed(ctx.now(), period, table, rows)
    by_bucket = per is not None and compare == "previous"
    step = STEPS[per] if per and by_bucket else periods.step_back(period, compare)
    before = periods.moved_back(elapsed, step, whole=elapsed == period)
    if table.period and not any(
        each.start <= before.start and before.end <= each.end for each in periods.windows(period)
    ):
        raise Failure("这段时间太短，没法这样比。", code="no_period", hint="请换成完整的季度或年份再试。")

    notes = ["每一项都和它的前一项比" if by_bucket else f"{NAMES[compare][0]}：{before.spelled()}"]
    if elapsed != period:
        reason = "本期还没过完" if period.end > ctx.now() else "本期数据不全"
        notes.append(f"{reason}，只算 {elapsed.spelled()}，和同样长的一段比")
    if table.available and before.start < table.available.start < before.end and not by_bucket:
        notes.append(f"{NAMES[compare][0]}的数据不全，从 {table.available.start.date()} 才开始有")
    earlier = rows.filter(periods.within(table.date, before)).with_columns(pl.col(table.date).dt.offset_by(step))
    return Comparison(rows.filter(periods.within(table.date, elapsed)), earlier, notes)


def _elapsed(now: datetime, period: Period, table: Table, rows: pl.LazyFrame) -> Period:
    """The part of the period that has happened and has been exported."""
    if not table.available or (period.end <= now and not table.caution) or now <= period.start:
        return period
    moment = pl.col(str(table.date))
    signs = rows.select(
        timed=(moment != moment.dt.truncate("1d")).any(), monthly=(moment.dt.day() == 1).all() & (moment.n_unique() > 1)
    )
    timed, monthly = signs.collect().row(0)
    end = min(table.available.end, now.replace(microsecond=0) if timed else Period.of_days(now.date(), now.date()).end)
    if monthly and not timed:
        end = pl.Series([end]).dt.truncate("1mo").dt.offset_by("1mo").item()
    return Period(period.start, min(end, period.end)) if end > period.start else period


def growth(now: Figure, before: Figure) -> float | None:
    """Of a ratio, the difference: 5% to 6% is one point."""
    if now is None or before is None:
        return None
    if isinstance(now, Decimal) and isinstance(before, Decimal):
        return float((now - before) / abs(before)) if before else None
    return float(now) - float(before)


def against(now: Figure, before: Figure, base: str, rate: str) -> str:
    if before is None:
        return f"{base}没有数据"
    grown = growth(now, before)
    amount = f"{grown * 100:+.1f} 个百分点" if isinstance(before, float) and grown is not None else change(grown)
    return f"{base} {figure(before)}，{rate} {amount}"


def beside(
    frame: pl.DataFrame, before: pl.DataFrame, keys: list[str], first: str, rate: str, *, additive: bool
) -> pl.DataFrame:
    base = before.columns[-1]
    if not keys:
        frame = frame.hstack(before)
    else:
        # A group that has vanished is the largest fall of all.
        how: Literal["full", "left"] = "full" if additive and BUCKET not in keys else "left"
        frame = frame.with_columns(__present=True).join(before, on=keys, how=how, coalesce=True, nulls_equal=True)
        zero = pl.lit(0).cast(frame.schema[first])
        frame = frame.with_columns(pl.when("__present").then(pl.col(first)).otherwise(zero).alias(first)).drop(
            "__present"
        )
    return frame.with_columns(pl.Series(rate, list(map(growth, frame[first], frame[base])), pl.Float64))


def with_difference(
    frame: pl.DataFrame, before: pl.DataFrame, keys: list[str], first: str, *, from_nothing: bool
) -> pl.DataFrame:
    """Before the rate, which stays last. With `from_nothing`, all that a new group has is its rise.

    A group whose earlier cells were all blank is not new, and its move is unknown.
    """
    base = pl.col(before.columns[-1])
    if from_nothing and before.height:
        known = frame.join(
            before.with_columns(__known=True), on=keys, how="left", nulls_equal=True, maintain_order="left"
        )
        base = pl.when(known["__known"]).then(base).otherwise(base.fill_null(0))
    return frame.insert_column(frame.width - 1, (pl.col(first) - base).alias(DIFFERENCE))


def moved(difference: Figure) -> str:
    if not difference:
        return "持平"
    size = f"{abs(difference) * 100:.1f} 个百分点" if isinstance(difference, float) else figure(abs(difference))
    return f"{'增加' if difference > 0 else '减少'} {size}"
