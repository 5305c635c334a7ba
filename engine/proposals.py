"""Gates a replanner's steps, and finds what in them the requester has not asked for."""

import json
from collections import Counter

from engine import mending
from engine.core.scope import stays_in_place
from engine.gate import Gate, named
from engine.plan import Refused, Step
from engine.run import Run, StepRun
from skills.builtin.signatures import PLAN_REST
from skills.workspace import Workspace

_BASIS = ("dataset", "period", "where", "contact", "group", "feed", "url")


def review(gate: Gate, run: Run, steps: list[Step], replaced: list[StepRun]) -> tuple[list[Step], list[str]]:
    if any(step.when or step.for_each or step.expressions or step.skill == PLAN_REST.name for step in steps):
        raise Refused("新的计划只能用普通的步骤。")
    if stays_in_place(replaced):
        steps, lines = mending.review(gate, run.origin, steps, [step for step in replaced if step.state == "failed"])
        for step in steps:
            mending.check_within_approval(gate, run, step)
        return steps, lines
    steps = _admitted(gate, run, steps)
    asked = [step.plan for step in replaced]
    calls = _Calls(gate, run, steps)
    is_swayed = any(_has_read_a_page(gate, step) for step in run.steps)
    if is_swayed:
        _check_recipients(gate, run, steps)
    effects = [step for step in steps if calls.has_effect(step)]
    basis = {value for step in run.steps for value in _basis(gate, step.plan)}
    strays = any(not {*_basis(gate, step)} <= basis for step in steps)
    # An address can carry data away, even in a step that only reads.
    is_new = bool(_named(gate, steps, "url") - _named(gate, [step.plan for step in run.steps], "url"))
    is_new |= bool(effects and strays) or (is_swayed and bool(calls.count(steps) - calls.count(asked)))
    unmatched, unchecked = list(asked), []
    for step in effects:
        twin = next((old for old in unmatched if calls.lineage(old) == calls.lineage(step)), None)
        is_new |= twin is None
        if twin:
            unmatched.remove(twin)
            kept = calls.count(calls.before(step))
            unchecked += [old for old in calls.before(twin) if old in asked and calls.key(old) not in kept]
    # Dropping an effect would end the run as if it were done, and a step that merely precedes one may be a check.
    dropped = [old for old in asked if old in unchecked or (old in unmatched and calls.has_effect(old))]
    if not dropped and not is_new:
        return steps, []
    still_done = calls.count(steps)
    return steps, [
        *(_line(gate, step) for step in steps),
        *(f"{'不再先等' if calls.key(old) in still_done else '不再做'}：{_line(gate, old)}" for old in dropped),
    ]


def _admitted(gate: Gate, run: Run, steps: list[Step]) -> list[Step]:
    done = {step.id: step for step in run.steps if step.state == "succeeded"}
    prefix, own = f"plan{run.holds}-", {step.id for step in steps}
    steps = [step.renamed(prefix, own) for step in steps]
    steps = gate.admit_steps(steps, run.origin, to_chat=run.origin.chat is not None, before=done)
    # A report that the gate adds for a finished step would have the id of the one that it replaces.
    return [step.renamed(f"plan{run.holds}.", {each.id for each in steps} & run.by_id.keys()) for step in steps]


class _Calls:
    """Compares old and new steps by what they do, since their ids differ."""

    def __init__(self, gate: Gate, run: Run, steps: list[Step]) -> None:
        self._catalog = gate.catalog
        self._plans = {step.id: step.plan for step in run.steps} | {step.id: step for step in steps}

    def has_effect(self, step: Step) -> bool:
        return self._catalog.get(step.skill).effect != "none"

    def key(self, step: Step) -> str:
        params = mending.purpose(self._catalog.get(step.skill), step.params)
        return json.dumps([step.skill, params, step.expressions], sort_keys=True)

    def count(self, steps: list[Step]) -> Counter[str]:
        return Counter(map(self.key, steps))

    def lineage(self, step: Step) -> list[object]:
        """A call, and every call whose output goes into it."""
        calls: list[object] = []
        seen, todo = set(), [step]
        while todo:
            each = todo.pop()
            refs = [ref for name in sorted(each.inputs) for ref in each.inputs[name]]
            calls.append((self.key(each), len(refs), [ref for ref in refs if ref.run]))
            for ref in refs:
                if not ref.run and ref.step not in seen:
                    seen.add(ref.step)
                    todo.append(self._plans[ref.step])
        return calls

    def before(self, step: Step) -> list[Step]:
        """Every step that must have finished first."""
        found: dict[str, Step] = {}
        todo = list(step.after)
        while todo:
            if (name := todo.pop()) not in found:
                found[name] = self._plans[name]
                todo += found[name].after
        return list(found.values())


def _has_read_a_page(gate: Gate, step: StepRun) -> bool:
    """Then strangers have written some of what the replanner was told."""
    spec = gate.catalog.specs.get(step.plan.skill)
    is_page = (spec and "Document" in spec.returns) or step.plan.skill.startswith("browser.")
    return bool(is_page and step.actions) or any(each.diagnosis and each.diagnosis.controls for each in step.actions)


def _check_recipients(gate: Gate, run: Run, steps: list[Step]) -> None:
    """Not even with a yes: a card can be clicked unread."""
    plans = [step.plan for step in run.steps]
    said = " ".join(
        [run.origin.text, *(str(each.params.get("goal")) for each in plans if each.skill == PLAN_REST.name)]
    )
    for kind in ("contact", "group"):
        for name in sorted(_named(gate, steps, kind) - _named(gate, plans, kind)):
            if not any(word in said for word in _wordings(gate.access.workspace, name)):
                raise Refused(f"这个任务读过网页，新的计划不能发给原来没有提到的「{name}」。")


def _wordings(workspace: Workspace, name: str) -> list[str]:
    known = workspace.contacts.get(name) or workspace.groups.get(name)
    return [name, *(known.aliases if known else ())]


def _named(gate: Gate, steps: list[Step], kind: str) -> set[str]:
    """Also by a workflow's defaults and by its own steps."""
    names: set[str] = set()
    for step in steps:
        workflow = gate.catalog.workflows.get(step.skill)
        params = workflow.defaults | step.params if workflow else step.params
        names.update(named(gate.catalog.get(step.skill), params, kind))
        names.update(_named(gate, workflow.steps, kind) if workflow else ())
    return names


def _basis(gate: Gate, step: Step) -> list[str]:
    """What data a step covers and whom it reaches. Leaving a period or a filter out counts as a change too."""
    params = (each for each in gate.catalog.get(step.skill).params if each.kind in _BASIS)
    return [json.dumps([each.kind, step.params.get(each.name)], sort_keys=True) for each in params]


def _line(gate: Gate, step: Step) -> str:
    return mending.line(gate, gate.catalog.get(step.skill), step.params)
