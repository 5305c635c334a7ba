"""Replays stored events against a changed rule. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from engine.engine import Engine
from scheduler.rules import tables
from scheduler.rules.event import Recorded
from scheduler.rules.recording import RECORDED, recorded
from scheduler.rules.rule import Rule
from scheduler.rules.throttle import Throttle
from scheduler.rules.verdict import Inputs, Outcome, RuleSet

MAX_BACKTESTED = 1_000_000
PAGE = 1000

_events, _verdicts = tables.events, tables.verdicts
_JUDGED = RECORDED.add_columns(_verdicts.c.inputs).outerjoin(_verdicts, _verdicts.c.event == _events.c.id)


@dataclass(frozen=True, slots=True)
class Decision:
    rule: str
    outcome: Outcome
    detail: str


@dataclass(frozen=True, slots=True)
class Replayed:
    number: int
    id: str
    object: str
    time: float
    now: Decision | None
    """What the rules in force make of it. `None` if none applies."""
    would: Decision | None
    differs: bool
    """Another rule, another outcome, or other steps."""


@dataclass
class Backtest:
    rule: str
    events: int = 0
    is_partial: bool = False
    """There were more events than the limit, so only the newest were replayed."""
    limits: set[str] = field(default_factory=set)
    """Of all the events, whether or not a rule applies to them."""
    replayed: list[Replayed] = field(default_factory=list)
    """In order, those that concern this rule now, or would."""

    def count(self, outcome: Outcome = "matched", *, now: bool = False) -> int:
        """How often the changed rule would have had this outcome, or with `now` the rule as it is."""
        decisions = (each.now if now else each.would for each in self.replayed)
        return sum(1 for each in decisions if each and (each.rule, each.outcome) == (self.rule, outcome))


def backtest(
    connection: sa.Connection, engine: Engine, rules: RuleSet, rule: Rule, since: float, limit: int
) -> Backtest:
    """`text.judge` is not asked: an event without a stored answer is `undecided`."""
    old, changed = rules.by_name.get(rule.name), RuleSet((rules.by_name | {rule.name: rule}).values())
    sides = [(each, Throttle(engine.catalog)) for each in (rules, changed)]
    has_other_steps = old is not None and old.steps != rule.steps
    result = Backtest(rule.name)
    for source in dict.fromkeys(each.source for each in (old, rule) if each):
        newest = sa.select(_events.c.id).filter_by(source=source).order_by(_events.c.id.desc())
        before = connection.execute(newest.add_columns(_events.c.time).offset(limit).limit(1)).first()
        result.is_partial |= before is not None and before.time >= since
        for event, inputs in _events_of(connection, source, before.id if before else 0, since):
            known = Inputs.model_validate_json(inputs).judgements if inputs not in (None, "{}") else []
            decisions: list[Decision | None] = []
            for side, throttle in sides:
                verdict = side.verdict(connection, engine.access, event, known)
                if verdict and verdict.outcome != "unmatched":
                    throttle.apply(verdict, event.recorded_at if event.is_live else event.time)
                    decisions.append(Decision(verdict.rule.name, verdict.outcome, verdict.detail))
                else:
                    decisions.append(None)
            now, would = decisions
            result.events += 1
            result.limits.update(event.limits)
            if any(each and each.rule == rule.name for each in decisions) or now != would:
                differs = now != would or (has_other_steps and would is not None and would.outcome == "matched")
                result.replayed.append(Replayed(event.number, event.id, event.object, event.time, now, would, differs))
    return result


def _events_of(connection: sa.Connection, source: str, last: int, since: float) -> Iterator[tuple[Recorded, str]]:
    query = _JUDGED.where(_events.c.source == source, _events.c.time >= since).order_by(_events.c.id).limit(PAGE)
    while rows := connection.execute(query.where(_events.c.id > last)).all():
        yield from ((recorded(row), row.inputs) for row in rows)
        last = rows[-1].id
