"""A year of schedules, against a calendar that shares no code with them."""

import random
from bisect import bisect_right
from collections import defaultdict
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.schedules.office import Office


def days(first, last):
    first, last = date.fromisoformat(first), date.fromisoformat(last)
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


YEAR = days("2026-01-01", "2026-12-31")
# The State Council's notice for 2026.
BREAKS = ["01-01 01-03", "02-15 02-23", "04-04 04-06", "05-01 05-05", "06-19 06-21", "09-25 09-27", "10-01 10-07"]
MADE_UP = ["01-04", "02-14", "02-28", "05-09", "09-20", "10-10"]
OWN = {"holidays": ["2026-08-14"], "workdays": ["2026-08-16"]}

OFF = {day for each in BREAKS for day in days(*(f"2026-{end}" for end in each.split()))} | {date(2026, 8, 14)}
WORKED = [day for day in YEAR if f"{day:%m-%d}" in [*MADE_UP, "08-16"] or (day.weekday() < 5 and day not in OFF)]

# The calendar's are tried where it applies, and those at night where the clocks change.
EXPECTED = {
    "Asia/Shanghai": {
        "每个工作日早上八点半": (["08:30"], lambda day: day in WORKED),
        "每月最后一个工作日下午5点": (["17:00"], lambda day: day == max(d for d in WORKED if d.month == day.month)),
        "每月第一个工作日上午10点": (["10:00"], lambda day: day == min(d for d in WORKED if d.month == day.month)),
        "每月31号上午9点": (["09:00"], lambda day: day.day == 31),
        "每月最后一天晚上11点": (["23:00"], lambda day: (day + timedelta(1)).day == 1),
        "0 9,18 * * 1-5": (["09:00", "18:00"], lambda day: day.weekday() < 5),
    },
    "America/New_York": {
        "每周一和周四上午九点": (["09:00"], lambda day: day.weekday() in (0, 3)),
        "每天凌晨1点半": (["01:30"], lambda day: True),
        "30 2 * * *": (["02:30"], lambda day: True),
        "15 7 1,15 * 7": (["07:15"], lambda day: day.day in (1, 15) or day.weekday() == 6),
        "0 12 */2 jun-aug fri": (["12:00"], lambda day: day.day % 2 and 6 <= day.month <= 8 and day.weekday() == 4),
        "2026-07-01T12:34": (["12:34"], lambda day: day == date(2026, 7, 1)),
    },
}


def instant(day, clock, zone):
    if zone == "America/New_York" and (day, clock) == (date(2026, 3, 8), "02:30"):
        clock = "03:00"  # That night has no 02:30.
    return datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=ZoneInfo(zone)).timestamp()


@pytest.mark.parametrize("zone", EXPECTED)
async def test_a_year_with_restarts_outages_and_a_clock_that_slips(tmp_path, zone):
    chance, office = random.Random(zone), Office(f"sqlite:///{tmp_path / 'year.db'}", timezone=zone, calendar=OWN)
    office.now, end = office.at("2026-01-01"), office.at("2026-12-31 23:59")
    await office.start()
    planned = {}
    for when, (clocks, is_due) in EXPECTED[zone].items():
        schedule = await office.add(when, {"id": "a", "skill": "note", "params": {"period": "前一天"}})
        planned[schedule.cause] = [instant(day, clock, zone) for day in YEAR if is_due(day) for clock in clocks]

    outages, alarm = [], await office.tick()
    while alarm <= end:
        luck = chance.random()
        if luck < 0.015:
            await office.restart()
        elif luck < 0.035:
            await office.restart()
            outages.append((office.now, alarm := min(end, alarm + chance.uniform(60, 5 * 86400))))
        elif luck < 0.08:
            now = office.now
            await office.tick(now - chance.uniform(1, 7200))
            office.now = now
        alarm = await office.tick(alarm)
    await office.store.close()

    fired = defaultdict(list)
    for cause, due_at, params in office.done:
        day = datetime.fromtimestamp(due_at, ZoneInfo(zone)).date()
        assert params["period"] == f"{day - timedelta(1)}/{day}"
        fired[cause].append(due_at)
    assert len(outages) > 5
    for cause, times in planned.items():
        missed = [times[bisect_right(times, down) : bisect_right(times, up)][:-1] for down, up in outages]
        assert fired[cause] == [at for at in times if not any(at in some for some in missed)], cause
        told = [text for whose, text in office.told if whose == cause]
        assert len(told) == len(list(filter(None, missed)))
        assert all(f"跳过了 {len(some)} 次" in text for some, text in zip(filter(None, missed), told, strict=True))
