"""What is known of a skill without its code. Nodes send this, and the parser and the gate work from it."""

import hashlib
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, Field

Effect = Literal["none", "repeatable", "once"]
Risk = Literal["low", "high"]

SKILL_NAME = r"^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$"


class Param(BaseModel, frozen=True):
    name: str
    kind: str
    """One of the kinds in `skills.values` (`contact`, `dataset`, ...), `period`, `date`, `date-time`, `choice`, a JSON
    type (`string`, `integer`, ...), or, if `flows`, the name of a result class."""
    required: bool
    many: bool = False
    """A list of that kind."""
    flows: bool = False
    """Filled with an earlier step's output, never with a literal."""
    choices: tuple[Any, ...] = ()
    label: str = ""
    """What to call it in a chat, from `Field(description=...)`."""


class SkillSpec(BaseModel, frozen=True):
    name: str = Field(pattern=SKILL_NAME)
    description: str
    effect: Effect
    risk: Risk
    says: tuple[str, ...] = ()
    params: tuple[Param, ...] = ()
    json_schema: dict[str, Any] = {}
    """Of the parameters that do not flow."""
    returns: tuple[str, ...] = ()
    """The output's result class and its bases, nearest first; `Result` for any other value; empty for `None`."""
    needs: tuple[str, ...] = ()
    """The sections of zhaoban.toml that the skill reads."""
    can_verify: bool = False
    can_undo: bool = False
    built: bool = True
    """False for a signature that is understood but that nothing can run."""

    @cached_property
    def version(self) -> str:
        """Changes when the contract does, but not when only the wording does."""
        return hashlib.sha256(self.model_dump_json(exclude={"description", "says"}).encode()).hexdigest()[:12]

    @property
    def title(self) -> str:
        return self.description.partition("\n")[0].rstrip("。") or self.name

    def feeds(self, param: Param) -> bool:
        """Whether this skill's output can fill another skill's parameter."""
        return param.flows and param.kind in self.returns and "Receipt" not in self.returns
