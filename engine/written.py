"""Steps as a file writes them. One that names no `after` follows the one above, and `${...}` in a parameter is CEL."""

import json
import re
from typing import Any

from pydantic import JsonValue

from engine import expressions
from engine.documents import Document
from engine.plan import Refused, Step

PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")


def written_steps(document: Document, written: list[dict[str, Any]]) -> list[Step]:
    """`written` is what the document has under `steps`. Raises `DocumentError`."""
    steps: list[Step] = []
    for index, fields in enumerate(written):
        defaults = {"id": f"step{index + 1}", "after": [steps[-1].id] if steps else []}
        step = document.part(Step, defaults | fields, ("steps", index))
        if any(map(_is_left_open, step.params.values())):
            raise document.fault(("steps", index), "有一个 ${ 没有写完。表达式要以 } 结束，里面不能再有花括号。")
        computed = {name: _as_cel(value) for name, value in step.params.items() if _is_computed(value)}
        literal = {name: value for name, value in step.params.items() if name not in computed}
        steps.append(step.model_copy(update={"params": literal, "expressions": step.expressions | computed}))
        try:
            expressions.check(steps[-1])
        except Refused as refusal:
            raise document.fault(("steps", index), str(refusal)) from None
    return steps


def _is_computed(value: JsonValue) -> bool:
    if isinstance(value, str):
        return PLACEHOLDER.search(value) is not None
    return any(map(_is_computed, _items(value)))


def _is_left_open(value: JsonValue) -> bool:
    if isinstance(value, str):
        return any("${" in text for text in PLACEHOLDER.split(value)[::2])
    return any(map(_is_left_open, _items(value)))


def _items(value: JsonValue) -> list[JsonValue]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _as_cel(value: JsonValue) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_cel, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)}: {_as_cel(item)}' for key, item in value.items())}}}"
    if not isinstance(value, str) or not _is_computed(value):
        return _literal(value)
    if whole := PLACEHOLDER.fullmatch(value):
        return whole[1]
    pieces = PLACEHOLDER.split(value)
    return " + ".join(f"string({piece})" if index % 2 else _literal(piece) for index, piece in enumerate(pieces))


def _literal(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False)
