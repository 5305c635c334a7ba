"""When a schedule fires, as instants. A clock time that is repeated fires once, and one that is skipped at the jump."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, NaiveDatetime

from nlu.times import find_times
from skills.calendar import Calendar
from skills.period import Period
from skills.recurrence import Recurrence
from skills.workspace import Workspace

MAX_COUNTED = 1000

_MINUTE = timedelta(minutes=1)


Stretch = tuple[float, float]
"""From one instant up to another."""


class Timing(BaseModel, frozen=True):
    """One of the first three."""

    repeats: Recurrence | None = None
    cron: str | None = None
    once: NaiveDatetime | None = None
    skips: tuple[Stretch, ...] = ()

    @classmethod
    def of(cls, when: Recurrence | datetime) -> "Timing":
        return cls(repeats=when) if isinstance(when, Recurrence) else cls(once=when)

    @property
    def follows_holidays(self) -> bool:
        return self.repeats is not None and self.repeats.kind != "any"

    def spelled(self) -> str:
        if self.repeats:
            return self.repeats.spelled()
        return f"{self.once:%Y-%m-%d %H:%M}" if self.once else f"crontab {self.cron}"


@lru_cache(maxsize=4096)
def _trigger(line: str, zone: tzinfo) -> Any:
    from scheduler.schedules.crontab import cron_trigger  # APScheduler is slow to import.

    return cron_trigger(line, zone)


class Almanac:
    """The workspace's time zone and working days."""

    def __init__(self, workspace: Workspace) -> None:
        self._zone = ZoneInfo(workspace.timezone)
        self.calendar = Calendar(workspace.calendar)
        self.local = workspace.local_time

    def period(self, words: str, at: float) -> Period | None:
        """Days that follow each other, as in 昨天和今天, count as one period."""
        spans = find_times(words[:100], self.local(at), self.calendar)
        periods = sorted((span.period for span in spans if span.period), key=lambda period: period.start)
        unread = len(words) - sum(span.end - span.start for span in spans)
        is_unbroken = all(each.end == periods[index + 1].start for index, each in enumerate(periods[:-1]))
        if not periods or len(periods) < len(spans) or not is_unbroken or unread >= len(spans):
            return None
        return Period(periods[0].start, periods[-1].end)

    def timing(self, text: str, now: float) -> Timing:
        """From a crontab line, an ISO time or Chinese words. Raises `ValueError`."""
        text = unicodedata.normalize("NFKC", text).strip().strip("“”‘’")
        with suppress(ValueError):
            if ":" in text:
                moment = datetime.fromisoformat(text)
                return Timing(once=self.local(moment.timestamp()) if moment.tzinfo else moment)
        if text.isascii() and not re.match(r"\d{4}", text):
            _trigger(text, UTC)
            return Timing(cron=" ".join(text.split()))
        spans = find_times(text[:200], self.local(now), self.calendar, prefer="future")
        is_whole = len(spans) == 1 and not re.search(r"\w", text[: spans[0].start] + text[spans[0].end :])
        when = spans[0].value if is_whole else None
        if isinstance(when, datetime) or (isinstance(when, Recurrence) and when.clock_known):
            return Timing.of(when)
        raise ValueError(f"看不出“{text[:40]}”是哪天的几点，可以写成 每个工作日早上八点半，或者 30 8 * * 1-5")

    def fires(self, timing: Timing, after: float) -> Iterator[float]:
        """Each firing later than `after`, in order."""
        candidates = self._candidates(timing, after)
        while (at := next(candidates, None)) is not None:
            if at <= after:
                continue
            if ends := [end for start, end in timing.skips if start <= at < end]:
                after = max(at, max(ends) - 1)
                candidates = self._candidates(timing, after)
            else:
                after = at
                yield at

    def stretches(self, words: str, now: float) -> list[Stretch]:
        """The coming days that some words name, if they name nothing else."""
        spans = find_times(words, self.local(now), self.calendar, prefer="future")
        periods = [span.period for span in spans if span.period]
        return [(self._instant(each.start), self._instant(each.end)) for each in periods if len(periods) == len(spans)]

    def upcoming(self, timing: Timing, after: float, count: int = 3) -> list[datetime]:
        return [self.local(at) for at in islice(self.fires(timing, after), count)]

    def missed(self, timing: Timing, after: float, now: float) -> tuple[list[float], float | None]:
        """The firings in (`after`, `now`], of which the middle is left out past `MAX_COUNTED`, and the next one."""
        due: list[float] = []
        for at in self.fires(timing, after):
            if at > now:
                return due, at
            due.append(at)
            if len(due) > MAX_COUNTED:
                return [*due, *self._latest(timing, at, now)], next(self.fires(timing, now), None)
        return due, None

    def _latest(self, timing: Timing, after: float, now: float) -> list[float]:
        reach = 60.0
        while True:
            found = list(takewhile(lambda at: at <= now, self.fires(timing, max(after, now - reach))))
            if found or now - reach <= after:
                return found[-1:]
            reach *= 8

    def _candidates(self, timing: Timing, after: float) -> Iterator[float]:
        if timing.once:
            yield self._instant(timing.once)
        elif timing.cron:
            yield from self._by_cron(timing.cron, after)
        elif timing.repeats and timing.repeats.every == "minute" and timing.repeats.start:
            start, step = self._instant(timing.repeats.start), timing.repeats.interval * 60
            at = start + step * max(0, (after - start) // step + 1)
            while not timing.repeats.end or at < self._instant(timing.repeats.end):
                yield at
                at += step
        elif timing.repeats:
            moment = self.local(after)
            while found := timing.repeats.next_fires(moment, 1, self.calendar.is_workday):
                yield self._instant(moment := found[0])

    def _by_cron(self, line: str, after: float) -> Iterator[float]:
        """The trigger works on the bare clock. As in cron, a job of every hour also runs in an hour that repeats."""
        trigger, is_hourly = _trigger(line, UTC), line == "@hourly" or " ".join(line.split()[1:2]).startswith("*")
        moment, repeated = self.local(after) - (60 * _MINUTE if is_hourly else timedelta()), []
        while found := trigger.get_next_fire_time(None, moment.replace(tzinfo=UTC) + timedelta(seconds=1)):
            at = self._instant(moment := found.replace(tzinfo=None))
            again = moment.replace(tzinfo=self._zone, fold=1).timestamp()
            if is_hourly and again > at:
                repeated.append(again)
            else:
                yield from repeated
                repeated = []
            yield at

    def _instant(self, moment: datetime) -> float:
        while self.local(at := moment.replace(tzinfo=self._zone, fold=0).timestamp()) != moment:
            moment += _MINUTE
        return at
