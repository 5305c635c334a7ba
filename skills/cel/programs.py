"""Compiles and runs expressions with the library."""

import logging
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from skills.cel.arithmetic import FUNCTIONS
from skills.cel.dialect import Rewritten, variable

if TYPE_CHECKING:
    from cel import Context, Program

ERRORS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)
"""What running a program may raise."""

_FROM_FUNCTION = re.compile(r"Python function call failed: \w+: (.*)\. Check function", re.DOTALL)


@cache
def _cel() -> Any:
    import cel  # Slow to import, and most runs have no expression.

    logging.getLogger("cel").setLevel(logging.CRITICAL)  # It would log each error that it also raises.
    return cel


@lru_cache(maxsize=1024)
def program_of(expression: str) -> "Program":
    """Raises `ValueError`. The program needs a `context`."""
    try:
        program: Program = _cel().compile(Rewritten(expression).text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return program


def context(variables: dict[str, Any], functions: dict[str, Callable[..., Any]] | None = None) -> "Context":
    """Making one costs as much as thirty simple programs do, so share it among them."""
    made: Context = _cel().Context(variables, FUNCTIONS | functions if functions else FUNCTIONS)
    return made


def value_of(program: "Program", variables: dict[str, Any]) -> Any:
    return program.execute(context({variable(name): each for name, each in variables.items()}))


def explained(error: Exception, most: int | None = 200) -> str:
    if isinstance(error, KeyError):
        return f"没有 {error}"
    if isinstance(error, IndexError):
        return "列表里没有这么多项"
    if str(error).startswith("No such overload"):
        return "类型对不上，比如拿文字或空值和数字比大小"
    if str(error).startswith("Unexpected type: got 'double', want 'int"):
        return "列表的序号要是整数，除不尽时请写 int(…)"
    inner = _FROM_FUNCTION.search(str(error))
    return (inner[1] if inner else str(error))[:most].rstrip("。.")
