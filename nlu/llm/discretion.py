"""What is kept from the LLM."""

from typing import Any

from engine.gate import Gate, named
from engine.plan import Step
from skills.settings import scrubbed

MASK = "***"


def is_limited(gate: Gate, step: Step) -> bool:
    """Whether even its parameters may hold limited data. A skill that is no longer known counts as limited."""
    spec = gate.catalog.specs.get(step.skill)
    return spec is None or gate.access.is_limited(
        [f"skill:{spec.name}", *(f"dataset:{name}" for name in named(spec, step.params, "dataset"))]
    )


def masked(value: Any) -> Any:
    """A JSON value without secrets and personal details. Slow at first, since it imports `polars`."""
    from skills.builtin.tables import masking

    if isinstance(value, dict):
        return {key: masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    return masking.scrubbed(scrubbed(value)) if isinstance(value, str) else value
