"""What the routes of events and rules take and give."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from bot.api.common import Body
from scheduler.rules.backtest import MAX_BACKTESTED, Decision
from scheduler.rules.verdict import Outcome

Number = Annotated[int, Field(ge=0, lt=2**63)]
Key = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Page(Body):
    limit: int = Field(50, ge=1, le=500)
    before: Number | None = None
    """The `next` of the page before."""


class EventQuery(Page):
    source: Key | None = None
    object: Key | None = None
    id: Key | None = None


class EventView(BaseModel):
    """One that the caller may not see has no id, object or payload."""

    number: int
    source: str
    time: datetime
    recorded_at: datetime
    collector: str
    is_hidden: bool
    id: str | None = None
    object: str | None = None
    payload: dict[str, Any] | None = None
    """Left out if it is long. Its raw form has it."""


class ListedEvent(EventView):
    rule: str | None
    outcome: str | None


class Events(BaseModel):
    events: list[ListedEvent]
    next: int | None


class RuleView(BaseModel):
    name: str
    source: str
    description: str
    when: str
    priority: int
    owner: str | None
    enabled: bool
    version: int
    file: str
    cooldown: float
    cap: int | None
    counts: dict[str, int]
    last_matched_at: datetime | None
    problem: str | None
    """Why its file, as it is now, is refused."""


class Problem(BaseModel):
    file: str
    error: str


class SourceView(BaseModel):
    name: str
    last_heard_at: datetime | None


class RuleList(BaseModel):
    rules: list[RuleView]
    problems: list[Problem]
    sources: list[SourceView]
    backlogs: dict[str, int]


class VersionView(BaseModel):
    number: int
    at: datetime
    person: str | None
    text: str


class RuleDetail(RuleView):
    text: str
    versions: list[VersionView]


class RuleText(Body):
    text: str
    version: int | None = None
    """The version that was edited, or 0 for a new rule. If another is in force, nothing is changed."""


class VerdictQuery(Page):
    outcome: Outcome | None = None


class ActionView(BaseModel):
    state: str
    run: str | None
    run_state: str | None
    detail: str


class VerdictView(BaseModel):
    event: EventView
    rule: str
    version: int
    outcome: Outcome
    detail: str
    confidence: float | None
    inputs: dict[str, Any]
    action: ActionView | None


class Verdicts(BaseModel):
    verdicts: list[VerdictView]
    next: int | None


class Judged(Body):
    answer: bool


class Days(Body):
    days: float = Field(30, gt=0, le=3660)


class BacktestBody(Days):
    text: str
    limit: int = Field(1000, ge=1, le=MAX_BACKTESTED)
    """Of the newest events."""


class Difference(BaseModel):
    number: int
    id: str
    object: str
    time: datetime
    now: Decision | None
    would: Decision | None


class BacktestView(BaseModel):
    rule: str
    events: int
    is_partial: bool
    now: dict[str, int]
    would: dict[str, int]
    different: int
    differences: list[Difference]
    """The newest 200."""


class ReplayBody(Days):
    limit: int = Field(100, ge=1, le=1000)


class Replay(BaseModel):
    events: int
    outcomes: dict[str, int]
