"""Retention of events, with their verdicts and actions."""

import sqlalchemy as sa

from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.lanes import OPEN
from scheduler.rules.stage import CHUNK
from scheduler.rules.throttle import CAP_SECONDS
from scheduler.rules.verdict import RuleSet

_events, _actions = tables.events, tables.actions


def forget(tx: Tx, rules: RuleSet, before: float, limit: int) -> int:
    """Spares what is still to be evaluated or acted on, and what a history, a cooldown or a cap may still look at."""
    evaluated = tx.sql.execute(sa.select(tables.progress.c.evaluated)).scalar_one()
    undecided = sa.select(tables.verdicts.c.event).filter_by(event=_actions.c.event, outcome="undecided").exists()
    awaited = _events.c.id.in_(sa.select(_actions.c.event).where(_actions.c.state.in_(OPEN), undecided))
    earliest = [
        tx.sql.scalar(sa.select(sa.func.min(_events.c.time)).where(each))
        for each in (_events.c.id > evaluated, awaited)
    ]
    looked_from = min([tx.now, *(time for time in earliest if time is not None)])
    is_open = sa.select(_actions.c.event).filter_by(event=_events.c.id).where(_actions.c.state.in_(OPEN)).exists()
    query = sa.select(_events.c.id).where(_events.c.recorded_at < before, _events.c.id <= evaluated, ~is_open)
    days: dict[str, float] = {}
    rests: dict[str, float] = {}
    for rule in rules.by_name.values():
        if rule.condition.days:
            days[rule.source] = max(days.get(rule.source, 0), rule.condition.days)
        if rule.cooldown:
            rests[rule.source] = max(rests.get(rule.source, 0), rule.cooldown)
    if days:
        query = query.where(_events.c.time < looked_from - sa.case(days, value=_events.c.source, else_=-1e6) * 86400)
    rest = sa.case(rests, value=_events.c.source, else_=0) if rests else sa.literal(0)
    counted = sa.select(tables.verdicts.c.event).filter_by(event=_events.c.id, outcome="matched")
    query = query.where(
        ~counted.where((tables.verdicts.c.at > tx.now - rest) | (tables.verdicts.c.at > tx.now - CAP_SECONDS)).exists()
    )
    numbers = tx.sql.scalars(query.order_by(_events.c.recorded_at).limit(limit)).all()
    for start in range(0, len(numbers), CHUNK):
        for column in (_actions.c.event, tables.verdicts.c.event, _events.c.id):
            tx.sql.execute(sa.delete(column.table).where(column.in_(numbers[start : start + CHUNK])))
    return len(numbers)
