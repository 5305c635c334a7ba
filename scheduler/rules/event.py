"""The one form that every event takes, whoever collected it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json

from engine.clock import zoned
from engine.plan import Refused
from skills.workspace import Workspace

MAX_DEPTH = 32
VARIABLES = frozenset({"id", "source", "object", "time", "payload"})


@dataclass(frozen=True, slots=True)
class Event:
    source: str
    id: str
    """Unique within its source. An event with an id that is already stored is dropped."""
    object: str
    payload: dict[str, Any]
    """JSON."""
    time: float | None = None
    """When it happened. Left out, it is when it was recorded."""
    collector: str = "webhook"
    raw: bytes | None = None
    """As it arrived. Left out, it is the payload."""
    limits: tuple[str, ...] = ()
    due_at: float | None = None
    """When it could first have been collected, for a collector that would find it again after a restore."""


@dataclass(slots=True)
class Recorded:
    """A stored event, as the rules see it."""

    number: int
    source: str
    id: str
    object: str
    time: float
    recorded_at: float
    is_live: bool
    """False for one that is only history."""
    limits: tuple[str, ...]
    payload_json: str
    due_at: float | None = None

    @property
    def payload(self) -> dict[str, Any]:
        payload: dict[str, Any] = from_json(self.payload_json)
        return payload

    def variables(self, workspace: Workspace, names: Iterable[str] = VARIABLES) -> dict[str, Any]:
        """What expressions see. Handing a value to CEL costs more than most conditions do, so `names` can pick."""
        return {
            name: zoned(workspace, self.time).isoformat(timespec="seconds") if name == "time" else getattr(self, name)
            for name in names
        }


def encoded(payload: dict[str, Any]) -> str:
    return to_json(payload, inf_nan_mode="null").decode()


def exact(value: Any, depth: int = 0) -> Any:
    """With a whole number that is too long for CEL as text, since it would become a float. Raises `Refused`."""
    kind = type(value)
    if kind is int:
        return value if -(2**63) <= value < 2**63 else str(value)
    if kind is float and not math.isfinite(value):
        raise Refused("payload 里有一个数太大了。", "invalid_event")
    if kind is not dict and kind is not list:
        return value
    if depth == MAX_DEPTH:
        raise Refused(f"payload 最多嵌套 {MAX_DEPTH} 层。", "invalid_event")
    if kind is list:
        return [exact(item, depth + 1) for item in value]
    return {key: exact(item, depth + 1) for key, item in value.items()}
