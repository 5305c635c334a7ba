"""The audit log: requests, what became of them, and the journal, merged newest first."""

import heapq
import json
import time
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from bot.api.listing import RUNS_AS_ASKED, asked_with, description_in
from bot.api.scanning import Search, as_in_json, containing, newest_first
from bot.api.sight import Viewer, is_silent
from bot.console import events
from engine.clock import timestamp
from engine.engine import Engine
from engine.records import first_id_at, parse_run
from engine.tables import audit, journal, runs, steps

Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2100, 1, 1))]

_NEWEST = 10**17
_RUN = sa.select(runs.c.body).where(runs.c.id == sa.bindparam("run"))
_SKILLS = sa.select(steps.c.position, steps.c.skill).where(steps.c.run == sa.bindparam("run"))


class TrailFilter(BaseModel):
    q: Search = Field("", description="Part of anything that an entry shows.")
    by: Literal["anyone", "people"] = Field("anyone", description="`people` leaves out the engine's own steps.")
    since: Day | None = None
    until: Day | None = Field(None, description="The last day, included.")


class Entry(TypedDict):
    at: float
    person: str | None
    event: str
    what: str
    subject: str
    detail: str
    run: str | None
    limited: bool


class Place(NamedTuple):
    """In each source, what comes before this is still to be read."""

    run: str
    row: int
    entry: int
    """How many entries of that row of `audit` are left."""
    journal: int

    def __str__(self) -> str:
        return "-".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> "Place":
        run, *numbers = text.split("-")
        return cls(run, *map(int, numbers))


class _Found(NamedTuple):
    at: float
    moved: dict[str, Any]
    entry: Entry | None = None


def _entry(at: float, person: str | None, event: str, subject: str, detail: str | None, run: str | None) -> Entry:
    """`detail` is `None` if the viewer may not see it."""
    return {
        "at": at,
        "person": person,
        "event": event,
        "what": events.spelled(event),
        "subject": subject,
        "detail": detail or "",
        "run": run,
        "limited": detail is None,
    }


