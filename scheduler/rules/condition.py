"""A rule's `when`, checked as far as it can be before there is an event."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine import expressions
from engine.plan import Refused
from scheduler.rules.event import VARIABLES
from scheduler.rules.sieve import Comparison, comparisons_in
from skills.cel.dialect import TYPES, Rewritten

if TYPE_CHECKING:
    from cel import Program

MAX_DAYS = 400

_STANDARD = TYPES | {
    *("has", "all", "exists", "exists_one", "existsOne", "filter", "size", "dyn", "timestamp", "duration"),
    *("contains", "startsWith", "endsWith", "matches"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}
_LOOKING_BACK = {
    "history": (1, "history(7)"),
    "daily": (2, 'daily("销售额", 3)'),
    "fell": (3, 'fell("销售额", 20, 3)'),
    "rose": (3, 'rose("销售额", 20, 3)'),
}


@dataclass(frozen=True)
class Condition:
    text: str
    program: "Program"
    count: int
    """Of the conditions that `&&` and `||` join in it."""
    days: float
    """How far back it looks."""
    judges: bool
    variables: frozenset[str]
    comparisons: list[Comparison]


def condition_in(text: str) -> Condition:
    """Raises `Refused`."""
    program, read = expressions.compiled(text), Rewritten(text)
    check_names(read, VARIABLES)
    days = 0.0
    for name, arguments in read.calls:
        if name in _LOOKING_BACK:
            days = max(days, _days(name, arguments) + 1)
        elif name == "judge" and len(arguments) not in (2, 3):
            raise Refused('text.judge 要写成 text.judge(payload.内容, "是不是投诉") 这样。')
        elif name != "judge" and name not in _STANDARD:
            raise Refused(f"没有 {name} 这个函数。")
    count = 0 if read.text == "true" else read.conditions
    judges = any(name == "judge" for name, _ in read.calls)
    variables = VARIABLES.intersection(program.variables())
    # A verdict says when a judgement's no was the reason, which takes running the condition.
    return Condition(text, program, count, days, judges, variables, [] if judges else comparisons_in(text))


def check_names(read: Rewritten, known: frozenset[str]) -> None:
    if unknown := sorted(read.variables - known - TYPES):
        where = "events[0].payload" if "events" in known else "payload"
        raise Refused(f"不认识 {unknown[0]}。事件里的字段要写成 {where}.字段名，文字要加上引号。")


def _days(name: str, arguments: list[str]) -> float:
    """A literal, so that it is known which events must be kept."""
    wanted, example = _LOOKING_BACK[name]
    written = arguments[-1].replace(".", "", name == "history")
    if len(arguments) != wanted or not written.isdecimal() or not 0 < float(arguments[-1]) <= MAX_DAYS:
        raise Refused(f"{name} 要写成 {example} 这样，天数要直接写数字，最多 {MAX_DAYS}。")
    return float(arguments[-1])
