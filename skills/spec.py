"""What is known of a skill without its code. Nodes send this, and the parser and the gate work from it."""

import hashlib
import json
import re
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

    def read(self, text: str) -> Any:
        """A value as a person types it. Text stays text, so 007 is not 7."""
        if self.many and not text.startswith("["):
            return [self._read_one(item.strip()) for item in re.split("[、，,]", text)]
        return self._read_one(text)

    def _read_one(self, text: str) -> Any:
        is_json = self.kind in ("integer", "number", "boolean", "object", "where", "choice") or text[:1] in '["'
        try:
            return json.loads(text) if is_json and text not in self.choices else text
        except ValueError:
            return text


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
    timeout: float = Field(600, gt=0)
    exclusive: bool = False
    """One at a time on each node."""
    limit: int | None = Field(None, ge=1)
    """At most this many at a time across all nodes."""
    can_verify: bool = False
    can_undo: bool = False

    @cached_property
    def version(self) -> str:
        """Changes when the contract does, but not when only the wording does."""
        # Stored approvals name versions, so what is hashed is a stored format, whose last key is this constant.
        contract = self.model_dump_json(exclude={"description", "says"}).removesuffix("}") + ',"built":true}'
        return hashlib.sha256(contract.encode()).hexdigest()[:12]

    @property
    def title(self) -> str:
        return self.description.partition("\n")[0].rstrip("。") or self.name

    def feeds(self, param: Param) -> bool:
        """Whether this skill's output can fill another skill's parameter."""
        return param.flows and param.kind in self.returns and "Receipt" not in self.returns