class Trail:
    def __init__(self, connection: sa.Connection, engine: Engine, viewer: Viewer, wanted: TrailFilter) -> None:
        self._sql = connection
        self._specs = engine.catalog.specs
        self._timezone = engine.access.workspace.timezone
        self._viewer = viewer
        self._wanted = wanted
        self._text = wanted.q.strip()
        self._events = events.called(self._text)
        self._is_open = lru_cache(256)(self._look_at)
        self._skills = lru_cache(256)(lambda run: dict(connection.execute(_SKILLS, {"run": run}).all()))

    def _midnight(self, day: date) -> float:
        return timestamp(datetime(day.year, day.month, day.day), self._timezone)

    def _first_row_at(self, table: sa.Table, at: float) -> int:
        """Rows are in the order of time, so their ids can be bisected."""
        next_at = sa.select(table.c.at).where(table.c.id >= sa.bindparam("row")).order_by(table.c.id).limit(1)
        ids = range((self._sql.scalar(sa.select(sa.func.max(table.c.id))) or 0) + 1)
        return bisect_left(ids, at, key=lambda row: self._sql.scalar(next_at, {"row": row}) or 0)

    def start(self) -> Place:
        if self._wanted.until is None:
            return Place("f" * 16, _NEWEST, 0, _NEWEST)
        at = self._midnight(self._wanted.until + timedelta(days=1))
        return Place(first_id_at(at), self._first_row_at(audit, at), 0, self._first_row_at(journal, at))

    def page(self, place: Place, limit: int, seconds: float) -> tuple[list[Entry], Place | None, float | None]:
        """With where to carry on, and the time that the search has come back to."""
        entries: list[Entry] = []
        deadline, text = time.monotonic() + seconds, self._text.lower()
        earliest = self._midnight(self._wanted.since) if self._wanted.since else 0
        sources = self._journal(place), self._changes(place), self._requests(place)
        for at, moved, entry in heapq.merge(*sources, key=lambda found: found.at, reverse=True):
            if at < earliest:
                break
            place = place._replace(**moved)
            if entry and any(text in value.lower() for value in entry.values() if isinstance(value, str)):
                entries.append(entry)
            if len(entries) == limit or time.monotonic() > deadline:
                return entries, place, at
        return entries, None, None

    def _requests(self, place: Place) -> Iterator[_Found]:
        scope = RUNS_AS_ASKED
        if not self._viewer.is_admin:
            scope = scope.where(runs.c.person == self._viewer.person)
        match = asked_with(self._sql, "" if self._is_any("run.requested") else self._text)
        for row, is_match in newest_first(self._sql, scope, match, place.run):
            run, entry = parse_run(row.body), None
            if is_match:
                said = "\n".join(filter(None, [run.origin.text, description_in(row.request)]))
                detail = said if self._is_open(run.id) else None
                entry = _entry(run.created_at, run.origin.person, "run.requested", run.origin.cause, detail, run.id)
            yield _Found(run.created_at, {"run": run.id}, entry)

    def _is_any(self, event: str) -> bool:
        return event in self._events or self._text.lower() in event

    def _look_at(self, run_id: str) -> bool | None:
        """Whether its content is open to the viewer, or `None` if it is left out."""
        body = self._sql.scalar(_RUN, {"run": run_id})
        if body is None:
            return self._viewer.has_token  # Retention has removed the run, and with it what its limits were.
        run = parse_run(body)
        return None if is_silent(run.origin) else self._viewer.is_open(self._sql, run)

    def _change_match(self) -> sa.ColumnElement[bool]:
        """Narrows the rows down. `page` has the last word on each entry."""
        conditions, text = [], self._text
        if self._wanted.by == "people":
            conditions.append(containing(self._sql, audit.c.entries, " by "))
        if text:
            marks = {as_in_json(text.rpartition(".")[2])}
            for kind, _, what in (event.partition(".") for event in self._events):
                marks.add(f'"{kind} by ' if kind in events.CHOICES else f'"{what}"')
            either = [containing(self._sql, audit.c.entries, mark) for mark in marks]
            if text.isascii() and text.isalnum():
                either.append(containing(self._sql, audit.c.run, text))
            if skills := [name for name in self._specs if text.lower() in self._skill(name).lower()]:
                either.append(sa.exists().where(steps.c.run == audit.c.run, steps.c.skill.in_(skills)))
            conditions.append(sa.or_(*either))
        if not self._viewer.is_admin:
            whose = sa.select(runs.c.person).where(runs.c.id == audit.c.run).scalar_subquery()
            conditions.append(whose == self._viewer.person)
        return sa.and_(sa.true(), *conditions)

    def _skill(self, name: str) -> str:
        return f"{self._specs[name].title}（{name}）" if name in self._specs else name

    def _first_row_seen(self) -> int:
        """Nothing before their first run is a member's."""
        if self._viewer.is_admin:
            return 0
        first_run = sa.select(sa.func.min(runs.c.id)).where(runs.c.person == self._viewer.person).scalar_subquery()
        return min(self._sql.scalars(sa.select(audit.c.id).where(audit.c.run == first_run)), default=_NEWEST)

    def _changes(self, place: Place) -> Iterator[_Found]:
        scope, first = sa.select(audit), self._first_row_seen()
        if len(self._text) == len(first_id_at(0)) and self._sql.scalar(_RUN, {"run": self._text}):
            scope = scope.where(audit.c.run == self._text)
        for row, is_match in newest_first(self._sql, scope, self._change_match(), place.row + bool(place.entry)):
            if row.id < first:
                return
            is_open = self._is_open(row.run) if is_match else None
            entries = json.loads(row.entries) if is_open is not None else []
            for index in reversed(range(min(place.entry, len(entries)) if row.id == place.row else len(entries))):
                yield _Found(row.at, {"row": row.id, "entry": index}, self._change(row, bool(is_open), *entries[index]))
            yield _Found(row.at, {"row": row.id, "entry": 0})

    def _change(self, row: sa.Row[Any], is_open: bool, subject: str, event: str, detail: str) -> Entry | None:
        kind, _, name = subject.partition(" ")
        person = None
        if kind in events.CHOICES:
            person, name = name.removeprefix("by "), ""
        elif self._wanted.by == "people":
            return None
        elif kind == "action":
            name = self._skill(self._skills(row.run).get(int(name.split(".")[1]), name))
        elif event == "closed":
            detail = events.CHOICES.get(detail, detail)
        return _entry(row.at, person, f"{kind}.{event}", name, detail if is_open else None, row.run)

    def _journal(self, place: Place) -> Iterator[_Found]:
        match: sa.ColumnElement[bool] = sa.true() if self._viewer.is_admin else journal.c.person == self._viewer.person
        if self._text:
            columns = (journal.c.person, journal.c.event, journal.c.subject, journal.c.detail)
            holds = (containing(self._sql, column, self._text) for column in columns)
            match &= sa.or_(journal.c.event.in_(self._events), *holds)
        for row, is_match in newest_first(self._sql, sa.select(journal), match, place.journal):
            is_open = self._viewer.may_read(f"{row.subject}\n{row.detail}")
            subject, detail = (row.subject, row.detail) if is_open else ("", None)
            entry = _entry(row.at, row.person, row.event, subject, detail, None)
            yield _Found(row.at, {"journal": row.id}, entry if is_match else None)
