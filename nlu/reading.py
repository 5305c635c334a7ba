"""What goes into understanding one message, and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from engine.plan import Step

Decision = Literal["run", "confirm", "ask", "control", "none"]
Control = Literal["status", "cancel", "retry", "undo", "help", "nodes", "schedules", "unschedule"]


@dataclass(frozen=True)
class Speaker:
    """Who is talking, and what they may name."""

    name: str | None = None
    """Their contact name, if they are a contact."""
    hidden_skills: frozenset[str] = frozenset()
    hidden_datasets: frozenset[str] = frozenset()
    """Never offered on a button, in a suggestion or to the LLM. Named outright they are read, and the gate refuses."""
    nodes: tuple[str, ...] = ()
    """The names of the machines that have joined."""


@dataclass(frozen=True)
class Memory:
    """JSON that the caller stores and hands back unread."""

    context: dict[str, JsonValue] = field(default_factory=dict)
    """Per person per chat. It carries its own expiry."""
    preferences: dict[str, JsonValue] = field(default_factory=dict)
    """Per person."""


@dataclass(frozen=True)
class Choice:
    """A button. Clicking it counts as saying `says` next."""

    label: str
    says: str


@dataclass(frozen=True)
class Reading:
    decision: Decision
    memory: Memory
    """As it stands after this message."""
    steps: list[Step] = field(default_factory=list)
    """The whole chain, in order, each step `after` those it builds on. An id is never used twice in one context."""
    earlier: frozenset[str] = frozenset()
    """The ids in `steps` that an earlier `run` decision started and that are unchanged: their outputs are reused."""
    text: str = ""
    """Plain Chinese. The question for `confirm` and `ask`; the whole answer for `none`; for `run`, anything that the
    speaker should know of how it was read, or nothing."""
    choices: list[Choice] = field(default_factory=list)
    """With `run`, they are offered under the result: 先给我看看 holds a send this way."""
    missing: list[str] = field(default_factory=list)
    control: Control | None = None
    fires: list[datetime] = field(default_factory=list)
    """The next local times of a scheduled request."""
    unsure: bool = False
    """The templates could not settle it, so an LLM may be asked."""
    answers: bool = False
    """The message answered or corrected the open question."""
