"""Holds back the work for a dependency that is down, and lets one try through now and then."""

from dataclasses import dataclass, field

STEPS_TO_OPEN = 5
PROBE_SECONDS = 3.0


@dataclass
class _Circuit:
    failing: set[str] = field(default_factory=set)
    """The steps that have failed twice or more since the last success."""
    probe_at: float = 0
    probes: int = 0


class Breakers:
    def __init__(self) -> None:
        self._circuits: dict[str, _Circuit] = {}

    def succeeded(self, dependency: str) -> None:
        self._circuits.pop(dependency, None)

    def failed_again(self, dependency: str, step_key: str, now: float) -> None:
        circuit = self._circuits.setdefault(dependency, _Circuit())
        if len(circuit.failing) < STEPS_TO_OPEN:
            circuit.failing.add(step_key)
        circuit.probe_at = now + PROBE_SECONDS

    def is_open(self, dependency: str) -> bool:
        circuit = self._circuits.get(dependency)
        return circuit is not None and len(circuit.failing) >= STEPS_TO_OPEN

    def take_probe(self, dependency: str, now: float) -> int:
        """The number of this probe, from 1, or 0 if none is due."""
        circuit = self._circuits[dependency]
        if now < circuit.probe_at:
            return 0
        circuit.probe_at = now + PROBE_SECONDS
        circuit.probes += 1
        return circuit.probes
