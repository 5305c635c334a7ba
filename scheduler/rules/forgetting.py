"""Retention of events, with their verdicts and actions."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.lanes import OPEN
from scheduler.rules.rule import Rule
from scheduler.rules.throttle import CAP_SECONDS
from scheduler.rules.verdict import RuleSet

_events, _verdicts, _actions = tables.events, tables.verdicts, tables.actions
_EVALUATED = sa.select(tables.progress.c.evaluated).scalar_subquery()
_QUEUED = sa.select(_actions.c.event).where(_actions.c.state.in_(OPEN))
_UNDECIDED = _QUEUED.join(_verdicts, _verdicts.c.event == _actions.c.event).filter_by(outcome="undecided")
_MATCH = sa.select(_verdicts.c.event).filter_by(event=_events.c.id, outcome="matched")
# A file that grows is read again whole, and only the stored events keep its old rows from counting as new.
_IS_A_ROW = (_events.c.collector == "folder") & ~_events.c.payload.contains('"file":{"sha256":')


def spent(sql: sa.Connection, rules: RuleSet, before: float, now: float) -> sa.Select[Any]:
    """Spares what is still to be evaluated or acted on, and what a history, a cooldown or a cap may still look at."""
    look_back = _longest(rules, lambda rule: rule.condition.days * 86400)
    rest = _longest(rules, lambda rule: rule.cooldown)
    return sa.select(_events.c.id).where(
        _events.c.recorded_at < before,
        _events.c.id <= _EVALUATED,
        ~_IS_A_ROW,
        ~_QUEUED.where(_actions.c.event == _events.c.id).exists(),
        look_back.is_(None) | (_events.c.time < _earliest_to_evaluate(sql, now) - look_back),
        ~_MATCH.where((_verdicts.c.at > now - CAP_SECONDS) | (_verdicts.c.at > now - rest)).exists(),
    )


def remove(tx: Tx, rules: RuleSet, before: float, found: Sequence[int]) -> int:
    """Those that are still spent. A reader has found them, since passing over the spared ones takes long."""
    numbers = tx.sql.scalars(spent(tx.sql, rules, before, tx.now).where(_events.c.id.in_(found))).all()
    for column in (_actions.c.event, _verdicts.c.event, _events.c.id):
        tx.sql.execute(sa.delete(column.table).where(column.in_(numbers)))
    return len(numbers)


def _longest(rules: RuleSet, seconds_of: Callable[[Rule], float]) -> sa.ColumnElement[float]:
    """Among the rules of an event's source, or NULL."""
    ascending = sorted(filter(seconds_of, rules.by_name.values()), key=seconds_of)
    by_source = {rule.source: float(seconds_of(rule)) for rule in ascending}
    return sa.cast(sa.case(by_source, value=_events.c.source) if by_source else sa.null(), sa.Double)


def _earliest_to_evaluate(sql: sa.Connection, now: float) -> float:
    """A history is counted back from its event's time, and not from now."""
    earliest = sa.select(sa.func.min(_events.c.time))
    times = (sql.scalar(earliest.where(each)) for each in (_events.c.id > _EVALUATED, _events.c.id.in_(_UNDECIDED)))
    return min([now, *filter(None, times)])
