"""A feed's entries of one period, through as many pages as that takes."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from pydantic import JsonValue

from skills.builtin.prose.extracts import shortened
from skills.builtin.web import entries
from skills.builtin.web.dates import moment_in
from skills.builtin.web.entries import Entry, Page
from skills.builtin.web.fetching import Response
from skills.context import Context
from skills.errors import Failure
from skills.period import Period
from skills.values import Document
from skills.workspace import FeedConfig

LATEST = 50
MAX_ENTRIES = 500

_Dated = tuple[datetime | None, Entry]


def read(
    ctx: Context, name: str, config: FeedConfig, period: Period | None, get: Callable[[str], Response]
) -> Document:
    found: list[_Dated] = []
    seen: set[tuple[str, str]] = set()
    caution, now = "", ctx.now()
    for number, page in enumerate(_pages(config, get), 1):
        ctx.progress(f"第 {number} 页")
        fresh = {(each.url, each.title): each for each in page.entries if (each.url, each.title) not in seen}
        seen.update(fresh)
        dated = [(_published(each, now, ctx.workspace.timezone), each) for each in fresh.values()]
        found += dated
        if period is None or not fresh or _is_past(dated, period):
            break
        if not any(moment for moment, _ in found):
            hint = "可以不说时间再试，或者请管理员检查这个订阅源的 date 设置。"
            raise Failure(f"{name}的文章没有认得出的日期，没法按时间挑。", code="no_dates", hint=hint)
        if number == config.pages and page.next:
            caution = f"只读了{name}的前 {number} 页，可能还有文章没读到。"
            break
    found.sort(key=lambda each: each[0] or datetime.min, reverse=True)
    if period is None:
        latest = found[:LATEST]
        return _document(f"{name}：最新的 {len(latest)} 篇" if latest else f"{name}：现在没有文章", latest, "")
    kept: list[_Dated] = [(moment, entry) for moment, entry in found if moment and moment in period]
    if len(kept) > MAX_ENTRIES:
        raise Failure(f"{name}在这段时间里超过了 {MAX_ENTRIES} 篇。", code="too_large", hint="请缩短时间段。")
    undated = sum(moment is None for moment, _ in found)
    note = f"，另有 {undated} 篇没有日期，没算在内" if undated else ""
    return _document(f"{name}：{period.spelled()} 共 {len(kept)} 篇{note}", kept, caution)


def _published(entry: Entry, now: datetime, zone: str) -> datetime | None:
    return next(filter(None, (moment_in(words, now, zone) for words in entry.when)), None)


def _pages(config: FeedConfig, get: Callable[[str], Response]) -> Iterator[Page]:
    url, number, is_guessed = config.url.replace("{page}", "1"), 1, False
    while url:
        response = get(url)
        if is_guessed and response.status == 404:
            return
        response.checked()
        page = (
            entries.listed(response, config, may_be_empty=is_guessed) if config.item else entries.syndicated(response)
        )
        number += 1
        guess = _numbered(config, number)
        url = page.next = guess or page.next
        is_guessed = bool(guess)
        yield page


def _numbered(config: FeedConfig, number: int) -> str:
    """The address of a later page, where the settings tell it."""
    if config.second:
        return re.sub(r"\d+(?=\D*$)", lambda last: str(int(last[0]) + number - 2), config.second)
    return config.url.replace("{page}", str(number)) if "{page}" in config.url else ""


def _is_past(page: list[_Dated], period: Period) -> bool:
    """All of it is too old and it runs from new to old. An old entry may be pinned above the others."""
    moments = [moment for moment, _ in page if moment]
    return bool(moments) and max(moments) < period.start and moments[-1] <= moments[(len(moments) - 1) // 2]


def _document(heading: str, found: list[_Dated], caution: str) -> Document:
    items: list[dict[str, JsonValue]] = [
        {
            "title": shortened(entry.title, 120),
            "url": entry.url,
            "date": f"{moment:%Y-%m-%d}" if moment else "",
            "summary": shortened(entry.summary, 300),
            **{name: shortened(value, 100) for name, value in entry.fields.items()},
        }
        for moment, entry in found
    ]
    lines = (f"{index}. {each['title']} {each['date']}\n{each['url']}".strip() for index, each in enumerate(items, 1))
    return Document(text="\n".join([heading, *lines]), title=heading, items=items, caution=caution)
