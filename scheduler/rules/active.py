"""When a rule is in force."""

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from engine.clock import zoned
from skills.calendar import Calendar
from skills.settings import Section
from skills.workspace import Workspace

_HOURS = re.compile(r"([01]?\d|2[0-4])[:：]([0-5]\d)\s*[-~～]\s*([01]?\d|2[0-4])[:：]([0-5]\d)")


def _start(written: object) -> datetime:
    try:
        return datetime.fromisoformat(str(written))
    except ValueError:
        raise ValueError("要写成 2027-01-31 或 2027-01-31 18:00 这样") from None


def _end(written: object) -> datetime:
    """A day is included whole."""
    return _start(written) + timedelta(days=len(str(written)) <= len(date.max.isoformat()))


def _minutes(written: object) -> tuple[int, int]:
    match = _HOURS.fullmatch(str(written).strip())
    if not match:
        raise ValueError("要写成 09:00-18:00 这样")
    return int(match[1]) * 60 + int(match[2]), int(match[3]) * 60 + int(match[4])


class Active(Section):
    start: Annotated[datetime, BeforeValidator(_start)] | None = Field(None, alias="from")
    end: Annotated[datetime, BeforeValidator(_end)] | None = Field(None, validation_alias=AliasChoices("until", "to"))
    hours: Annotated[tuple[int, int], BeforeValidator(_minutes)] | None = None
    days: Literal["workdays", "days_off"] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> "Active":
        if self.start and self.end and self.start.replace(tzinfo=None) >= self.end.replace(tzinfo=None):
            raise ValueError("until 要在 from 之后")
        return self

    def covers(self, time: float, workspace: Workspace) -> bool:
        local = zoned(workspace, time)
        if self.start and local < self.start.replace(tzinfo=self.start.tzinfo or local.tzinfo):
            return False
        if self.end and local >= self.end.replace(tzinfo=self.end.tzinfo or local.tzinfo):
            return False
        if self.hours:
            (first, last), minute = self.hours, local.hour * 60 + local.minute
            if not (first <= minute < last if first < last else minute >= first or minute < last):
                return False
        return not self.days or Calendar(workspace.calendar).is_workday(local.date()) == (self.days == "workdays")
