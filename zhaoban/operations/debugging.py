"""Debug logs, switched on for a while. They hold ids and states, and never what anyone said."""

import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field

from bot.api.common import Body, as_json
from bot.api.routing import CALLER, route
from bot.service import Service
from engine import journal
from engine.cluster import Cluster
from engine.core import Turn
from engine.engine import Engine
from zhaoban.logs import show_debug

MAX_MINUTES = 1440
REPEAT_SECONDS = 5

log = structlog.get_logger()


class LogSwitch(Body):
    debug: bool
    minutes: float = Field(30, gt=0, le=MAX_MINUTES)


class LogState(BaseModel):
    debug: bool
    until: datetime | None


class Logs(Service):
    def __init__(self, engine: Engine, cluster: Cluster) -> None:
        self._store = engine.store
        self._cluster = cluster
        self._timer: asyncio.TimerHandle | None = None
        self._until: datetime | None = None
        engine.observers.append(self._observe)

    def _observe(self, turn: Turn) -> None:
        run = turn.run
        for subject, event, _ in turn.audit:
            is_notable = event not in ("running", "succeeded") and (subject == "run" or subject.startswith("action "))
            if is_notable or self._until:
                write, (kind, _, name) = log.info if is_notable else log.debug, subject.partition(" ")
                details = {"subject": name} if name else {}
                self._store.tx.after(partial(write, f"{kind}_{event}", run=run.id, **details))

    @web.middleware
    async def trace(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """By its route, since a path or a query may hold a name or a one-time code."""
        if self._until and (resource := request.match_info.route.resource):
            log.debug("request", method=request.method, route=resource.canonical)
        return await handler(request)

    @route("GET", "/api/logs", answer=LogState)
    async def _look(self, _: web.Request) -> web.Response:
        """Whether debug logs are on, and until when."""
        return as_json(LogState(debug=self._until is not None, until=self._until))

    @route("POST", "/api/logs", body=LogSwitch, answer=LogState)
    async def _switch(self, request: web.Request) -> web.Response:
        """Switches the debug logs of the coordinator and its nodes on for some minutes, or off."""
        wish = LogSwitch.model_validate_json(await request.read())
        detail = f"{wish.minutes:g} 分钟" if wish.debug else ""
        event = "logs.debug_on" if wish.debug else "logs.debug_off"
        await self._store.write(lambda tx: journal.record(tx, request[CALLER].person, event, "workspace", detail))
        self._until = datetime.now(UTC) + timedelta(minutes=wish.minutes) if wish.debug else None
        if wish.debug:
            log.warning("debug_logs_on")
        self._spread()
        return await self._look(request)

    def _spread(self) -> None:
        """Again and again while it is on, for nodes that join meanwhile."""
        if self._timer:
            self._timer.cancel()
        left = max(0, (self._until - datetime.now(UTC)).total_seconds()) if self._until else 0
        show_debug(left)
        for node in self._cluster.roster.online:
            self._cluster.link.show_debug(node.keys, min(left, 3 * REPEAT_SECONDS))
        if left:
            self._timer = asyncio.get_running_loop().call_later(min(left, REPEAT_SECONDS), self._spread)
        else:
            self._until = None
            log.warning("debug_logs_off")
