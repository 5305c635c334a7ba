"""A rule, as a file in `rules/` writes it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from engine.documents import Document
from engine.plan import MAX_STEPS, OnFailure, Refused, Step
from engine.written import written_steps
from scheduler.rules.active import Active
from scheduler.rules.condition import Condition, check_names, condition_in
from scheduler.rules.event import VARIABLES
from scheduler.rules.settings import SOURCE_NAME, Seconds
from skills.cel.dialect import Rewritten
from skills.settings import Section

Cap = int | Literal["none"] | None

MAX_CAP = 10_000


def _cap(written: object) -> object:
    if written not in (None, "none") and not (type(written) is int and 1 <= written <= MAX_CAP):
        raise ValueError(f"要写每小时最多几次（1 到 {MAX_CAP}），不限就写 none")
    return written


def _as_cel(written: object) -> object:
    return str(written).lower() if isinstance(written, bool) else written


class _File(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    name: str = Field(pattern=r"^[^\x00-\x1f]{1,80}$")
    source: str = Field(pattern=SOURCE_NAME)
    description: str = ""
    when: Annotated[str, BeforeValidator(_as_cel)] = "true"
    priority: int = 0
    owner: str | None = None
    enabled: bool = True
    active: Active | None = None
    cooldown: Seconds = 0
    cap: Annotated[Cap, BeforeValidator(_cap)] = None
    confidence: float = Field(0.8, ge=0, le=1)
    batch: int | None = Field(None, ge=1, le=1000)
    on_failure: OnFailure = "ask"
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)


@dataclass(frozen=True)
class Rule:
    name: str
    source: str
    description: str
    condition: Condition
    priority: int
    owner: str | None
    """A contact. `None` is the holder of the admin token."""
    enabled: bool
    active: Active | None
    cooldown: float
    """Seconds for which an object that has matched is left alone."""
    cap: Cap
    """Matches in any hour. `None` leaves it to `throttle.cap_of`."""
    confidence: float
    """A judgement below this goes to a person."""
    batch: int | None
    on_failure: OnFailure
    steps: list[Step]
    document: Document = field(compare=False)
    version: int = 0
    """0 until it is published."""
    publisher: str | None = None
    """An edit by hand keeps it. `None` is the admin token, or whoever wrote the file that nobody has published."""

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def when(self) -> str:
        return self.condition.text

    @property
    def rank(self) -> tuple[int, int, str]:
        """The lowest wins."""
        return -self.priority, -self.condition.count, self.name


def rule_in(document: Document) -> Rule:
    """Raises `DocumentError`."""
    file = document.parsed(_File)
    try:
        condition = condition_in(file.when)
    except Refused as refusal:
        raise document.fault(["when"], str(refusal)) from None
    steps = written_steps(document, file.steps)
    known = (frozenset({"source", "events"}) if file.batch else VARIABLES) | {"steps", "item"}
    for index, step in enumerate(steps):
        if file.batch and step.for_each:
            raise document.fault(["steps", index], "写了 batch 就不能用 for_each。要一条一条地办，去掉 batch 就行。")
        try:
            for expression in filter(None, (step.when, step.for_each, *step.expressions.values())):
                check_names(Rewritten(expression), known)
        except Refused as refusal:
            raise document.fault(["steps", index], str(refusal)) from None
    plain = {key: value for key, value in file if key not in ("when", "steps")}
    return Rule(**plain, condition=condition, steps=steps, document=document)
