from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from nlu.times import Calendar
from skills.recurrence import Recurrence
from skills.workspace import CalendarConfig
from tests.nlu.times.reading import CALENDAR

DAYS = [date(2024, 1, 1) + timedelta(days=offset) for offset in range(1461)]
LIMIT = datetime(2027, 6, 1)
CYCLE_OF = {
    "day": lambda day: day,
    "week": lambda day: day.isocalendar()[:2],
    "month": lambda day: (day.year, day.month),
    "quarter": lambda day: (day.year, (day.month + 2) // 3),
    "year": lambda day: day.year,
}
moments = st.datetimes(datetime(2025, 1, 10), datetime(2026, 6, 1))


def some(values, most):
    return st.lists(st.sampled_from(values), max_size=most, unique=True).map(tuple)


def day_by_day(rule):
    """Every firing of four years, worked out without cycle arithmetic."""
    cycles = {}
    for day in DAYS:
        groups = cycles.setdefault(CYCLE_OF[rule.every](day), {})
        kind = "workday" if CALENDAR.is_workday(day) else "day_off"
        wanted = day.month in (rule.months or range(13)) and day.weekday() in (rule.weekdays or range(7))
        if wanted and rule.kind in ("any", kind):
            groups.setdefault(day.month if rule.months else 0, []).append(day)
    fires = [
        [
            fire
            for group in groups.values()
            for index, day in enumerate(group)
            if not rule.positions or {index + 1, index - len(group)} & set(rule.positions)
            for minute in rule.minutes
            if (fire := datetime.combine(day, time.min) + timedelta(minutes=minute)) >= rule.start
        ]
        for groups in cycles.values()
    ]
    first = next((index for index, cycle in enumerate(fires) if cycle), 0)
    return sorted({fire for cycle in fires[first :: rule.interval] for fire in cycle})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.builds(
        Recurrence,
        every=st.sampled_from(list(CYCLE_OF)),
        interval=st.integers(1, 3),
        months=some(range(1, 13), 2),
        weekdays=some(range(7), 3),
        kind=st.sampled_from(["any", "workday", "day_off"]),
        positions=some([1, 2, 15, 31, -1, -2], 2),
        minutes=st.lists(st.sampled_from([120, 510, 1439, 1440, 1500]), min_size=1, max_size=3).map(tuple),
        start=moments,
    ).filter(lambda rule: rule.clock_known),
    moments,
)
def test_agrees_with_a_day_by_day_calculation(rule, after):
    expected = [fire for fire in day_by_day(rule) if after < fire < LIMIT][:6]
    assert [fire for fire in rule.next_fires(after, 6, CALENDAR.is_workday) if fire < LIMIT] == expected
    assert Recurrence.model_validate_json(rule.model_dump_json()) == rule


@pytest.mark.parametrize(
    ("after", "hours"), [(time(8), [12, 14, 16]), (time(12), [14, 16]), (time(15, 59), [16]), (time(16), [])]
)
def test_a_gap_is_counted_from_the_start_until_the_end(after, hours):
    rule = Recurrence(every="minute", interval=120, start=datetime(2026, 3, 2, 12), end=datetime(2026, 3, 2, 18))
    fires = rule.next_fires(datetime.combine(date(2026, 3, 2), after), 5, CALENDAR.is_workday)
    assert fires == [datetime(2026, 3, 2, hour) for hour in hours]


def test_a_leap_day_is_waited_for():
    rule = Recurrence(every="year", months=(2,), positions=(29,), minutes=(0,))
    assert rule.next_fires(datetime(2096, 3, 1), 1, lambda day: True) == [datetime(2104, 2, 29)]


@pytest.mark.parametrize(
    "fields",
    [
        {"every": "minute"},
        {"every": "week", "interval": 2},
        {"every": "month", "positions": [0]},
        {"every": "day", "minutes": [0, 1500]},
        {"every": "minute", "start": "2026-01-01T00:00", "kind": "workday"},
        {"every": "day", "start": "2026-01-02T00:00", "end": "2026-01-01T00:00"},
    ],
)
def test_an_incoherent_rule_is_refused(fields):
    with pytest.raises(ValidationError):
        Recurrence.model_validate(fields)


def test_workdays_follow_the_statute_and_then_the_workspace():
    holiday, make_up_saturday, friday, sunday = (date(2026, 10, day) for day in (7, 10, 16, 18))
    days = (holiday, make_up_saturday, friday, sunday)
    assert [CALENDAR.is_workday(day) for day in days] == [False, True, True, False]
    own = Calendar(CalendarConfig(workdays=[holiday], holidays=[make_up_saturday, friday]))
    assert [own.is_workday(day) for day in days] == [True, False, False, False]


def test_a_year_is_known_once_it_has_make_up_days():
    assert CALENDAR.knows(2026)
    assert not CALENDAR.knows(2060)
    assert Calendar(CalendarConfig(workdays=[date(2060, 2, 1)])).knows(2060)
