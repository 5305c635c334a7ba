"""Named plans in `workflows/*.yaml`, which are called like skills."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from engine.documents import Document, documents_in
from engine.plan import MAX_STEPS, OnFailure, Step
from engine.written import written_steps
from skills.period import Period
from skills.settings import Section
from skills.signature import describe_params
from skills.spec import SKILL_NAME, SkillSpec
from skills.values import Contact, Dataset, Group

_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "period": Period,
    "dataset": Dataset,
    "contact": Contact,
    "group": Group,
}


@dataclass(frozen=True)
class Workflow:
    spec: SkillSpec
    steps: list[Step]
    defaults: dict[str, JsonValue]
    path: Path
    on_failure: OnFailure = "ask"


class _Parameter(Section):
    type: Literal["string", "integer", "number", "boolean", "period", "dataset", "contact", "group"] = "string"
    many: bool = False
    label: str = ""
    default: JsonValue = None

    def hint(self) -> Any:
        kind = _TYPES[self.type]
        return Annotated[GenericAlias(list, kind) if self.many else kind, Field(description=self.label)]


class _File(Section):
    name: str = Field(pattern=SKILL_NAME)
    description: str = ""
    says: list[str] = []
    params: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], _Parameter] = {}
    on_failure: OnFailure = "ask"
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)


def load_workflows(workspace: Path) -> list[Workflow]:
    return [workflow_in(Document.read(path)) for path in documents_in(workspace / "workflows")]


def workflow_in(document: Document) -> Workflow:
    """Raises `DocumentError`."""
    file = document.parsed(_File)
    steps = written_steps(document, file.steps)
    if unknown := set(re.findall(r"\{(\w+)\}", " ".join(file.says))) - file.params.keys():
        raise document.fault(["says"], f"says 里的 {{{unknown.pop()}}} 不是它的参数。")
    optional = {name: each.default for name, each in file.params.items() if "default" in each.model_fields_set}
    params, schema = describe_params({name: each.hint() for name, each in file.params.items()}, optional)
    # Each step of it is checked on its own. As a whole it counts as having an effect, so it is never guessed at.
    spec = SkillSpec(
        name=file.name,
        description=file.description,
        says=tuple(file.says),
        effect="once",
        risk="low",
        params=params,
        json_schema=schema,
        returns=("Result",),
    )
    return Workflow(spec, steps, optional, Path(document.name), file.on_failure)
