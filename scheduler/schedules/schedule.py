"""A schedule as it is stored."""

from collections.abc import Iterator
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from engine import causes
from engine.plan import MAX_STEPS, Origin, Refused, Step
from engine.store import Tx
from nlu.dialogue.context import with_time
from nlu.dialogue.schedule import spoken
from scheduler import tables
from scheduler.schedules.timing import Stretch, Timing
from skills.settings import Section

MAX_WAIT_MINUTES = 7 * 24 * 60
QUIET_SECONDS = 3600

State = Literal["active", "paused", "approving", "orphaned", "ended", "deleted"]
LISTED: tuple[State, ...] = ("active", "paused", "approving", "orphaned")

_rows = tables.schedules
# Every firing runs these, and building a statement costs more than running it.
_ONE = sa.select(_rows.c.id, _rows.c.body).filter_by(id=sa.bindparam("row"))
_UPDATE = sa.update(_rows).filter_by(id=sa.bindparam("row"))


class Recording(Section):
    """Makes a schedule a query: each row of its last step's output becomes an event."""

    source: str = Field(pattern=r"^[\w.-]{1,80}$")
    object: str | None = None
    """The column that names the row's object. Without it the source is the one object."""
    id: list[str] = []
    """The columns that tell one event from another. Without them, each firing gives new events."""
    time: str | None = None
    """The column that says when it happened. Without it that is the firing."""


class Job(BaseModel, frozen=True):
    """What its owner decides."""

    timing: Timing
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    description: str
    owner: Origin
    wait_minutes: int = Field(0, ge=0, le=MAX_WAIT_MINUTES)
    """How long a firing waits for late data."""
    record: Recording | None = None
    rule: str | None = None
    """The rule that this query was made for, by talking. People know the two by one number."""
    source: dict[str, Any] = {}
    """What its file says, or else the conversation that made it, from which a change in words carries on."""

    def retimed(self, timing: Timing, words: str) -> "Job":
        """The talk that made it is given the new time too, or it would bring the old one back."""
        words = spoken(timing.once) if timing.once else "" if timing.cron else words
        return self.model_copy(update={"timing": timing, "source": with_time(self.source, words)})


class Before(BaseModel, frozen=True):
    """A schedule as it was before its last change, which whoever made that may take back."""

    person: str
    state: State
    job: Job
    skips: tuple[Stretch, ...]


class Schedule(BaseModel):
    id: int = Field(0, exclude=True)
    state: State
    job: Job
    file: str | None = None
    proposal: Job | None = None
    """Takes the place of `job` once it is approved."""
    approval_run: str | None = None
    approved: tuple[str, ...] = ()
    skips: tuple[Stretch, ...] = ()
    """Kept apart from `job`, since they outlast a change of time and need no approval."""
    before: Before | None = None
    since: float
    """Every firing up to here has been dealt with."""
    next_at: float | None = None
    due_at: float | None = None
    """A firing that is due, and waits for the one before it or for its data."""
    look_at: float | None = None
    """When to see again whether that firing can start."""
    probe: str | None = None
    run: str | None = None
    """The latest firing's."""
    behind_since: float | None = None
    """The first firing after the last that completed."""
    told: dict[str, float] = {}
    """When the owner last heard of each kind of trouble, since the last firing that went well."""

    @property
    def cause(self) -> str:
        return f"{causes.SCHEDULE}{self.id}"

    @property
    def name(self) -> str:
        return f"{'规则' if self.job.rule else '定时任务'} {self.id}"

    @property
    def timing(self) -> Timing:
        return self.job.timing.model_copy(update={"skips": self.skips}) if self.skips else self.job.timing

    @property
    def wake_at(self) -> float | None:
        times = (self.next_at if self.state == "active" else None, self.look_at if self.due_at else None)
        return min(filter(None, times), default=None)

    def remember(self, person: str | None) -> None:
        self.before = Before(person=person, state=self.state, job=self.job, skips=self.skips) if person else None

    def rename_rule(self, name: str) -> None:
        def renamed(job: Job) -> Job:
            return job.model_copy(update={"rule": name})

        self.job, self.proposal = renamed(self.job), self.proposal and renamed(self.proposal)
        self.before = self.before and self.before.model_copy(update={"job": renamed(self.before.job)})

    def check_not_in_file(self) -> None:
        if self.file:
            raise Refused(
                f"{self.name} 写在 schedules/{self.file} 里，这里只能暂停。要改或删，请改那个文件。", "conflict"
            )


def _parsed(row: sa.Row[Any, Any]) -> Schedule:
    schedule = Schedule.model_validate_json(row.body)
    schedule.id = row.id
    return schedule


def schedules_where(
    connection: sa.Connection, *which: sa.ColumnElement[bool], limit: int | None = None, by: str = "id"
) -> Iterator[Schedule]:
    query = sa.select(_rows.c.id, _rows.c.body).where(*which).order_by(_rows.c[by], _rows.c.id).limit(limit)
    return map(_parsed, connection.execute(query).all())


def load(connection: sa.Connection, number: int) -> Schedule:
    if 0 < number < 2**62 and (row := connection.execute(_ONE, {"row": number}).first()):
        return _parsed(row)
    raise Refused(f"没有编号是 {number} 的定时任务。", "not_found")


def save(tx: Tx, schedule: Schedule, basis: str) -> None:
    """`basis` names the time zone and the calendar by which `next_at` was worked out."""
    job, is_active = schedule.job, schedule.state == "active"
    behind = schedule.behind_since if is_active else None
    row = {
        "state": schedule.state,
        "owner": job.owner.person,
        "file": schedule.file,
        "basis": basis,
        "since": schedule.since,
        "wake_at": schedule.wake_at,
        "quiet_at": behind and behind + job.wait_minutes * 60 + QUIET_SECONDS,
        "follows_holidays": is_active and job.timing.follows_holidays,
        "body": schedule.model_dump_json(exclude_defaults=True),
    }
    if schedule.id:
        tx.sql.execute(_UPDATE, row | {"row": schedule.id})
    else:
        schedule.id = tx.sql.execute(sa.insert(_rows).returning(_rows.c.id), row).scalar_one()
