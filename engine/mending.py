"""Gates changes to failed steps that stay where they are: in a workflow, in a `for_each`, or before a condition.

It may change their parameters or do without them. It cannot add a step, or change a skill or a recipient.
"""

from typing import Any

from engine.consents import approvals_needed, shown
from engine.core.scope import SKIP
from engine.gate import Gate
from engine.plan import Origin, Refused, Step
from engine.run import Run, StepRun
from skills.spec import SkillSpec
from skills.values import METHOD_MARK

MAX_LINES = 20


def purpose(spec: SkillSpec, params: dict[str, Any]) -> dict[str, Any]:
    """What a call is for: its parameters, without those that only say how a skill without an effect goes about it."""
    schemas = spec.json_schema.get("properties", {}) if spec.effect == "none" else {}
    return {name: value for name, value in params.items() if METHOD_MARK not in schemas.get(name, ())}


def literals(step: StepRun) -> dict[str, Any]:
    """Its parameters as they were worked out, without the outputs that were wired in."""
    assert step.terms
    return {name: value for name, value in step.terms.params.items() if name not in step.plan.inputs}


def review(gate: Gate, origin: Origin, steps: list[Step], failed: list[StepRun]) -> tuple[list[Step], list[str]]:
    """The failed steps as they would be, and what to ask the requester. A `for_each`'s id covers its failed items."""
    targets: dict[str, tuple[StepRun, Step]] = {}
    for step in sorted(steps, key=lambda step: step.id.endswith("]")):
        meant = [old for old in failed if step.id == old.id or (step.id == old.parent and old.id.endswith("]"))]
        if not meant:
            raise Refused(f"{step.id} 不是失败的步骤。这个任务只能修改或跳过失败的步骤，不能加步骤。")
        targets |= {old.id: (old, step) for old in meant}
    mended, lines = [], []
    for old, step in targets.values():
        spec, before = gate.catalog.get(old.plan.skill), literals(old)
        if step.skill == SKIP:
            mended.append(Step(id=old.id, skill=SKIP))
            lines.append(f"不再做：{line(gate, spec, before)}")
            continue
        changes = _changes(spec, before, step)
        computed = {name: text for name, text in old.plan.expressions.items() if name not in changes}
        plan = old.plan.model_copy(update={"params": old.plan.params | changes, "expressions": computed})
        # As they were worked out, since the plan may hold a period in words.
        worked_out = {name: value for name, value in (before | changes).items() if name not in computed}
        gate.check_call(spec, worked_out, [*computed, *plan.inputs], [], origin)
        mended.append(plan)
        if purpose(spec, changes):
            lines.append(line(gate, spec, before | changes))
    if len(lines) > MAX_LINES:
        raise Refused(f"要请人确认的改动不能超过 {MAX_LINES} 处。")
    return mended, lines


def check_within_approval(gate: Gate, run: Run, changed: Step) -> None:
    """The approval of a workflow covers its steps as they were written, and nobody would be asked again."""
    step = run.by_id[changed.id]
    changes = {name: value for name, value in changed.params.items() if value != step.plan.params.get(name)}
    if changed.skill == SKIP or not purpose(gate.catalog.get(changed.skill), changes):
        return
    while step.parent:
        step = run.by_id[step.parent]
        if step.plan.skill in gate.catalog.workflows:
            spec = gate.catalog.get(step.plan.skill)
            if approvals_needed(gate, spec, {}):
                raise Refused(f"「{spec.title}」是按原来的内容批准的，不能改里面的参数。要改的话请重新发起。")


def _changes(spec: SkillSpec, before: dict[str, Any], step: Step) -> dict[str, Any]:
    if step.skill != spec.name:
        raise Refused(f"{step.id} 的技能只能是 {spec.name}。")
    changes = {name: value for name, value in step.params.items() if value != before.get(name)}
    if any(param.name in changes for param in spec.params if param.kind in ("contact", "group")):
        raise Refused("不能改收件人或群。")
    return changes


def line(gate: Gate, spec: SkillSpec, params: dict[str, Any]) -> str:
    written = {param.name: params.get(param.name) for param in spec.params if not param.flows}
    details = "；".join(shown(gate.access.workspace, spec, written))
    return f"{spec.title}（{details}）" if details else spec.title
