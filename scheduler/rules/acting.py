"""The third stage: a match becomes a run. The run and the record that it was started commit together."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from engine import causes
from engine.documents import DocumentError
from engine.engine import Engine
from engine.plan import Refused
from engine.run import Run
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.book import Book
from scheduler.rules.lanes import QUEUED, Lanes, Move
from scheduler.rules.plans import check_owner, origin_of, plan_of
from scheduler.rules.recording import recorded
from scheduler.rules.rule import Rule
from scheduler.rules.tally import Kind, Tally

MAX_OPEN_RUNS = 1000
"""Of one rule, counting those that wait for a retry, a node or a person."""
BATCH_SECONDS = 1
BATCH_CHARACTERS = 500_000
POLL_SECONDS = 0.2
BUSY_RUNS = 32
"""With this many still at work, the nodes have enough to go on with."""

_rows = tables.actions
_SOME = QUEUED.limit(sa.bindparam("most"))
_READY = _SOME.where(_rows.c.state == "ready", _rows.c.rule.not_in(sa.bindparam("resting", expanding=True)))
_READY_OF_RULE = _SOME.where(
    _rows.c.state == "ready", _rows.c.rule == sa.bindparam("rule"), _rows.c.event >= sa.bindparam("first")
)
_BEHIND = _SOME.where(_rows.c.state == "behind", _rows.c.object.in_(sa.bindparam("objects", expanding=True)))

AccountOf = Callable[[str | None], str | None]
"""Where a rule's owner is reached."""


class Actor:
    def __init__(self, engine: Engine, book: Book, lanes: Lanes, tally: Tally, slots: int, account_of: AccountOf):
        self._engine = engine
        self._book = book
        self._lanes = lanes
        self._tally = tally
        self._slots = slots
        self._account_of = account_of
        self._working = 0

    async def step(self) -> float | None:
        seconds = await self._engine.store.write(self.advance)
        self._lanes.acting.is_busy = self._working >= BUSY_RUNS
        return seconds

    def advance(self, tx: Tx) -> float | None:
        ended = self._lanes.with_ended_runs(tx, "running")
        self._lanes.move(tx, [(row.event, "done", None, "") for row in ended])
        self._tally.add(tx, ((row.rule, *self._ending(self._engine.records.get(tx, row.run))) for row in ended))
        self._lanes.promote(tx, (row.object for row in ended))
        return self._start_ready(tx)

    def _ending(self, run: Run | None) -> tuple[Kind, str]:
        if run is None or run.state == "completed":
            return "completed", ""
        failures = (step.diagnosis.message for step in run.steps if step.diagnosis)
        why = "" if self._engine.access.is_limited(run.limits) else run.reason or next(failures, "")
        return "failed", f"任务 {run.id}。{why[:200]}"

    def _start_ready(self, tx: Tx) -> float | None:
        """Only a run at work takes a slot, so that neither a backoff nor a dead letter holds up other objects."""
        runs = [run for run in self._engine.records.open.values() if run.origin.cause.startswith(causes.RULE)]
        opened = Counter(run.origin.cause.removeprefix(causes.RULE) for run in runs)
        working = Counter(run.origin.cause.removeprefix(causes.RULE) for run in runs if run.index.working)
        self._working = working.total()
        free = self._slots - self._working
        resting: set[str] = set()
        while free > 0:
            rows = tx.sql.execute(_READY, {"resting": list(resting), "most": free}).all()
            moves: list[Move] = []
            for row in rows:
                is_full = working[row.rule] >= self._slots // 2 or opened[row.rule] >= MAX_OPEN_RUNS
                if is_full or row.rule in resting or not (started := self._start(tx, row)):
                    resting.add(row.rule)
                    continue
                moves += started
                working[row.rule] += 1
                opened[row.rule] += 1
                free -= 1
                if len(started) > 1:
                    break  # The batch may hold some of the rows that follow.
            self._lanes.move(tx, moves)
            if any(move[1] != "running" for move in moves):
                self._lanes.promote(tx, (row.object for row in rows))
                return 0
            if not rows:
                return POLL_SECONDS if resting else None
        return POLL_SECONDS

    def _start(self, tx: Tx, row: sa.Row[Any]) -> list[Move]:
        """Nothing, while a batch is still filling."""
        current, rows = self._book.rules.by_name.get(row.rule), [row]
        if current is None or not current.enabled:
            self._tally.add(tx, [(row.rule, "dropped", "")])
            return [(row.id, "dropped", None, "规则已经删除或停用了。")]
        try:
            rule = self._book.version(tx.sql, row.rule, row.version)
            if rule.batch:
                rows = self._batch(tx, rule, rule.batch, row.id)
                if len(rows) < rule.batch and 0 <= tx.now - row.recorded_at < BATCH_SECONDS:
                    return []
            check_owner(self._engine, rule)
            events = [recorded(each) for each in rows]
            origin = origin_of(rule, events, self._account_of(rule.owner), self._engine.rules.restore)
            self._engine.access.check_asker(origin, origin.limits)
            run = self._engine.submit(tx, plan_of(self._engine, rule, events), origin)
        except (Refused, DocumentError) as refusal:
            self._tally.add(tx, [(row.rule, "refused", str(refusal))])
            return [(row.id, "refused", None, str(refusal))]
        return [(each.id, "running", run.id, "") for each in rows]

    def _batch(self, tx: Tx, rule: Rule, most: int, first: int) -> list[sa.Row[Any]]:
        """The first of each lane, and what follows it there for as long as that is this rule's too."""
        firsts = tx.sql.execute(_READY_OF_RULE, {"rule": rule.name, "first": first, "most": most}).all()
        behind = tx.sql.execute(_BEHIND, {"objects": [row.object for row in firsts], "most": most}).all()
        batch: list[sa.Row[Any]] = []
        closed, size = set(), 0
        for row in (*firsts, *behind):
            if (row.rule, row.version, row.outcome) != (rule.name, rule.version, "matched"):
                closed.add(row.object)
            if len(batch) == most or size > BATCH_CHARACTERS:
                break
            if row.object not in closed:
                batch.append(row)
                size += len(row.payload)
        return sorted(batch, key=lambda row: row.id)
