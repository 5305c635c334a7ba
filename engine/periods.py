"""Periods that a plan gives in words, such as 上周, and that mean other days each time it runs."""

from collections.abc import Callable
from typing import Any

from engine.plan import Refused
from skills.period import Period
from skills.spec import SkillSpec

PeriodReader = Callable[[str, float], Period | None]
"""What the words mean at that time."""


def with_dates(spec: SkillSpec, params: dict[str, Any], at: float, read: PeriodReader | None) -> dict[str, Any]:
    def dated(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(dated, value))
        if read is None or not isinstance(value, str) or value.isascii():
            return value
        if period := read(value, at):
            return str(period)
        raise Refused(
            f"看不懂“{value[:40]}”是哪段时间，可以写成 昨天、上周 或 2027-01-04/2027-01-11。", "invalid_params"
        )

    names = [param.name for param in spec.params if param.kind == "period" and param.name in params]
    return params | {name: dated(params[name]) for name in names} if names else params
