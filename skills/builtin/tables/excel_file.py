"""Reads the sheets of an xlsx or xls file."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import fastexcel
from python_calamine import CalamineError, CalamineWorkbook

from skills.builtin.tables import limits
from skills.builtin.tables.grid import Grid, Merge
from skills.builtin.tables.wording import listed
from skills.errors import Failure

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BLOCK_BYTES = 2**22
_EXTENT = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>')


def read_sheets(path: Path, name: str, only: str | None) -> Iterator[Grid]:
    """The sheet called `only`, or else every visible sheet."""
    limits.check(path.stat().st_size, limits.WORKBOOK_BYTES, f"{name} 的大小", "MB", "请导出成 CSV，或拆成几个文件。")
    # From bytes, the readers go by the content and not by a file name that may lie.
    content = path.read_bytes()
    try:
        may_merge = content.startswith(OLE) or _inspect(path, name)
        book = fastexcel.read_excel(content)
        if only and only not in book.sheet_names:
            hint = f"它有这些工作表：{listed(book.sheet_names)}。请管理员改正 sheet。"
            raise Failure(f"{name} 里没有叫「{only}」的工作表。", code="unknown_sheet", hint=hint)
        for title in [only] if only else book.sheet_names:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and (only or sheet.visible == "visible"):
                limits.check(sheet.width, limits.COLUMNS, f"{name} 的列数", "列")
                label = f"{name}「{title}」" if len(book.sheet_names) > 1 else name
                yield Grid(label, sheet.to_polars(), _merges(path, title) if may_merge else [], sheet=title)
    except (fastexcel.FastExcelError, CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        hint = "请确认它能用 Excel 打开、没有设密码，并且已经保存完。"
        raise Failure(f"{name} 打不开，可能损坏了或加了密。", code="unreadable_file", hint=hint) from error


def _inspect(path: Path, name: str) -> bool:
    """Refuses a workbook that would not fit in memory. Returns whether it has merged cells."""
    merged = False
    with zipfile.ZipFile(path) as package:
        limits.check(sum(each.file_size for each in package.infolist()), limits.UNPACKED_BYTES, f"{name} 解压后", "MB")
        for member in package.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                merged |= any(b"mergeCell " in block for block in _blocks(package, member))
                _check_extent(package, member, name)
    return merged


def _blocks(package: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """They overlap, so that no tag is lost at a seam."""
    with package.open(member) as stream:
        seam = b""
        while block := stream.read(_BLOCK_BYTES):
            yield seam + block
            seam = block[-200:]


def _check_extent(package: zipfile.ZipFile, member: str, name: str) -> None:
    """The readers allocate the whole rectangle, so one cell in a far corner would take gigabytes."""

    def width(letters: bytes) -> int:
        return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))

    stated = _EXTENT.search(next(_blocks(package, member), b""))
    if stated and width(stated[1]) * int(stated[2]) <= limits.CELLS:
        return
    # The stated extent includes cells that only have a format.
    columns = rows = 0
    for block in _blocks(package, member):
        if found := _FILLED_CELL.findall(block):
            columns = max(columns, *map(width, {letters for letters, _ in found}))
            rows = max(rows, int(found[-1][1]))
    limits.check(columns * rows, limits.CELLS, f"{name} 的单元格", "个", "请删掉表格范围以外的内容，或拆成几个文件。")


def _merges(path: Path, title: str) -> list[Merge]:
    with path.open("rb") as file:
        sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_name(title, load_merged_cells=True)
    # fastexcel leaves out the empty columns on the left.
    left = sheet.start[1] if sheet.start else 0
    return [
        Merge(column - left, first, last)
        for (first, column), (last, _) in sheet.merged_cell_ranges or ()
        if last > first and left <= column < left + sheet.width
    ]
