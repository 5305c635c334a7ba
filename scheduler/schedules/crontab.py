"""A crontab line as APScheduler triggers, with cron's own meaning where the two differ."""

import re
from datetime import tzinfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ITEM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([1-9]\d?))?", re.ASCII)


def fields_of(line: str) -> list[str]:
    fields = _NICKNAMES.get(line.strip(), line).lower().split()
    if len(fields) != 5:
        raise ValueError("crontab 要有五段：分 时 日 月 星期，比如 30 8 * * 1-5")
    return fields


def cron_trigger(line: str, zone: tzinfo) -> BaseTrigger:
    """Raises `ValueError`."""
    minute, hour, day, month, weekday = fields_of(line)
    clock = {
        "minute": _listed(_values(minute, "分", 0, 59)),
        "hour": _listed(_values(hour, "时", 0, 23)),
        "month": _listed(months := _values(month, "月", 1, 12, _MONTHS)),
        "timezone": zone,
    }
    days = _values(day, "日", 1, 31)
    # APScheduler counts from Monday, and cron from Sunday, which is also 7.
    weekdays = ",".join({_WEEKDAYS[number % 7] for number in _values(weekday, "星期", 0, 7, _WEEKDAYS)})
    exists = any(min(days) <= (29 if each == 2 else 30 if each in (4, 6, 9, 11) else 31) for each in months)
    if day.startswith("*") or weekday.startswith("*"):
        if not exists:
            raise ValueError("这些月份里没有这一天")
        return CronTrigger(day=_listed(days), day_of_week=weekdays, **clock)
    by_date = [CronTrigger(day=_listed(days), **clock)] if exists else []
    return OrTrigger([*by_date, CronTrigger(day_of_week=weekdays, **clock)])


def _listed(values: set[int]) -> str:
    return ",".join(map(str, sorted(values)))


def _values(field: str, label: str, least: int, most: int, names: tuple[str, ...] = ()) -> set[int]:
    wrong = ValueError(f"crontab 里的“{label}”不能写成 {field[:40]}，它的范围是 {least} 到 {most}")

    def number(text: str) -> int:
        value = names.index(text) + least if text in names else int(text) if text.isdigit() else -1
        if not least <= value <= most:
            raise wrong
        return value

    values: set[int] = set()
    for item in field.split(","):
        if not (found := _ITEM.fullmatch(item)):
            raise wrong
        first = number(found[1]) if found[1] else least
        last = number(found[2]) if found[2] else first if found[1] and not found[3] else most
        if names is _WEEKDAYS and last == 0 < first:
            last = 7  # fri-sun
        if last < first:
            raise wrong
        values.update(range(first, last + 1, int(found[3] or 1)))
    return values
