"""What can be known of a schedule's calls before it fires: which need approval, and which read its data."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from engine import expressions
from engine.consents import approvals_needed, shown, standing_digest
from engine.gate import Gate, named
from engine.plan import Refused, Step
from nlu.dialogue.describing import describe
from skills.spec import SkillSpec


@dataclass
class Risks:
    digests: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    approvals: int = 0


def _calls(gate: Gate, steps: list[Step], variables: dict[str, Any]) -> Iterator[tuple[SkillSpec, Step]]:
    """Inside workflows too. A call whose parameters depend on a result is left out, and asks when it is due."""
    for step in steps:
        spec = gate.catalog.specs.get(step.skill)
        if spec is None or step.for_each:
            continue
        flowing = {param.name for param in spec.params if param.flows}
        with suppress(Refused):
            computed = {
                name: expressions.evaluate(text, variables)
                for name, text in step.expressions.items()
                if name not in flowing
            }
            params = step.params | {name: value for name, value in computed.items() if value is not None}
            yield spec, step.model_copy(update={"params": params, "expressions": {}})
            if workflow := gate.catalog.workflows.get(step.skill):
                yield from _calls(gate, workflow.steps, {"params": workflow.defaults | params})


def _written(gate: Gate, steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if workflow := gate.catalog.workflows.get(step.skill):
            yield from _written(gate, workflow.steps)


def spelled_out(gate: Gate, steps: list[Step]) -> str:
    """For an approver, who must not have to rely on the name that its maker gave it."""
    return "，".join(describe([step], gate.catalog.specs) for step in _written(gate, steps))


def risks_of(gate: Gate, steps: list[Step]) -> Risks:
    risks, calls, written = Risks(), list(_calls(gate, steps, {})), list(_written(gate, steps))
    # An approved digest covers any number of equal calls, so a skill that is also called unseen always asks.
    unseen = Counter(step.skill for step in written) - Counter(step.skill for _, step in calls)
    for spec, step in calls:
        if spec.name not in unseen and (needed := approvals_needed(gate, spec, step.params)):
            fixed = {param.name for param in spec.params if not param.flows}
            params = {name: value for name, value in step.params.items() if name in fixed}
            risks.digests.append(standing_digest(gate, spec, params))
            risks.lines += [f"{spec.title}（{spec.name} {spec.version}）", *shown(gate.access.workspace, spec, params)]
            risks.approvals = max(risks.approvals, needed)
    if risks.digests and len(written) > len(steps):
        # An edited workflow could hand other data to the same call.
        text = "".join(step.model_dump_json(exclude_defaults=True) for step in written)
        risks.digests.append(hashlib.sha256(text.encode()).hexdigest()[:24])
    return risks


def limits_of(gate: Gate, steps: list[Step]) -> list[str]:
    limits = set()
    for spec, step in _calls(gate, steps, {}):
        limits |= {f"skill:{spec.name}", *(f"dataset:{name}" for name in named(spec, step.params, "dataset"))}
    return sorted(limit for limit in limits if gate.access.is_limited([limit]))


def reads_of(gate: Gate, steps: list[Step]) -> list[Step]:
    """The steps that fetch its data, which can be tried by themselves."""
    reads = (
        step
        for spec, step in _calls(gate, steps, {})
        if spec.effect == "none" and not step.when and not any(param.flows for param in spec.params)
        if not approvals_needed(gate, spec, step.params)
    )
    return [step.model_copy(update={"id": f"read{index}", "after": []}) for index, step in enumerate(reads)]
