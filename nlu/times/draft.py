"""A recurrence while it is being read, and how it becomes a `Recurrence`."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from nlu.times.clocks import HALF_DAY, Clock
from nlu.times.points import Point
from nlu.times.ranges import Phrase, bounds, edges
from nlu.times.relative import duration
from nlu.times.stretch import DAY, Scene
from nlu.times.text import Match, Unclear, number
from skills.cycles import Cycle
from skills.recurrence import MINUTES_A_DAY, Recurrence

_SECOND = timedelta(seconds=1)
_MINUTE = timedelta(minutes=1)


@dataclass
class Draft:
    """A recurrence as it is read. The numbers are worked out as they come, and `unclear` notes any that fail."""

    every: Cycle | None = None
    interval: int = 1
    months: list[int] = field(default_factory=list)
    weekdays: list[int] = field(default_factory=list)
    kind: Literal["any", "workday", "day_off"] = "any"
    positions: list[int] = field(default_factory=list)
    clocks: list[Clock] = field(default_factory=list)
    window: tuple[Clock, Clock] | None = None
    step: Match | None = None
    since: Point | None = None
    until: Point | None = None
    during: Phrase | None = None
    unclear: bool = False

    def number(self, text: str, most: int) -> int:
        try:
            value = number(text)
        except Unclear:
            value = 0
        self.unclear |= not 1 <= value <= most
        return min(value, most)

    def resolve(self, scene: Scene) -> Recurrence:
        if self.unclear:
            raise Unclear
        scene = replace(scene, prefer="future")
        start, end = bounds(self.during.resolve(scene)) if self.during else (None, None)
        if end and self.during and self.during.last and self.during.last.timed:
            end += _SECOND
        if self.since:
            start = edges(self.since, scene)[0]
        if self.until:
            end = edges(self.until, scene)[1] + _SECOND * self.until.timed
        if self.step and not (self.window or self.weekdays or self.positions or self.kind != "any" or self.clocks):
            recurrence = self._ticking(self.step, start, end, scene)
        else:
            recurrence = Recurrence(
                every=self.every or "day",
                interval=self.interval,
                months=tuple(sorted(set(self.months))),
                weekdays=tuple(sorted(set(self.weekdays))),
                kind=self.kind,
                positions=tuple(dict.fromkeys(self.positions)),
                minutes=tuple(sorted(set(self._minutes()))),
                start=start or (scene.now.replace(second=0, microsecond=0) if self.interval > 1 else None),
                end=end,
            )
        if recurrence.clock_known and not recurrence.next_fires(scene.now, 1, scene.calendar.is_workday):
            raise Unclear
        return recurrence

    def _ticking(self, step: Match, start: datetime | None, end: datetime | None, scene: Scene) -> Recurrence:
        """每小时 is on the hour; any other gap is counted from now."""
        if self.every not in (None, "day") or self.interval > 1:
            raise Unclear
        gap, past = _gap(step)
        if start is None:
            start = scene.now.replace(second=0, microsecond=0)
        if past or (step["hourly"] and not self.since):
            start = start.replace(minute=past) + timedelta(hours=past < start.minute)
        return Recurrence(every="minute", interval=gap, start=start, end=end)

    def _minutes(self) -> list[int]:
        if self.step:
            gap, past = _gap(self.step)
            first, last = self._hours()
            return list(range(first + past, last + 1, gap))
        times: list[timedelta] = []
        for index, clock in enumerate(self.clocks):
            if not clock.match:
                return []
            if index and not clock.part:
                clock = clock.sharing(self.clocks[index - 1])
            later = clock.following(times[-1]) if times and not clock.part else 3 * HALF_DAY
            times.append(later if later <= DAY else clock.likeliest())
        return [time // _MINUTE for time in times]

    def _hours(self) -> tuple[int, int]:
        """The first and last minute of the day in which a gap repeats."""
        if self.window:
            first, last = self.window
            start = first.in_office_hours()[0] if first.match else first.hours()[0]
            end = last.following(start) if last.match else last.hours()[1]
        elif len(self.clocks) == 1 and self.clocks[0].match:
            start, end = self.clocks[0].likeliest(), DAY - _MINUTE
        elif self.clocks:
            start, end = self.clocks[0].hours()
        else:
            return 0, MINUTES_A_DAY - 1
        return start // _MINUTE, end // _MINUTE


def _gap(step: Match) -> tuple[int, int]:
    """Minutes between firings, and minutes past the hour."""
    length = duration(step["duration"] or ("1小时" if step["hourly"] else "1分钟"))
    if not length or length % _MINUTE or (past := 30 if step["half"] else number(step["past"] or "")) > 59:
        raise Unclear
    return length // _MINUTE, past
