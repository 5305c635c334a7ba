"""What is kept from the LLM."""

from engine.gate import Gate, named
from engine.plan import Step


def is_limited(gate: Gate, step: Step) -> bool:
    """Whether even its parameters may hold limited data. A skill that is no longer known counts as limited."""
    spec = gate.catalog.specs.get(step.skill)
    return spec is None or gate.access.is_limited(
        [f"skill:{spec.name}", *(f"dataset:{name}" for name in named(spec, step.params, "dataset"))]
    )
