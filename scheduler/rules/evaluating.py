"""The second stage: each recorded event gets its verdict, in the order of recording."""

from collections.abc import Iterable
from functools import partial

import sqlalchemy as sa

from engine import journal
from engine.engine import Engine
from engine.loops import Loop
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.book import Book
from scheduler.rules.event import Recorded
from scheduler.rules.lanes import Lanes
from scheduler.rules.recording import RECORDED, Recorder, recorded, unevaluated
from scheduler.rules.throttle import Throttle
from scheduler.rules.verdict import Inputs, Judgement, Verdict

BUSY_EVENTS = 10
CHUNK = 1000
CHUNK_CHARACTERS = 4_000_000

_events, _verdicts, _actions = tables.events, tables.verdicts, tables.actions
_EVALUATED = sa.select(tables.progress.c.evaluated)
_NEXT = RECORDED.where(_events.c.id > sa.bindparam("last")).order_by(_events.c.id).limit(CHUNK)
_ADVANCE = sa.update(tables.progress).filter_by(evaluated=sa.bindparam("last"))


class Evaluator:
    def __init__(self, engine: Engine, book: Book, recorder: Recorder, lanes: Lanes) -> None:
        self._engine = engine
        self._book = book
        self._recorder = recorder
        self._lanes = lanes
        self.loop = Loop("evaluating")
        recorder.on_recorded = self.loop.wake

    async def step(self) -> float | None:
        """Conditions run beside the writer thread, so that a slow one never delays a commit."""
        last, events, verdicts = await self._engine.store.read(self._evaluate_next)
        self.loop.is_busy = len(events) >= BUSY_EVENTS
        if not events:
            return None
        await self._engine.store.write(partial(self._commit, last, events[-1].number, verdicts))
        is_full = len(events) == CHUNK or sum(len(event.payload_json) for event in events) > CHUNK_CHARACTERS
        return 0 if is_full else None

    def _evaluate_next(self, connection: sa.Connection) -> tuple[int, list[Recorded], list[Verdict]]:
        last, events, size = connection.execute(_EVALUATED).scalar_one(), [], 0
        with connection.execute(_NEXT, {"last": last}) as rows:
            for row in rows:
                events.append(recorded(row))
                if (size := size + len(events[-1].payload_json)) > CHUNK_CHARACTERS:
                    break
        verdicts = (self.verdict(connection, event) for event in events if event.is_live)
        return last, events, list(filter(None, verdicts))

    def verdict(self, connection: sa.Connection, event: Recorded, known: Iterable[Judgement] = ()) -> Verdict | None:
        return self._book.rules.verdict(connection, self._engine.access, event, known)

    def _commit(self, last: int, new_last: int, verdicts: list[Verdict], tx: Tx) -> None:
        if tx.sql.execute(_ADVANCE, {"last": last, "evaluated": new_last}).rowcount:
            throttle = Throttle(self._engine.catalog, tx.sql)
            for verdict in verdicts:
                throttle.apply(verdict, verdict.event.recorded_at)
            self._lanes.add(tx, verdicts)
        tx.after(partial(self._recorder.note_backlog, unevaluated(tx.sql)))

    def replay(self, tx: Tx, name: str, since: float, limit: int, person: str | None) -> list[Verdict]:
        """Evaluates again the events that a rule left undone: errors, refusals, and what it held back."""
        rule = self._book.get(name)
        undone = _verdicts.c.outcome.in_(("error", "held")) | _actions.c.state.in_(("refused", "dropped"))
        query = (
            RECORDED.add_columns(_verdicts.c.inputs)
            .select_from(_verdicts)
            .join(_events, _events.c.id == _verdicts.c.event)
            .outerjoin(_actions, _actions.c.event == _verdicts.c.event)
            .where(_verdicts.c.rule == name, _verdicts.c.at >= since, undone)
        )
        # What this very version erred on will mostly err again, and must not use up the limit each time.
        is_hopeless = (_verdicts.c.outcome == "error") & (_verdicts.c.version == rule.version)
        rows, verdicts = tx.sql.execute(query.order_by(is_hopeless, _verdicts.c.event).limit(limit)).all(), []
        for row in sorted(rows, key=lambda row: row.id):
            event, known = recorded(row), Inputs.model_validate_json(row.inputs).judgements
            verdicts.append(self.verdict(tx.sql, event, known) or Verdict(event, rule, "unmatched"))
        self._lanes.take_out(tx, [verdict.event.number for verdict in verdicts])
        self._lanes.add(tx, verdicts)
        journal.record(tx, person, "rule.replayed", name, f"{len(verdicts)} 条事件")
        return verdicts
