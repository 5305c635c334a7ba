"""What goes into understanding one message, and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import JsonValue

from engine.plan import Step
from skills.recurrence import Recurrence

Decision = Literal["run", "confirm", "ask", "control", "none"]
Control = Literal["status", "cancel", "retry", "undo", "help", "nodes", "schedules", "unschedule"]
Verb = Literal["pause", "resume", "delete", "fire", "change", "hand", "skip", "undo"]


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
class Standing:
    """A request that is for later."""

    when: Recurrence | datetime
    key: str
    """The same for as long as the talk is about this one, so that a correction changes it and makes no second."""
    periods: dict[str, str]
    """For each period in the steps that moves with the firings, its words."""
    wait_minutes: int = 0


@dataclass(frozen=True)
class Watch:
    """A rule about a daily figure: it passes a `limit`, or else it moves in a `direction`, for `days` running."""

    key: str
    """As for `Standing`."""
    when: Recurrence
    fetch: dict[str, Any]
    """The parameters of `data.fetch`, without a period."""
    by: str | None
    measure: str
    days: int
    with_report: bool
    groups: list[str]
    mails: list[str]
    people: list[str]
    """Told in the chat."""
    limit: tuple[Any, ...] | None = None
    """A comparison, such as `<`, and an amount."""
    direction: Literal["down", "up"] = "down"
    percent: float = 0
    against: Literal["day", "week"] = "day"


@dataclass(frozen=True)
class Steering:
    """What to do with a schedule or a rule that exists."""

    verb: Verb
    which: str
    """The words that name it."""
    numbers: tuple[int, ...] = ()
    rest: str = ""
    """The change, the new owner, or the days to skip."""
    key: str = ""
    """Of the one that the talk is about."""
    is_doubtful: bool = False
    """It needs a yes, however well the words fit."""


class Shown(NamedTuple):
    """The schedules in the bot's last reply, at which the next message may point."""

    listed: tuple[int, ...] = ()
    question: str = ""
    """What an answer stands for, with {} for the numbers."""
    offered: tuple[int, ...] = ()
    """Those that a yes would pick."""
    steered: tuple[int, ...] = ()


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
    standing: Standing | None = None
    watch: Watch | None = None
    steering: Steering | None = None
    unsure: bool = False
    """The templates could not settle it, so an LLM may be asked."""
    answers: bool = False
    """The message answered or corrected the open question."""
    corrects: bool = False
    """It takes the place of the last request: 不对，发给李总."""
    missed: bool = False
    """Nothing could be made of it."""
