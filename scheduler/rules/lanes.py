"""The queue between verdicts and actions. Each object has a lane, and only the first in a lane can move.

    behind → ready → running → done
           ↘ unjudged ⇄ judging
             unjudged → unsure → asking → unjudged → ready, or out of the queue

`refused` and `dropped` end it without a run.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, cast

import sqlalchemy as sa

from engine import tables as engine_tables
from engine.bulk import insert_many, over
from engine.engine import Engine
from engine.loops import Loop
from engine.states import ENDED
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.recording import RECORDED, unevaluated
from scheduler.rules.tally import Kind, Tally
from scheduler.rules.verdict import Inputs, Verdict

State = Literal["behind", "ready", "running", "unjudged", "judging", "unsure", "asking", "done", "refused", "dropped"]
UNDECIDED = ("unjudged", "judging", "unsure", "asking")
FIRST = ("ready", "running", *UNDECIDED)
OPEN = ("behind", *FIRST)

_rows, _verdicts, _runs = tables.actions, tables.verdicts, engine_tables.runs
_COLUMNS = ("rule", "version", "object", "at", "outcome", "detail", "confidence", "inputs")
_REPLACE = f"ON CONFLICT (event) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
_PROMOTE = f"""
UPDATE rule_actions
SET state = CASE (SELECT outcome FROM verdicts WHERE verdicts.event = rule_actions.event)
    WHEN 'undecided' THEN 'unjudged' ELSE 'ready' END
WHERE event IN (
    SELECT (SELECT min(event) FROM rule_actions WHERE object = given.column1 AND state = 'behind') FROM {{given}}
    WHERE NOT EXISTS (SELECT 1 FROM rule_actions WHERE object = given.column1 AND state IN {FIRST})
) RETURNING state"""
_MOVE = """
UPDATE rule_actions SET state = given.column2, run = coalesce(given.column3, run), detail = given.column4
FROM {given} WHERE event = given.column1"""
_ENDED = (
    sa.select(_rows)
    .filter_by(state=sa.bindparam("state"))
    .outerjoin(_runs, _runs.c.id == _rows.c.run)
    .where(_runs.c.state.is_(None) | _runs.c.state.in_(ENDED))
)

QUEUED = (
    RECORDED.add_columns(_rows.c.rule, _verdicts.c.version, _verdicts.c.inputs, _verdicts.c.outcome)
    .select_from(_rows)
    .join(tables.events, tables.events.c.id == _rows.c.event)
    .join(_verdicts, _verdicts.c.event == _rows.c.event)
    .order_by(_rows.c.event)
)
Move = tuple[int, State, str | None, str]
"""An event's number, its new state, its run if that is new, and why."""


class Lanes:
    def __init__(self, engine: Engine, tally: Tally) -> None:
        self._engine = engine
        self._tally = tally
        self.acting = Loop("acting")
        self.judging = Loop("judging")

    def add(self, tx: Tx, verdicts: Sequence[Verdict]) -> None:
        """Stores verdicts, and queues those that have something to be done."""
        self.keep(tx, verdicts)
        due = [each for each in verdicts if each.outcome in ("matched", "undecided")]
        rows = [(each.event.number, each.rule.name, each.event.object, "behind") for each in due]
        insert_many(tx, "rule_actions (event, rule, object, state)", rows)
        self.promote(tx, (each.event.object for each in due))

    def keep(self, tx: Tx, verdicts: Sequence[Verdict]) -> None:
        """Stores them in place of any earlier ones for their events."""
        rows = []
        for each in verdicts:
            has_inputs = each.history or each.judgements
            inputs = Inputs(history=each.history, judgements=each.judgements).model_dump_json() if has_inputs else "{}"
            head = (each.event.number, each.rule.name, each.rule.version, each.event.object, each.event.recorded_at)
            rows.append((*head, each.outcome, each.detail.replace("\0", ""), each.confidence, inputs))
        insert_many(tx, f"verdicts (event, {', '.join(_COLUMNS)})", rows, _REPLACE)
        counted = (each for each in verdicts if each.outcome in ("matched", "held", "error"))
        self._tally.add(tx, ((each.rule.name, cast(Kind, each.outcome), self._told(each)) for each in counted))

    def _told(self, verdict: Verdict) -> str:
        if verdict.outcome != "error":
            return verdict.detail
        return "" if self._engine.access.is_limited(verdict.event.limits) else f"{verdict.event.id}，{verdict.detail}"

    def take_out(self, tx: Tx, numbers: Iterable[int]) -> None:
        tx.sql.execute(sa.delete(_rows).where(_rows.c.event.in_(numbers)))

    def move(self, tx: Tx, moves: Sequence[Move]) -> None:
        over(tx, _MOVE, moves)

    def promote(self, tx: Tx, objects: Iterable[str]) -> None:
        """In each of these lanes that has no first, the oldest becomes it."""
        states = {row.state for row in over(tx, _PROMOTE, [(each,) for each in set(objects)])}
        for state, loop in (("ready", self.acting), ("unjudged", self.judging)):
            if state in states:
                tx.after(loop.wake)

    def with_ended_runs(self, tx: Tx, state: State) -> list[sa.Row[Any]]:
        return [row for row in tx.sql.execute(_ENDED, {"state": state}) if row.run not in self._engine.records.open]


def backlogs(connection: sa.Connection) -> dict[str, int]:
    query = sa.select(_rows.c.state, sa.func.count()).where(_rows.c.state.in_(OPEN)).group_by(_rows.c.state)
    counts = dict(connection.execute(query).all())
    acting = counts.pop("running", 0)
    return {"events": unevaluated(connection), "verdicts": sum(counts.values()), "acting": acting}
