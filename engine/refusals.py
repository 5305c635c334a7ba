"""All that the gate has against some steps, where the gate itself stops at the first."""

from engine.gate import Admitted, Gate
from engine.plan import Origin, Refused, Step
from skills.spec import SkillSpec

_UNKNOWN = SkillSpec(name="unknown", description="", effect="once", risk="low", returns=("Result",))


def refusals_of(gate: Gate, steps: list[Step], origin: Origin) -> list[tuple[Step | None, Refused]]:
    """Each with its step, unless it is about them all, as a cycle is."""
    noting = _NotingGate(gate)
    try:
        noting.admit_steps(steps, origin)
    except Refused as refusal:
        ids = {step.id for step in steps}
        astray = (step for step in steps if refusal.code == "unknown_step" and not ids.issuperset(step.after))
        noting.refusals.append((next(astray, None), refusal))
    return noting.refusals


class _NotingGate(Gate):
    """Goes on after a step that it refuses."""

    def __init__(self, gate: Gate) -> None:
        vars(self).update(vars(gate))
        self._real = gate
        self.refusals: list[tuple[Step | None, Refused]] = []

    def _admit(self, step: Step, origin: Origin, known: dict[str, Admitted], depth: int) -> None:
        try:
            self._real._admit(step, origin, known, depth)
        except Refused as refusal:
            self.refusals.append((step, refusal))
            known[step.id] = Admitted(step, self.catalog.specs.get(step.skill, _UNKNOWN), [])
