"""The first stage: events are stored, once each, and numbered in the order of their arrival."""

import asyncio
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from engine.bulk import insert_many, over
from engine.plan import Refused
from engine.store import Store, Tx
from scheduler.rules import tables
from scheduler.rules.event import Event, Recorded, encoded
from scheduler.rules.settings import RulesSettings

MAX_WAITING_BYTES = 64_000_000

_rows = tables.events
_INTO = "events (id, source, key, object, time, recorded_at, collector, is_live, limits, payload, raw, due_at)"
_HEARD = "ON CONFLICT (name) DO UPDATE SET heard_at = excluded.heard_at"
_PROGRESS = sa.select(tables.progress)
_ADVANCE = sa.update(tables.progress)

RECORDED = sa.select(
    *_rows.c["id", "source", "key", "object", "time", "recorded_at", "is_live", "limits", "payload", "due_at"]
)


def recorded(row: Sequence[Any]) -> Recorded:
    """From a row that begins as `RECORDED` does."""
    number, source, key, subject, time, recorded_at, is_live, limits, payload, due_at = row[:10]
    return Recorded(number, source, key, subject, time, recorded_at, is_live, limits_in(limits), payload, due_at)


def limits_in(column: str) -> tuple[str, ...]:
    return tuple(json.loads(column)) if column else ()


def last_heard(connection: sa.Connection) -> dict[str, float]:
    return {row.name: row.heard_at for row in connection.execute(sa.select(tables.sources))}


def unevaluated(connection: sa.Connection) -> int:
    progress = connection.execute(_PROGRESS).one()
    return int(progress.recorded - progress.evaluated)


class Recorder:
    def __init__(self, store: Store, settings: RulesSettings) -> None:
        self._store = store
        self._settings = settings
        self._waiting: list[tuple[Sequence[Event], asyncio.Future[list[bool]]]] = []
        self._has_waiting = asyncio.Event()
        self._waiting_events = self._waiting_bytes = 0
        self.backlog = 0
        """The events that wait to be evaluated, as of the last commit."""
        self.on_recorded: Callable[[], None] = lambda: None

    def record(self, tx: Tx, events: Sequence[Event], *, evaluate: bool = True) -> list[bool]:
        """For each event, whether it was new."""
        number, evaluated = tx.sql.execute(_PROGRESS).one()
        seen, rows, are_new = _stored_keys(tx, events), [], []
        for event in events:
            are_new.append((event.source, event.id) not in seen)
            if are_new[-1]:
                seen.add((event.source, event.id))
                number += 1
                payload, time = encoded(event.payload), tx.now if event.time is None else event.time
                limits = json.dumps(event.limits) if event.limits else ""
                head = (number, event.source, event.id, event.object, time, tx.now, event.collector, evaluate)
                raw = payload.encode() if event.raw is None else event.raw
                rows.append((*head, limits, payload, raw, event.due_at))
        insert_many(tx, _INTO, rows)
        if rows:
            tx.sql.execute(_ADVANCE, {"recorded": number})
        if evaluate:
            heard = [(source, tx.now) for source in {event.source for event in events}]
            insert_many(tx, "event_sources (name, heard_at)", heard, _HEARD)
        tx.after(partial(self.note_backlog, number - evaluated))
        return are_new

    def note_backlog(self, backlog: int) -> None:
        self.backlog = backlog
        if backlog:
            self.on_recorded()

    def receive(self, events: Sequence[Event]) -> asyncio.Future[list[bool]]:
        """`record`, in a commit that it shares with whatever else has arrived. Raises `Refused` on overload."""
        if self.backlog >= self._settings.backlog:
            raise Refused(f"还有 {self.backlog} 条事件没来得及判断，这次的没有收下，请稍后重发。", "overloaded")
        if self._waiting_events >= self._settings.recording or self._waiting_bytes >= MAX_WAITING_BYTES:
            raise Refused("同时送来的事件太多，这次的没有收下，请稍后重发。", "overloaded")
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((events, future))
        self._count(events, 1)
        self._has_waiting.set()
        return future

    def _count(self, events: Sequence[Event], sign: int) -> None:
        self._waiting_events += sign * len(events)
        self._waiting_bytes += sign * sum(len(event.raw or b"") for event in events)

    async def run(self) -> None:
        while await self._has_waiting.wait():
            self._has_waiting.clear()
            waiting, self._waiting = self._waiting, []
            events = [event for some, _ in waiting for event in some]
            try:
                are_new = iter(await self._store.write(partial(self.record, events=events)))
            except Exception as error:  # noqa: BLE001 - each sender gets it, and sends again.
                for _, future in waiting:
                    if not future.done():
                        future.set_exception(error)
            else:
                for some, future in waiting:
                    answer = [next(are_new) for _ in some]
                    if not future.done():
                        future.set_result(answer)
            self._count(events, -1)


def _stored_keys(tx: Tx, events: Sequence[Event]) -> set[tuple[str, str]]:
    query = "SELECT source, key FROM {given} CROSS JOIN events WHERE source = given.column1 AND key = given.column2"
    return {(row.source, row.key) for row in over(tx, query, [(event.source, event.id) for event in events])}
