"""A source that is a file, a folder of exports, or a pattern with `*`."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path, PurePath

from skills.builtin.tables import limits
from skills.builtin.tables.excel_file import OLE, ZIP, read_sheets
from skills.builtin.tables.grid import Part, Source
from skills.builtin.tables.layout import mentions, table_in
from skills.builtin.tables.text_file import SEND_A_TABLE, read_text
from skills.builtin.tables.wording import listed
from skills.errors import Failure

EVERY_SHEET = "*"
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".et")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".heic")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".wps", ".ppt", ".pptx", ".zip", ".rar", ".7z")
_STAMP = re.compile(r"(20\d\d)[-_.年]?(1[0-2]|0?[1-9])(?:[-_.月]?(3[01]|[12]\d|0?[1-9]))?")


def find_files(folder: Path, source: str) -> dict[Path, str]:
    """The source's files, oldest export first, each with the name to call it by."""
    path = folder / source
    # A chat is no place for the folders of a server.
    shown = path.name if Path(source).is_absolute() else source
    if path.is_file():
        return {path: shown}
    if path.is_dir():
        found = [each for each in path.iterdir() if _is_export(each)]
    else:
        found = list(path.parent.glob(path.name)) if "*" in path.name else []
    # Excel and WPS keep such a lock file beside one that is open.
    found = [each for each in found if each.is_file() and not each.name.startswith(("~$", "."))]
    if not found:
        message = f"{shown} 里没有 CSV 或 Excel 文件。" if path.is_dir() else f"找不到数据文件 {shown}。"
        raise Failure(message, code="missing_file", hint="请管理员把文件放回原处，或改正 zhaoban.toml 里的 source。")
    limits.check(len(found), limits.FILES, f"{shown} 里的文件", "个", "请把不再用的旧文件移走。")
    by_name = all(map(_stamp, found))
    found.sort(key=lambda each: (_stamp(each) if by_name else (), each.stat().st_mtime, each.stem))
    return {each: each.name for each in found}


def _is_export(path: Path) -> bool:
    """A text file without a date in its name is more likely a note."""
    return path.suffix.lower() in _SUFFIXES or (path.suffix.lower() == ".txt" and bool(_stamp(path)))


def _stamp(path: Path) -> tuple[int, ...]:
    """The last date in a file's name, or nothing."""
    return max((tuple(int(n or 0) for n in stamp) for stamp in _STAMP.findall(path.stem)), default=())


def read_files(files: dict[Path, str], sheet: str | None, wanted: Sequence[str]) -> tuple[list[Part], list[str]]:
    """The tables of all the files, and notes for the basis."""
    source = read_exports(files, sheet, wanted, None)
    return source.parts, source.notes


def read_exports(files: dict[Path, str], sheet: str | None, wanted: Sequence[str], since: datetime | None) -> Source:
    """An export that cannot be read stops the run, unless a later one is dated `since` or before."""
    faults: list[str] = []
    start = since.timetuple()[:3] if since else ()
    needed = max((stamp for stamp in map(_stamp, files) if stamp <= start), default=())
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
        except Failure as failure:
            if not () < _stamp(path) < needed or path == next(reversed(files)):
                raise
            faults.append(failure.diagnosis.message)
            continue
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
    if faults:
        notes.append(f"有 {len(faults)} 个更早的文件读不了，没有用：{faults[-1]}")
    return Source(parts, notes, earlier_fault=faults[-1] if faults else "")


def _tables(path: Path, name: str, sheet: str | None, wanted: Sequence[str]) -> list[Part]:
    if (suffix := PurePath(name).suffix.lower()) in (*_PICTURES, *_DOCUMENTS):
        message = f"{name} 是图片，我认不了图片里的字。" if suffix in _PICTURES else f"{name} 不是表格文件。"
        raise Failure(message, code="unreadable_file", hint=SEND_A_TABLE)
    with path.open("rb") as file:
        is_workbook = file.read(4) in (ZIP, OLE)
    only = None if sheet == EVERY_SHEET else sheet
    tables, failures = [], []
    for grid in read_sheets(path, name, only) if is_workbook else read_text(path, name):
        if only and grid.sheet not in (only, None):
            continue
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
