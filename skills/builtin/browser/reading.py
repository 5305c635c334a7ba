"""Searching a list and downloading it. Nothing here touches a control that is not known to change nothing."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from skills.builtin.browser.fields import enter_all
from skills.builtin.browser.naming import PRESSED, only_reads, plain
from skills.builtin.browser.settings import PageSettings
from skills.builtin.browser.tab import POLL_SECONDS, Found, Tab, polling, shown
from skills.builtin.browser.visiting import reach, said_since
from skills.errors import PAGE_TIMEOUT, Failure, Invalidated, NotDone
from skills.period import Period
from skills.values import portable_name

_SEARCH = "查询|搜索|筛选|search"
_HESITATION_SECONDS = 1.5


async def search(tab: Tab, page: PageSettings, period: Period | None, filters: dict[str, str]) -> None:
    declared = {plain(name): name for name in page.filters}
    if unknown := [name for name in filters if plain(name) not in declared]:
        raise _not_reading(f"设置里没有说「{unknown[0]}」是查询条件，我不能填。", "这个页面的 filters")
    values = page.filters | {declared[plain(name)]: value for name, value in filters.items()}
    if period and page.start and page.end:
        days = {page.start: period.start.date(), page.end: period.last_day}
        values |= {name: day.strftime(page.date_format) for name, day in days.items()}
    await reach(tab, page)
    await enter_all(tab, {name: value for name, value in values.items() if value})
    usual = any(values.values()) and not page.search and await tab.look(_SEARCH, PRESSED)
    if page.search or usual:
        await press(tab, page, page.search or _SEARCH)
        # A page may wait a moment before it asks, and shows the old rows meanwhile.
        async for _ in polling(_HESITATION_SECONDS):
            if tab.requests:
                break
        await tab.settle()
        tab.check_answers(data_too=True)


async def press(tab: Tab, page: PageSettings, name: str, found: Found | None = None) -> None:
    found = found or await tab.find(name)
    names = (page.search, page.export, page.next, *tab.site.reading)
    declared = {plain(each) for written in names if written for each in (written, *written.split("|"))}
    is_declared = plain(name) in declared or any(plain(each) in declared for each in found.control.names[:1])
    if not is_declared and not only_reads(found.control):
        raise _not_reading(f"{found.control.spelled()} 可能会改动数据，只读的操作不能点它。", "这个网站的 reading")
    await tab.press(await tab.ready(found), agree=is_declared)


def _not_reading(message: str, setting: str) -> Failure:
    hint = f"如果它确实不改动数据，请管理员把它写进{setting}。"
    return NotDone(message, code="not_reading", hint=hint, passing=False)


async def download(tab: Tab, page: PageSettings, button: str | None, folder: Path) -> tuple[Path, str]:
    """The file, and the name that the site gave it."""
    name, before = button or page.export, await tab.text()
    await press(tab, page, name)
    if page.confirm:
        await tab.settle()
        await tab.press(await tab.ready(await tab.find(page.confirm)), agree=True)
    async for _ in polling(tab.site.timeout):
        tab.check_size()
        if tab.downloads:
            path = Path(shutil.move(await _finished(tab), folder / "download"))
            return path, portable_name(tab.downloads[0].suggested_filename)
        tab.check_answers(data_too=True)
    if None in tab.requests.values():
        raise tab.too_slow()
    message = f"点了「{shown(name)}」，但 {tab.site.timeout:g} 秒内没有开始下载{said_since(before, await tab.text())}。"
    raise Invalidated(message, code="no_download")


async def _finished(tab: Tab) -> Path:
    ending = asyncio.ensure_future(tab.downloads[0].failure())
    size, still = 0, 0.0
    try:
        while not ending.done():
            await asyncio.wait([ending], timeout=POLL_SECONDS)
            with suppress(FileNotFoundError):
                now = sum(path.stat().st_size for path in tab.session.downloads.iterdir())
                size, still = now, still + POLL_SECONDS if now == size else 0
            tab.check_size(size)
            if still > tab.site.timeout:
                raise NotDone(f"{tab.name}的文件下载到一半，{tab.site.timeout:g} 秒没有动静。", code=PAGE_TIMEOUT)
    finally:
        ending.cancel()
    if ending.result():
        raise NotDone(f"{tab.name}的文件没有下载完就断了。", code="download_failed")
    return await tab.downloads[0].path()
