"""Rewrites CEL as people write it into CEL that the library takes.

The library reads no Chinese name, refuses `2 * 0.5`, makes `30 / 100` zero and counts a text's bytes. So names become
indexes, and arithmetic, `size` and `string` become calls to `skills.cel.arithmetic`.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

TYPES = frozenset({"int", "uint", "double", "string", "bool", "bytes", "list", "map", "null_type", "type"})

_TOKEN = re.compile(
    r"""\s+|//[^\n]*|(
    [bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")
    |[bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
    |\.?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?(?!\w)
    |\.?\w+|&&|\|\||[=!<>]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOOSER_THAN_SUMS = frozenset({",", ":", "?", "||", "&&", "==", "!=", "<=", ">=", "<", ">", "in"})
_LEVELS = (("+", "-"), ("*", "/", "%"))
_OPERATORS = ("+", "-", "*", "/", "%", "!")
_MACROS = frozenset({"all", "exists", "exists_one", "existsOne", "map", "filter"})
_REPLACED = {"size": "_size", "string": "_text"}
_LITERALS = frozenset({"true", "false", "null"})


@dataclass
class _Group:
    opener: str
    items: list["str | _Group"] = field(default_factory=list)


_Items = list[str | _Group]


class Rewritten:
    """Raises `ValueError` for an expression that cannot be right. The library finds the other faults."""

    def __init__(self, expression: str) -> None:
        tokens = _tokens(expression)
        self.conditions = 1 + tokens.count("&&") + tokens.count("||")
        self.calls: list[tuple[str, list[str]]] = []
        """Each function that it calls, with the text of its arguments."""
        self._used: set[str] = set()
        self._bound: set[str] = set()
        self.text = self._list(_nested(tokens))
        self.variables = self._used - self._bound - _LITERALS

    def _list(self, items: _Items) -> str:
        parts, start = [], 0
        for index, item in enumerate(items):
            if isinstance(item, str) and item in _LOOSER_THAN_SUMS:
                parts += [self._chain(items[start:index]), item]
                start = index + 1
        return " ".join([*parts, self._chain(items[start:])]).strip()

    def _chain(self, items: _Items, level: int = 0) -> str:
        if level == len(_LEVELS):
            return self._operand(items)
        cuts = [n for n in range(1, len(items)) if items[n] in _LEVELS[level] and items[n - 1] not in _OPERATORS]
        operands = [self._chain(items[a + 1 : b], level + 1) for a, b in pairwise([-1, *cuts, len(items)])]
        if not cuts:
            return operands[0]
        if not all(operands):
            raise ValueError("an operator lacks an operand")
        return f'_calculate("{"".join(str(items[cut]) for cut in cuts)}", [{", ".join(operands)}])'

    def _operand(self, items: _Items) -> str:
        if (at := next((n for n in range(len(items)) if items[n : n + 2] == ["text", ".judge"]), None)) is not None:
            items = [*items[:at], "judge", *items[at + 2 :]]
        parts, rest = [], items[::-1]
        while rest:
            item = rest.pop()
            if isinstance(item, _Group):
                parts.append(item.opener + self._list(item.items) + _CLOSERS[item.opener])
            elif not item.removeprefix(".").replace("_", "a").isalnum() or re.fullmatch(r"\.?[0-9][ -~]*", item):
                parts.append(item)
            elif rest and isinstance(arguments := rest[-1], _Group) and arguments.opener == "(":
                rest.pop()
                parts.append(self._call(item, arguments.items))
            elif item.startswith("."):
                parts.append(item if item.isascii() else f'["{item[1:]}"]')
            else:
                self._used.add(item)
                parts.append(variable(item))
        return " ".join(parts)

    def _call(self, written: str, items: _Items) -> str:
        name = written.removeprefix(".")
        if name == "has" and items and isinstance(last := items[-1], str) and last[0] == "." and not last.isascii():
            return f'("{last[1:]}" in {self._list(items[:-1])})'
        commas = [index for index, item in enumerate(items) if item == ","]
        arguments = [self._list(items[a + 1 : b]) for a, b in pairwise([-1, *commas, len(items)])]
        self.calls.append((name, arguments))
        if name in _MACROS and items and isinstance(items[0], str):
            self._bound.add(items[0])
        return f"{written.removesuffix(name)}{_REPLACED.get(name, name)}({', '.join(arguments)})"


def variable(name: str) -> str:
    """The name by which the library knows it."""
    return name if name.isascii() else "_" + name.encode().hex()


def conjuncts(expression: str) -> list[str]:
    """The rewritten parts that `&&` joins at the top. None if something looser joins them too."""
    parts, depth = [""], 0
    for token in _tokens(expression):
        depth += (token in _CLOSERS) - (token in _CLOSERS.values())
        if not depth and token in ("||", "?"):
            return []
        if not depth and token == "&&":
            parts.append("")
        else:
            parts[-1] += f" {token}"
    return [Rewritten(part).text for part in parts]


@lru_cache(maxsize=1024)
def members(expression: str, variable: str) -> frozenset[str]:
    """The names that it takes from a variable, as in `steps.a` and `steps["a"]`. Any other use of it gives ""."""
    tokens, found = _tokens(expression), set()
    for at in (
        at
        for at, token in enumerate(tokens)
        if token == variable or (token == f".{variable}" and _begins_a_name(tokens, at))
    ):
        match tokens[at + 1 : at + 4]:
            case ["[", quoted, "]"] if re.fullmatch(r"""(["'])[^"'\\]+\1""", quoted):
                found.add(quoted[1:-1])
            case [dotted, *_] if dotted.startswith("."):
                found.add(dotted[1:])
            case _:
                found.add("")
    return frozenset(found)


def _begins_a_name(tokens: list[str], at: int) -> bool:
    """CEL also allows a dot before a variable."""
    return not at or tokens[at - 1] in {*_LOOSER_THAN_SUMS, *_OPERATORS, *_CLOSERS}


def _tokens(expression: str) -> list[str]:
    return [token for token in _TOKEN.findall(expression) if token]


def _nested(tokens: list[str]) -> _Items:
    stack = [_Group("")]
    for token in tokens:
        if token in _CLOSERS:
            stack.append(_Group(token))
            stack[-2].items.append(stack[-1])
        elif token == _CLOSERS.get(stack[-1].opener):
            stack.pop()
        else:
            stack[-1].items.append(token)
    if len(stack) > 1:
        raise ValueError("a bracket is left open")
    return stack[0].items
