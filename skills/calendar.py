"""Which days are worked: China's statutory calendar with the company's own departures from it."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from skills.workspace import CalendarConfig

_DAY = timedelta(days=1)
_STATUTORY_ONLY = CalendarConfig()


@dataclass(frozen=True)
class _Year:
    days_off: dict[date, list[str]]
    make_up_days: frozenset[date]


@cache
def _statutory(year: int) -> _Year:
    import holidays  # Slow to import, and most sentences never need it.

    china = holidays.country_holidays("CN", years=year, language="zh_CN")
    return _Year(
        {day: china.get_list(day) for day in sorted(china)},
        frozenset(day for day in china.weekend_workdays if day.year == year),
    )


class Calendar:
    def __init__(self, config: CalendarConfig = _STATUTORY_ONLY) -> None:
        self._overrides = dict.fromkeys(config.holidays, False) | dict.fromkeys(config.workdays, True)

    def is_workday(self, day: date) -> bool:
        if day in self._overrides:
            return self._overrides[day]
        year = _statutory(day.year)
        return day in year.make_up_days or (day.weekday() < 5 and day not in year.days_off)

    def knows(self, year: int) -> bool:
        """Whether the year's make-up days are published or set in the workspace. Every year's notice has some."""
        return bool(_statutory(year).make_up_days) or any(
            worked and day.year == year for day, worked in self._overrides.items()
        )

    def festival(self, name: str, year: int) -> date | None:
        """The day of a statutory festival, by its official name: 春节, 清明节, 端午节, 中秋节."""
        return next((day for day, names in _statutory(year).days_off.items() if name in names), None)

    def break_around(self, day: date) -> tuple[date, date] | None:
        """The first and last of the unbroken days off that include `day`; None if it is worked or not yet known."""
        if self.is_workday(day) or not self.knows(day.year):
            return None
        first = last = day
        while not self.is_workday(first - _DAY):
            first -= _DAY
        while not self.is_workday(last + _DAY):
            last += _DAY
        return first, last
