"""A source that is a file, a folder of exports, or a pattern with `*`."""

import re
from collections.abc import Sequence
from pathlib import Path

from skills.builtin.tables import limits
from skills.builtin.tables.excel_file import OLE, ZIP, read_sheets
from skills.builtin.tables.grid import Part
from skills.builtin.tables.layout import mentions, table_in
from skills.builtin.tables.text_file import read_text
from skills.builtin.tables.wording import listed
from skills.errors import Failure

EVERY_SHEET = "*"
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
_STAMP = re.compile(r"(20\d\d)[-_.年]?(1[0-2]|0?[1-9])(?:[-_.月]?(3[01]|[12]\d|0?[1-9]))?")


def find_files(folder: Path, source: str) -> dict[Path, str]:
    """The source's files, oldest export first, each with the name to call it by."""
    path = folder / source
    # A chat is no place for the folders of a server.
    shown = path.name if Path(source).is_absolute() else source
    if path.is_file():
        return {path: shown}
    if path.is_dir():
        found = [each for each in path.iterdir() if each.suffix.lower() in _SUFFIXES]
    else:
        found = list(path.parent.glob(path.name)) if "*" in path.name else []
    # Excel and WPS keep such a lock file beside one that is open.
    found = [each for each in found if each.is_file() and not each.name.startswith(("~$", "."))]
    if not found:
        message = f"{shown} 里没有 CSV 或 Excel 文件。" if path.is_dir() else f"找不到数据文件 {shown}。"
        raise Failure(message, code="missing_file", hint="请管理员把文件放回原处，或改正 zhaoban.toml 里的 source。")
    limits.check(len(found), limits.FILES, f"{shown} 里的文件", "个", "请把不再用的旧文件移走。")
    stamps = {each: [tuple(int(n or 0) for n in stamp) for stamp in _STAMP.findall(each.stem)] for each in found}
    by_name = all(stamps.values())
    found.sort(key=lambda each: (max(stamps[each]) if by_name else (), each.stat().st_mtime, each.stem))
    return {each: each.name for each in found}


def read_files(files: dict[Path, str], sheet: str | None, wanted: Sequence[str]) -> tuple[list[Part], list[str]]:
    """The tables, and notes for the basis."""
    parts: list[Part] = []
    notes: list[str] = []
    cells = 0
    what = f"{next(iter(files.values()))} {'等文件加起来' if len(files) > 1 else '的大小'}"
    limits.check(sum(path.stat().st_size for path in files), limits.SOURCE_BYTES, what, "MB")
    for path, name in files.items():
        try:
            tables = _tables(path, name, sheet, wanted)
        except OSError as error:
            hint = "请看看它是不是正被别的程序占用，或者没有读取权限。"
            raise Failure(f"读不了 {name}。", code="unreadable_file", hint=hint, passing=True) from error
        if len(tables) > 1 and sheet != EVERY_SHEET:
            largest = max(tables, key=lambda table: table.rows.height)
            if wanted or any(table.columns == largest.columns for table in tables if table is not largest):
                raise Failure(
                    f"有几张工作表都像是要用的数据：{listed(table.name for table in tables)}。要用哪一张？",
                    code="which_sheet",
                    hint='请只留下要用的那张；或请管理员给数据集写上 sheet = "表名"，要全部合起来就写 sheet = "*"。',
                )
            notes.append(f"只读了行数最多的工作表：{largest.name}")
            tables = [largest]
        parts += tables
        cells += sum(table.rows.height * len(table.columns) for table in tables)
        limits.check(cells, limits.CELLS, "数据的单元格", "个")
    return parts, notes


def _tables(path: Path, name: str, sheet: str | None, wanted: Sequence[str]) -> list[Part]:
    with path.open("rb") as file:
        if file.read(4) not in (ZIP, OLE):
            return [table_in(read_text(path, name), wanted)]
    tables, failures = [], []
    for grid in read_sheets(path, name, None if sheet == EVERY_SHEET else sheet):
        try:
            tables.append(table_in(grid, wanted))
        except Failure as failure:
            # Of several sheets, a cover or a pivot is passed over, but not a month with a changed column.
            if sheet == EVERY_SHEET and mentions(grid, wanted):
                raise
            failures.append((grid.cells.height, failure))
    if not tables:
        empty = Failure(f"{name} 是空的。", code="empty_file", hint="请确认文件已经导出完整。")
        raise max(failures, key=lambda each: each[0], default=(0, empty))[1]
    return [table for table in tables if table.rows.height] or tables[:1]
