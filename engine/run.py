"""A run as it stands. Only `engine.core` changes one."""

from dataclasses import dataclass, field
from typing import Any, Literal

from engine.plan import OnFailure, Origin, Step
from engine.states import DONE, ENDED, LIVE, ActionState, RunState, StepState
from skills.context import Part
from skills.errors import Diagnosis
from skills.spec import Effect

ActionKind = Literal["run", "verify", "undo"]
HoldKind = Literal["approval", "caution", "replan", "proposal", "takeover"]


@dataclass(slots=True)
class Action:
    """One try at running, verifying or undoing a step."""

    id: str
    """`RUN.STEP.TRY`, by the step's position and the action's. After a restore, `-ERA` follows."""
    kind: ActionKind
    queued_at: float
    state: ActionState = "queued"
    node: str | None = None
    holder: str | None = None
    """The id of that node's ledger. Nobody else can say what became of the action."""
    ended_at: float | None = None
    seconds: float = 0
    diagnosis: Diagnosis | None = None
    parts: list[Part] = field(default_factory=list)
    progress: str = ""
    log: str = ""


@dataclass(slots=True)
class Hold:
    """A question that must be answered before the work goes on."""

    id: str
    kind: HoldKind
    steps: list[str]
    lines: list[str] = field(default_factory=list)
    """What the question shows."""
    digest: str = ""
    """Of what exactly a yes covers."""
    approvers: list[str] = field(default_factory=list)
    needed: int = 1
    approved_by: list[str] = field(default_factory=list)
    remind_at: float | None = None
    expires_at: float | None = None
    proposal: list[Step] = field(default_factory=list)


@dataclass(slots=True)
class Terms:
    """What a step was cleared to do."""

    params: dict[str, Any]
    version: str
    effect: Effect
    can_verify: bool = False
    can_undo: bool = False
    node: str | None = None
    unmasked: bool = False
    publisher: str | None = None
    """Of a workflow, as it was when its steps were laid out."""


@dataclass(slots=True)
class StepRun:
    plan: Step
    position: int
    key: str
    state: StepState = "pending"
    parent: str | None = None
    """The `for_each`, workflow or planning step that this one was expanded from."""
    scope: dict[str, Any] = field(default_factory=dict)
    """What its expressions see besides `steps`."""
    children: list[str] | None = None
    limits: list[str] = field(default_factory=list)
    """The data sets and skills whose limits its output inherits."""
    terms: Terms | None = None
    pinned: Any = None
    """What a skill in the coordinator resolved for it, such as the files to delete."""
    hold: Hold | None = None
    granted: list[str] = field(default_factory=list)
    """The digests that people have said yes to."""
    actions: list[Action] = field(default_factory=list)
    output: Any = None
    diagnosis: Diagnosis | None = None
    doubt: bool = False
    """Its last effect may or may not have happened."""
    failures: int = 0
    checks: int = 0
    wake_at: float | None = None
    stalled: bool = False
    waived: bool = False
    """Skipped by a person or a replan, which does not skip the steps that only come after it."""
    finished: int = 0
    """Its place in the order in which effects took place."""
    undo: Literal["due", "failed"] | None = None

    @property
    def id(self) -> str:
        return self.plan.id

    @property
    def live(self) -> Action | None:
        return self.actions[-1] if self.actions and self.actions[-1].state in LIVE else None

    @property
    def last_try(self) -> Action | None:
        return next((action for action in reversed(self.actions) if action.kind == "run"), None)

    @property
    def has_effect(self) -> bool:
        return self.terms is not None and self.terms.effect != "none" and self.children is None


@dataclass(slots=True)
class Index:
    """A run's steps by what they are doing, so that an event costs the same in a long run as in a short one."""

    followers: dict[str, list[int]] = field(default_factory=dict)
    """By step id, the positions of the steps that come after it. The sets below hold positions too."""
    unfinished: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    held: set[int] = field(default_factory=set)
    timed: set[int] = field(default_factory=set)
    working: set[int] = field(default_factory=set)
    stalled: set[int] = field(default_factory=set)
    borrowing: set[int] = field(default_factory=set)
    """Pending, with an input from another run."""

    def file(self, step: StepRun) -> None:
        state, is_live, inputs = step.state, step.live is not None, step.plan.inputs
        for group, belongs in (
            (self.unfinished, state not in DONE),
            (self.failed, state == "failed"),
            (self.held, step.hold),
            (self.timed, step.wake_at),
            (self.working, is_live and not step.stalled),
            (self.stalled, is_live and step.stalled),
            (self.borrowing, inputs and state == "pending" and any(r.run for refs in inputs.values() for r in refs)),
        ):
            if belongs:
                group.add(step.position)
            elif group:
                group.discard(step.position)


@dataclass(slots=True)
class Run:
    id: str
    origin: Origin
    created_at: float
    state: RunState = "ready"
    steps: list[StepRun] = field(default_factory=list)
    on_failure: OnFailure = "ask"
    unattended: bool = False
    deadline_at: float | None = None
    hold: Hold | None = None
    ending: Literal["failed", "cancelled"] | None = None
    """The state that it takes once its running steps have stopped, and been undone if `undoing`."""
    undoing: bool = False
    reason: str = ""
    """Why it was ended, for the requester."""
    replans: int = 0
    opinion: str = ""
    """What the replanner made of the last failure."""
    holds: int = 0
    effects: int = 0
    ended_at: float | None = None
    confirmed_at: float = 0
    """When a person last told it to go on."""
    by_id: dict[str, StepRun] = field(default_factory=dict)
    index: Index = field(default_factory=Index)

    def add(self, step: StepRun) -> None:
        self.steps.append(step)
        self.by_id[step.id] = step
        self.index.file(step)
        for earlier in step.plan.after:
            self.index.followers.setdefault(earlier, []).append(step.position)

    def at(self, positions: set[int]) -> list[StepRun]:
        return [self.steps[position] for position in sorted(positions)] if positions else []

    def find(self, action_id: str) -> tuple[StepRun, Action] | None:
        try:
            _, position, number = action_id.split(".")
            step = self.steps[int(position)]
            action = step.actions[int(number.partition("-")[0])]
        except (ValueError, IndexError):
            return None
        return (step, action) if action.id == action_id else None

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def limits(self) -> list[str]:
        return sorted({*self.origin.limits, *(limit for step in self.steps for limit in step.limits)})

    @property
    def open_holds(self) -> list[Hold]:
        return [hold for hold in (self.hold, *(step.hold for step in self.at(self.index.held))) if hold]

    @property
    def needs_person(self) -> bool:
        return self.state == "waiting" and any(hold.kind != "replan" for hold in self.open_holds)

    @property
    def wake_at(self) -> float | None:
        """When time alone will next change something."""
        if self.ended:
            return None
        times = [step.wake_at for step in self.at(self.index.timed) if step.wake_at]
        times += [time for hold in self.open_holds for time in (hold.remind_at, hold.expires_at) if time]
        if self.deadline_at:
            times.append(self.deadline_at)
        return min(times, default=None)


DERIVED = {"steps", "by_id", "index"}
"""The fields of a run that `Run.add` rebuilds from its steps."""


def run_of(part_id: str) -> str:
    """The run that an action or a hold belongs to."""
    return part_id.partition(".")[0]
