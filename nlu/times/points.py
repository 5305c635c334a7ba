"""One end of a range: a chain of date links, a clock time, or both."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cache, partial

from nlu.times import dates, festivals, relative
from nlu.times.clocks import CLOCK_AHEAD, DAYPART, Clock, read_clock
from nlu.times.stretch import NoSuchDay, Rule, Scene, Size, Stretch
from nlu.times.text import Cursor, Match, Unclear
from skills.cycles import Cycle
from skills.period import Period

NOW = "(?:现在|目前|当前|此刻|如今|今(?![天日年早晚晨夜儿后]))"

_MOST_LINKS = 6
# Far enough to reach a 29th of February.
_NEARBY = 5
_STATED_WEEKDAY = (
    rf"(?:(\()|,(?=[^,]{{2,3}}(?:$|\W|{DAYPART}|{CLOCK_AHEAD})))?"
    rf"{relative.WEEK}(?P<name>{dates.WEEKDAY_NAME})(?(1)\))"
)


@dataclass(frozen=True)
class Point:
    links: tuple[tuple[Rule, Match], ...] = ()
    clock: Clock | None = None
    weekday: str | None = None
    """Said as well as the date, which must then fall on it."""
    exact: Callable[[Scene], datetime | Period] | None = None
    """半小时后 needs neither date nor clock."""

    @property
    def floats_in(self) -> Cycle | None:
        """The week, month or year that was left unsaid."""
        return self.links[0][0].floats_in if self.links else None

    @property
    def timed(self) -> bool:
        return bool(self.clock and self.clock.match)

    def inheriting(self, earlier: "Point") -> "Point":
        """With what `earlier` said and it leaves out: the 周三 of 上周一和周三."""
        if self.exact:
            return self
        if not self.links:
            return replace(self, links=earlier.links)
        sizes = [rule.size for rule, _ in earlier.links[:-1]]
        if self.floats_in and self.floats_in in sizes:
            return replace(self, links=earlier.links[: sizes.index(self.floats_in) + 1] + self.links)
        return self

    def stretches(self, near: date, step: int, scene: Scene) -> Iterator[Stretch]:
        """The days that it can mean, going back or forth from `near`. Only a floating point has several."""
        cycle = self.floats_in
        for shift in range(_NEARBY if cycle else 1):
            stretch = Stretch.around(near, cycle, shift * step) if cycle else Stretch.day(scene.today)
            try:
                for rule, match in self.links:
                    stretch = rule.pick(match, stretch, scene)
            except NoSuchDay:
                continue
            yield stretch

    def first(self, near: date, step: int, scene: Scene, fits: Callable[[Stretch], bool]) -> Stretch:
        for stretch in self.stretches(near, step, scene):
            if not self.floats_in or fits(stretch):
                if self.weekday and stretch.start.weekday() != dates.weekday(self.weekday):
                    break
                return stretch
        raise Unclear

    def stretch(self, scene: Scene) -> Stretch:
        """The latest that has begun, or the first that is not over."""
        if not (scene.ahead and self.floats_in):
            return self.first(scene.today, -1, scene, lambda stretch: stretch.start <= scene.today)
        if self.clock and self.timed:
            clock = self.clock.likeliest()
            return self.first(scene.today, 1, scene, lambda stretch: midnight(stretch.start) + clock > scene.now)
        return self.first(scene.today, 1, scene, lambda stretch: stretch.end > scene.today)

    def at_this_hour(self, scene: Scene) -> datetime:
        return datetime.combine(only_day(self.stretch(scene)), scene.now.time())

    def value(self, scene: Scene) -> date | datetime | Period:
        if self.exact:
            return self.exact(scene)
        stretch = self.stretch(scene)
        if not self.clock:
            if stretch.loose:
                raise Unclear
            return stretch.start if stretch.days == 1 else Period(midnight(stretch.start), midnight(stretch.end))
        day = only_day(stretch)
        if not self.timed:
            return Period(*(day + hour for hour in self.clock.hours()))
        if not self.links:
            return _nearest(self.clock, scene)
        if scene.ahead and stretch.start == scene.today and not self.floats_in:
            coming = (day + reading for reading in self.clock.in_office_hours() if day + reading > scene.now)
            return next(coming, None) or day + self.clock.likeliest()
        return day + self.clock.likeliest()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min)


def only_day(stretch: Stretch) -> datetime:
    if stretch.days != 1:
        raise Unclear
    return midnight(stretch.start)


def _nearest(clock: Clock, scene: Scene) -> datetime:
    days = (Stretch.around(scene.today, "day", shift).start for shift in (-2, -1, 0, 1))
    moments = [midnight(day) + reading for day in days for reading in clock.in_office_hours()]
    if scene.ahead:
        return min(moment for moment in moments if moment > scene.now)
    return max(moment for moment in moments if moment <= scene.now)


@cache
def _rules(after: Size | None) -> list[Rule]:
    """In the order that they are tried, to open a chain or to narrow a stretch of some size."""
    rules = (*dates.NUMERIC, *dates.YEARS, *relative.RULES, *festivals.RULES, *dates.PARTS)
    if after:
        return [rule for rule in rules if after in rule.after]
    return [rule for rule in rules if rule.floats_in or not rule.after]


def _links(cursor: Cursor) -> tuple[tuple[Rule, Match], ...]:
    links: list[tuple[Rule, Match]] = []
    while len(links) < _MOST_LINKS:
        start = cursor.at
        if links:
            cursor.take("的")
        for rule in _rules(links[-1][0].size if links else None):
            if (match := cursor.sees(rule.pattern)) and (links or cursor.sees(rule.alone)):
                links.append((rule, match))
                cursor.at = match.end()
                break
        else:
            cursor.at = start
            break
    return tuple(links)


def read_point(cursor: Cursor) -> Point | None:
    for pattern, resolve in relative.EXACT:
        if match := cursor.take(pattern):
            return Point(exact=partial(resolve, match))
    links = _links(cursor)
    a_day = links and links[-1][0].size == "day"
    # In 周一周二 the second weekday is another day.
    weekday = cursor.take(_STATED_WEEKDAY) if a_day and links[-1][0].floats_in != "week" else None
    if a_day and cursor.take("的?这个?(?:时候|点儿?)"):
        return Point(exact=Point(links).at_this_hour)
    start = cursor.at
    if links:
        cursor.take(rf"[的 T]|,(?={DAYPART}?{CLOCK_AHEAD})" if a_day else "的")
    clock = read_clock(cursor, dated=bool(links))
    if not clock:
        cursor.at = start
    return Point(links, clock, weekday["name"] if weekday else None) if links or clock else None
