"""A workbook: a first sheet with figures and native charts, then the rows.

Every figure is a value and never a formula, since a phone's preview computes none.
"""

import io
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, Literal

import polars as pl
import xlsxwriter

from skills.builtin.tables import limits, sheet_rows
from skills.builtin.tables.masking import IDENTIFIER, is_personal
from skills.builtin.tables.wording import places
from skills.errors import Failure

SHEET_ROWS = 1_048_575
"""Under the header."""
COLOURS = ("#2F6690", "#E08E45", "#3A9D7C", "#B5485D", "#7B6CB3", "#8C8C8C")
_CELL_CHARACTERS = 32_767
_CHART_ROWS = 16
_FONT = "微软雅黑"
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,9})(?:\.[0-9]{1,5})?$"
_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": COLOURS[0]}
_LINE = {"bottom": 1, "bottom_color": "#D9DEE4"}
_TOTAL = {"bold": True, "bg_color": "#EAF0F6", "top": 1, "top_color": COLOURS[0]}


@dataclass(frozen=True)
class Block:
    """A small table on the first sheet. Its text columns come first."""

    title: str
    frame: pl.DataFrame
    total: Mapping[str, Decimal | float | None] | None = None
    chart: Literal["bar", "line"] | None = None
    series: Sequence[str] = ()
    """The columns to draw."""


def write(path: Path, title: str, basis: list[str], blocks: list[Block], tables: Mapping[str, pl.DataFrame]) -> None:
    """Each of `tables` goes on sheets with its name, as many as it needs."""
    skeleton = io.BytesIO()
    book = _Book(skeleton, title)
    book.front(title, basis, blocks)
    sheets: dict[int, pl.DataFrame] = {}
    for name, rows in tables.items():
        limits.check(rows.height * rows.width, limits.REPORT_CELLS, "报表的单元格", "个", "请缩短时间段，或只要汇总。")
        stored = [_as_stored(column) for column in rows]
        frame = pl.DataFrame([column for column, _ in stored])
        for number, piece in enumerate(frame.iter_slices(SHEET_ROWS), 1):
            book.long_sheet(name if number == 1 else f"{name}{number}", piece, [shape for _, shape in stored])
            sheets[len(sheets) + 2] = piece
    book.close()
    sheet_rows.fill(skeleton, sheets, path)


def _as_stored(column: pl.Series) -> tuple[pl.Series, str]:
    """A column as a spreadsheet holds it, and its number format."""
    if column.dtype in (pl.Datetime, pl.Date):
        days = column.cast(pl.Datetime("ms")).dt.epoch("ms") / 86_400_000 + 25_569
        return days, "yyyy-mm-dd" if (days == days.floor()).all() else "yyyy-mm-dd hh:mm:ss"
    if column.dtype.is_numeric():
        return (
            (column.set(~column.is_finite().fill_null(True), None), "General")
            if column.dtype.is_float()
            else (column, _format(column))
        )
    column = column.cast(pl.String)
    if (column.str.len_bytes() > _CELL_CHARACTERS).any() and (column.str.len_chars() > _CELL_CHARACTERS).any():
        message = f"{column.name}里有一格超过了 {_CELL_CHARACTERS:,} 个字，Excel 放不下。"
        raise Failure(message, code="too_large", hint="请在源数据里把这一格改短。")
    named_as_code = (
        IDENTIFIER.search(column.name) or is_personal(column.name) or column.name.endswith(("号", "码", "编"))
    )
    if not named_as_code and all(part.str.contains(_PLAIN_NUMBER).all() for part in (column.head(50), column)):
        return column.cast(pl.Float64), "General"
    return column, "@"


def _format(column: pl.Series) -> str:
    if column.dtype.is_float():
        return "0.0%"
    decimals = places(column.dtype.scale) if isinstance(column.dtype, pl.Decimal) else 0
    return "#,##0" + ("." + "0" * decimals if decimals else "")


def _width(text: object) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in str(text))


