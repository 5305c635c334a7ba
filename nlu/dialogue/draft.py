"""A request with its parameters worked out, and whatever keeps it from running."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from nlu.dialogue.context import Gap
from nlu.facts import Fact
from skills.recurrence import Recurrence

LEFT_OUT = "没有把它算进去"


@dataclass
class Call:
    skill: str
    params: dict[str, Any] = field(default_factory=dict)
    job: int = 0
    branch: int | None = None
    """Which of the job's data sets it works on. None takes them all."""
    employee: str | None = None
    node: str | None = None


@dataclass
class Draft:
    calls: list[Call] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    refusals: list[Fact] = field(default_factory=list)
    """Days that are to be left out, which no skill can do."""
    objections: list[str] = field(default_factory=list)
    """Each needs a yes."""
    guesses: list[str] = field(default_factory=list)
    """Each needs a yes if the request has an effect, and is only mentioned if it has none."""
    notes: list[str] = field(default_factory=list)
    fires: list[datetime] = field(default_factory=list)
    when: Recurrence | datetime | None = None
    time_words: str = ""
    """All that was said of `when`, as one expression."""
    schedule: str = ""
    """Spelled out."""
    periods: dict[str, str] = field(default_factory=dict)
    """The words for each period that moves with the firings."""
    wait_minutes: int = 0

    def single(self, values: list[Any], facts: list[Fact]) -> Any:
        """The value of a parameter that takes only one."""
        if any(value != values[-1] for value in values):
            self.objections.append(f"“{'”和“'.join(fact.words for fact in facts)}”一次只能选一个")
        return values[-1]

    def leave_out(self, unused: list[Fact]) -> None:
        if unused:
            self.objections.append(f"没听懂“{'”“'.join(dict.fromkeys(fact.words for fact in unused))}”，{LEFT_OUT}")
