"""Days, weeks, months, quarters and years, numbered so that counting them is plain arithmetic."""

from datetime import date, timedelta
from typing import Literal

Cycle = Literal["day", "week", "month", "quarter", "year"]

DAYS_IN = {"day": 1, "week": 7}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def cycle_number(cycle: Cycle, day: date) -> int:
    """Weeks run from Monday, as the first ordinal day was one."""
    if cycle in DAYS_IN:
        return (day.toordinal() - 1) // DAYS_IN[cycle]
    return (day.year * 12 + day.month - 1) // MONTHS_IN[cycle]


def cycle_start(cycle: Cycle, number: int) -> date:
    if cycle in DAYS_IN:
        return date.fromordinal(number * DAYS_IN[cycle] + 1)
    year, month = divmod(number * MONTHS_IN[cycle], 12)
    return date(year, month + 1, 1)


def days_between(start: date, end: date) -> list[date]:
    """Includes `start` and excludes `end`."""
    return [start + timedelta(days=offset) for offset in range((end - start).days)]
