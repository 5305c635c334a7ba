"""Named plans in `workflows/*.yaml`, which are called like skills."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue

from engine.documents import Document, DocumentError, documents_in
from engine.plan import MAX_STEPS, OnFailure, Step
from engine.written import written_steps
from skills.parameters import WrittenParameter
from skills.settings import Section
from skills.signature import describe_params
from skills.spec import SKILL_NAME, SkillSpec


@dataclass(frozen=True)
class Workflow:
    spec: SkillSpec
    steps: list[Step]
    defaults: dict[str, JsonValue]
    on_failure: OnFailure
    document: Document = field(compare=False)
    publisher: str | None = None
    """It may use nothing that they may not, whoever calls it. An edit by hand keeps it."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def path(self) -> Path:
        return Path(self.document.name)

    def name_taken(self) -> DocumentError:
        return self.document.fault(["name"], f"已经有一个叫 {self.name} 的技能了，请换个名字。")


class _File(Section):
    name: str = Field(pattern=SKILL_NAME)
    description: str = ""
    says: list[str] = []
    params: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], WrittenParameter] = {}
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
    return Workflow(spec, steps, optional, file.on_failure, document)
