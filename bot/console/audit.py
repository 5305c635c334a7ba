"""Searching and exporting the audit log."""

import csv
import io
import re
from collections.abc import Iterable
from functools import partial

import sqlalchemy as sa
from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from bot.api.common import as_json
from bot.api.files import attachment
from bot.api.routing import route
from bot.api.scanning import SEARCH_SECONDS
from bot.api.sight import Viewer
from bot.console.trail import Entry, Place, Trail, TrailFilter
from bot.service import Service
from engine import journal
from engine.database import STORE_ERRORS
from engine.engine import Engine

_EXPORTED_AT_ONCE = 2000
_HEADINGS = ("时间", "谁", "做了什么", "事件", "对象", "详情", "任务")
# A spreadsheet would work these out as a formula, or turn them into a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\s*[=+\-@＝＋－＠]|[\t\r']|\s*([\d(.$¥￥][\d\s.,:/%()年月日e+-]*|true|false)\s*$", re.IGNORECASE
)


class _Paging(TrailFilter):
    limit: int = Field(100, ge=1, le=1000)
    before: str | None = Field(None, pattern=r"^[0-9a-f]{1,16}(-[0-9]{1,18}){3}$", description="The last `next`.")


class _Page(TypedDict):
    entries: list[Entry]
    next: str | None
    reached: float | None


def as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()


class Audit(Service):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @route("GET", "/api/audit", who="person", query=_Paging, answer=_Page)
    async def _search(self, request: web.Request) -> web.Response:
        """The audit log, newest first. A page may be short or empty: the search is over only when `next` is null."""
        wanted, viewer = _Paging.model_validate(dict(request.query)), Viewer.of(request, self._engine)

        def search(connection: sa.Connection) -> _Page:
            trail = Trail(connection, self._engine, viewer, wanted)
            start = Place.parse(wanted.before) if wanted.before else trail.start()
            entries, place, reached = trail.page(start, wanted.limit, SEARCH_SECONDS)
            return {"entries": entries, "next": str(place) if place else None, "reached": reached}

        return as_json(await self._engine.store.read(search))

    def _row(self, entry: Entry) -> list[str]:
        at = self._engine.access.workspace.local_time(entry["at"])
        detail = "（有权限限制）" if entry["limited"] else entry["detail"]
        cells = (entry["person"], entry["what"], entry["event"], entry["subject"], detail, entry["run"])
        return [f"{at:%Y-%m-%d %H:%M:%S}", *(as_text(cell or "") for cell in cells)]

    @route("GET", "/api/audit/export", who="person", query=TrailFilter)
    async def _export(self, request: web.Request) -> web.StreamResponse:
        """Everything that the same search finds, as CSV."""
        wanted, viewer = TrailFilter.model_validate(dict(request.query)), Viewer.of(request, self._engine)
        store = self._engine.store

        def export(place: Place | None, connection: sa.Connection) -> tuple[bytes, Place | None]:
            trail = Trail(connection, self._engine, viewer, wanted)
            entries, place, _ = trail.page(place or trail.start(), _EXPORTED_AT_ONCE, seconds=1)
            return _csv(map(self._row, entries)), place

        await store.write(lambda tx: journal.record(tx, viewer.person, "audit.exported", "审计日志"))
        chunk, place = await store.read(partial(export, None))
        response = web.StreamResponse(headers=attachment("审计日志.csv") | {"Content-Type": "text/csv; charset=utf-8"})
        await response.prepare(request)
        # Without the mark, Excel reads the file in the system's own encoding.
        try:
            await response.write("\ufeff".encode() + _csv([_HEADINGS]) + chunk)
            while place:
                chunk, place = await store.read(partial(export, place))
                await response.write(chunk)
        except (ConnectionError, *STORE_ERRORS):
            if request.transport:
                request.transport.abort()  # So that half a log is never taken for the whole.
        return response
