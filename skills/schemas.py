"""Checks a call's parameters against a skill's JSON schema."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, cast

import jsonschema_rs

from skills.period import Period
from skills.spec import SkillSpec

_TYPES = {"string": "文字", "integer": "整数", "number": "数字", "boolean": " true 或 false", "array": "列表"}
_FORMATS = {"period": "先早后晚的一段时间", "date": " 2027-01-04 这样的日期", "date-time": "日期和时间"}
_BOUNDS = {
    "minimum": "不能小于 {}",
    "maximum": "不能大于 {}",
    "exclusiveMinimum": "要大于 {}",
    "exclusiveMaximum": "要小于 {}",
    "minLength": "至少要有 {} 个字",
    "maxLength": "最多 {} 个字",
    "minItems": "至少要有 {} 项",
    "maxItems": "最多 {} 项",
    "const": "只能是 {}",
    "required": "缺少 {}",
}


def _is_read_by(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _nothing_remote(address: str) -> Any:
    raise ValueError(f"a skill's schema may not refer to {address}")


def validator_of(spec: SkillSpec) -> jsonschema_rs.Validator:
    """Raises `ValueError` for a schema that cannot be used."""
    # Which parameters are required is checked apart, since expressions may supply some.
    schema = {key: value for key, value in spec.json_schema.items() if key != "required"}
    # The standard date-time demands an offset, and the times that people say are local.
    formats: dict[str, Callable[[str], bool]] = {
        "period": partial(_is_read_by, Period.parse),
        "date-time": partial(_is_read_by, datetime.fromisoformat),
    }
    return jsonschema_rs.validator_for(schema, formats=formats, validate_formats=True, retriever=_nothing_remote)


def worded(error: jsonschema_rs.ValidationError) -> str:
    """What the value must be, in Chinese."""
    rule, wanted = error.kind.name, cast(Any, error.kind.value)
    if rule == "anyOf":
        return worded(wanted[0][0])  # The other choice is nearly always null.
    if rule == "type":
        return "要写成" + "或".join(_TYPES.get(name, "“名字: 值”的形式") for name in wanted if name != "null")
    if rule == "enum":
        return f"只能是 {'、'.join(map(str, wanted))}"
    if rule == "format" and wanted in _FORMATS:
        return f"要写成{_FORMATS[wanted]}"
    return _BOUNDS.get(rule, "不合这个参数的要求").format(wanted)
