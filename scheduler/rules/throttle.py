"""Cooldowns and caps. They go by the time of recording, so a late evaluation holds back what a prompt one would."""

from bisect import bisect_right, insort
from collections.abc import Iterator

import sqlalchemy as sa

from engine.catalog import Catalog
from engine.plan import Step
from scheduler.rules import tables
from scheduler.rules.rule import Rule
from scheduler.rules.verdict import Verdict

CAP_SECONDS = 3600
CAP_ON_SENDING = 500
"""A limit that nobody asked for should stop a runaway source, and let a busy morning's events through."""
CAP_ON_HIGH_RISK = 50

_rows = tables.verdicts
_MATCHED = sa.select(_rows.c.at).filter_by(rule=sa.bindparam("rule"), outcome="matched")
_LATEST = _MATCHED.order_by(_rows.c.event.desc()).limit(sa.bindparam("most"))
_LATEST_OF_OBJECT = _LATEST.filter_by(object=sa.bindparam("object"))


def cap_of(rule: Rule, catalog: Catalog) -> int | None:
    """A rule whose every match reaches people has one unless it sets its own."""
    if rule.cap == "none":
        return None
    return rule.cap or min(_caps(rule.steps, catalog, set()), default=None)


def _caps(steps: list[Step], catalog: Catalog, seen: set[str]) -> Iterator[int]:
    for name in {step.skill for step in steps} - seen:
        seen.add(name)
        if workflow := catalog.workflows.get(name):
            yield from _caps(workflow.steps, catalog, seen)
        elif (spec := catalog.specs.get(name)) and spec.effect != "none":
            if spec.risk == "high":
                yield CAP_ON_HIGH_RISK
            elif any(param.kind in ("contact", "group") for param in spec.params):
                yield CAP_ON_SENDING


class Throttle:
    """With a connection it starts from the stored verdicts, and without one from nothing."""

    def __init__(self, catalog: Catalog, connection: sa.Connection | None = None) -> None:
        self._catalog = catalog
        self._connection = connection
        self._caps: dict[str, int | None] = {}
        self._matches: dict[str, list[float]] = {}
        self._last: dict[tuple[str, str], list[float]] = {}

    def apply(self, verdict: Verdict, at: float) -> None:
        """Counts a match, or holds it back."""
        rule, subject = verdict.rule, verdict.event.object
        if verdict.outcome != "matched":
            return
        if rule.name not in self._caps:
            cap = self._caps[rule.name] = cap_of(rule, self._catalog)
            self._matches[rule.name] = self._stored(_LATEST, rule=rule.name, most=cap) if cap else []
        if rule.cooldown and (rule.name, subject) not in self._last:
            self._last[rule.name, subject] = self._stored(_LATEST_OF_OBJECT, rule=rule.name, object=subject, most=1)
        cap, matches = self._caps[rule.name], self._matches[rule.name]
        if rule.cooldown and any(abs(at - last) < rule.cooldown for last in self._last[rule.name, subject]):
            verdict.outcome, verdict.detail = "held", "同一个对象刚触发过，还在冷却（cooldown）。"
        elif cap and len(matches) - bisect_right(matches, at - CAP_SECONDS) >= cap:
            verdict.outcome, verdict.detail = "held", f"一小时内已经触发了 {cap} 次，到了上限（cap）。"
        else:
            if rule.cooldown:
                self._last[rule.name, subject] = [at]
            if cap:
                insort(matches, at)

    def _stored(self, query: sa.Select[float], **which: object) -> list[float]:
        return sorted(self._connection.scalars(query, which)) if self._connection else []
