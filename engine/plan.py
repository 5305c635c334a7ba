"""The one type that every request becomes, whoever made it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic_core import from_json, to_json

MAX_STEPS = 1000
MAX_SECONDS = 30 * 86400

_ROOM = 50
"""Levels of nesting that a record may put around a value. The JSON reader stops at 200."""

OnFailure = Literal["ask", "stop", "undo"]


class Ref(BaseModel):
    """An earlier step's output."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    step: str
    run: str | None = None
    """Set when the step belongs to an earlier run."""


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str = Field(min_length=1)
    skill: str
    # Factories, since pydantic would deep-copy a plain default for every step.
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """Literal values. Nothing in them is ever read as a reference."""
    inputs: dict[str, list[Ref]] = Field(default_factory=dict)
    """Outputs for the parameters that flow. The gate fills in those left out from `after`, by type."""
    after: list[str] = Field(default_factory=list)
    employee: str | None = None
    node: str | None = None
    when: str | None = None
    """CEL. The step is skipped if this is false."""
    for_each: str | None = None
    """CEL that gives a list. The step runs once for each `item`."""
    expressions: dict[str, str] = Field(default_factory=dict)
    """Parameters that CEL computes when the step is due."""
    timeout: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Seconds for one try, instead of the skill's own."""

    def renamed(self, prefix: str, among: set[str] | None = None) -> "Step":
        """With a prefix on its id and on those that it refers to, or on those `among` them."""

        def new(name: str) -> str:
            return prefix + name if among is None or name in among else name

        inputs = {
            key: [ref if ref.run else Ref(step=new(ref.step)) for ref in refs] for key, refs in self.inputs.items()
        }
        return self.model_copy(update={"id": new(self.id), "after": list(map(new, self.after)), "inputs": inputs})


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    deadline: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Seconds for the whole run."""
    on_failure: OnFailure = "ask"
    unattended: bool = False
    """Nobody is waiting, so retries may take minutes."""
    variables: dict[str, JsonValue] = Field(default_factory=dict)
    """What its expressions see besides `steps`."""


class Origin(BaseModel, frozen=True):
    """Who asked, and where the answer goes."""

    person: str | None = None
    """A contact's name, or the account of someone who is no contact. `None` is the holder of the admin token."""
    author: str | None = None
    """Who published the rule that started it, or gave their own schedule away. It may use nothing that they may not."""
    publishers: tuple[str, ...] = Field((), exclude=True)
    """Of the workflows around the step that is being checked. Each must be among a limit's `people`."""
    account: str | None = None
    chat: str | None = None
    text: str = ""
    """What was said."""
    near: str | None = None
    """A node to prefer."""
    cause: str = ""
    """Set if nobody asked for it just now (`engine.causes`). `person` is then its schedule's or its rule's owner."""
    due_at: float | None = None
    """When its cause came about: the planned firing, or the recording of the event. Also the arrival of a message
    that was waiting in a restored backup."""
    happened_at: float | None = None
    """The earliest that its event or request may date from. A restored copy's original may have had it since then."""
    approved: tuple[str, ...] = ()
    """The standing approvals of its schedule."""
    limits: tuple[str, ...] = ()
    """Those of the event that started it, such as `dataset:工资`. Every step inherits them."""

    def within(self, publisher: str | None) -> "Origin":
        """For the steps of a workflow that this person published."""
        return self if publisher is None else self.model_copy(update={"publishers": (*self.publishers, publisher)})


class Refused(Exception):
    """A request that will not be carried out. The message is for the person who made it."""

    def __init__(self, message: str, code: str = "invalid_plan") -> None:
        super().__init__(message)
        self.code = code


def storable(value: object) -> bytes:
    """As JSON. Raises `ValueError` unless it can be read back: one unreadable run would stop every commit."""
    encoded = to_json(value, inf_nan_mode="null")
    from_json(b"[" * _ROOM + encoded + b"]" * _ROOM)
    return encoded
