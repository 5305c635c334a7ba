"""Turns steps that were planned elsewhere back into facts, so that follow-ups work on them."""

from collections.abc import Iterator, Sequence
from typing import Any

from engine.plan import Step
from nlu import facts as slots
from nlu.facts import Fact, Slot
from nlu.scene import Scene

_RENAMED = {
    **{Slot(skill, "text"): slots.TEXT for skill in (slots.MAIL, slots.POST, slots.REMIND)},
    **{Slot(skill, "period"): slots.PERIOD for skill in (slots.ARCHIVE, slots.DELETE)},
}


def facts_of(steps: Sequence[Step], scene: Scene) -> list[Fact]:
    """None if a skill comes twice, since a follow-up could not say which is meant, or if a name is not known."""
    names = [step.skill for step in steps]
    dataset = next((step.params.get("dataset") for step in steps if step.skill == slots.FETCH), "")
    known = not dataset or (isinstance(dataset, str) and dataset in scene.workspace.datasets)
    if len(set(names)) < len(names) or not known or not set(names) <= scene.skills.keys():
        return []
    facts = []
    for step in steps:
        facts.append(Fact(slot=Slot(step.skill)))
        if step.node:
            facts.append(Fact(slot=slots.NODE, options=(step.node,), mode="add"))
        if step.employee in scene.workspace.employees:
            facts.append(Fact(slot=slots.EMPLOYEE, options=(step.employee,), mode="add"))
        for name, value in step.params.items():
            slot = _RENAMED.get(Slot(step.skill, name), Slot(step.skill, name))
            facts += [Fact(slot=slot, options=(option,)) for option in _options(slot, value, str(dataset))]
    return facts


def _options(slot: Slot, value: Any, dataset: str) -> Iterator[Any]:
    if slot == slots.WHERE and isinstance(value, dict):
        yield from ((dataset, name, each) for name, values in value.items() for each in values)
    elif value is not None:
        for each in value if isinstance(value, list) else [value]:
            yield (dataset, each, "") if slot in (slots.BY, slots.MEASURE) else each
