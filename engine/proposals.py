"""Gates a replanner's steps, and finds what in them the requester has not asked for."""

import json

from engine.consents import shown
from engine.gate import Gate
from engine.plan import Refused, Step
from engine.run import Run, StepRun
from skills.builtin.signatures import PLAN_REST

_BASIS = ("dataset", "period", "where", "contact", "group", "feed", "url")


def review(gate: Gate, run: Run, steps: list[Step], replaced: list[StepRun]) -> tuple[list[Step], list[str]]:
    done = {step.id: step for step in run.steps if step.state == "succeeded"}
    if any(step.when or step.for_each or step.expressions or step.skill == PLAN_REST.name for step in steps):
        raise Refused("新的计划只能用普通的步骤。")
    prefix, own = f"plan{run.holds}-", {step.id for step in steps}
    steps = [step.renamed(prefix, own) for step in steps]
    steps = gate.admit_steps(steps, run.origin, to_chat=run.origin.chat is not None, before=done)
    # A report that the gate adds for a finished step would have the id of the one that it replaces.
    steps = [step.renamed(f"plan{run.holds}.", {each.id for each in steps} & run.by_id.keys()) for step in steps]
    plans = {step.id: step.plan for step in run.steps} | {step.id: step for step in steps}
    asked = [step.plan for step in replaced]
    basis = {value for step in run.steps for value in _basis(gate, step.plan)}
    effects = [step for step in steps if gate.catalog.get(step.skill).effect != "none"]
    is_as_asked = all({*_basis(gate, step)} <= basis for step in steps)
    for step in effects:
        twin = next((old for old in asked if _lineage(old, plans) == _lineage(step, plans)), None)
        is_as_asked &= twin is not None and not (twin.when or twin.expressions or twin.for_each)
        asked = [old for old in asked if old is not twin]
    # Dropping an effect that was asked for would end the run as if it were done.
    dropped = [old for old in asked if gate.catalog.get(old.skill).effect != "none"]
    if not dropped and (not effects or is_as_asked):
        return steps, []
    return steps, [*(_line(gate, step) for step in steps), *(f"不再做：{_line(gate, old)}" for old in dropped)]


def _lineage(step: Step, plans: dict[str, Step]) -> list[str]:
    """A call, and every call whose output goes into it, without their ids."""
    calls, seen, todo = [], set(), [step]
    while todo:
        each = todo.pop()
        refs = [ref for name in sorted(each.inputs) for ref in each.inputs[name]]
        borrowed = [[ref.run, ref.step] for ref in refs if ref.run]
        calls.append(json.dumps([each.skill, each.params, each.expressions, len(refs), borrowed], sort_keys=True))
        for ref in refs:
            if not ref.run and ref.step not in seen:
                seen.add(ref.step)
                todo.append(plans[ref.step])
    return calls


def _basis(gate: Gate, step: Step) -> list[str]:
    """What data a step covers and whom it reaches. Leaving a period or a filter out counts as a change too."""
    params = (each for each in gate.catalog.get(step.skill).params if each.kind in _BASIS)
    return [json.dumps([each.kind, step.params.get(each.name)], sort_keys=True) for each in params]


def _line(gate: Gate, step: Step) -> str:
    spec = gate.catalog.get(step.skill)
    details = "；".join(shown(gate.access.workspace, spec, step.params))
    return f"{spec.title}（{details}）" if details else spec.title
