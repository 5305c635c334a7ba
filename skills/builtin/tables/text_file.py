"""Reads CSV and its relatives."""

import csv
import io
import mmap
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import polars as pl

from skills.builtin.tables import limits
from skills.builtin.tables.grid import HEAD_ROWS, Grid
from skills.builtin.tables.markup_file import MARKUP, read_markup
from skills.decoding import decoded
from skills.errors import Failure

SEND_A_TABLE = "我能读 Excel（.xlsx、.xls）和 CSV，请换成这样的文件。"
_HEAD_CHARACTERS = 2**17 - 1  # Below the csv module's limit for one field.


def read_text(path: Path, name: str) -> list[Grid]:
    try:
        # Most large files are UTF-8, which polars reads in place.
        with path.open(encoding="utf-8-sig", newline="") as file:
            if not MARKUP.match(head := file.read(_HEAD_CHARACTERS)):
                return [_quickly(path, head, name)]
    except (UnicodeDecodeError, pl.exceptions.PolarsError):
        pass
    if (text := decoded(path.read_bytes())) is None:
        raise Failure(f"{name} 不是表格文件，或者编码认不出来。", code="unreadable_file", hint=SEND_A_TABLE)
    text = text.removeprefix("\ufeff")
    if MARKUP.match(text):
        return read_markup(text, name)
    try:
        return [_quickly(text.encode(), text[:_HEAD_CHARACTERS], name)]
    except pl.exceptions.PolarsError:
        return [_leniently(text, name)]


def _quickly(source: Path | bytes, head: str, name: str) -> Grid:
    if "\0" in head.partition("\n")[0] or head.startswith("%PDF"):
        raise Failure(f"{name} 的内容不是表格。", code="unreadable_file", hint=SEND_A_TABLE)
    separator, widths = _separator(head)
    if not any(widths):
        return Grid(name, pl.DataFrame())
    if f'{separator} "' in head:
        raise pl.exceptions.ComputeError("polars would not see a quote that follows a space")
    limits.check(max(widths), limits.COLUMNS, f"{name} 的列数", "列")
    cells = pl.read_csv(
        source,
        has_header=False,
        separator=separator,
        eol_char="\r" if "\r" in head and "\n" not in head else "\n",
        schema={str(index): pl.String for index in range(max(widths))},
        missing_columns="insert",
        truncate_ragged_lines=False,
        glob=False,
        n_rows=min(limits.ROWS + HEAD_ROWS, limits.CELLS // max(widths)) + 1,
    )
    limits.check(cells.height - HEAD_ROWS, limits.ROWS, f"{name} 的行数", "行")
    limits.check(cells.height * cells.width, limits.CELLS, f"{name} 的单元格", "个")
    if _has_quotes(source):
        _check_quotes(cells, separator, widths, name)
    return Grid(name, cells, widths=widths)


def _leniently(text: str, name: str) -> Grid:
    """For what polars refuses: a quote in the middle of a field, or a row that is wider than the first ones."""
    separator, widths = _separator(text[:_HEAD_CHARACTERS])
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise _open_quote(name, len(rows) + 1) from None
    width = max(map(len, rows))
    limits.check(width, limits.COLUMNS, f"{name} 的列数", "列")
    limits.check(width * len(rows), limits.CELLS, f"{name} 的单元格", "个")
    columns = {str(at): [row[at] or None if at < len(row) else None for row in rows] for at in range(width)}
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    _check_quotes(cells, separator, widths, name)
    return Grid(name, cells, widths=widths)


def _has_quotes(source: Path | bytes) -> bool:
    if isinstance(source, bytes):
        return b'"' in source
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b'"') >= 0


def _check_quotes(cells: pl.DataFrame, separator: str, widths: list[int], name: str) -> None:
    """A quote that was not meant to open a field swallows the rows up to the next one."""
    width = max(Counter(widths).items(), key=lambda each: (each[0] > 1, each[1], each[0]))[0]
    mark = re.escape(separator) if separator == "|" else separator
    whole_row = pl.all().str.contains(rf"[\r\n](?:[^\r\n{mark}]*{mark}){{{max(width - 1, 1)}}}")
    figure = pl.all().str.contains(rf"[\r\n{mark}][-¥￥]?[0-9][-0-9./: ]*(?:[\r\n{mark}]|$)")
    if (swallowing := cells.select(pl.any_horizontal(whole_row & figure).arg_true()).to_series()).len():
        raise _open_quote(name, swallowing[0] + 1)


def _open_quote(name: str, row: int) -> Failure:
    return Failure(f"{name} 第 {row} 行的引号不成对。", code="unreadable_file", hint="请改正这一行，或重新导出。")


def _separator(head: str) -> tuple[str, list[int]]:
    """The one that cuts the first rows into the most fields of a regular table, and those rows' widths."""

    def widths(separator: str) -> list[int]:
        rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        return [len(row) for row in islice(rows, HEAD_ROWS)]

    def regularity(option: tuple[str, list[int]]) -> int:
        return max(((width - 1) * rows**2 for width, rows in Counter(option[1]).items() if width), default=0)

    return max(((separator, widths(separator)) for separator in ",\t;|"), key=regularity)
