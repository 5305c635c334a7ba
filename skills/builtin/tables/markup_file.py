"""Reads what back ends export under the name .xls: an HTML table, or Excel 2003's XML."""

import re
from html.parser import HTMLParser

import polars as pl

from skills.builtin.tables import limits
from skills.builtin.tables.grid import Grid, Merge

MARKUP = re.compile(r"\s*<(?:!doctype|!--|\?xml|html|head|body|meta|style|table|div|workbook)", re.IGNORECASE)
_UNSHOWN = ("script", "style", "comment")

Attributes = dict[str, str | None]


def read_markup(text: str, name: str) -> list[Grid]:
    """One grid for each worksheet. A page's tables follow each other in one, as Excel shows them."""
    limits.check(len(text), limits.WORKBOOK_BYTES, f"{name} 的大小", "MB", "请导出成 CSV，或拆成几个文件。")
    reader = _Reader(name)
    reader.feed(text)
    reader.close()
    reader.end_cell()
    sheets = [sheet for sheet in reader.sheets if sheet.columns]
    return [sheet.grid(f"{name}「{sheet.title}」" if len(sheets) > 1 else name) for sheet in sheets]


def _number(attributes: Attributes, name: str, otherwise: int) -> int:
    written = (attributes.get(name) or "").strip()
    return int(written) if written.isdecimal() and len(written) < 10 else otherwise


class _Sheet:
    def __init__(self, title: str | None) -> None:
        self.title = title
        self.columns: list[dict[int, str]] = []
        self.merges: list[Merge] = []
        self.covered: dict[int, int] = {}
        """For a column, the last row that a cell from above reaches."""
        self.row, self.column = -1, 0

    def grid(self, name: str) -> Grid:
        rows = range(self.row + 1)
        limits.check(len(rows) * len(self.columns), limits.CELLS, f"{name} 的单元格", "个")
        cells = {str(at): list(map(column.get, rows)) for at, column in enumerate(self.columns)}
        return Grid(name, pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), self.merges, sheet=self.title)


class _Reader(HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.sheets = [_Sheet(None)]
        self._name = name
        self._cell: tuple[int, str | None] | None = None
        """The open cell's column, and the exact number behind the one that it shows."""
        self._text: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        sheet, tag = self.sheets[-1], tag.removeprefix("ss:")
        attributes = {name.removeprefix("ss:"): value for name, value in attrs}
        if tag in ("td", "th", "cell"):
            self.end_cell()
            self._start_cell(sheet, attributes)
        elif tag in ("tr", "row"):
            self.end_cell()
            sheet.row, sheet.column = max(_number(attributes, "index", 0) - 1, sheet.row + 1), 0
        elif tag == "worksheet":
            self.sheets.append(_Sheet(attributes.get("name")))
        elif tag == "br":
            self._text.append(" ")
        elif tag in _UNSHOWN:
            self._hidden = True

    def handle_endtag(self, tag: str) -> None:
        tag = tag.removeprefix("ss:")
        if tag in ("td", "th", "cell", "tr", "table"):
            self.end_cell()
        if tag == "tr":
            # Some back ends forget the next row's opening tag.
            self.sheets[-1].column = -1
        elif tag in _UNSHOWN:
            self._hidden = False

    def handle_data(self, data: str) -> None:
        if self._cell and not self._hidden:
            self._text.append(data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))

    def end_cell(self) -> None:
        if self._cell:
            (column, exact), sheet = self._cell, self.sheets[-1]
            if text := exact or " ".join("".join(self._text).split()):
                sheet.columns[column][sheet.row] = text
        self._cell, self._text = None, []

    def _start_cell(self, sheet: _Sheet, attributes: Attributes) -> None:
        if sheet.row < 0 or sheet.column < 0:
            sheet.row, sheet.column = sheet.row + 1, 0
        column = max(_number(attributes, "index", 0) - 1, sheet.column)
        while sheet.covered.get(column, -1) >= sheet.row:
            column += 1
        across = max(_number(attributes, "colspan", 1), _number(attributes, "mergeacross", 0) + 1)
        down = max(_number(attributes, "rowspan", 1) - 1, _number(attributes, "mergedown", 0))
        limits.check(column + 1, limits.COLUMNS, f"{self._name} 的列数", "列")
        sheet.columns += ({} for _ in range(len(sheet.columns), column + 1))
        if down:
            sheet.merges.append(Merge(column, sheet.row, sheet.row + down))
            sheet.covered |= dict.fromkeys(range(column, min(column + across, limits.COLUMNS)), sheet.row + down)
        sheet.column, self._cell = column + across, (column, attributes.get("x:num"))
