"""A rule's steps as an ordinary plan, which passes the gate as the rule's owner."""

from collections.abc import Sequence
from typing import Any

from engine import causes
from engine.engine import Engine
from engine.expressions import for_text
from engine.plan import Origin, Plan, Refused, Step
from engine.refusals import refusals_of
from engine.restores import Restore
from scheduler.rules.event import Recorded
from scheduler.rules.rule import Rule

JUDGE = "text.judge"


def check_owner(engine: Engine, rule: Rule) -> None:
    if rule.owner is not None and rule.owner not in engine.access.workspace.contacts:
        raise Refused(f"负责人{rule.owner}不在通讯录里。", "forbidden")


def check_rule(engine: Engine, rule: Rule, limits: tuple[str, ...]) -> None:
    """Raises `DocumentError` at the first step that the gate would refuse."""
    origin = Origin(person=rule.owner, author=rule.publisher, limits=limits)
    key = ["owner"]
    try:
        check_owner(engine, rule)
        engine.access.check_asker(origin, limits)
        key = ["when"]
        if rule.condition.judges:
            engine.catalog.get(JUDGE)
    except Refused as refusal:
        raise rule.document.fault(key, str(refusal)) from None
    if refusals := refusals_of(engine.gate, rule.steps, origin):
        step, first = refusals[0]
        raise rule.document.fault(["steps", rule.steps.index(step)] if step else ["steps"], str(first))


def origin_of(rule: Rule, events: Sequence[Recorded], account: str | None, restore: Restore | None = None) -> Origin:
    limits = tuple(sorted({limit for event in events for limit in event.limits}))
    # A run's text is shown in lists, and an object may itself be limited data.
    about = f"{len(events)} 条事件" if len(events) > 1 or limits else events[0].object
    return Origin(
        person=rule.owner,
        author=rule.publisher,
        account=account,
        text=f"规则「{rule.name}」：{about}",
        cause=causes.RULE + rule.name,
        due_at=events[0].due_at or events[0].recorded_at,
        happened_at=min(_earliest(event, restore) for event in events),
        limits=limits,
    )


def _earliest(event: Recorded, restore: Restore | None) -> float:
    if event.due_at:
        return min(event.time, event.due_at)
    is_undated = event.time == event.recorded_at
    return restore.first_sent(event.time) if restore and is_undated else event.time


def plan_of(engine: Engine, rule: Rule, events: Sequence[Recorded]) -> Plan:
    each = [event.variables(engine.access.workspace) for event in events]
    variables: dict[str, Any] = {"source": rule.source, "events": each} if rule.batch else each[0]
    steps = [_with_texts(engine, step) for step in rule.steps]
    return Plan(steps=steps, on_failure=rule.on_failure, unattended=True, variables=variables)


def _with_texts(engine: Engine, step: Step) -> Step:
    """`"${payload.order}"` is text where the skill takes text, although the sender wrote a number."""
    params = engine.catalog.get(step.skill).params
    texts = {param.name for param in params if param.kind == "string" and not param.many}
    computed = {name: for_text(cel) for name, cel in step.expressions.items() if name in texts}
    return step.model_copy(update={"expressions": step.expressions | computed})
