"""The periods that a period is compared with."""

from datetime import timedelta
from typing import Literal

import polars as pl

from skills.period import Period

Compare = Literal["previous", "year"]
_LEAD = timedelta(days=35)


def step_back(period: Period, compare: Compare) -> str:
    """How far the earlier period lies back, as a polars duration. Whole months go back by months."""
    start, end = period.start, period.end
    if compare == "year":
        return "1y"
    if period.whole_days and start.day == end.day == 1:
        return f"{(end.year - start.year) * 12 + end.month - start.month}mo"
    return f"{(period.last_day - start.date()).days + 1}d"


def moved_back(period: Period, step: str, *, whole: bool = True) -> Period:
    """The end of a `whole` month stays the end of a month, however long that is."""
    tick = timedelta(microseconds=1)
    start, last, end = pl.Series([period.start, period.end - tick, period.end]).dt.offset_by(f"-{step}")
    if whole and period.whole_days and period.start.day == period.end.day == 1:
        return Period(start, end)
    return Period(start, max(last, start) + tick)


def windows(period: Period) -> list[Period]:
    """The period with everything that it may be compared with: disjoint, and in order."""
    previous, year = (moved_back(period, step_back(period, compare)) for compare in ("previous", "year"))
    recent = Period(min(previous.start, period.start - _LEAD), period.end)
    return [year, recent] if year.end < recent.start else [Period(min(year.start, recent.start), period.end)]


def within(column: str, period: Period) -> pl.Expr:
    return pl.col(column).is_between(period.start, period.end, closed="left")
