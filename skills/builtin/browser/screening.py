"""A download cannot be masked, so it is handed over only if its text was read and has no personal details."""

import html
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from skills.builtin.tables import masking
from skills.builtin.tables.excel_file import OLE, ZIP, read_sheets
from skills.builtin.tables.files import EVERY_SHEET, read_exports
from skills.builtin.tables.grid import Grid
from skills.builtin.tables.layout import table_in
from skills.builtin.tables.markup_file import MARKUP
from skills.builtin.tables.text_file import read_text
from skills.builtin.tables.wording import listed
from skills.decoding import decoded
from skills.errors import Failure, NotDone

_ORIGINAL = "确实要原件，请管理员给这个页面写上 unmasked = true。"
_BESIDE_CELLS = re.compile(r'<(?:\w+:)?(?:t|text|\w+Header|\w+Footer)(?: [^>]*)?>([^<]+)|Target="(\w+:[^"]+)"')
_FOOTER_CODE = re.compile("&[A-Z]")
_ADDRESS_HEADING = "^(?:家庭|收货|收件|联系|通讯|详细|居住|户籍)?[地住]址$"


def check_download(path: Path, name: str, personal: list[str]) -> None:
    """Raises `NotDone`."""
    try:
        read_exports({path: name}, EVERY_SHEET, [], None)  # It refuses what is no table, or too large to read.
        places = list(_personal_places(path, name, personal))
    except Failure as failure:
        if failure.diagnosis.code == "too_large":
            message, hint = f"{name} 太大，查不了里面有没有个人信息，我没有发出来。", f"请缩小范围再试；{_ORIGINAL}"
            raise NotDone(message, code="too_large", hint=hint, passing=False) from None
        message = f"{name} 不是我能读的表格，查不了里面有没有个人信息，我没有发出来。"
        raise NotDone(message, code="forbidden", hint=_ORIGINAL, passing=False) from None
    if places:
        message = f"{name} 里有没打码的个人信息（{listed(dict.fromkeys(places))}），我没有发出来。"
        raise NotDone(message, code="forbidden", hint=f"改说“导出”可以拿到打了码的表；{_ORIGINAL}", passing=False)


def _personal_places(path: Path, name: str, personal: list[str]) -> Iterator[str]:
    content = path.read_bytes()
    if content.startswith((ZIP, OLE)):
        # A hidden sheet is read only when it is named.
        for title in (titles := fastexcel.read_excel(content).sheet_names):
            for grid in read_sheets(path, name, title):
                yield from _personal_in(grid, personal)
        notes = _notes_in(path) if content.startswith(ZIP) else ()
        yield from _personal_beside(pl.Series([*titles, *notes]), _texts())
        return
    grids = read_text(path, name)
    for grid in grids:
        yield from _personal_in(grid, personal)
    if MARKUP.match(text := (decoded(content) or "").removeprefix("\ufeff")):
        # A web page also has text between its tables, in comments and in attributes.
        pieces = pl.Series([html.unescape(text)]).str.extract_all(r"""[^<>"']+""").explode(empty_as_null=False)
        yield from _personal_beside(_texts(pieces.to_frame()), _texts(*(grid.cells for grid in grids)))


def _notes_in(workbook: Path) -> Iterator[str]:
    """Comments, text boxes, links, and page headers and footers."""
    with zipfile.ZipFile(workbook) as package:
        for member in package.namelist():
            if member.endswith((".xml", ".rels")) and "sharedstrings" not in member.lower():
                after_cells = package.read(member).rpartition(b"sheetData>")[2].decode(errors="replace")
                for text, link in _BESIDE_CELLS.findall(after_cells):
                    yield _FOOTER_CODE.sub(" ", html.unescape(text or link))


def _personal_in(grid: Grid, personal: list[str]) -> list[str]:
    """A table is judged by its columns, since an order number may look like a phone number."""
    try:
        rows = table_in(grid, []).rows
    except Failure:
        rows = pl.DataFrame()
    if columns := masking.masked(rows, personal, (), {})[1]:
        return columns
    texts = _texts(grid.cells)
    # A second table on the sheet has its headings among the cells, and names and addresses have no telltale form.
    headings = texts.filter((texts.is_in(personal) | texts.str.contains(_ADDRESS_HEADING)) & ~texts.is_in(rows.columns))
    return headings.to_list() or _personal_beside(texts, _texts(rows))


def _personal_beside(texts: pl.Series, judged: pl.Series) -> list[str]:
    rest = texts.filter(~texts.is_in(judged.implode()))
    return ["表格以外的文字"] if masking.harmless(rest).len() < rest.len() else []


def _texts(*frames: pl.DataFrame) -> pl.Series:
    columns = (column.cast(pl.String).str.strip_chars().drop_nulls().unique() for each in frames for column in each)
    return pl.concat([pl.Series(dtype=pl.String), *columns])
