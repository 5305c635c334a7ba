"""Finds a figure that fell, or rose, by more than some percent several days running, and what accounts for it."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

import polars as pl

from skills.builtin.tables import stored
from skills.builtin.tables.comparison import with_earlier
from skills.builtin.tables.figures import BUCKET, COUNT, Figure, bucket, figures, measure_called
from skills.builtin.tables.summary import finished, narrowed
from skills.builtin.tables.wording import BLANK, change, figure, short
from skills.context import Context
from skills.errors import Failure
from skills.values import Summary, Table

_DAY = timedelta(days=1)
_MOST_FINDINGS = 5
_MOST_SHOWN = 200
_MOST_DAYS_SHOWN = 7
_WHOLE = "全部"

Series = dict[date, Figure]


@dataclass(frozen=True)
class Rule:
    percent: float
    days: int
    direction: Literal["down", "up"]
    against: Literal["day", "week"]

    @property
    def lag(self) -> timedelta:
        return _DAY * (7 if self.against == "week" else 1)

    @property
    def sign(self) -> int:
        return -1 if self.direction == "down" else 1

    def growth(self, series: Series, day: date) -> Decimal | None:
        now, before = series.get(day), series.get(day - self.lag)
        return None if now is None or not before else (Decimal(now) - Decimal(before)) / abs(Decimal(before))

    def latest_run(self, series: Series, days: list[date]) -> list[date]:
        found: list[date] = []
        run: list[date] = []
        for day in days:
            growth = self.growth(series, day)
            if growth is None or growth * self.sign * 100 <= Decimal(str(self.percent)):
                run = []
                continue
            run.append(day)
            if len(run) >= self.days:
                found = run
        return found

    def spelled(self, days: int) -> str:
        against = "上周同一天" if self.against == "week" else "前一天"
        return f"连续 {days} 天比{against}{'下降' if self.direction == 'down' else '上涨'}超过 {self.percent:g}%"


def trend(ctx: Context, table: Table, by: str | None, measure: str | None, rule: Rule, only: str | None) -> Summary:
    table = stored.rows_behind(table)
    if not table.rows:
        raise Failure(f"{table.dataset}里没有符合条件的行，看不了走势。", code="no_rows", hint="请换个条件再试。")
    if not table.date or not table.covers:
        raise Failure(f"{table.dataset}没有日期列，看不了走势。", code="no_date", hint="请管理员给数据集写上 date。")
    name = measure_called(table, measure) if measure else next(iter(table.measures), COUNT)
    by = by and stored.column_called(by, table.dimensions, table.dataset)
    today, span = ctx.now().date(), table.period or table.covers
    # Half a day always looks like a fall.
    first, last = max(span.start, table.covers.start - rule.lag).date(), min(span.last_day, today - _DAY)
    if table.available:
        first, last = max(first, table.available.start.date()), min(last, table.available.last_day)
    days = [first + _DAY * offset for offset in range((last - first).days + 1)]
    if len(days) < rule.days:
        message = f"这段时间里已经过完、又有数据的只有 {len(days)} 天，看不出连续 {rule.days} 天的变化。"
        raise Failure(message, code="too_short", hint="请换一段长一些的时间。")

    rows = with_earlier(ctx, table).with_columns(bucket(table.date, "day"), pl.col(table.dimensions).fill_null(BLANK))
    rows = rows.filter(pl.col(BUCKET).dt.date().is_between(first - rule.lag, last))
    every, kind = daily_series(rows, table, by, name)
    if only is not None:
        # Picked out only now, since the other values tell a day without sales from a day without data.
        if not by or only not in every:
            raise Failure(f"{by or '分组'}里没有「{short(only)}」。", code="no_rows", hint="请用 by 写明它是哪一列的。")
        every, table = {only: every[only]}, table if only == BLANK else narrowed(ctx, table, {by: [only]}, None)
    runs = {value: run for value, series in every.items() if (run := rule.latest_run(series, days))}
    found = sorted(runs, key=lambda value: (runs[value][-1], len(runs[value]), value), reverse=True)

    body = [] if found else [f"没有发现{by + '的' if by else ''}{name}{rule.spelled(rule.days)}"]
    for value in found[:_MOST_FINDINGS]:
        body += _story(value if by else name, every[value], runs[value], rule)
        if name not in table.formulas:
            body += _causes(rows.filter(pl.col(by) == value) if by else rows, table, by, name, runs[value], rule)
    if len(found) > _MOST_FINDINGS:
        body.append(f"另有 {len(found) - _MOST_FINDINGS} 项，见表格")

    largest = sorted(every, key=lambda value: -sum(float(each or 0) for each in every[value].values()))
    shown = found[:_MOST_SHOWN] or largest[:6]
    columns = {(value if by else name): [every[value].get(day) for day in days] for value in shown}
    frame = pl.DataFrame(columns, dict.fromkeys(columns, kind))
    frame.insert_column(0, pl.Series("日期 " if "日期" in columns else "日期", [str(day) for day in days]))
    fields = {
        "heading": f"{table.dataset}：{(only or '各' + by) + '的' if by else ''}{name}走势",
        "headline": body,
        "findings": len(found),
        "found": found[:_MOST_SHOWN] if by else [],
    }
    drawn = {"chart": "line", "series": list(columns)[:6]} if columns else {}
    notes = ["今天还没过完，没有算"] if span.last_day >= today else []
    return finished(ctx, table, frame, body, notes, fields | drawn, whole=len(found) <= _MOST_FINDINGS)


def daily_series(rows: pl.LazyFrame, table: Table, by: str | None, name: str) -> tuple[dict[str, Series], pl.DataType]:
    """A value without rows on a day when others have some sold nothing. A day without any rows is unknown."""
    daily = figures(rows, table, [BUCKET, *filter(None, [by])], [name]).with_columns(pl.col(BUCKET).dt.date())
    additive = name not in table.formulas and name not in table.levels
    zeros: Series = dict.fromkeys(daily[BUCKET], Decimal(0)) if additive else {}
    every: dict[str, Series] = {}
    for day, value, amount in daily.select(BUCKET, pl.col(by) if by else pl.lit(_WHOLE), name).iter_rows():
        if value not in every:
            every[value] = dict(zeros)
        every[value][day] = amount
    return every, daily.schema[name]


def _story(label: str, series: Series, run: list[date], rule: Rule) -> list[str]:
    shown = run[-_MOST_DAYS_SHOWN:]
    lines = [f"{short(label)}：{rule.spelled(len(run))}"]
    if rule.against == "day":
        lines.append(f"{shown[0] - _DAY}：{figure(series[shown[0] - _DAY])}")
    return lines + [f"{day}：{figure(series[day])}（{change(float(rule.growth(series, day) or 0))}）" for day in shown]


def _causes(rows: pl.LazyFrame, table: Table, by: str | None, name: str, run: list[date], rule: Rule) -> list[str]:
    """For each other dimension, the values with the largest part in the change over the run."""
    lines = []
    rows = rows.filter(pl.col(BUCKET).dt.date().is_between(run[0] - rule.lag, run[-1]))
    for dimension in table.dimensions:
        if dimension == by:
            continue
        moves = {
            value: sum(
                (Decimal(series.get(day) or 0) - Decimal(series.get(day - rule.lag) or 0) for day in run), Decimal(0)
            )
            for value, series in daily_series(rows, table, dimension, name)[0].items()
        }
        largest = sorted(moves, key=lambda value: (-moves[value] * rule.sign, value))[:2]
        if len(moves) > 1 and (whole := sum(moves.values())):
            word = "少了" if rule.direction == "down" else "多了"
            parts = [
                f"{short(value)}{word} {figure(abs(moves[value]))}（占 {moves[value] / whole:.0%}）"
                for value in largest
                if moves[value] * rule.sign > 0
            ]
            lines.append(f"按{dimension}看：{'，'.join(parts)}")
    return lines
