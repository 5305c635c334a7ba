"""What needs a person now, and how the whole is doing."""

import time
from collections import Counter
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, NotRequired
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from aiohttp import web
from typing_extensions import TypedDict

from bot import tables, wording
from bot.allowance import Quota
from bot.api import views
from bot.api.common import as_json
from bot.api.routing import route
from bot.api.sight import IS_SILENT, Viewer, is_silent
from bot.bot import Bot
from bot.console.matters import Matter, matters
from bot.rules.service import Rules
from bot.service import Service
from engine.records import first_id_at, started_at
from engine.run import Run
from engine.store import Tx
from engine.tables import runs

DAYS = 7
MOST_COUNTED = 5000
MOST_WAITING = 30


class _Waiting(views.Summary):
    kind: str
    doing: str
    is_mine: bool


class _Day(TypedDict):
    day: date
    completed: int
    failed: int


class _Outcomes(TypedDict):
    days: list[_Day]
    success_rate: float | None
    latest_only: int | None


class _Channel(TypedDict):
    name: str
    is_connected: bool
    pending: int
    dead: int
    error: str | None
    quotas: list[Quota]


class _Overview(TypedDict):
    waiting: list[_Waiting]
    more_waiting: bool
    open: int
    matters: NotRequired[list[Matter]]
    outcomes: NotRequired[_Outcomes]
    backlogs: NotRequired[dict[str, int]]
    channels: NotRequired[list[_Channel]]
    nodes: NotRequired[dict[str, int]]


def _outcomes(viewer: Viewer, zone: ZoneInfo, connection: sa.Connection) -> _Outcomes:
    today = datetime.now(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    midnights = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    latest = sa.select(runs.c.id, runs.c.state, IS_SILENT).where(runs.c.id >= first_id_at(midnights[0].timestamp()))
    if not viewer.is_admin:
        latest = latest.where(runs.c.person == viewer.person)
    rows = connection.execute(latest.order_by(runs.c.id.desc()).limit(MOST_COUNTED)).all()
    counts = Counter(
        (datetime.fromtimestamp(started_at(run), zone).date(), state) for run, state, silent in rows if not silent
    )
    days = [
        _Day(day=day, completed=counts[day, "completed"], failed=counts[day, "failed"])
        for day in map(datetime.date, midnights)
    ]
    completed, failed = sum(day["completed"] for day in days), sum(day["failed"] for day in days)
    return {
        "days": days,
        "success_rate": completed / (completed + failed) if completed + failed else None,
        "latest_only": counts.total() if len(rows) == MOST_COUNTED else None,
    }


class Overview(Service):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._engine = bot.engine

    @route("GET", "/api/overview", who="person", answer=_Overview)
    async def _show(self, request: web.Request) -> web.Response:
        """What waits for a person, and the success rate. For admins also backlogs, nodes, channels and quotas."""
        viewer, store = Viewer.of(request, self._engine), self._engine.store
        shown = await store.write(partial(self._now, viewer))
        zone = ZoneInfo(self._bot.people.workspace.timezone)
        shown["outcomes"] = await store.read(partial(_outcomes, viewer, zone))
        shown["matters"] = await store.read(partial(matters, self._bot.service(Rules), viewer))
        if viewer.is_admin:
            shown["channels"] = await store.read(self._channels)
        return as_json(shown)

    def _now(self, viewer: Viewer, tx: Tx) -> _Overview:
        own = [run for run in self._engine.records.open.values() if viewer.is_in_charge(run)]
        own = [run for run in own if not is_silent(run.origin)]
        stuck = (run for run in reversed(own) if run.needs_person or run.index.stalled)
        found = {run.id: run for each in (viewer.awaited(), stuck) for run in islice(each, MOST_WAITING + 1)}
        waiting = [self._waiting(tx, viewer, run) for run in islice(found.values(), MOST_WAITING)]
        waiting.sort(key=lambda each: not each["is_mine"])
        shown: _Overview = {"waiting": waiting, "more_waiting": len(found) > MOST_WAITING, "open": len(own)}
        if viewer.is_admin:
            shown["backlogs"] = self._bot.backlogs(tx)
            shown["nodes"] = Counter(node["state"] for node in self._bot.cluster.describe())
        return shown

    def _waiting(self, tx: Tx, viewer: Viewer, run: Run) -> _Waiting:
        catalog, sight = self._engine.catalog, viewer.sight(tx, run)
        hold = next(filter(viewer.may_approve, run.open_holds), None) or next(iter(run.open_holds), None)
        why = "\n".join(views.hold_view(hold, sight)["lines"][:3]) if hold else ""
        if hold and hold.kind == "takeover" and sight == "whole":
            why = wording.failures(catalog, run)
        is_mine = (
            hold is not None
            and sight != "outline"
            and (hold.kind != "approval" or (viewer.may_approve(hold) and viewer.person not in hold.approved_by))
        )
        return {
            **views.summary(run, sight != "outline"),
            "title": views.title(self._bot, tx, run, sight),
            "kind": hold.kind if hold else "stalled",
            "doing": wording.doing(catalog, run) if hold else "没有能做这一步的节点在线，节点恢复后会自动继续",
            "why": why,
            "is_mine": is_mine,
        }

    def _channels(self, connection: sa.Connection) -> list[_Channel]:
        sent, quotas = tables.outbox.c, self._bot.allowances.quotas(connection)

        def trouble(name: str, state: str, since: float) -> tuple[int, Any]:
            which = (sent.state == state, sent.chat.startswith(f"{name}:"), sent.created_at > since)
            count, last = connection.execute(sa.select(sa.func.count(), sa.func.max(sent.id)).where(*which)).one()
            return count, last and connection.scalar(sa.select(sent.error).filter_by(id=last))

        def health(name: str) -> _Channel:
            pending, delay = trouble(name, "pending", 0)
            dead, failure = trouble(name, "dead", time.time() - DAYS * 86400)
            return {
                "name": name,
                "is_connected": self._bot.outbox.channels[name].is_connected,
                "pending": pending,
                "dead": dead,
                "error": delay or failure,
                "quotas": [quota for quota in quotas if quota.channel == name],
            }

        return list(map(health, self._bot.outbox.channels))
