"""CEL, for conditions, `for_each` lists and computed parameters."""

import json
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from engine.plan import Refused, Step, storable

if TYPE_CHECKING:
    from cel import Program

MAX_LENGTH = 2000

_STEP = re.compile(r'steps(?:\.(\w+)|\["([^"\\]+)"\])?')


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> "Program":
    import cel  # Slow to import, and most runs have no expression.

    if len(expression) > MAX_LENGTH:
        raise Refused(f"表达式不能超过 {MAX_LENGTH} 个字符。")
    try:
        return cel.compile(expression)
    except ValueError:
        raise Refused(f'表达式 {expression} 的写法不对。中文的名字要写成 steps["取数"] 这样。') from None


def check(step: Step) -> None:
    for expression in (step.when, step.for_each, *step.expressions.values()):
        if expression is not None:
            _compiled(expression)


def evaluate(expression: str, variables: dict[str, Any]) -> Any:
    """The value, as JSON. Its keys are sorted, since CEL's maps have another order each time."""
    program = _compiled(expression)
    try:
        value = program.execute(_used(expression, variables))
        value = json.loads(json.dumps(value, allow_nan=False, sort_keys=True))
        storable(value)
    except KeyError as error:
        hint = "steps 里只有 after 中列出的步骤。" if "steps" in expression else ""
        raise Refused(f"表达式 {expression} 算不出来：没有 {error}。{hint}", "expression") from None
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise Refused(f"表达式 {expression} 算不出来：{error}", "expression") from None
    return value


def _used(expression: str, variables: dict[str, Any]) -> dict[str, Any]:
    """CEL copies all that it is given, which for each item of a `for_each` would be the whole list."""
    used = {name: value for name, value in variables.items() if name in expression}
    names = {dotted or quoted for dotted, quoted in _STEP.findall(expression)}
    if "steps" in used and names <= used["steps"].keys():
        used["steps"] = {name: used["steps"][name] for name in names}
    return used
