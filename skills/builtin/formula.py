"""A data set's formulas: arithmetic on the sums and counts of a group of rows, such as `销售额 / count(订单号)`."""

import ast
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


@dataclass(frozen=True)
class Term:
    """The sum of a column, the number of its distinct or filled cells, or without a column the number of rows."""

    function: Literal["sum", "count", "filled"]
    column: str | None = None
    conditions: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class _Operation:
    sign: type[ast.operator]
    left: "_Node"
    right: "_Node"


_Node = Term | _Operation | Decimal


class Formula:
    def __init__(self, text: str) -> None:
        self.terms: list[Term] = []
        try:
            self._root = self._read(ast.parse(text.strip(), mode="eval").body)
        except SyntaxError:
            raise ValueError(
                f'看不懂公式 {text}。可以用列名、数字、+ - * / 和括号，以及 count(列)、sum(列, 状态="已退款")'
            ) from None

    def value(self, terms: Mapping[Term, Decimal | None]) -> Decimal | None:
        """None where a figure is missing or a divisor is zero."""

        def of(node: _Node) -> Decimal | None:
            if not isinstance(node, _Operation):
                return terms[node] if isinstance(node, Term) else node
            left, right = of(node.left), of(node.right)
            if left is None or right is None or (node.sign is ast.Div and not right):
                return None
            return Decimal(_OPERATORS[node.sign](left, right))

        return of(self._root)

    def _read(self, node: ast.expr) -> _Node:
        match node:
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _Operation(type(sign), self._read(left), self._read(right))
            case ast.Constant(int() | float() as number):
                return Decimal(repr(number + 0))
            case ast.Call(ast.Name("sum"), [column], conditions):
                term = Term("sum", _name(column), _conditions(conditions))
            case ast.Call(ast.Name("count"), [] | [_] as columns, conditions):
                term = Term("count", _name(columns[0]) if columns else None, _conditions(conditions))
            case _:
                term = Term("sum", _name(node))
        self.terms.append(term)
        return term


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Constant(str() as name):
            return name
    raise SyntaxError


def _conditions(keywords: list[ast.keyword]) -> tuple[tuple[str, str], ...]:
    if not all(keyword.arg for keyword in keywords):
        raise SyntaxError
    return tuple((str(keyword.arg), _name(keyword.value)) for keyword in keywords)
