"""Amounts in expressions. Whole and decimal ones mix, and are worked out and printed as a person would."""

import json
import operator
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_NUMBERS = (int, float, Decimal)


def calculate(signs: str, operands: list[Any]) -> Any:
    """From left to right, in decimal, so that 0.1 + 0.2 is 0.3. Texts, lists and times add up as they do in CEL."""
    value = operands[0]
    for sign, other in zip(signs, operands[1:], strict=True):
        if type(value) in _NUMBERS and type(other) in _NUMBERS:
            if sign in "/%" and not other:
                raise ValueError("不能除以 0")
            value, other = _decimal(value), _decimal(other)
        elif type(value) in _NUMBERS or type(other) in _NUMBERS or sign not in "+-" or isinstance(value, bool):
            raise TypeError(f"{sign} 两边的类型对不上")
        value = _OPERATIONS[sign](value, other)
    if not isinstance(value, Decimal):
        return value
    if not value.is_finite():
        raise ValueError("结果太大了")
    is_whole = float not in map(type, operands) and value == int(value)
    if is_whole and not -(2**63) <= value < 2**64:
        raise ValueError("结果太大了")
    return int(value) if is_whole else float(value)


def _decimal(number: float | Decimal) -> Decimal:
    return Decimal(repr(number) if type(number) is float else number)


def as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float():
            return format(Decimal(str(value + 0.0)).normalize(), "f")
        case list():
            return "、".join(map(as_text, value))
        case bytes():
            return value.decode()
        case datetime():
            return value.isoformat()
        case int() | dict():
            return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    return str(value)


def number_as_text(value: Any) -> Any:
    return as_text(value) if type(value) in _NUMBERS else value


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_calculate": calculate,
    "_size": len,
    "_text": as_text,
    "_number_as_text": number_as_text,
}
