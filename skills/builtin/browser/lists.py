"""Reads a table off a site, through all of its pages."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from playwright.async_api import Error

from skills.builtin.browser import reading
from skills.builtin.browser.naming import PRESSED, plain, selector
from skills.builtin.browser.settings import PageSettings
from skills.builtin.browser.tab import Tab, only, script
from skills.builtin.tables import limits
from skills.builtin.tables.grid import ROW, Merge, Part
from skills.builtin.tables.layout import column_names
from skills.builtin.tables.wording import listed
from skills.errors import Failure, Invalidated, NotDone

MOST_ROWS = 200_000
_NEXT = "下一页|下页|后一页|next|next page"
_STATED = re.compile(r"(?:共|总计|总数)[有计:：]?\s*(\d[\d,]*)\s*条(?!未读|新?消息|通知|待办)")
_IDENTIFIER = re.compile(r"(?i)(?:单号|编号|流水号|id)$")
_PAGES = re.compile(r"(?:共|\d\s*/)\s*(\d+)\s*页")


@dataclass
class Sheet:
    """A table as one page shows it."""

    names: list[str]
    head: list[list[str]]
    rows: list[list[str]]
    merges: list[list[int]]

    @cached_property
    def header(self) -> list[str]:
        """线上 above 金额 is 线上金额. A title across the whole table is no part of any name."""
        head = [row for row in self.head if len(set(row)) > 1] or self.head[-1:]
        width = max(map(len, [*head, *self.rows]), default=0)
        return [_joined([row[at] for row in head if at < len(row)]) for at in range(width)]

    @cached_property
    def records(self) -> frozenset[str]:
        """The rows that have a number of their own, without their place in the list."""
        rows = [dict(zip(self.header, row, strict=False)) | {"序号": "", "#": ""} for row in self.rows]
        numbers = list(filter(_IDENTIFIER.search, self.header))
        return frozenset(str(row) for row in rows if any(re.search(r"\d", row.get(name, "")) for name in numbers))

    def is_called(self, name: str) -> bool:
        titles = [row[0] for row in self.head if len(set(row)) == 1]
        return plain(name) in map(plain, [*self.names, *titles, *self.header])


def _joined(levels: list[str]) -> str:
    words = list(dict.fromkeys(filter(None, levels)))
    return (" " if all(map(str.isascii, words)) else "").join(words)


async def extract(
    tab: Tab, page: PageSettings, table: str | None, more: str | None, report: Callable[[str], None]
) -> list[Sheet]:
    table, more = table or page.table, more or page.next
    sheets = [await _first(tab, page, table)]
    tab.check_answers(data_too=not sheets[0].rows)
    text = await tab.text()
    stated, count = _stated(text), len(sheets[0].rows)
    seen, records = {str(sheets[0].rows)}, set(sheets[0].records)
    limits.check(stated or 0, MOST_ROWS, "列表的行数", "行", "请缩小范围，或者改用导出。")
    while count:
        buttons = await tab.look(more or _NEXT, PRESSED)
        if not buttons and more and len(sheets) == 1 and (stated is None or count < stated):
            buttons = [await tab.find(more)]
        if all(each.control.disabled for each in buttons):
            break
        await reading.press(tab, page, more or _NEXT, only(more or _NEXT, buttons))
        sheet = await _following(tab, page, table, sheets[-1])
        if sheet is None or not sheet.rows:
            break
        if str(sheet.rows) in seen or sheet.header != sheets[0].header:
            raise Invalidated(f"{tab.name}的列表翻到第 {len(sheets) + 1} 页时重复了，或者列变了。", code="bad_paging")
        if sheet.records & records:
            raise _unsteady(f"{tab.name}的列表第 {len(sheets) + 1} 页里有前面读过的行。")
        sheets.append(sheet)
        records |= sheet.records
        seen.add(str(sheet.rows))
        count += len(sheet.rows)
        limits.check(count, MOST_ROWS, "列表的行数", "行", "请缩小范围，或者改用导出。")
        limits.check(len(sheets), limits.PAGES, "列表的页数", "页", "请缩小范围，或者改用导出。")
        report(f"已经读了 {len(sheets)} 页")
    if stated is not None and (now := _stated(await tab.text())) not in (stated, None):
        raise _unsteady(f"翻页的时候，{tab.name}的列表从 {stated} 条变成了 {now} 条。")
    if stated is not None and count < stated:
        raise _in_part(f"{tab.name}的页面上写着共 {stated} 条，但只读到 {count} 条。")
    if stated is None and count and await _has_page(tab, text, len(sheets) + 1):
        raise _in_part(f"{tab.name}的列表还有第 {len(sheets) + 1} 页，但我翻不过去。")
    return sheets


def _stated(text: str) -> int | None:
    totals = {int(each.replace(",", "")) for each in _STATED.findall(text)}
    return totals.pop() if len(totals) == 1 else None


def _unsteady(message: str) -> Failure:
    hint = "这样读会多算或漏算。请查一段已经过去的时间，或者改用导出。"
    return NotDone(message, code="list_changed", hint=hint)


async def _has_page(tab: Tab, text: str, number: int) -> bool:
    """By the pager's words, or by a link to it outside the rows."""
    is_stated = any(int(each) >= number for each in _PAGES.findall(text))
    return is_stated or any(not each.control.row for each in await tab.look(f"{number}|加载更多", PRESSED))


