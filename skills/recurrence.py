"""When something repeats."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import groupby, islice, pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime, model_validator

from skills.cycles import Cycle, cycle_number, cycle_start, days_between

IsWorkday = Callable[[date], bool]

MINUTES_A_DAY = 24 * 60
# The longest wait between two 29ths of February. A rule that is silent for longer never fires.
_LONGEST_SILENCE = timedelta(days=8 * 366)
# A day's clock times can run into the next, so a search begins a day early.
_OVERNIGHT = timedelta(days=1)
_CYCLE_NAMES = {"day": "天", "week": "周", "month": "个月", "quarter": "个季度", "year": "年"}
_KIND_NAMES = {"any": "", "workday": "工作日", "day_off": "休息日"}


class Recurrence(BaseModel):
    """Each cycle's days are narrowed by `months`, `weekdays` and `kind`; `positions` then picks among those left.

    每月最后一个工作日下午5点 is `every="month", kind="workday", positions=(-1,), minutes=(1020,)`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    every: Cycle | Literal["minute"]
    interval: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Minutes are counted from `start`, and longer cycles from the first that fires at or after it."""
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = ()
    weekdays: tuple[Annotated[int, Field(ge=0, le=6)], ...] = ()
    """Monday is 0."""
    kind: Literal["any", "workday", "day_off"] = "any"
    positions: tuple[Annotated[int, Field(ge=-366, le=366)], ...] = ()
    """1 is the first and -1 the last, counted in each of `months` if there are any. One that is missing is skipped."""
    minutes: tuple[Annotated[int, Field(ge=0, lt=2 * MINUTES_A_DAY)], ...] = ()
    """Clock times, in minutes from the start of the day. They can run past midnight: 周五晚上12点 is 1440."""
    start: NaiveDatetime | None = None
    end: NaiveDatetime | None = None
    """Nothing fires at or after it."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.start is None and (self.every == "minute" or self.interval > 1):
            raise ValueError("按间隔重复要有开始时间")
        if self.every == "minute" and (self._narrowed or self.months or self.minutes):
            raise ValueError("按分钟重复时不能再指定日期或钟点")
        if self.minutes and max(self.minutes) - min(self.minutes) > MINUTES_A_DAY:
            raise ValueError("各个钟点要在 24 小时之内")
        if 0 in self.positions:
            raise ValueError("第几天从 1 数起，倒数从 -1 数起")
        if self.start and self.end and self.end <= self.start:
            raise ValueError("结束要晚于开始")
        return self

    @property
    def _narrowed(self) -> bool:
        return bool(self.weekdays or self.positions or self.kind != "any")

    @property
    def day_known(self) -> bool:
        """False for a bare 每周 or 每月."""
        return self.every in ("minute", "day") or self._narrowed

    @property
    def clock_known(self) -> bool:
        """Whether enough was said to fire: both the days and the time of day."""
        return self.every == "minute" or (self.day_known and bool(self.minutes))

    def next_fires(self, after: datetime, count: int, is_workday: IsWorkday) -> list[datetime]:
        """The next local times strictly later than `after`: fewer if the rule ends, none unless `clock_known`."""
        if not self.clock_known:
            return []
        fires = self._ticks(after) if self.every == "minute" else self._daily_fires(self.every, after, is_workday)
        return [fire for fire in islice(fires, count) if self.end is None or fire < self.end]

    def _ticks(self, after: datetime) -> Iterator[datetime]:
        assert self.start
        step = timedelta(minutes=self.interval)
        fire = self.start + step * max(0, (after - self.start) // step + 1)
        while True:
            yield fire
            fire += step

    def _daily_fires(self, cycle: Cycle, after: datetime, is_workday: IsWorkday) -> Iterator[datetime]:
        since = max(after, self.start or after)
        number = cycle_number(cycle, (since - _OVERNIGHT).date())
        if self.start and self.interval > 1:
            opening = cycle_number(cycle, (self.start - _OVERNIGHT).date())
            first = next(self._walk(cycle, opening, 1, is_workday), None)
            if first is None:
                return
            number = max(first[0], number + (first[0] - number) % self.interval)
        for _, fire in self._walk(cycle, number, self.interval, is_workday):
            if fire > after:
                after = fire
                yield fire

    def _walk(self, cycle: Cycle, number: int, step: int, is_workday: IsWorkday) -> Iterator[tuple[int, datetime]]:
        """Every firing from the numbered cycle on, with the number of its cycle."""
        clocks = [timedelta(minutes=minute) for minute in self.minutes]
        last_heard = max(cycle_start(cycle, number), self.start.date() if self.start else date.min)
        last_number = cycle_number(cycle, date.max - timedelta(days=2))
        while number < last_number and (opening := cycle_start(cycle, number)) - last_heard <= _LONGEST_SILENCE * step:
            days = self._chosen(days_between(opening, cycle_start(cycle, number + 1)), is_workday)
            for fire in sorted(datetime.combine(day, time.min) + clock for day in days for clock in clocks):
                if self.start is None or fire >= self.start:
                    last_heard = opening
                    yield number, fire
            number += step

    def _chosen(self, days: list[date], is_workday: IsWorkday) -> list[date]:
        days = [
            day
            for day in days
            if (not self.months or day.month in self.months)
            and (not self.weekdays or day.weekday() in self.weekdays)
            and (self.kind == "any" or is_workday(day) == (self.kind == "workday"))
        ]
        if not self.positions:
            return days
        groups = [list(group) for _, group in groupby(days, lambda day: day.month)] if self.months else [days]
        return [
            group[position - 1 if position > 0 else position]
            for group in groups
            for position in self.positions
            if abs(position) <= len(group)
        ]

    def spelled(self) -> str:
        """As a reply shows it: 每月最后一个工作日 17:00."""
        if self.every == "minute":
            text = f"每{_spell_gap(self.interval)}"
        else:
            text = f"{self._spelled_days()} {_spell_clocks(sorted(set(self.minutes)))}".rstrip()
        if self.start:
            text = f"从 {self._spelled_start(self.start)} 起，{text}"
        if self.end:
            last = self.end - timedelta(seconds=1)
            text += f"，到 {last:%Y-%m-%d %H:%M} 为止".replace(" 23:59", "")
        return text

    def _spelled_start(self, start: datetime) -> str:
        """Its clock time matters only if it falls between two of a day's firings, or the minutes count from it."""
        passed = [minute < start.hour * 60 + start.minute for minute in self.minutes]
        if self.every == "minute" or (any(passed) and not all(passed)):
            return f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        return f"{start + timedelta(days=any(passed)):%Y-%m-%d}"

    def _spelled_days(self) -> str:
        name = _CYCLE_NAMES[self.every]
        cycle = f"每{self.interval}{name}" if self.interval > 1 else f"每{name.removeprefix('个')}"
        if self.months:
            cycle = ("每年" if self.interval == 1 else f"{cycle}的") + "、".join(f"{month}月" for month in self.months)
        weekdays = "、".join(f"周{'一二三四五六日'[day]}" for day in self.weekdays)
        if self.weekdays == (0, 1, 2, 3, 4):
            weekdays = "周一至周五"
        elif len(set(self.weekdays)) == 7:
            weekdays = ""
            cycle = "每天" if cycle == "每周" and not self.positions else cycle
        counted = "中的".join(filter(None, (weekdays, _KIND_NAMES[self.kind])))
        if self.positions:
            return cycle + "、".join(self._spelled_position(position, counted) for position in self.positions)
        if not counted:
            return f"{cycle}的每天" if self.weekdays and self.every != "day" and cycle != "每天" else cycle
        if cycle in ("每天", "每周"):
            return f"每{counted}" if weekdays else f"每个{counted}"
        return f"{cycle}的{counted}"

    def _spelled_position(self, position: int, counted: str) -> str:
        if position > 0 and not counted and (self.every == "month" or self.months):
            return f"{position}日" + ("（没有这一天的月份跳过）" if position > 28 and not self.months else "")
        ordinal = "最后一" if position == -1 else f"倒数第{-position}" if position < 0 else f"第{position}"
        return f"{ordinal}个{counted}" if counted else f"{ordinal}天"


def _spell_gap(minutes: int) -> str:
    if minutes % 60:
        return "分钟" if minutes == 1 else f"{minutes}分钟"
    return "小时" if minutes == 60 else f"{minutes // 60}小时"


def _spell_clocks(minutes: list[int]) -> str:
    clocks = [f"{'次日' * (minute >= MINUTES_A_DAY)}{minute // 60 % 24:02}:{minute % 60:02}" for minute in minutes]
    gaps = {later - earlier for earlier, later in pairwise(minutes)}
    if len(minutes) > 3 and len(gaps) == 1:
        return f"{clocks[0]} 至 {clocks[-1]} 每{_spell_gap(gaps.pop())}"
    return "、".join(clocks)
