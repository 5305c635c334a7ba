"""A download cannot be masked, so it is handed over only if all of it was read and has no personal details."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from skills.builtin.tables import masking
from skills.builtin.tables.excel_file import OLE, ZIP, read_sheets
from skills.builtin.tables.files import EVERY_SHEET, read_exports
from skills.builtin.tables.grid import Grid
from skills.builtin.tables.layout import table_in
from skills.builtin.tables.text_file import read_text
from skills.builtin.tables.wording import listed
from skills.errors import Failure, NotDone

_ORIGINAL = "确实要原件，请管理员给这个页面写上 unmasked = true。"


def check_download(path: Path, name: str, personal: list[str]) -> None:
    """Raises `NotDone`."""
    try:
        read_exports({path: name}, EVERY_SHEET, [], None)  # It refuses what is no table, or too large to read.
        places = [place for grid in _grids(path, name) for place in _personal_in(grid, personal)]
    except Failure as failure:
        if failure.diagnosis.code == "too_large":
            message, hint = f"{name} 太大，查不了里面有没有个人信息，我没有发出来。", f"请缩小范围再试；{_ORIGINAL}"
            raise NotDone(message, code="too_large", hint=hint, passing=False) from None
        message = f"{name} 不是我能读的表格，查不了里面有没有个人信息，我没有发出来。"
        raise NotDone(message, code="forbidden", hint=_ORIGINAL, passing=False) from None
    if places:
        message = f"{name} 里有没打码的个人信息（{listed(dict.fromkeys(places))}），我没有发出来。"
        raise NotDone(message, code="forbidden", hint=f"改说“导出”可以拿到打了码的表；{_ORIGINAL}", passing=False)


def _grids(path: Path, name: str) -> Iterator[Grid]:
    """Hidden sheets too, which are read only when they are named."""
    with path.open("rb") as file:
        is_workbook = file.read(4) in (ZIP, OLE)
    if not is_workbook:
        yield from read_text(path, name)
        return
    for title in fastexcel.read_excel(path.read_bytes()).sheet_names:
        yield from read_sheets(path, name, title)


def _personal_in(grid: Grid, personal: list[str]) -> list[str]:
    """A table is judged by its columns, since an order number may look like a phone number."""
    try:
        rows = table_in(grid, []).rows
    except Failure:
        rows = pl.DataFrame()
    if columns := masking.masked(rows, personal, (), {})[1]:
        return columns
    around = _texts(grid.cells)
    around = around.filter(~around.is_in(_texts(rows).implode()))
    return ["表格以外的文字"] if masking.harmless(around).len() < around.len() else []


def _texts(cells: pl.DataFrame) -> pl.Series:
    columns = (column.cast(pl.String).str.strip_chars().drop_nulls().unique() for column in cells.iter_columns())
    return pl.concat([pl.Series(dtype=pl.String), *columns])
