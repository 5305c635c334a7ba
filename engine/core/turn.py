"""One pass over a run, and the one entry point through which its states change."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, Protocol

from engine import states
from engine.events import Asked, Closed, Notice, Stop
from engine.plan import Ref, Step
from engine.run import Action, ActionKind, Hold, HoldKind, Run, StepRun, Terms
from engine.states import ActionState, RunState, StepState
from skills.errors import Diagnosis

MAX_EXPANDED_STEPS = 10_000


@dataclass(slots=True)
class Consent:
    """A yes that a step needs before it starts."""

    kind: HoldKind
    digest: str
    lines: list[str]
    approvers: list[str] = field(default_factory=list)
    needed: int = 1
    seconds: float = 86400


@dataclass(slots=True)
class Child:
    plan: Step
    scope: dict[str, Any]
    granted: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Clearance:
    """What a step that is due resolves to."""

    limits: list[str]
    terms: Terms | None = None
    """`None` if its condition is false."""
    consents: list[Consent] = field(default_factory=list)
    pinned: Any = None
    children: list[Child] | None = None
    plans_the_rest: bool = False


class Rules(Protocol):
    """What the core asks of the world. None of these changes anything."""

    can_replan: bool

    def clear(self, run: Run, step: StepRun) -> Clearance:
        """Raises `Refused`."""

    def earlier(self, ref: Ref) -> StepRun | None:
        """A step of another run."""

    def review(self, run: Run, steps: list[Step], replaced: list[StepRun]) -> tuple[list[Step], list[str]]:
        """Gates a replanner's steps, and lists what in them the requester has not asked for. Raises `Refused`."""

    def check_change(self, run: Run, step: Step) -> None:
        """Gates changed parameters. Raises `Refused`."""

    def is_admin(self, person: str | None) -> bool: ...

    def era(self, run: Run) -> str:
        """What the ids of its new actions end with."""


class Turn:
    def __init__(self, run: Run, rules: Rules, now: float) -> None:
        self.run = run
        self.rules = rules
        self.now = now
        self.run_changed = False
        self.changed: dict[int, StepRun] = {}
        self.unsettled: deque[StepRun] = deque()
        """The steps that have changed since they were last filed and looked at."""
        self.audit: list[tuple[str, str, str]] = []
        """Subject, event and detail."""
        self.notices: list[Notice] = []
        self.stops: list[Stop] = []
        self.refusal: str | None = None
        """Why the last refused event was refused."""

    def _move(self, table: dict[Any, Any], thing: Run | StepRun | Action, subject: str, to: Any, why: str) -> bool:
        if to not in table[thing.state]:
            self.refuse(subject, f"{thing.state} 不能变成 {to}")
            return False
        thing.state = to
        self.audit.append((subject, to, why))
        return True

    def move_run(self, to: RunState, why: str = "") -> bool:
        self.run_changed = True
        return self._move(states.RUN, self.run, "run", to, why)

    def move_step(self, step: StepRun, to: StepState, why: str = "") -> bool:
        if not self._move(states.STEP, step, f"step {step.id}", to, why):
            return False
        step.wake_at = None
        self.touch(step)
        return True

    def move_action(self, step: StepRun, action: Action, to: ActionState, why: str = "") -> bool:
        if not self._move(states.ACTION, action, f"action {action.id}", to, why):
            return False
        if to != "running":
            action.ended_at = self.now
        self.touch(step)
        return True

    def refuse(self, subject: str, why: str) -> None:
        self.refusal = why
        self.audit.append((subject, "refused", why))

    def touch(self, step: StepRun) -> None:
        self.changed[step.position] = step
        if not self.unsettled or self.unsettled[-1] is not step:
            self.unsettled.append(step)

    def file_changes(self) -> None:
        while self.unsettled:
            self.run.index.file(self.unsettled.pop())

    def add(self, plan: Step, key: str | None = None, **fields: Any) -> StepRun:
        position = len(self.run.steps)
        step = StepRun(plan, position, key or f"{self.run.id}-{position}", **fields)
        self.run.add(step)
        self.touch(step)
        return step

    def queue(self, step: StepRun, kind: ActionKind) -> None:
        action_id = f"{self.run.id}.{step.position}.{len(step.actions)}{self.rules.era(self.run)}"
        step.actions.append(Action(action_id, kind, self.now))
        step.wake_at, step.stalled = None, False
        self.touch(step)

    def fail(self, step: StepRun, diagnosis: Diagnosis) -> None:
        step.diagnosis = diagnosis
        self.touch(step)
        if step.state != "failed":
            self.move_step(step, "failed", diagnosis.message)

    def ask(self, owner: Run | StepRun, kind: HoldKind, steps: list[str], **fields: Any) -> None:
        self.run.holds += 1
        owner.hold = Hold(f"{self.run.id}.h{self.run.holds}", kind, steps, **fields)
        self.held(owner)
        self.audit.append((f"{kind} {owner.hold.id}", "asked", "\n".join(owner.hold.lines)))
        self.notices.append(Asked(owner.hold))

    def close(self, owner: Run | StepRun, how: Any, person: str | None = None) -> None:
        if hold := owner.hold:
            owner.hold = None
            self.held(owner)
            self.audit.append((f"{hold.kind} {hold.id}", "closed", how))
            self.notices.append(Closed(hold, how, person))

    def held(self, owner: Run | StepRun) -> None:
        """Its hold has changed."""
        self.run_changed = True
        if isinstance(owner, StepRun):
            self.touch(owner)
