"""Named plans in `workflows/*.yaml`, which are called like skills."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, JsonValue, ValidationError

from engine import expressions
from engine.plan import MAX_STEPS, Refused, Step
from skills.decoding import decoded
from skills.period import Period
from skills.settings import Section
from skills.signature import describe_params
from skills.spec import SKILL_NAME, SkillSpec
from skills.values import Contact, Dataset, Group

MAX_BYTES = 1_000_000

_PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")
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


class WorkflowError(Exception):
    """A workflow file cannot be used. The message names the file."""


@dataclass(frozen=True)
class Workflow:
    spec: SkillSpec
    steps: list[Step]
    defaults: dict[str, JsonValue]
    path: Path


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
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)


class _Loader(yaml.SafeLoader):
    """Without aliases, which let a small file expand without bound. Dates stay text, as they are in JSON."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("不支持 YAML 别名（*名字），请把内容写出来")
        return super().compose_node(parent, index)


def load_workflows(workspace: Path) -> list[Workflow]:
    paths = sorted(path for path in (workspace / "workflows").glob("[!._]*") if path.suffix in (".yaml", ".yml"))
    return [_load(path) for path in paths]


def _load(path: Path) -> Workflow:
    if path.stat().st_size > MAX_BYTES:
        raise WorkflowError(f"{path}：文件不能超过 {MAX_BYTES // 1000} KB。")
    text = decoded(path.read_bytes())
    if text is None:
        raise WorkflowError(f"{path}：这不是文本文件，请用 UTF-8 保存。")
    try:
        file = _File.model_validate(yaml.load(text, _Loader))
        steps = _steps(file.steps)
    except ValidationError as error:
        problem = error.errors()[0]
        raise WorkflowError(f"{path}：{'.'.join(map(str, problem['loc'])) or '内容'}：{problem['msg']}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise WorkflowError(f"{path}：不是有效的 YAML：{error}") from None
    except Refused as refusal:
        raise WorkflowError(f"{path}：{refusal}") from None
    if unknown := set(re.findall(r"\{(\w+)\}", " ".join(file.says))) - file.params.keys():
        raise WorkflowError(f"{path}：says 里的 {{{unknown.pop()}}} 不是它的参数。")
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
    return Workflow(spec, steps, optional, path)


def _steps(written: list[dict[str, Any]]) -> list[Step]:
    """A step that names no `after` follows the one above it, and `${...}` in a parameter is CEL."""
    steps: list[Step] = []
    for number, fields in enumerate(written, 1):
        defaults = {"id": f"step{number}", "after": [steps[-1].id] if steps else []}
        step = Step.model_validate(defaults | fields)
        computed = {name: _as_cel(value) for name, value in step.params.items() if _is_computed(value)}
        literal = {name: value for name, value in step.params.items() if name not in computed}
        steps.append(step.model_copy(update={"params": literal, "expressions": step.expressions | computed}))
        expressions.check(steps[-1])
    return steps


def _is_computed(value: JsonValue) -> bool:
    if isinstance(value, str):
        return _PLACEHOLDER.search(value) is not None
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_is_computed, items))


def _as_cel(value: JsonValue) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_cel, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)}: {_as_cel(item)}' for key, item in value.items())}}}"
    if not isinstance(value, str) or not _is_computed(value):
        return _literal(value)
    if whole := _PLACEHOLDER.fullmatch(value):
        return whole[1]
    pieces = _PLACEHOLDER.split(value)
    return " + ".join(f"string({piece})" if index % 2 else _literal(piece) for index, piece in enumerate(pieces))


def _literal(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
