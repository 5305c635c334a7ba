"""CEL, for conditions, `for_each` lists and computed parameters."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from engine.plan import Refused

if TYPE_CHECKING:
    from cel import Program

MAX_LENGTH = 2000


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> "Program":
    import cel  # Slow to import, and most runs have no expression.

    if len(expression) > MAX_LENGTH:
        raise Refused(f"表达式不能超过 {MAX_LENGTH} 个字符。")
    try:
        return cel.compile(expression)
    except ValueError:
        raise Refused(f'表达式 {expression} 的写法不对。中文的名字要写成 steps["取数"] 这样。') from None


def check(expression: str) -> None:
    _compiled(expression)


def evaluate(expression: str, variables: dict[str, Any]) -> Any:
    """The value, as JSON."""
    program = _compiled(expression)
    try:
        value = program.execute(variables)
        json.dumps(value, allow_nan=False)
    except KeyError as error:
        raise Refused(f"表达式 {expression} 算不出来：没有 {error}。", "expression") from None
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise Refused(f"表达式 {expression} 算不出来：{error}", "expression") from None
    return value
