"""CEL, for conditions, `for_each` lists and computed parameters."""

import json
import logging
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from engine.arithmetic import FUNCTIONS
from engine.dialect import Rewritten, variable
from engine.plan import Refused, Step, storable

if TYPE_CHECKING:
    from cel import Context, Program

MAX_LENGTH = 2000
ERRORS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)
"""What running a program may raise."""

_FROM_FUNCTION = re.compile(r"Python function call failed: \w+: (.*)\. Check function", re.DOTALL)
_AS_TEXT = re.compile(r"_number_as_text\((.*)\n\)", re.DOTALL)
_STEP = re.compile(r'steps(?:\.(\w+)|\["([^"\\]+)"\])?')


@cache
def _cel() -> Any:
    import cel  # Slow to import, and most runs have no expression.

    logging.getLogger("cel").setLevel(logging.CRITICAL)  # It would log each error that it also raises.
    return cel


@lru_cache(maxsize=1024)
def compiled(expression: str) -> "Program":
    """Raises `Refused`. The program needs a `context`."""
    if len(expression) > MAX_LENGTH:
        raise Refused(f"表达式不能超过 {MAX_LENGTH} 个字符。")
    try:
        program: Program = _cel().compile(Rewritten(expression).text)
    except (ValueError, RecursionError):
        raise Refused(f"表达式 {expression} 的写法不对。括号、引号和比较符号都要用英文的，相等要写成 ==。") from None
    return program


def context(variables: dict[str, Any], functions: dict[str, Callable[..., Any]] | None = None) -> "Context":
    """Making one costs as much as thirty simple programs do, so share it among them."""
    made: Context = _cel().Context(variables, FUNCTIONS | functions if functions else FUNCTIONS)
    return made


def check(step: Step) -> None:
    for expression in (step.when, step.for_each, *step.expressions.values()):
        if expression is not None:
            compiled(expression)


def evaluate(expression: str, variables: dict[str, Any]) -> Any:
    """The value, as JSON. Its keys are sorted, since CEL's maps have another order each time."""
    program, used = compiled(expression), _used(expression, variables)
    try:
        value = program.execute(context({variable(name): each for name, each in used.items()}))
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


def explained(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"没有 {error}"
    if isinstance(error, IndexError):
        return "列表里没有这么多项"
    if str(error).startswith("No such overload"):
        return "类型对不上，比如拿文字或空值和数字比大小"
    if str(error).startswith("Unexpected type: got 'double', want 'int"):
        return "列表的序号要是整数，除不尽时请写 int(…)"
    inner = _FROM_FUNCTION.search(str(error))
    return (inner[1] if inner else str(error))[:200].rstrip("。.")


def _used(expression: str, variables: dict[str, Any]) -> dict[str, Any]:
    """CEL copies all that it is given, which for each item of a `for_each` would be the whole list."""
    used = {name: value for name, value in variables.items() if name in expression}
    names = {dotted or quoted for dotted, quoted in _STEP.findall(expression)}
    if "steps" in used and names <= used["steps"].keys():
        used["steps"] = {name: used["steps"][name] for name in names}
    return used
