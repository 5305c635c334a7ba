"""Finds the table in a grid: its header, and the names of its columns."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from skills.builtin.tables.grid import HEAD_ROWS, HIDDEN, ROW, Grid, Merge, Part
from skills.builtin.tables.masking import scrubbed
from skills.builtin.tables.wording import listed
from skills.errors import Failure

Cells = list[str | None]
_FIGURE = re.compile(r"[¥￥(+-]?\d[\d\s,.:/年月日T%万元)-]*")
_DAY = re.compile(r"\d{4}[-/年]\d\d?\b|20\d{6}$|\d{4}年")


def plain(name: str | None) -> str:
    """What two spellings of a column's name share. A unit other than 元 makes it another column."""
    folded = unicodedata.normalize("NFKC", name or "").casefold()
    return re.sub(r"[\s\ufeff\u200b]|^[#*]|\(元\)$", "", folded)


def missing_columns(source: str, missing: Sequence[str], present: Sequence[str]) -> Failure:
    return Failure(
        f"{source} 里没有「{'」「'.join(missing)}」这一列。现有的列：{scrubbed(listed(present, 20))}。",
        code="unknown_column",
        hint="是列名改了吗？请改回原来的列名，或请管理员更新 zhaoban.toml。",
    )


def table_in(grid: Grid, wanted: Sequence[str]) -> Part:
    """The rows under the header, which is the row with the `wanted` names or else the one that looks like it."""
    head = _head(grid)
    if not any(map(any, head)):
        raise Failure(f"{grid.name} 是空的。", code="empty_file", hint="请确认文件已经导出完整。")
    at = _header_row(head, {plain(name) for name in wanted})
    if _is_record(head[at]):
        raise Failure(f"{grid.name} 里找不到表头。", code="no_header", hint="请在第一行写上各列的名字再试。")
    names = column_names(grid.name, head[at], wanted)
    body = grid.cells.rename(dict(zip(grid.cells.columns, names, strict=True))).slice(at + 1)
    unused = [name for name, cell in zip(names, head[at], strict=True) if not cell and _is_empty(body[name])]
    overflow = [name for name in names[grid.widths[at] :] if name not in unused] if grid.widths else []
    merges: dict[str, list[Merge]] = {}
    for merge in grid.merges:
        if merge.first > at and names[merge.column] not in unused:
            merges.setdefault(names[merge.column], []).append(merge)
    return Part(grid.name, body.drop(unused).with_row_index(ROW, offset=at + 2), merges, overflow, grid.sheet)


def mentions(grid: Grid, wanted: Sequence[str]) -> bool:
    return not {plain(name) for name in wanted}.isdisjoint(plain(cell) for row in _head(grid) for cell in row)


def column_names(source: str, header: Sequence[str | None], wanted: Sequence[str]) -> list[str]:
    """Distinct names, with the wanted ones spelt as the settings spell them."""
    spelling = {plain(name): name for name in wanted}
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = spelling.get(plain(cell)) or " ".join((cell or "").split()) or f"第{number}列"
        if name in names and name in wanted:
            raise Failure(f"{source} 里有两列都叫「{name}」。", code="duplicate_column", hint="请给其中一列改个名字。")
        # polars reads some names as patterns.
        if name.startswith((HIDDEN, "^")) or name == "*":
            name = f"({name})"
        while name.casefold() in map(str.casefold, names):
            name = f"{name}({number})"
        names.append(name)
    if missing := [name for name in wanted if name not in names]:
        raise missing_columns(source, missing, [cell for cell in header if cell])
    return names


def _is_record(row: Cells) -> bool:
    """A header may hold dates or numbers, but not both, and nobody's personal details."""
    figures = [cell for cell in row if cell and _FIGURE.fullmatch(cell)]
    days = [cell for cell in figures if _DAY.match(cell)]
    text = " ".join(filter(None, row))
    return 0 < len(days) < len(figures) or (bool(figures) and scrubbed(text) != text)


def _is_empty(column: pl.Series) -> bool:
    return not (column.drop_nulls().str.strip_chars() != "").any()


def _head(grid: Grid) -> list[Cells]:
    head = [[(cell or "").strip() or None for cell in row] for row in grid.cells.head(HEAD_ROWS).rows()]
    for column, first, last in grid.merges:
        for row in head[first + 1 : last + 1]:
            row[column] = head[first][column]
    return head


def _header_row(head: list[Cells], wanted: set[str]) -> int:
    found = []
    for row in head if wanted else ():
        found.append(len(wanted & set(map(plain, row))))
        if found[-1] == len(wanted):
            break
    if any(found):
        return found.index(max(found))
    filled = [len(set(row) - {None}) for row in head]
    wide = [at for at, count in enumerate(filled) if count > 0.6 * max(filled)]
    # The header is the fullest of the rows of words that come before the figures.
    words: list[int] = []
    for at in wide:
        if not any(cell and _FIGURE.fullmatch(cell) for cell in head[at]):
            words.append(at)
        elif words:
            return max(words, key=filled.__getitem__)
        elif filled[at] == max(filled):
            return at
    return next((at for at in words if filled[at] >= max(filled) - 1), wide[0])
