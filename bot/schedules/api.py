"""Schedules over HTTP."""

from typing import Any

import sqlalchemy as sa
from aiohttp import web
from pydantic import BaseModel, Field

from bot.api.common import Body, Name, as_json, web_chat
from bot.api.routing import CALLER, HAS_TOKEN, route
from bot.ears import Ears
from bot.people import People
from bot.schedules.rights import HIDDEN, Rights
from engine.plan import MAX_STEPS, Refused, Step
from engine.store import Store, Tx
from scheduler import tables
from scheduler.schedules.firing import Firing
from scheduler.schedules.schedule import (
    LISTED,
    MAX_WAIT_MINUTES,
    Job,
    Recording,
    Schedule,
    State,
    load,
    schedules_where,
)
from scheduler.schedules.timetable import Timetable
from scheduler.schedules.timing import Timing

SHOWN_FIRINGS = 50

_ONE = r"/api/schedules/{id:[0-9]{1,18}}"
_rows, _firings = tables.schedules, tables.firings


class NewSchedule(Body):
    when: str = Field(max_length=200)
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    description: str = Field("", max_length=500)
    sender: Name | None = None
    chat: str | None = Field(None, pattern=r"^[^\s\x00]{1,128}$")
    wait_minutes: int = Field(0, ge=0, le=MAX_WAIT_MINUTES)
    record: Recording | None = None


class ScheduleChange(Body):
    paused: bool | None = None
    when: str | None = Field(None, max_length=200)
    owner: str | None = Field(None, max_length=200)


class SchedulePaging(BaseModel):
    limit: int = Field(200, ge=1, le=1000)
    after: int = Field(0, ge=0, lt=2**62)
    state: State | None = None


class ScheduleApi:
    def __init__(
        self, store: Store, people: People, ears: Ears, timetable: Timetable, firing: Firing, rights: Rights
    ) -> None:
        self._store = store
        self._people = people
        self._ears = ears
        self._timetable = timetable
        self._almanac = timetable.almanac
        self._firing = firing
        self._rights = rights

    def _view(self, sql: sa.Connection, request: web.Request, schedule: Schedule, firings: int = 1) -> dict[str, Any]:
        job = schedule.job
        description = self._rights.description(request[CALLER], schedule, has_token=request[HAS_TOKEN])
        rows = sql.execute(
            sa.select(_firings).filter_by(schedule=schedule.id).order_by(_firings.c.due_at.desc()).limit(firings)
        )
        shown = [
            {
                "due": self._almanac.local(row.due_at),
                "state": row.state,
                "run": row.run,
                "note": "" if description == HIDDEN else row.note,
            }
            for row in rows
        ]
        return {
            "id": schedule.id,
            "description": description,
            "owner": job.owner.person,
            "when": job.timing.spelled(),
            "state": schedule.state,
            "awaits_approval": schedule.proposal is not None,
            "next": self._almanac.upcoming(schedule.timing, schedule.since) if schedule.state == "active" else [],
            "last": shown[0] if shown else None,
            "file": schedule.file,
            "rule": job.rule,
        } | ({"firings": shown} if firings > 1 else {})

    def _chosen(self, sql: sa.Connection, request: web.Request) -> Schedule:
        schedule = load(sql, int(request.match_info["id"]))
        self._rights.check(request[CALLER], schedule)
        return schedule

    def _timing(self, tx: Tx, when: str) -> Timing:
        try:
            return self._almanac.timing(when, tx.now)
        except ValueError as error:
            raise Refused(f"when：{error}", "invalid_request") from None

    @route("GET", "/api/schedules", who="person", query=SchedulePaging)
    async def listing(self, request: web.Request) -> web.Response:
        """The caller's schedules, or all for an admin, with their next firings."""
        paging, caller = SchedulePaging.model_validate(dict(request.query)), request[CALLER]
        which = [_rows.c.id > paging.after, _rows.c.state.in_([paging.state] if paging.state else LISTED)]
        if not self._people.access.is_admin(caller.person):
            which.append(_rows.c.owner == caller.person)

        def read(sql: sa.Connection) -> list[dict[str, Any]]:
            return [self._view(sql, request, each) for each in schedules_where(sql, *which, limit=paging.limit + 1)]

        found = await self._store.read(read)
        more = found[paging.limit - 1]["id"] if len(found) > paging.limit else None
        return as_json({"schedules": found[: paging.limit], "next": more})

    @route("GET", _ONE, who="person")
    async def look(self, request: web.Request) -> web.Response:
        """One schedule with its latest firings."""
        return as_json(
            await self._store.read(lambda sql: self._view(sql, request, self._chosen(sql, request), SHOWN_FIRINGS))
        )

    @route("POST", "/api/schedules", who="person", body=NewSchedule)
    async def add(self, request: web.Request) -> web.Response:
        """Makes a schedule. `when` is a crontab line, an ISO time or Chinese words."""
        new, caller = NewSchedule.model_validate_json(await request.read()), request[CALLER]
        if caller.person is not None and (new.sender or new.chat or new.record):
            raise Refused("只有管理员令牌可以指定 sender、chat 或 record。", "forbidden")
        chat = new.chat and web_chat(self._people.workspace, new.chat)
        if new.sender and not self._people.is_served(f"web:{new.sender}", chat):
            raise Refused(f"web:{new.sender} 不是联系人的账号，或者这个群还没有启用。", "forbidden")
        owner = (
            self._people.origin(f"web:{new.sender}", chat) if new.sender else caller.model_copy(update={"chat": chat})
        )

        def add(tx: Tx) -> dict[str, Any]:
            job = Job(
                timing=self._timing(tx, new.when),
                steps=new.steps,
                description=new.description or self._ears.describe(new.steps),
                owner=owner,
                wait_minutes=new.wait_minutes,
                record=new.record,
            )
            return self._view(tx.sql, request, self._timetable.add(tx, job))

        return as_json(await self._store.write(add))

    @route("PATCH", _ONE, who="person", body=ScheduleChange)
    async def change(self, request: web.Request) -> web.Response:
        """Pauses or resumes a schedule, changes its time, or hands it over."""
        change, caller = ScheduleChange.model_validate_json(await request.read()), request[CALLER]

        def apply(tx: Tx) -> dict[str, Any]:
            schedule = self._chosen(tx.sql, request)
            if change.when is not None or change.owner is not None:
                schedule.check_not_in_file()
                job, when = schedule.job, change.when
                job = job if when is None else job.retimed(self._timing(tx, when), when)
                job = job if change.owner is None else self._rights.handed(job, caller, change.owner)
                self._timetable.change(tx, schedule, job, caller.person)
            if change.paused is not None:
                self._timetable.set_state(tx, schedule, "paused" if change.paused else "active", caller.person)
            return self._view(tx.sql, request, load(tx.sql, schedule.id))

        return as_json(await self._store.write(apply))

    @route("POST", _ONE + "/runs", who="person")
    async def fire(self, request: web.Request) -> web.Response:
        """Runs a schedule now, beside its firings."""
        person = request[CALLER].person
        run = await self._store.write(lambda tx: self._firing.fire_now(tx, self._chosen(tx.sql, request), person).id)
        return as_json({"id": run})

    @route("DELETE", _ONE, who="person")
    async def delete(self, request: web.Request) -> web.Response:
        """Deletes a schedule. Resuming it brings it back."""

        def delete(tx: Tx) -> None:
            schedule = self._chosen(tx.sql, request)
            schedule.check_not_in_file()
            self._timetable.set_state(tx, schedule, "deleted", request[CALLER].person)

        await self._store.write(delete)
        return as_json({})
