"""Whether a source lacks days that it should have. Its own rhythm decides: daily, weekdays, monthly or irregular."""

from collections.abc import Callable, Collection
from datetime import date, timedelta
from itertools import pairwise

from skills.builtin.tables.wording import listed
from skills.period import Period

_DAY = timedelta(days=1)
_RECENT = timedelta(weeks=8)
_USUALLY = 0.9


def gaps(days: list[date], oldest: date, period: Period, today: date) -> tuple[str, list[str]]:
    """A caution if the source stops short of days that are over, and notes on other days that it lacks.

    `days` are the source's days with data, in order, and `oldest` is its first day ever.
    """
    # A mistyped date in the future must not make a source look fresh.
    days = [day for day in days if day <= today] or days
    first, due, newest = period.start.date(), min(period.last_day, today - _DAY), days[-1]
    recent = [day for day in days if min(due, newest) - _RECENT < day <= max(due, first)]
    notes = [f"数据从 {oldest} 才开始有"] if oldest > first else []
    if not recent or all(day.day == 1 for day in days):
        return _missing_month(newest, due), notes
    expected = _rhythm(recent, min(due, newest))
    present = set(days)
    if holes := [day for day in _between(max(first, oldest), min(due, newest)) if day not in present and expected(day)]:
        notes.append(f"有 {len(holes)} 天没有数据：{listed(holes, 5)}")
    longest_pause = max(((later - earlier).days for earlier, later in pairwise(recent)), default=1)
    irregular = not any(map(expected, _between(newest - 6 * _DAY, newest)))
    late = any(map(expected, _between(newest + _DAY, due))) or (irregular and (due - newest).days > longest_pause + 3)
    if not late:
        return "", notes
    return f"数据只到 {newest}，还缺 {Period.of_days(newest + _DAY, due).spelled()} 的。", notes


def _missing_month(newest: date, due: date) -> str:
    following = (newest.replace(day=1) + 31 * _DAY).replace(day=1)
    over = (following + 31 * _DAY).replace(day=1) - _DAY <= due
    return f"数据只到 {newest:%Y-%m}，还缺 {following:%Y-%m} 起的。" if over else ""


def _between(first: date, last: date) -> list[date]:
    return [first + offset * _DAY for offset in range((last - first).days + 1)]


def _rhythm(recent: list[date], until: date) -> Callable[[date], bool]:
    """Tells whether the source usually has data on a day like this one."""
    present, span = set(recent), _between(recent[0], max(until, recent[-1]))

    def usual(weekdays: Collection[int]) -> bool:
        alike = [day for day in span if day.weekday() in weekdays]
        lacking = sum(day not in present for day in alike)
        # One lost export does not change a rhythm.
        return bool(alike) and lacking <= max((1 - _USUALLY) * len(alike), len(alike) >= 4)

    weekdays = {weekday for kind in (range(5), range(5, 7)) if usual(kind) for weekday in kind}
    # Certain weekdays only, such as a count every Monday. By chance, sparse data has a weekday without gaps too.
    own = {weekday for weekday in range(7) if usual([weekday])}
    if len(span) >= 21 and sum(day.weekday() not in own for day in recent) <= 1:
        weekdays |= own
    if len(weekdays) in (0, 7):
        return lambda day: bool(weekdays)
    # Who rests at weekends also rests on public holidays.
    import holidays

    closed = holidays.country_holidays("CN")
    return lambda day: day.weekday() in weekdays and day not in closed
