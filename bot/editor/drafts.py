"""A workflow or a rule as the forms hold it.

A draft is the file's own data, so whatever no form shows is still there. It differs in three ways: every step has its
`id` and `after`, a `when` is a `Condition`, and a text with `${…}` in it is `{"$": [words or {"cel": …}, …]}`. Any
other string in a step's parameters is only text.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from bot.editor.conditions import Condition, Formula, as_cel, condition_of
from bot.editor.rewriting import is_same, rewritten
from engine.documents import Document, DocumentError
from engine.plan import MAX_STEPS, Refused
from engine.written import PLACEHOLDER

_DOLLAR = '"$"'


class _Conditional(BaseModel):
    model_config = ConfigDict(extra="allow")

    when: Condition | None = None


class DraftStep(_Conditional):
    id: str
    skill: str
    after: list[str] = []
    params: dict[str, JsonValue] = {}
    source: int | None = Field(None, ge=0)
    """Its place in the text that the draft was opened from."""


class Draft(_Conditional):
    steps: list[DraftStep] = Field([], max_length=MAX_STEPS)


class _WrittenStep(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str = ""
    skill: str
    after: list[str] = []
    params: dict[str, JsonValue] = {}


class _Written(BaseModel):
    model_config = ConfigDict(extra="allow")

    steps: list[_WrittenStep] = Field([], max_length=MAX_STEPS)


def draft_of(document: Document) -> Draft:
    """Raises `DocumentError` for a file that has not even the shape of one."""
    data = document.data or {}
    document.part(_Written, data)
    if not _is_exact(data):
        raise DocumentError(document.name, "里面有表单放不下的内容（比如很长的数字），请直接改 YAML。")
    steps: list[dict[str, Any]] = []
    for index, written in enumerate(data.get("steps", ())):
        params = {name: _opened(value) for name, value in written.get("params", {}).items()}
        step = _implied(index, steps[-1]["id"] if steps else None) | _with_condition(written)
        steps.append(step | {"params": params, "source": index})
    return document.part(Draft, _with_condition(data) | {"steps": steps})


def text_of(draft: Draft, document: Document) -> str:
    """The document's text, changed no more than it takes to say what the draft does."""
    before, data = draft_of(document), document.data or {}
    steps, sources = [], []
    for index, step in enumerate(draft.steps):
        source = step.source if step.source is not None and step.source < len(before.steps) else None
        was, written = (None, {}) if source is None else (before.steps[source], data["steps"][source])
        own: dict[str, Any] = {"id": step.id, "skill": step.skill, "after": step.after}
        implied = _implied(index, draft.steps[index - 1].id if index else None)
        fields = {key: value for key, value in own.items() if key in written or value != implied.get(key)}
        fields |= _kept(step, was, written)
        if step.params or written.get("params") == {}:
            old = written.get("params", {})
            fields["params"] = {
                name: old[name] if name in old and is_same(_opened(old[name]), value) else _closed(value)
                for name, value in step.params.items()
            }
        steps.append(fields)
        sources.append(source)
    return rewritten(document, _kept(draft, before, data) | {"steps": steps}, sources)


def _is_exact(value: Any) -> bool:
    """Whether it comes back from a browser as it went."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_exact(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_exact, value))
    return abs(value) < 2**53 if isinstance(value, int | float) else isinstance(value, str | None)


def _implied(index: int, above: str | None) -> dict[str, Any]:
    return {"id": f"step{index + 1}", "after": [above] if above else []}


def _with_condition(fields: dict[str, Any]) -> dict[str, Any]:
    when = fields.get("when")
    if isinstance(when, bool):
        when = str(when).lower()
    return fields | {"when": condition_of(when)} if isinstance(when, str) else fields


def _kept(part: _Conditional, was: _Conditional | None, written: dict[str, Any]) -> dict[str, Any]:
    """Its other keys as they are, and its condition as it was written unless that has been changed."""
    fields = dict(part.model_extra or {})
    cel = as_cel(part.when).strip() if part.when else ""
    # A browser cannot tell 100.0 from 100, and they compare alike.
    if was and "when" in written and is_same(was.model_dump(include={"when"}), part.model_dump(include={"when"})):
        fields["when"] = written["when"]
    elif cel:
        fields["when"] = cel
    return fields


def _opened(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [_opened(item) for item in value]
    if isinstance(value, dict):
        return {key: _opened(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    parts: list[Any] = [""]
    for index, piece in enumerate(PLACEHOLDER.split(value)):
        if index % 2 and piece != _DOLLAR:
            parts += [{"cel": piece}, ""]
        else:
            parts[-1] += "$" if index % 2 else piece
    return {"$": [part for part in parts if part]} if parts[1:] else parts[0]


def _closed(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [_closed(item) for item in value]
    if isinstance(value, dict) and value.keys() != {"$"}:
        return {key: _closed(item) for key, item in value.items()}
    if isinstance(value, dict):
        text = words = ""
        for part in TypeAdapter(list[str | Formula]).validate_python(value["$"]):
            if isinstance(part, str):
                words += part
            else:
                text, words = text + _as_text(words) + _as_placeholder(part.cel), ""
        return text + _as_text(words)
    return _as_text(value) if isinstance(value, str) else value


def _as_text(words: str) -> str:
    return words.replace("${", f"${{{_DOLLAR}}}{{")


def _as_placeholder(cel: str) -> str:
    if not PLACEHOLDER.fullmatch(placeholder := f"${{{cel}}}"):
        raise Refused(f"公式不能是空的，也不能有花括号：{cel}", "invalid_request")
    return placeholder