def _column_width(column: pl.Series, shape: str) -> float:
    if shape.startswith("yyyy"):
        widest = len(shape)
    elif column.dtype == pl.String:
        widest = max(map(_width, column.gather_every(column.len() // 200 + 1).drop_nulls()), default=0)
    else:
        # A number that does not fit is shown as ####.
        widest = len(format(column.cast(pl.Float64).abs().max() or 0, ",.4f"))
    return min(max(widest, _width(column.name) + 2, 8) * 1.1 + 2, 50)


class _Book:
    def __init__(self, target: io.BytesIO, title: str) -> None:
        options = {
            "in_memory": True,
            "default_format_properties": {"font_name": _FONT, "font_size": 10, "valign": "vcenter"},
        }
        self._book = xlsxwriter.Workbook(target, options)
        self._book.set_properties({"title": title, "author": "照办"})
        self._style = cache(lambda **properties: self._book.add_format(properties))

    def close(self) -> None:
        self._book.close()

    def long_sheet(self, name: str, rows: pl.DataFrame, shapes: list[str]) -> None:
        sheet = self._sheet(name)
        sheet.set_row(0, 22)
        for at, (column, shape) in enumerate(zip(rows, shapes, strict=True)):
            align = "left" if shape == "@" or shape.startswith("yyyy") else "right"
            sheet.set_column(at, at, _column_width(column, shape))
            sheet.write_string(0, at, column.name, self._style(**_HEADER, align="center"))
            sheet.write_number(1, at, 0, self._style(num_format=shape, align=align, indent=1))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows.height, rows.width - 1)
        sheet.repeat_rows(0)
        sheet.set_landscape()

    def front(self, title: str, basis: list[str], blocks: list[Block]) -> None:
        sheet = self._sheet("汇总")
        sheet.hide_gridlines(2)
        widths = [16.0] * max(4, *(block.frame.width for block in blocks), 0)
        for block in blocks:
            for at, column in enumerate(block.frame):
                widths[at] = max(widths[at], _column_width(column, "") + 2)
        for at, width in enumerate([*widths, 3]):
            sheet.set_column(at, at, width)

        def paragraph(row: int, text: str, size: int, **style: Any) -> None:
            written = self._style(font_size=size, text_wrap=True, **style)
            sheet.merge_range(row, 0, row, len(widths) - 1, "", written)
            sheet.write_string(row, 0, text, written)
            sheet.set_row(row, math.ceil(_width(text) * size / 9.5 / sum(widths)) * size * 1.5 + size * 0.4)

        paragraph(0, title, 15, bold=True, font_color=COLOURS[0])
        for row, line in enumerate(basis, 1):
            paragraph(row, line, 10, font_color="#B5485D" if line.startswith("注意") else "#555555")
        row, charts = len(basis) + 2, 0
        for block in blocks:
            sheet.write_string(row, 0, block.title, self._style(bold=True, font_size=11))
            self._block(sheet, row + 1, block)
            if block.chart and block.series:
                sheet.insert_chart(
                    1 + charts * _CHART_ROWS, len(widths) + 1, self._chart(row + 1, block), {"object_position": 3}
                )
                charts += 1
            row += block.frame.height + 3 + bool(block.total)

    def _sheet(self, name: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.set_default_row(18)
        sheet.set_paper(9)
        sheet.fit_to_pages(1, 0)
        return sheet

    def _block(self, sheet: Any, top: int, block: Block) -> None:
        for at, column in enumerate(block.frame):
            is_text = column.dtype == pl.String
            sheet.write_string(top, at, column.name, self._style(**_HEADER, align="left" if is_text else "right"))
            cells = [(value, _LINE) for value in column]
            if block.total:
                cells.append(("合计" if at == 0 else block.total.get(column.name), _TOTAL))
            for row, (value, look) in enumerate(cells, top + 1):
                style = self._style(**look, num_format="@" if is_text else _format(column))
                if value is None:
                    sheet.write_blank(row, at, None, style)
                elif isinstance(value, str):
                    sheet.write_string(row, at, value, style)
                else:
                    sheet.write_number(row, at, value, style)

    def _chart(self, top: int, block: Block) -> Any:
        frame, font = block.frame, {"name": _FONT, "size": 9, "color": "#555555"}
        last = top + (frame.height if block.chart == "line" else min(frame.height, 20))
        labels = max(frame.dtypes.count(pl.String()), 1)
        chart = self._book.add_chart({"type": "line" if block.chart == "line" else "column"})
        for name, colour in zip(block.series, COLOURS, strict=False):
            at = frame.columns.index(name)
            look = (
                {"line": {"color": colour, "width": 2}}
                if block.chart == "line"
                else {"fill": {"color": colour}, "gap": 70}
            )
            chart.add_series(
                {
                    "name": ["汇总", top, at],
                    "categories": ["汇总", top + 1, 0, last, labels - 1],
                    "values": ["汇总", top + 1, at, last, at],
                }
                | look
            )
        is_named = len(block.series) > 1 or block.series[0] in block.title
        heading = block.title if is_named else f"{block.series[0]}：{block.title}"
        # A title that starts with = would be taken for a reference.
        chart.set_title(
            {"name": heading.lstrip("=").replace("!", "！"), "name_font": font | {"size": 11, "bold": True}}
        )
        chart.set_legend({"none": True} if len(block.series) == 1 else {"position": "bottom", "font": font})
        chart.set_x_axis({"num_font": font, "line": {"color": "#D9DEE4"}, "label_position": "low"})
        values = frame[block.series[0]]
        chart.set_y_axis(
            {
                "num_font": font,
                "num_format": "0%" if values.dtype.is_float() else "#,##0",
                "line": {"none": True},
                "major_gridlines": {"visible": True, "line": {"color": "#E8EBEF"}},
                # Bars that do not start at zero exaggerate.
                "min": 0
                if block.chart == "bar" and not any((frame[name] < 0).any() for name in block.series)
                else None,
            }
        )
        chart.set_chartarea({"border": {"color": "#D9DEE4"}})
        chart.set_size({"width": 560, "height": _CHART_ROWS * 24 - 16})
        return chart
