"""A point, or a range with one or two named ends: 周五, 3月1号到15号, 年初以来, 截至昨天."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from nlu.times import festivals
from nlu.times.clocks import HALF_DAY
from nlu.times.points import NOW, Point, midnight, only_day, read_point
from nlu.times.stretch import DAY, Scene, Stretch, refuse
from nlu.times.text import PAUSE, TO, Cursor, Unclear
from skills.period import Period

Value = date | datetime | Period

# Where a range with no stated start begins.
_DAWN = datetime(1970, 1, 1)
_UP_TO = "(?:截[至止]到?)"
_CLOSING = "(?:为止|止|之间|期间|这段时间|这几天|间(?![隔接]))?"
_SIDE = f"[之以]([前后])|([前后])(?=的|{PAUSE}|[把发给提再就要交完生出做创删])"
_ROUGHLY = "前后|左右|那一?阵子?儿?|那几天|那段时间|那会儿?|附近|[前后头]几天"


@dataclass(frozen=True)
class Phrase:
    resolve: Callable[[Scene], Value]
    first: Point | None = None
    last: Point | None = None
    """Set only for a range with two named ends."""


def bounds(value: Value) -> tuple[datetime, datetime]:
    if isinstance(value, Period):
        return value.start, value.end
    return (value, value) if isinstance(value, datetime) else (midnight(value), midnight(value + DAY))


def edges(point: Point, scene: Scene) -> tuple[datetime, datetime]:
    """Where a point begins and ends, when it is an end of a range and so may be loose."""
    if point.exact or point.clock:
        return bounds(point.value(scene))
    stretch = point.stretch(scene)
    return midnight(stretch.start), midnight(stretch.end)


def _days(first: Point, last: Point, scene: Scene) -> tuple[Stretch, Stretch]:
    """The days of both ends, each supplying what the other leaves out."""
    if first.floats_in and last.links and not last.floats_in:
        closing = last.stretch(scene)
        near = min(closing.end - DAY, max(scene.today, closing.start))
        return first.first(near, -1, scene, lambda stretch: stretch.start < closing.end), closing
    # A range that is under way is not put off to next week.
    opening = replace(first, clock=None).stretch(scene)
    if not last.links:
        return opening, opening
    closing = last.first(opening.start, 1, scene, lambda stretch: stretch.end >= opening.end)
    if last.floats_in == "month" and closing.start.month != opening.start.month:
        skipped = closing.start >= Stretch.around(opening.start, "month", 2).start
        if skipped or last.inheriting(first) is not last:
            raise Unclear  # 3月15号到10号, 2月1号到30号
    if last.floats_in == "year" and closing.start > opening.start + 366 * DAY:
        raise Unclear
    return opening, closing


def _between(first: Point, last: Point, scene: Scene) -> Period:
    if first.exact or last.exact:
        return Period(edges(first, scene)[0], edges(last, scene)[1])
    opening, closing = _days(first, last, scene)
    start, end = midnight(opening.start), midnight(closing.end)
    # Across days, bare hours are on the 24-hour clock, as in a log or a rota.
    across = opening != closing
    if first.clock:
        day = only_day(opening)
        if not first.timed:
            start = day + first.clock.hours()[0]
        else:
            readings = first.clock.readings()
            start = day + (readings[0] if across or readings[0] >= HALF_DAY / 2 else readings[-1])
    if last.clock:
        day = only_day(closing)
        if not last.timed:
            end = day + last.clock.hours()[1]
        elif across:
            end = day + last.clock.readings()[0]
        else:
            end = day + last.clock.following(start - day)
            if end - start > HALF_DAY and end > day + DAY and first.clock and first.clock.part == last.clock.part:
                raise Unclear  # 下午4点到下午2点
    return Period(start, end)


def _until_now(first: Point, scene: Scene) -> Period:
    start = edges(first, replace(scene, prefer="past"))[0]
    return Period(start, scene.now if first.clock or first.exact else midnight(scene.today + DAY))


def _from_now(last: Point, scene: Scene) -> Period:
    end = edges(last, replace(scene, prefer="future"))[1]
    return Period(scene.now if last.clock or last.exact else midnight(scene.today), end)


def _up_to(last: Point | None, scene: Scene) -> Period:
    return Period(_DAWN, edges(last, scene)[1] if last else midnight(scene.today + DAY))


def _beside(point: Point, side: str, scene: Scene) -> Period:
    """Everything before or after a point. Looking ahead, that is a deadline and names no time to act."""
    start, end = edges(point, scene)
    if scene.ahead or start > scene.now:
        raise Unclear
    if side == "后":
        return Period(end, midnight(scene.today + DAY))
    return Period(midnight(start.date()) if point.clock else _DAWN, start)


def _since(point: Point, scene: Scene) -> Value:
    """从周一起 runs to today, but 从明天起 can only name its first day."""
    return point.value(scene) if scene.ahead or edges(point, scene)[0] > scene.now else _until_now(point, scene)


def _second_end(cursor: Cursor, first: Point) -> Phrase | None:
    start = cursor.at
    if cursor.take(f"(?:开始|起)?(?:{TO}|,?{_UP_TO}|迄)"):
        if cursor.take(f"{NOW}{_CLOSING}"):
            return Phrase(partial(_until_now, first))
        if last := read_point(cursor):
            cursor.take(_CLOSING)
            return Phrase(partial(_between, first, last), first, last)
    elif cursor.take("[和与跟]") and (last := read_point(cursor)) and cursor.take("之?间(?![隔接])|期间"):
        return Phrase(partial(_between, first, last), first, last)
    cursor.at = start
    return None


def _open_ended(cursor: Cursor, point: Point, opened: bool) -> Phrase | None:
    if cursor.take("以来|(?<=年)来(?=的)|及?(?<=及)[之以]后"):
        return Phrase(partial(_until_now, point))
    if cursor.take("为止|及[之以]前"):
        return Phrase(partial(_up_to, point))
    if cursor.take("开始|起" if opened else f"起(?=的|{PAUSE})"):
        return Phrase(partial(_since, point))
    if cursor.take(_ROUGHLY):
        return Phrase(refuse)
    if side := cursor.take(_SIDE):
        if point.links and point.links[-1][0] in festivals.RULES and not point.clock:
            return Phrase(refuse)  # 国庆前 is some days before, not all time before.
        return Phrase(partial(_beside, point, side[1] or side[2]))
    return None


def read_phrase(cursor: Cursor) -> Phrase | None:
    start = cursor.at
    if cursor.take(f"{_UP_TO}|到(?={NOW}为止)"):
        if (last := read_point(cursor)) or cursor.take(NOW):
            cursor.take("为止|止")
            return Phrase(partial(_up_to, last))
    elif cursor.take(f"从?{NOW}(?:开始|起)?{TO}"):
        if last := read_point(cursor):
            cursor.take(_CLOSING)
            return Phrase(partial(_from_now, last))
    else:
        opened = bool(cursor.take("自?从|自"))
        if point := read_point(cursor):
            if phrase := _second_end(cursor, point) or _open_ended(cursor, point, opened):
                return phrase
            if not opened:
                cursor.take("期间|[之以]内|内(?=的)")
                return Phrase(point.value, point)
    cursor.at = start
    return None