def _in_part(message: str) -> Failure:
    return Invalidated(message, code="bad_paging", hint="翻页的按钮可能换了名字，请对照截图改一下 next。")


async def _first(tab: Tab, page: PageSettings, name: str | None) -> Sheet:
    sheet = None
    async for _ in tab.briefly():
        if (sheet := await _sheet(tab, page, name)) and sheet.rows and not tab.is_busy:
            break
    if sheet is None:
        message = f"{tab.name}的页面上找不到{f'「{name}」这张' if name else ''}表格。"
        raise Invalidated(message, code="missing_element", hint="页面可能改版了，请对照截图改一下 table。")
    return sheet


async def _following(tab: Tab, page: PageSettings, name: str | None, last: Sheet) -> Sheet | None:
    """`None` if the button led nowhere, as it does on some last pages."""
    sheet = None
    async for _ in tab.briefly():
        await tab.settle()
        tab.check_answers(data_too=True)
        if (sheet := await _sheet(tab, page, name)) and sheet.rows and sheet.rows != last.rows:
            return sheet
    if sheet is None:
        raise Failure(f"{tab.name}的列表翻页后不见了，可能是登录过期了。", code="bad_paging", passing=True)
    return None


async def _sheet(tab: Tab, page: PageSettings, name: str | None) -> Sheet | None:
    css, sheets = selector(name or ""), []
    for frame in tab.frames:
        with suppress(Error):
            if await tab.is_shown(frame):
                sheets += [Sheet(**each) for each in await tab.soon(frame.evaluate(script("tables.js"), css))]
    if name:
        sheets = [each for each in sheets if css or each.is_called(name)]
    else:
        sheets = [each for each in sheets if len(each.header) > 1]
        wanted = [*filter(None, [page.date]), *page.measures, *page.dimensions]
        sheets = [each for each in sheets if all(map(each.is_called, wanted))] or sheets
    if len(sheets) > 1:
        headers = "；".join(listed(each.header, 4) for each in sheets[:4])
        hint = "请用 table 写出它的标题，或者只有它才有的一列。"
        raise Invalidated(
            f"页面上有 {len(sheets)} 张表格（{headers}），不知道是哪一张。", code="ambiguous_element", hint=hint
        )
    return sheets[0] if sheets else None


def as_part(sheets: list[Sheet], title: str, wanted: list[str]) -> Part:
    header = sheets[0].header
    names = column_names(title, header, wanted)
    rows: list[list[str | None]] = []
    merges: dict[str, list[Merge]] = {}
    for sheet in sheets:
        for column, first, last in sheet.merges:
            merges.setdefault(names[column], []).append(Merge(column, len(rows) + first, len(rows) + last))
        rows += ([*(cell or None for cell in row), *[None] * (len(names) - len(row))] for row in sheet.rows)
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    # A column of ticks or of row buttons is no data.
    unused = [
        name for name, cell in zip(names, header, strict=True) if cell == "操作" or not (cell or frame[name].count())
    ]
    merges = {name: each for name, each in merges.items() if name not in unused}
    return Part(title, frame.drop(unused).with_row_index(ROW, offset=1), merges)
