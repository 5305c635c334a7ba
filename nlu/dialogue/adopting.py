"""Turns steps that were planned elsewhere back into facts, so that follow-ups work on them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.plan import Ref, Step
from nlu import facts as slots
from nlu.dialogue.baselines import BY_CHANGE
from nlu.dialogue.bounds import fact_of
from nlu.facts import Fact, Slot
from nlu.scene import Scene

_RENAMED = {
    **{Slot(skill, "text"): slots.TEXT for skill in (slots.MAIL, slots.POST, slots.REMIND)},
    **{Slot(skill, "period"): slots.PERIOD for skill in (slots.ARCHIVE, slots.DELETE)},
    **{Slot(skill, "corrected"): slots.CORRECTED for skill in (slots.BUILD, slots.MAIL)},
    Slot(slots.TREND, "by"): slots.BY,
    Slot(slots.TREND, "measure"): slots.MEASURE,
}
_EXCLUDE = Slot(slots.FETCH, "exclude")
_UNHELD = (Slot(slots.SUMMARIZE, "where"), Slot(slots.SUMMARIZE, "exclude"))
_PLAIN = {"id", "skill", "params", "inputs", "after", "employee", "node"}


def renamed(step: Step, ids: Mapping[str, str]) -> Step:
    """With its references to earlier steps changed to their new ids."""
    inputs = {
        name: [ref if ref.run else Ref(step=ids.get(ref.step, ref.step)) for ref in refs]
        for name, refs in step.inputs.items()
    }
    return step.model_copy(update={"after": [ids.get(each, each) for each in step.after], "inputs": inputs})


def is_current(facts: list[Fact], scene: Scene) -> bool:
    """Whether the skills, data sets and employees that the facts name still exist."""
    known: dict[Slot, Mapping[str, object]] = {
        slots.DATASET: scene.workspace.datasets,
        slots.EMPLOYEE: scene.workspace.employees,
    }
    return all(
        (not fact.slot.skill or fact.slot.skill in scene.skills)
        and (fact.slot not in known or all(option in known[fact.slot] for option in fact.options))
        for fact in facts
    )


def facts_of(steps: Sequence[Step], scene: Scene) -> list[Fact]:
    """There are none for a plan that facts cannot hold: with a condition, a late filter, or a skill twice."""
    plain = all(step.model_dump(exclude_defaults=True).keys() <= _PLAIN for step in steps)
    plain &= not any(Slot(step.skill, name) in _UNHELD for step in steps for name in step.params)
    plain &= not {slots.SUMMARIZE, slots.TREND} <= {step.skill for step in steps}
    if not plain or len({step.skill for step in steps}) + _is_a_plain_pair(steps, scene) < len(steps):
        return []
    dataset = next((str(step.params.get("dataset")) for step in steps if step.skill == slots.FETCH), "")
    facts = []
    for step in steps:
        facts.append(Fact(slot=Slot(step.skill)))
        if step.node:
            facts.append(Fact(slot=slots.NODE, options=(step.node,), mode="add"))
        if step.employee:
            facts.append(Fact(slot=slots.EMPLOYEE, options=(step.employee,), mode="add"))
        if step.skill == slots.FILTER:
            if not (bound := fact_of(step.params, dataset)):
                return []
            facts.append(bound)
            continue
        # A trend that is spoken without a size takes any move, unlike the skill's own default.
        defaults = {"percent": slots.TREND_PERCENT} if step.skill == slots.TREND else {}
        for name, value in (defaults | _with_one_order(step)).items():
            slot = _RENAMED.get(Slot(step.skill, name), Slot(step.skill, name))
            if slot == _EXCLUDE:
                facts += [
                    Fact(slot=slots.WHERE, options=(each,), mode="drop") for each in _options(slot, value, dataset)
                ]
            elif value or slot != slots.CORRECTED:
                facts += [Fact(slot=slot, options=(option,)) for option in _options(slot, value, dataset)]
    return facts


def _with_one_order(step: Step) -> dict[str, Any]:
    """As it is said, 跌得最多 is one word for `order` and `rank`."""
    params = dict(step.params)
    if step.skill == slots.SUMMARIZE and (rank := params.pop("rank", None)):
        params["order"] = next(
            (way for way, each in BY_CHANGE.items() if each == (params.get("order", "desc"), rank)), None
        )
    return params


def _is_a_plain_pair(steps: Sequence[Step], scene: Scene) -> bool:
    """Two data sets of one period are reconciled, which is what the same facts would plan again."""
    sides = [step.params for step in steps if step.skill == slots.FETCH]
    pairings = [step.params for step in steps if step.skill == slots.RECONCILE]
    if len(sides) != 2 or not pairings or pairings[0].keys() - {"key"}:
        return False
    dated = [name for name, dataset in scene.workspace.datasets.items() if dataset.date]
    periods = {str(side.get("period")) for side in sides if side.get("dataset") in dated}
    is_plain = all(side.keys() <= {"dataset", "period"} for side in sides)
    return is_plain and len(periods) <= 1 and sides[0].get("dataset") != sides[1].get("dataset")


def _options(slot: Slot, value: Any, dataset: str) -> Iterator[Any]:
    if slot in (slots.WHERE, _EXCLUDE) and isinstance(value, dict):
        yield from ((dataset, name, each) for name, values in value.items() for each in values)
    elif value is not None:
        for each in value if isinstance(value, list) else [value]:
            yield (dataset, each, "") if slot in (slots.BY, slots.MEASURE) else each
