"""An MCP server's tools as skills. What a tool says of its own harmlessness counts for nothing."""

import base64
import keyword
import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import GenericAlias
from typing import Annotated, Any, Literal, Optional

from pydantic import Field, WithJsonSchema

from skills.context import Context
from skills.contract import Skill
from skills.declared.declaration import Wrong, assembled
from skills.declared.placeholders import as_text
from skills.declared.replies import parsed
from skills.declared.server import Server, ToolWording
from skills.errors import Failure, NotDone
from skills.schemas import validator_of
from skills.spec import Effect, SkillSpec
from skills.values import File, Result

_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_DEEPEST_REFERENCE = 3
_LONGEST_DESCRIPTION = 1000
_LONGEST_LABEL = 200
# For the node's own limit: loading the SDK, and ending a server that will not go.
_GRACE_SECONDS = 20


def identifier(name: str) -> str:
    """getWeather and get-weather are both get_weather."""
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()).strip("_")


def _parameter_name(name: str) -> str:
    """A function cannot have a parameter called `from` or `page-size`."""
    if keyword.iskeyword(name):
        return name + "_"
    return name if name.isidentifier() and not name.startswith("_") else re.sub(r"^(?![^\W\d_])|\W", _stand_in, name)


def _stand_in(match: re.Match[str]) -> str:
    return "_" if match[0] else "p"


@dataclass(frozen=True)
class Tool:
    server_name: str
    server: Server
    listed: dict[str, Any]

    @property
    def _wording(self) -> ToolWording:
        return self.server.tools.get(self.listed["name"], ToolWording())

    @property
    def _timeout(self) -> float:
        return self._wording.timeout or self.server.timeout

    @property
    def _effect(self) -> Effect:
        return self._wording.effect or self.server.effect

    @property
    def _names(self) -> dict[str, str]:
        """The tool's name for each of the skill's parameters."""
        return {_parameter_name(name): name for name in self.listed["input_schema"].get("properties") or {}}

    def skill(self) -> Skill[..., Any]:
        wording, schema = self._wording, self.listed["input_schema"]
        own_name = wording.name or identifier(self.listed["name"])
        if not re.fullmatch(r"[a-z][a-z0-9_]*", own_name):
            raise Wrong("name", '请给这个工具起一个小写英文的名字，比如 name = "lookup"')
        for name in wording.labels.keys() - self._names.keys():
            raise Wrong(f"labels.{name}", f"这个工具没有这个参数。它的参数有：{'、'.join(self._names) or '无'}")
        hints = {}
        for name, theirs in self._names.items():
            part = _inlined(schema["properties"][theirs], schema, _DEEPEST_REFERENCE)
            label = wording.labels.get(name) or (part.get("description", "") if isinstance(part, dict) else "")
            hints[name] = Annotated[_hint(part), Field(description=str(label)[:_LONGEST_LABEL])]
        # The server applies its own defaults.
        defaults = {name: None for name, theirs in self._names.items() if theirs not in schema.get("required", ())}
        lines = (wording.title, wording.description or self.listed["description"])
        description = "\n".join(filter(None, lines)).strip() or self.listed["title"] or self.listed["name"]
        return assembled(
            f"{identifier(self.server_name)}.{own_name}",
            description[:_LONGEST_DESCRIPTION],
            hints,
            defaults,
            (self._run, None, None),
            says=wording.says,
            effect=self._effect,
            risk=wording.risk or self.server.risk,
            timeout=self.server.start_timeout + self._timeout + _GRACE_SECONDS,
        )

    def _run(self, ctx: Context, values: dict[str, Any]) -> Any:
        from skills.declared.sessions import keeper

        names, required = self._names, self.listed["input_schema"].get("required", ())
        arguments = {names[key]: value for key, value in values.items() if value is not None or names[key] in required}
        self._check(arguments)
        with keeper(ctx.folder, self.server_name).session(ctx, self.server) as session:
            result = session.call(self.listed["name"], arguments, self._timeout, may_repeat=self._effect != "once")
        filler = session.filler
        texts, files = _unpacked(ctx, [block.model_dump(mode="json") for block in result.content])
        text = filler.hidden("\n".join(texts))
        if result.is_error:
            raise Failure(f"MCP 服务 {self.server_name} 没有办成：{filler.quoted(text, 500)}。", code="rejected")
        output = filler.hidden(result.structured_content)
        if isinstance(output, dict) and output.keys() == {"result"}:
            output = output["result"]  # How the SDKs wrap a value that is no object.
        if files:
            return Result(text=text or as_text(output), files=files)
        return parsed(text) if output is None else output

    @cached_property
    def _as_listed(self) -> SkillSpec:
        return self.skill().spec.model_copy(update={"json_schema": self.listed["input_schema"]})

    def _check(self, arguments: dict[str, Any]) -> None:
        """Refused here, it is certainly not done. Refused by the server, it would be in doubt."""
        with suppress(ValueError):  # A schema that cannot be read is left to the server.
            for error in validator_of(self._as_listed).iter_errors(arguments):
                where = ".".join(map(str, error.instance_path))
                raise NotDone(f"参数 {where} 不对：{error.message[:200]}", code="invalid_params", passing=False)


def _inlined(part: Any, schema: dict[str, Any], depth: int) -> Any:
    """With its references written out. One that goes too deep, or elsewhere, takes any value."""
    if isinstance(part, list):
        return [_inlined(item, schema, depth) for item in part]
    if not isinstance(part, dict):
        return part
    inlined = {key: _inlined(item, schema, depth) for key, item in part.items() if key != "$ref"}
    if depth and (reference := re.fullmatch(r"#/(\$defs|definitions)/(.+)", str(part.get("$ref")))):
        target = schema.get(reference[1], {}).get(reference[2])
        return _inlined(target, schema, depth - 1) | inlined if isinstance(target, dict) else inlined
    return inlined


def _hint(part: Any) -> Any:
    if not isinstance(part, dict):
        return Any
    kinds = part.get("type")
    options = part.get("anyOf") or part.get("oneOf") or []
    if isinstance(kinds, list):
        options = [part | {"type": kind} for kind in kinds]
    if options:
        real = [option for option in options if option != {"type": "null"} and option != part | {"type": "null"}]
        hint = _hint(real[0]) if len(real) == 1 else Any
        return hint if hint is Any or len(real) == len(options) else Optional[hint]  # noqa: UP045 - made at run time
    choices = [choice for choice in part.get("enum", ()) if choice is not None]
    if choices and all(isinstance(choice, str | int) for choice in choices):
        return Literal[tuple(choices)]
    if kinds == "array":
        return GenericAlias(list, _hint(part.get("items")))
    if kinds == "object":
        return Annotated[dict[str, Any], WithJsonSchema(part)]
    return _TYPES.get(str(kinds), Any)


def _unpacked(ctx: Context, blocks: list[dict[str, Any]]) -> tuple[list[str], list[File]]:
    texts: list[str] = []
    files: list[File] = []
    for block in (each.get("resource") or each for each in blocks):
        if content := block.get("data") or block.get("blob"):
            suffix = mimetypes.guess_extension(block.get("mime_type") or "") or ".bin"
            path = ctx.scratch / f"附件{len(files) + 1}{suffix}"
            path.write_bytes(base64.b64decode(content))
            files.append(ctx.save(path))
        elif text := block.get("text") or block.get("uri"):
            texts.append(text)
    return texts, files
