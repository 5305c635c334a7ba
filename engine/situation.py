"""What a replanner is given. It is a copy, since the replanner works while the run goes on changing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from engine import mending
from engine.core.scope import stays_in_place, unfinished
from engine.gate import Gate
from engine.plan import Origin, Step
from engine.run import Hold, Run
from skills.errors import Diagnosis


@dataclass(frozen=True)
class Situation:
    origin: Origin
    goal: str
    done: list[tuple[Step, Any]]
    failed: list[tuple[Step, Diagnosis]]
    remaining: list[Step]
    asked_at: float
    check: Callable[[list[Step]], object]
    """Raises `Refused` for steps that the gate would not admit."""
    in_place: bool = False
    """Only the failed steps may change, under their own ids. They show their parameters as they were worked out."""


def situation_of(gate: Gate, run: Run, hold: Hold) -> Situation:
    owner = run.by_id[hold.steps[0]]
    is_planning = owner.hold is hold and owner.terms is not None
    in_place = not is_planning and stays_in_place(unfinished(run))
    done = {step.id: replace(step) for step in run.steps if step.state == "succeeded"}
    failed = [replace(step) for step in run.steps if step.state == "failed"]

    def check(steps: list[Step]) -> object:
        if in_place:
            return mending.review(gate, run.origin, steps, failed)
        own = {step.id for step in steps}
        return gate.admit_steps(steps, run.origin, before={key: done[key] for key in done.keys() - own})

    return Situation(
        run.origin,
        goal=owner.terms.params["goal"] if is_planning and owner.terms else run.origin.text,
        done=[(step.plan, step.output) for step in done.values()],
        failed=[
            (step.plan.model_copy(update={"params": mending.literals(step)}) if in_place else step.plan, step.diagnosis)
            for step in failed
            if step.diagnosis
        ],
        remaining=[step.plan for step in run.steps if step.state == "pending" and not is_planning],
        asked_at=run.created_at,
        check=check,
        in_place=in_place,
    )
