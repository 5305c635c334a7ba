"""Runs of whole days, and the rules that name them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NoReturn

from nlu.times.text import Match, Unclear
from skills.calendar import Calendar
from skills.cycles import Cycle, cycle_number, cycle_start

Prefer = Literal["past", "future"]
Size = Cycle | Literal["other"]

DAY = timedelta(days=1)


class NoSuchDay(Unclear):
    """This month or year lacks the day, though another may have it."""


@dataclass(frozen=True)
class Scene:
    """What an expression is resolved against."""

    now: datetime
    calendar: Calendar
    prefer: Prefer

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def ahead(self) -> bool:
        return self.prefer == "future"


@dataclass(frozen=True)
class Stretch:
    """Includes `start` and excludes `end`."""

    start: date
    end: date
    loose: bool = False
    """月初 and 年底 are exact as the end of a range or with a clock time, and vague alone."""

    @classmethod
    def day(cls, day: date, *, loose: bool = False) -> "Stretch":
        return cls(day, day + DAY, loose)

    @classmethod
    def around(cls, day: date, cycle: Cycle, shift: int = 0) -> "Stretch":
        """The week, month or year of `day`, or the one `shift` later."""
        number = cycle_number(cycle, day) + shift
        return cls(cycle_start(cycle, number), cycle_start(cycle, number + 1))

    @property
    def days(self) -> int:
        return (self.end - self.start).days

    def holding(self, inner: "Stretch") -> "Stretch":
        if not self.start <= inner.start < inner.end <= self.end:
            raise Unclear
        return inner


Pick = Callable[[Match, Stretch, Scene], Stretch]


@dataclass(frozen=True)
class Rule:
    """One link of a chain such as 去年 · 3月 · 最后一天. `pick` narrows the stretch that the links before it named."""

    pattern: str
    size: Size
    pick: Pick
    after: tuple[Size, ...] = ()
    """The sizes that it can narrow. With none, it opens a chain and needs only today's date."""
    floats_in: Cycle | None = None
    """It can also open a chain, and then a nearby week, month or year is supplied."""
    alone: str = ""
    """What must also match where it opens a chain: 3号 is a date, but 3号楼 is not."""


def refuse(*_: object) -> NoReturn:
    raise Unclear
