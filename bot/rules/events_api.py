"""Stored events, for admins."""

from functools import partial
from typing import Any

import sqlalchemy as sa
from aiohttp import web

from bot.api.common import as_json
from bot.api.routing import route
from bot.api.sight import Viewer
from bot.rules.views import EventQuery, Events, EventView, ListedEvent
from engine.clock import zoned
from engine.engine import Engine
from engine.plan import Refused
from scheduler.rules import tables
from scheduler.rules.recording import RECORDED, limits_in, recorded
from skills.workspace import Workspace

PREVIEW_CHARACTERS = 10_000

_rows, _verdicts = tables.events, tables.verdicts


VIEWED = RECORDED.add_columns(_rows.c.collector)


def event_view(workspace: Workspace, viewer: Viewer, row: sa.Row[Any]) -> EventView:
    """From a row of `VIEWED`."""
    event, local = recorded(row), partial(zoned, workspace)
    view = EventView(
        number=event.number,
        source=event.source,
        time=local(event.time),
        recorded_at=local(event.recorded_at),
        collector=row.collector,
        is_hidden=not viewer.may_receive(event.limits),
    )
    if not view.is_hidden:
        view.id, view.object = event.id, event.object
        view.payload = event.payload if len(event.payload_json) <= PREVIEW_CHARACTERS else None
    return view


def number_in(request: web.Request) -> int:
    written = request.match_info["number"]
    if not written.isdecimal() or len(written) > 18:
        raise Refused("没有这条事件。", "not_found")
    return int(written)


def _page(asked: EventQuery) -> sa.Select[Any]:
    """An object's events go by their time, as its history does, and the rest by their arrival."""
    wanted = {"source": asked.source, "object": asked.object, "key": asked.id}
    query = VIEWED.add_columns(_verdicts.c.rule, _verdicts.c.outcome)
    query = query.where(*(_rows.c[name] == value for name, value in wanted.items() if value))
    order = [_rows.c.time, _rows.c.id] if asked.object else [_rows.c.id]
    if asked.before is not None and asked.object:
        time = sa.select(_rows.c.time).filter_by(id=asked.before).correlate(None).scalar_subquery()
        query = query.where(sa.tuple_(*order) < sa.tuple_(time, sa.literal(asked.before)))
    elif asked.before is not None:
        query = query.where(_rows.c.id < asked.before)
    if not asked.id:  # There is one at most, and an order would make the database walk the whole source for it.
        query = query.order_by(*(column.desc() for column in order))
    return query.outerjoin(_verdicts, _verdicts.c.event == _rows.c.id).limit(asked.limit)


class EventApi:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @route("GET", "/api/events", query=EventQuery, answer=Events)
    async def list_events(self, request: web.Request) -> web.Response:
        """Events, newest first, each with its verdict. `object` and `id` need `source`."""
        asked, viewer = EventQuery.model_validate(dict(request.query)), Viewer.of(request, self._engine)
        if (asked.object or asked.id) and not asked.source:
            raise Refused("按 object 或 id 查找时，要同时给出 source。", "invalid_request")
        workspace = self._engine.access.workspace
        events = [
            ListedEvent(**dict(event_view(workspace, viewer, row)), rule=row.rule, outcome=row.outcome)
            for row in await self._engine.store.read(lambda sql: sql.execute(_page(asked)).all())
        ]
        last = events[-1].number if len(events) == asked.limit else None
        if asked.object or asked.id:
            events = [event for event in events if not event.is_hidden]  # That it was found would give it away.
        return as_json(Events(events=events, next=last))

    @route("GET", "/api/events/{number}/raw")
    async def raw(self, request: web.Request) -> web.Response:
        """An event's bytes, exactly as they arrived."""
        query = sa.select(_rows.c.raw, _rows.c.limits).filter_by(id=number_in(request))
        row = await self._engine.store.read(lambda sql: sql.execute(query).first())
        if row is None:
            raise Refused("没有这条事件。", "not_found")
        if not Viewer.of(request, self._engine).may_receive(limits_in(row.limits)):
            raise Refused("这条事件有权限限制，你不能查看。", "forbidden")
        return web.Response(body=row.raw, content_type="application/json", charset="utf-8")
