"""Runs as rows. The open ones, and a few that ended lately, are also kept in memory."""

import json
import time
from collections import OrderedDict, defaultdict
from secrets import randbelow
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from pydantic_core import to_json

from engine import tables
from engine.bulk import insert_many
from engine.core import Turn
from engine.run import DERIVED, Run, StepRun
from engine.store import Tx

RECENT_STEPS = 2000

_RUN = TypeAdapter(Run)
_STEP = TypeAdapter(StepRun)


def read_runs(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[Run]:
    runs, steps = tables.runs, tables.steps
    rows = connection.execute(sa.select(runs.c.id, runs.c.body).where(which).order_by(runs.c.id))
    found = {row.id: _RUN.validate_json(row.body) for row in rows}
    query = sa.select(steps.c.run, steps.c.body).join(runs, runs.c.id == steps.c.run).where(which)
    for row in connection.execute(query.order_by(steps.c.run, steps.c.position)):
        found[row.run].add(_STEP.validate_json(row.body))
    return list(found.values())


def first_id_at(at: float) -> str:
    """Ids begin with the microsecond at which they were made."""
    return f"{int(at * 1e6):013x}000"


def started_at(run_id: str) -> float:
    return int(run_id[:13], 16) / 1e6


def parse_run(body: str) -> Run:
    """Without its steps."""
    return _RUN.validate_json(body)


def read_steps(connection: sa.Connection, bodies: sa.Select[Any], run_id: str) -> list[StepRun]:
    """`bodies` selects them, with a parameter called `run`."""
    return [_STEP.validate_json(body) for body in connection.scalars(bodies, {"run": run_id})]


def list_runs(connection: sa.Connection, limit: int, **equal: str | None) -> list[Run]:
    """Newest first, without their steps."""
    runs = tables.runs
    query = sa.select(runs.c.body).filter_by(**equal).order_by(runs.c.id.desc()).limit(limit)
    return list(map(parse_run, connection.scalars(query)))


def read_audit(connection: sa.Connection, run_id: str) -> list[dict[str, Any]]:
    rows = connection.execute(sa.select(tables.audit).filter_by(run=run_id).order_by(tables.audit.c.id))
    return [
        {"at": row.at, "subject": subject, "event": event, "detail": detail}
        for row in rows
        for subject, event, detail in json.loads(row.entries)
    ]


class Records:
    def __init__(self) -> None:
        self.open: dict[str, Run] = {}
        self._recent: OrderedDict[str, Run] = OrderedDict()
        self._recent_steps = 0
        self._changed_runs: dict[str, Run] = {}
        self._changed_steps: dict[tuple[str, int], StepRun] = {}
        self._audit: defaultdict[str, list[tuple[str, str, str]]] = defaultdict(list)
        self._last_id = 0

    def load(self, tx: Tx) -> None:
        for cache in (self._recent, self._changed_runs, self._changed_steps, self._audit):
            cache.clear()
        self._recent_steps = 0
        self.open = {run.id: run for run in read_runs(tx.sql, tables.runs.c.state.in_(("ready", "running", "waiting")))}
        self._last_id = int(tx.sql.scalar(sa.select(sa.func.max(tables.runs.c.id))) or "0", 16) >> 12

    def new_id(self) -> str:
        """Ids sort by age."""
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        return f"{self._last_id:013x}{randbelow(4096):03x}"

    def get(self, tx: Tx, run_id: str) -> Run | None:
        run = self.open.get(run_id) or self._recent.get(run_id)
        if run is None and run_id.isalnum():
            for run in read_runs(tx.sql, tables.runs.c.id == run_id):
                self._remember(run)
        return run

    def _remember(self, run: Run) -> None:
        self._recent[run.id] = run
        self._recent_steps += len(run.steps)

    def forget(self, run_id: str) -> None:
        """Its rows have been deleted."""
        if run := self._recent.pop(run_id, None):
            self._recent_steps -= len(run.steps)

    def note(self, turn: Turn) -> None:
        run = turn.run
        if run.ended:
            if self.open.pop(run.id, None) or run.id not in self._recent:
                self._remember(run)
        elif run.id not in self.open:
            self.open[run.id] = run
            if self._recent.pop(run.id, None):
                self._recent_steps -= len(run.steps)
        if turn.run_changed:
            self._changed_runs[run.id] = run
        for position, step in turn.changed.items():
            self._changed_steps[run.id, position] = step
        if turn.audit:
            self._audit[run.id] += turn.audit

    def flush(self, tx: Tx) -> None:
        runs = [
            (run.id, run.state, run.origin.person, run.origin.chat, _body(_RUN, run, DERIVED))
            for run in self._changed_runs.values()
        ]
        steps = [(*key, step.plan.skill, step.state, _body(_STEP, step)) for key, step in self._changed_steps.items()]
        audit = [(run_id, tx.now, to_json(entries).decode()) for run_id, entries in self._audit.items()]
        replace = "DO UPDATE SET state = excluded.state, body = excluded.body"
        insert_many(tx, "runs (id, state, person, chat, body)", runs, f"ON CONFLICT (id) {replace}")
        insert_many(tx, "steps (run, position, skill, state, body)", steps, f"ON CONFLICT (run, position) {replace}")
        insert_many(tx, "audit (run, at, entries)", audit)
        for cache in (self._changed_runs, self._changed_steps, self._audit):
            cache.clear()
        while self._recent and self._recent_steps > RECENT_STEPS:
            self._recent_steps -= len(self._recent.popitem(last=False)[1].steps)


def _body(adapter: TypeAdapter[Any], value: object, exclude: set[str] | None = None) -> str:
    return adapter.dump_json(value, exclude=exclude, exclude_defaults=True).decode()
