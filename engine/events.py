"""What can happen to a run, and what the core asks for in return."""

from dataclasses import dataclass, field
from typing import Any, Literal

from engine.plan import Step
from engine.run import Action, Hold, StepRun
from skills.context import Part
from skills.errors import Diagnosis

Status = Literal["succeeded", "not_done", "failed", "timeout"]
Choice = Literal["approve", "reject", "retry", "skip", "done", "undo", "give_up", "cancel"]

NEVER_STARTED = Diagnosis(code="never_started", message="这一步没有开始执行。", passing=True)
HANDED_ON = "handed_on"
"""The code of a try on a node that lacks a file or a secret, which another node may have."""


@dataclass(slots=True)
class Outcome:
    """A node's last word on an action: the try is over. After `failed` or `timeout` an effect may have happened."""

    action: str
    status: Status
    output: Any = None
    diagnosis: Diagnosis | None = None
    seconds: float = 0
    parts: list[Part] = field(default_factory=list)
    log: str = ""


@dataclass(slots=True)
class Assigned:
    """A queued action is given to a node or, with `None`, handed back unstarted."""

    action: str
    node: str | None
    holder: str | None


@dataclass(slots=True)
class Reported:
    holder: str
    outcome: Outcome


@dataclass(slots=True)
class Claimed:
    action: str
    holder: str


@dataclass(slots=True)
class Progressed:
    action: str
    holder: str
    text: str = ""
    parts: list[Part] = field(default_factory=list)


@dataclass(slots=True)
class Lost:
    """The action's node has gone silent."""

    action: str


@dataclass(slots=True)
class Stuck:
    """No node can take the action for now."""

    action: str
    why: str


@dataclass(slots=True)
class Outdated:
    """The skill has changed since the action was queued."""

    action: str


@dataclass(slots=True)
class Decided:
    """A person's decision. `person` is `None` for the holder of the admin token."""

    choice: Choice
    person: str | None
    hold: str | None = None
    """Set when it answers one question, and must fail if that question is no longer open."""
    step: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    """With `retry`, the parameters to change."""


@dataclass(slots=True)
class Proposed:
    """The replanner's answer. It has no steps when it sees no way on."""

    hold: str
    steps: list[Step]
    opinion: str


@dataclass(slots=True)
class Superseded:
    """What started the run no longer wants it."""

    reason: str


Event = Assigned | Reported | Claimed | Progressed | Lost | Stuck | Outdated | Decided | Proposed | Superseded


@dataclass(slots=True)
class Asked:
    hold: Hold


@dataclass(slots=True)
class Reminded:
    hold: Hold


@dataclass(slots=True)
class Closed:
    hold: Hold
    how: Choice | Literal["expired", "lapsed", "settled"]
    person: str | None = None


@dataclass(slots=True)
class Stalled:
    step: StepRun
    why: str


@dataclass(slots=True)
class Succeeded:
    step: StepRun


@dataclass(slots=True)
class SettledLate:
    """It is now known that a step's effect did happen, after the run had gone on without it."""

    step: StepRun


@dataclass(slots=True)
class Ended:
    pass


Notice = Asked | Reminded | Closed | Stalled | Succeeded | SettledLate | Ended
"""For the run listener."""


@dataclass(slots=True)
class Stop:
    """Asks an action's node to end it."""

    action: Action
