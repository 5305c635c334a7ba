"""How figures and lists are written in a chat."""

from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal

BLANK = "（空）"
SIGNS = {
    "above": "大于",
    "at_least": "不低于",
    "below": "小于",
    "at_most": "不超过",
    "equals": "等于",
    "other_than": "不等于",
}
"""The bounds of `data.filter`."""


def places(scale: int) -> int:
    """The decimals to show. More than four come from a division, and are shown like money."""
    return scale if scale <= 4 else 2


def figure(value: Decimal | float | None) -> str:
    """A float is a ratio, and shown as a percentage."""
    if value is None:
        return "无"
    if isinstance(value, float):
        return f"{value:.1%}"
    step = Decimal(1).scaleb(-places(-int(Decimal(value).as_tuple().exponent)))
    return f"{Decimal(value).quantize(step, ROUND_HALF_UP, Context(prec=60)):,f}"


def change(ratio: float | None) -> str:
    return "无从比较" if ratio is None else f"{ratio:+.1%}"


def bounds_spelled(bounds: Mapping[str, Decimal], *, is_ratio: bool = False) -> str:
    """With every digit, since a rounded bound would be another one."""
    scale, mark = (100, "%") if is_ratio else (1, "")
    return " 且".join(f"{SIGNS[name]} {(amount * scale).normalize():,f}{mark}" for name, amount in bounds.items())


def short(text: object, most: int = 30) -> str:
    line = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def listed(items: Iterable[object], most: int = 8) -> str:
    names = [short(item, 60) for item in items]
    return "、".join(names[:most]) + (" 等" if len(names) > most else "")
