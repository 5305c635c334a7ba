"""Removes what is old and no longer needed. Readers find it, and the writer takes it away in small batches."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import structlog
from aiohttp import web
from pydantic import BaseModel, Field

from bot import tables
from bot.api.common import as_json
from bot.api.routing import CALLER, route
from bot.bot import Bot
from bot.rules.service import Rules
from bot.service import Service
from engine import journal
from engine.checkpoints import checkpoints
from engine.loops import Loop
from engine.records import first_id_at
from engine.states import ENDED
from engine.store import Tx
from engine.tables import audit, runs, steps
from scheduler.rules import forgetting
from skills.settings import Section
from zhaoban.operations import needs
from zhaoban.operations.backup import keeping_backups_off
from zhaoban.operations.needs import Needs

FIRST_SECONDS = 60
EVERY_SECONDS = 6 * 3600
ROWS = 500
RUNS = FILES = 50
DAY = 86400

_LAST_SENT = sa.select(sa.func.max(tables.outbox.c.id)).filter_by(state="delivered")

log = structlog.get_logger()


class RetentionSettings(Section):
    events_days: float = Field(90, gt=0, le=36500)
    audio_days: float = Field(7, gt=0, le=36500)
    files_days: float = Field(90, gt=0, le=36500)
    history_days: float = Field(365, gt=0, le=36500)
    """Ended runs with their idempotency keys, messages and cards."""


class Cleanup(BaseModel):
    removed: dict[str, int]
    text: str


def _old_rows(before: float, last_sent: int) -> Iterator[tuple[sa.Column[Any], sa.ColumnElement[bool]]]:
    """For each table, the column to delete by and which rows. What belongs to a run goes when the run has gone."""
    inbox, outbox, cards, shown = tables.inbox.c, tables.outbox.c, tables.cards.c, tables.web_messages.c

    def is_gone(run: sa.Column[str]) -> sa.ColumnElement[bool]:
        return ~sa.exists().where(runs.c.id == run)

    for table in (tables.requests, tables.run_keys, checkpoints):
        yield next(iter(table.primary_key)), is_gone(table.c.run)
    yield inbox.id, inbox.is_done & (inbox.received_at < before) & is_gone(inbox.run)
    # A message's id is its key on its platform, and SQLite would give out the ids of an emptied table again.
    is_settled = outbox.state.not_in(("pending", "sending")) & (outbox.id < last_sent)
    yield outbox.id, is_settled & (outbox.created_at < before) & is_gone(outbox.run)
    yield cards.name, (cards.created_at < before) & (~cards.is_open | cards.hold.is_(None))
    yield shown.id, (shown.at < before) & ~sa.exists().where(cards.name == shown.card)


class Retention(Service):
    def __init__(self, bot: Bot, folder: Path, settings: RetentionSettings) -> None:
        self._bot = bot
        self._store = bot.engine.store
        self._folder = folder
        self._settings = settings
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        async def sweep() -> float:
            await self.sweep()
            return EVERY_SECONDS

        await asyncio.sleep(FIRST_SECONDS)
        await Loop("retention", retry_seconds=EVERY_SECONDS).run(sweep)

    @route("POST", "/api/cleanups", answer=Cleanup)
    async def _sweep_now(self, request: web.Request) -> web.Response:
        """Removes now what is past its retention, and says how much that was."""
        await self._store.write(lambda tx: journal.record(tx, request[CALLER].person, "retention.asked", "workspace"))
        removed = await self.sweep()
        return as_json(Cleanup(removed=removed, text=_told(removed)))

    async def sweep(self) -> dict[str, int]:
        async with self._lock:
            now, settings = time.time(), self._settings
            history = now - settings.history_days * DAY
            last_sent = await self._store.read(lambda connection: connection.scalar(_LAST_SENT))
            removed = {
                "events": await self._forget_events(now - settings.events_days * DAY),
                "runs": await self._forget_runs(history),
                "rows": sum([await self._delete(*which) for which in _old_rows(history, last_sent or 0)]),
                "files": await self._remove_files(now - settings.files_days * DAY, now - settings.audio_days * DAY),
            }
            await asyncio.to_thread(self._bot.files.erase, now - DAY)
        if any(removed.values()):
            log.info("retention_applied", **removed)
            await self._store.write(
                lambda tx: journal.record(tx, None, "retention.applied", "workspace", _told(removed))
            )
        return removed

    async def _pages(self, query: sa.Select[Any], size: int) -> AsyncIterator[list[sa.Row[Any]]]:
        """In the order of the first column."""
        key = query.selected_columns[0]
        rest = query = query.order_by(key).limit(size)
        while rows := await self._store.read(partial(_all, rest)):
            yield rows
            rest = query.where(key > rows[-1][0])

    async def _forget_events(self, before: float) -> int:
        def remove(rows: list[sa.Row[Any]], tx: Tx) -> int:
            return forgetting.remove(tx, book.rules, before, [row.id for row in rows])

        book = self._bot.service(Rules).pipeline.book
        query = await self._store.read(lambda sql: forgetting.spent(sql, book.rules, before, time.time()))
        return sum([await self._store.write(partial(remove, rows)) async for rows in self._pages(query, ROWS)])

    async def _delete(self, key: sa.Column[Any], is_old: sa.ColumnElement[bool]) -> int:
        def delete(rows: list[sa.Row[Any]], tx: Tx) -> int:
            return tx.sql.execute(sa.delete(key.table).where(key.in_([row[0] for row in rows]), is_old)).rowcount

        pages = self._pages(sa.select(key).where(is_old), ROWS)
        return sum([await self._store.write(partial(delete, rows)) async for rows in pages])

    async def _forget_runs(self, before: float) -> int:
        is_old = (runs.c.id < first_id_at(max(0, before))) & runs.c.state.in_(ENDED)
        total, query = 0, sa.select(runs.c.id, runs.c.body).where(is_old)
        if await self._store.read(partial(_all, query.limit(1))):
            async with Needs(self._bot.engine) as needed:
                async for rows in self._pages(query, RUNS):
                    old = {row.id: run for row in rows if (run := json.loads(row.body)).get("ended_at", 0) < before}
                    total += await self._store.write(partial(self._forget, needed, old))
        return total

    def _forget(self, needed: Needs, old: dict[str, Any], tx: Tx) -> int:
        """Its audit trail stays, and now has to say who asked for what."""
        spare = needed.spare(tx, old)
        tx.sql.execute(sa.delete(steps).where(steps.c.run.in_(spare)))
        tx.sql.execute(sa.delete(runs).where(runs.c.id.in_(spare)))
        for run_id in spare:
            origin = old[run_id]["origin"]
            entries = [("run", "forgotten", f"{origin.get('person', '接口')}：{origin.get('text', '')}")]
            tx.sql.execute(
                sa.insert(audit), {"run": run_id, "at": tx.now, "entries": json.dumps(entries, ensure_ascii=False)}
            )
            self._bot.engine.records.forget(run_id)
        return len(spare)

    async def _remove_files(self, before: float, audio_before: float) -> int:
        files, total = self._bot.files, 0
        stored = await asyncio.to_thread(files.stored_before, max(before, audio_before))
        audio = await self._store.read(needs.audio) if stored else set()
        old = [name for name, at in stored.items() if at < (audio_before if name in audio else before)]
        if not old:
            return 0

        def discard(batch: list[str], tx: Tx) -> int:
            with keeping_backups_off(self._folder) as is_alone:
                return sum(files.discard(name, stored[name]) for name in needed.spare(tx, batch)) if is_alone else 0

        async with Needs(self._bot.engine) as needed:
            for start in range(0, len(old), FILES):
                total += await self._store.write(partial(discard, old[start : start + FILES]))
        return total


def _all(query: sa.Select[Any], connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(query))


def _told(removed: dict[str, int]) -> str:
    return "清理了 {events} 个事件、{runs} 个任务、{rows} 条消息和记录、{files} 个文件。".format(**removed)
