"""A figure for each finished day, which is what a rule made by talking looks at."""

from datetime import timedelta

import polars as pl
from pydantic import JsonValue

from skills.builtin.tables import limits, stored
from skills.builtin.tables.comparison import with_earlier
from skills.builtin.tables.figures import BUCKET, COUNT, bucket, measure_called
from skills.builtin.tables.listing import plain
from skills.builtin.tables.trend import Rule, daily_series
from skills.builtin.tables.wording import BLANK
from skills.context import Context
from skills.errors import Failure
from skills.values import Table

MOST_OBJECTS = 200

_WEEKLY = Rule(0, 1, "down", "week")


def daily(ctx: Context, table: Table, by: str | None, measure: str | None) -> list[dict[str, JsonValue]]:
    table = stored.rows_behind(table)
    if not table.rows:
        return []
    if not table.date or not table.covers:
        raise Failure(f"{table.dataset}没有日期列，没法按天看。", code="no_date", hint="请管理员给数据集写上 date。")
    name = measure_called(table, measure) if measure else next(iter(table.measures), COUNT)
    by = by and stored.column_called(by, table.dimensions, table.dataset)
    span = table.period or table.covers
    first, last = span.start.date(), min(span.last_day, ctx.now().date() - timedelta(days=1))
    rows = with_earlier(ctx, table).with_columns(bucket(table.date, "day"), pl.col(table.dimensions).fill_null(BLANK))
    every, _ = daily_series(
        rows.filter(pl.col(BUCKET).dt.date().is_between(first - _WEEKLY.lag, last)), table, by, name
    )
    limits.check(len(every), MOST_OBJECTS, f"不同的{by}", "个", "请缩小范围。")
    days = sorted({day for series in every.values() for day in series if day >= first})
    return [
        {
            "日期": str(day),
            "对象": value,
            "数值": plain(series[day]),
            "周同比": float(_WEEKLY.growth(series, day) or 0) * 100,
        }
        for day in days
        for value, series in sorted(every.items())
        if series.get(day) is not None
    ]
