"""Takes a draft through the gate, and finds the step of each fault."""

import asyncio
import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from bot.editor.files import Text, plainly
from engine.catalog import BadParameter
from engine.documents import Document, DocumentError
from engine.gate import Gate
from engine.periods import with_dates
from engine.plan import Origin, Refused, Step
from engine.refusals import refusals_of
from engine.store import Store
from engine.workflows import Workflow
from skills.cel.dialect import members

T = TypeVar("T")


@dataclass(frozen=True)
class Fault:
    message: str
    step: str | None = None
    param: str | None = None
    """Of that step, or else of the workflow. The message then reads on from its name."""

    def __str__(self) -> str:
        return (f"步骤 {self.step}：" if self.step else "") + (f"{self.param} " if self.param else "") + self.message


def with_workflow(gate: Gate, workflow: Workflow) -> Gate:
    """The gate as it would be once the workflow is published."""
    name, catalog = workflow.spec.name, copy.copy(gate.catalog)
    if name in catalog.specs and name not in catalog.workflows:
        raise Refused(f"已经有一个叫 {name} 的技能了，请换个代号。")
    catalog.specs, catalog.workflows = catalog.specs | {name: workflow.spec}, catalog.workflows | {name: workflow}
    changed = copy.copy(gate)
    changed.catalog = catalog
    return changed


async def located(
    text: Text, parse: Callable[[Document], T], check: Callable[[T], list[Fault]], store: Store
) -> list[Fault]:
    """The faults that `check` finds, or the one that keeps the text from being read, with its step."""
    document = None
    try:
        document = await asyncio.to_thread(text.document)
        parsed = await asyncio.to_thread(parse, document)
    except DocumentError as error:
        return [Fault(plainly(error), _step_at(document, error.key) if document else None)]
    return await store.write(lambda _: check(parsed))  # The gate may look up an earlier run.


def _step_at(document: Document, key: tuple[int | str, ...]) -> str | None:
    match key:
        case ("steps", int(index), *_) if document.data:
            step = document.data["steps"][index]
            return str((isinstance(step, dict) and step.get("id")) or f"step{index + 1}")
    return None


def workflow_faults(gate: Gate, publisher: str | None, workflow: Workflow) -> list[Fault]:
    """Whatever would stop anyone. The rights of whoever calls it are checked when they do."""
    spec, origin, faults = workflow.spec, Origin().within(publisher), []
    names = [param.name for param in spec.params]
    defaults = {name: value for name, value in workflow.defaults.items() if value is not None}
    try:
        gate = with_workflow(gate, workflow)
        gate.check_call(spec, with_dates(spec, defaults, time.time(), gate.read_period), names, [], origin)
    except Refused as refusal:
        faults.append(_fault(refusal, spec.name))
    return faults + step_faults(gate, workflow.steps, origin, set(names))


def step_faults(gate: Gate, steps: list[Step], origin: Origin, params: set[str] | None = None) -> list[Fault]:
    """`params` are those of the workflow that the steps are in."""
    refusals = refusals_of(gate, steps, origin)
    faults = [_fault(refusal, step.skill, step.id) if step else Fault(str(refusal)) for step, refusal in refusals]
    return faults + [Fault(why, step.id) for step in steps for why in _dangling(step, params or set())]


def names_in(step: Step, variable: str) -> set[str]:
    """What its expressions take from `params` or from `steps`."""
    expressions = filter(None, (step.when, step.for_each, *step.expressions.values()))
    return {name for each in expressions for name in members(each, variable) if name}


def _dangling(step: Step, params: set[str]) -> Iterator[str]:
    """The gate leaves expressions until they are due."""
    earlier = {*step.after, *(ref.step for refs in step.inputs.values() for ref in refs)}
    for name in sorted(names_in(step, "params") - params):
        yield f"用到了参数 {name}，但没有这个参数。"
    for name in sorted(names_in(step, "steps") - earlier):
        yield f"用到了步骤 {name} 的结果，但没有连在它后面。"


def _fault(refusal: Refused, skill: str, step: str | None = None) -> Fault:
    """In words for someone who sees a form, where the gate speaks of parameters."""
    if not isinstance(refusal, BadParameter) or refusal.skill != skill:
        return Fault(str(refusal), step)
    if refusal.flows:
        return Fault("它要用前一步的结果，请把它连在能给出这种结果的步骤后面。", step)
    return Fault(f"填得不对：{refusal.why}" if refusal.why else "还没有填。", step, refusal.param)
