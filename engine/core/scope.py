"""How much of a run a replan may touch."""

from engine.gate import sources
from engine.run import Run, StepRun
from skills.builtin.signatures import UNSPOKEN

MAX_REPLACED = 12
SKIP = "plan.skip"
"""Stands for the skill of a failed step that a replanner would do without."""


def unfinished(run: Run) -> list[StepRun]:
    return [step for step in run.steps if step.state in ("pending", "failed")]


def stays_in_place(steps: list[StepRun]) -> bool:
    """Whether a replanner could not write these again, and so may only mend the failed ones where they stand."""
    return len(steps) > MAX_REPLACED or not all(map(_is_plain, steps))


def _is_plain(step: StepRun) -> bool:
    plan = step.plan
    is_computed = plan.when or plan.for_each or plan.expressions
    return not (step.parent or is_computed or plan.skill in UNSPOKEN or any(ref.run for ref in sources(plan)))


def is_mendable(step: StepRun) -> bool:
    """A skill was really tried. A faulty expression, say, is for the plan's author."""
    return bool(step.terms and step.actions) and step.children is None and step.plan.skill not in UNSPOKEN
