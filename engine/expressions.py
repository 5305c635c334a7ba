"""CEL, for conditions, `for_each` lists and computed parameters."""

import json
import re
from typing import TYPE_CHECKING, Any

from engine.plan import Refused, Step, storable
from skills.cel.dialect import members
from skills.cel.programs import ERRORS, explained, program_of, value_of

if TYPE_CHECKING:
    from cel import Program

MAX_LENGTH = 2000

_AS_TEXT = re.compile(r"_number_as_text\((.*)\n\)", re.DOTALL)


def compiled(expression: str) -> "Program":
    """Raises `Refused`. The program needs a `context`."""
    if len(expression) > MAX_LENGTH:
        raise Refused(f"表达式不能超过 {MAX_LENGTH} 个字符。")
    try:
        return program_of(expression)
    except ValueError:
        raise Refused(f"表达式 {expression} 的写法不对。括号、引号和比较符号都要用英文的，相等要写成 ==。") from None


def check(step: Step) -> None:
    for expression in (step.when, step.for_each, *step.expressions.values()):
        if expression is not None:
            compiled(expression)


def evaluate(expression: str, variables: dict[str, Any]) -> Any:
    """The value, as JSON. Its keys are sorted, since CEL's maps have another order each time."""
    program, used = compiled(expression), _used(expression, variables)
    try:
        value = value_of(program, used)
        value = json.loads(json.dumps(value, allow_nan=False, sort_keys=True))
        storable(value)
    except ERRORS as error:
        hint = "steps 里只有 after 中列出的步骤。" if isinstance(error, KeyError) and "steps" in expression else ""
        written = inner[1] if (inner := _AS_TEXT.fullmatch(expression)) else expression
        raise Refused(f"表达式 {written} 算不出来：{explained(error)}。{hint}", "expression") from None
    return value


def for_text(expression: str) -> str:
    """The same, but a number becomes text."""
    return f"_number_as_text({expression}\n)"


def _used(expression: str, variables: dict[str, Any]) -> dict[str, Any]:
    """CEL copies all that it is given, which for each item of a `for_each` would be the whole list."""
    used = {name: value for name, value in variables.items() if name in expression}
    names = members(expression, "steps")
    if "steps" in used and names <= used["steps"].keys():
        used["steps"] = {name: used["steps"][name] for name in names}
    return used
