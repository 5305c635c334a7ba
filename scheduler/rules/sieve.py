"""Rules out most rules for an event without running them, so that a thousand cost little more than a few.

CEL makes `a && b` false if either is, even if the other is an error. So one plain comparison that fails, such as
`payload.kind == "refund"` or `payload.amount > 100`, settles its rule. So does `payload.price * payload.count > 100`,
whose left side is worked out once for all the rules that share it. Whatever is less plain is left to CEL.
"""

import re
from ast import literal_eval
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from operator import or_
from typing import Any

from skills.cel import programs
from skills.cel.dialect import conjuncts

MIN_SHARING = 3
"""Fewer rules are quicker run than sifted by their formula."""

_TEXT = r"""(?:"[^"\\\n]*"|'[^'\\\n]*')"""
_VALUE = rf"(?:{_TEXT}|(?:- )?(?:0|[1-9][0-9]{{0,14}})(?:\.[0-9]+)?)"
_PART = re.compile(rf" \.(\w+)| \[({_TEXT})\]")
_PATH = rf"(?:payload|object)(?:{_PART.pattern})*"
_FORMULA = rf"""\(*_calculate\((?>_calculate\(|{_PATH}|{_VALUE}|[][(), ])+(?<=\))"""
_COMPARISON = re.compile(
    rf"(?:(?P<path>{_PATH})|(?P<formula>{_FORMULA})) "
    rf"(?:(?P<sign>==|[<>]=?) (?P<value>{_VALUE})|in (?P<values>\[{_VALUE}(?: , {_VALUE})*\]))"
)


@dataclass(frozen=True)
class Comparison:
    left: tuple[str, ...] | str
    """The path of a field, or a rewritten formula."""
    sign: str
    values: tuple[str | float, ...]
    """Several only for `in`."""


def comparisons_in(condition: str) -> list[Comparison]:
    """The plain ones that must all hold."""
    found = []
    for match in filter(None, map(_COMPARISON.fullmatch, conjuncts(condition))):
        left = match["formula"] or _path_in(match["path"])
        values = tuple(literal_eval(match["values"] or f"[{match['value']}]"))
        if match["sign"] in (None, "=="):
            found.append(Comparison(left, "in", values))
        elif not isinstance(values[0], str):
            found.append(Comparison(left, match["sign"], values))
    return found


def _path_in(text: str) -> tuple[str, ...]:
    return text.split()[0], *(name or quoted[1:-1] for name, quoted in _PART.findall(text))


class _Field:
    """The comparisons of one field or formula. A set of rules is an integer with a bit for each."""

    def __init__(self, comparisons: list[tuple[int, Comparison]]) -> None:
        self.rules = self._choosy = 0
        self._allowed: defaultdict[str | float, int] = defaultdict(int)
        floors, ceilings = [], []
        for bit, each in comparisons:
            self.rules |= bit
            if each.sign == "in":
                self._choosy |= bit
                for value in each.values:
                    self._allowed[value] |= bit
            elif each.sign.startswith(">"):
                floors.append((-float(each.values[0]), bit))
            else:
                ceilings.append((float(each.values[0]), bit))
        self._floors, self._ceilings = _Bounds(floors), _Bounds(ceilings)

    def failing(self, value: Any) -> int:
        is_number = type(value) in (int, float)
        if not is_number and type(value) is not str:
            return 0
        failing = self._choosy & ~self._allowed.get(value, 0)
        return failing | self._floors.below(-value) | self._ceilings.below(value) if is_number else failing


class _Bounds:
    def __init__(self, bounds: list[tuple[float, int]]) -> None:
        bounds.sort()
        self._bounds = [bound for bound, _ in bounds]
        self._rules = list(accumulate((bit for _, bit in bounds), or_, initial=0))

    def below(self, value: float) -> int:
        return self._rules[bisect_left(self._bounds, value)]


class Sieve:
    def __init__(self, conditions: Sequence[Sequence[Comparison]]) -> None:
        by_left = defaultdict(list)
        for position, comparisons in enumerate(conditions):
            for each in comparisons:
                by_left[each.left].append((1 << position, each))
        self._fields = [(left, _Field(alike)) for left, alike in by_left.items() if isinstance(left, tuple)]
        self._formulas = [
            (programs.program_of(left), _Field(alike))
            for left, alike in by_left.items()
            if isinstance(left, str) and len(alike) >= MIN_SHARING
        ]
        self._all = (1 << len(conditions)) - 1

    def remaining(self, variables: dict[str, Any]) -> Iterator[int]:
        """In order, the positions of the conditions that may be anything but false."""
        left = self._all
        for path, field in self._fields:
            value: Any = variables
            for name in path:
                value = value.get(name) if type(value) is dict else None
            left &= ~field.failing(value)
        context = None
        for program, field in self._formulas:
            if (left & field.rules).bit_count() >= MIN_SHARING:
                context = context or programs.context(variables)
                with suppress(*programs.ERRORS):  # Each rule then meets the error itself.
                    left &= ~field.failing(program.execute(context))
        while left:
            yield (left & -left).bit_length() - 1
            left &= left - 1
