"""The skills that read pages and feeds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from skills.builtin.web.settings import MAX_SECONDS, WebSettings
from skills.context import Context
from skills.contract import skill
from skills.errors import PAGE_TIMEOUT, Failure
from skills.period import Period
from skills.values import Document, Feed, Method, Url

if TYPE_CHECKING:
    from skills.builtin.web.fetching import Response

Patience = Annotated[float | None, Field(gt=0, le=MAX_SECONDS, description="每页最多等几秒"), Method]


@skill("web.read", effect="none", needs=["web"], timeout=MAX_SECONDS + 30, says=["(抓取|抓一下){url}[正文]"])
def read(
    ctx: Context,
    url: Url,
    selector: Annotated[str | None, Field(description="正文的 CSS 选择器"), Method] = None,
    timeout: Patience = None,
) -> Document:
    """读网页"""
    from skills.builtin.web import pages

    with _failing_as(url):
        return pages.read(url, _getter(ctx, timeout)(url).checked(), selector)


@skill("web.feed", effect="none", needs=["web"], says=["(抓取|抓一下){feed}[文章]"])
def feed(
    ctx: Context,
    feed: Feed,
    period: Period | None = None,
    item: Annotated[str | None, Field(description="列表里每篇文章的 CSS 选择器"), Method] = None,
    timeout: Patience = None,
) -> Document:
    """读订阅源"""
    from skills.builtin.web import feeds

    config = ctx.workspace.feeds[feed]
    config = config.model_copy(update={"item": item or config.item})
    with _failing_as(feed):
        return feeds.read(ctx, feed, config, period, _getter(ctx, timeout))


@contextmanager
def _failing_as(source: str) -> Iterator[None]:
    """Says which of a run's many pages failed, and keeps a waiting person from five time-outs in a row."""
    try:
        yield
    except Failure as failure:
        why = failure.diagnosis
        code = PAGE_TIMEOUT if why.code == "timeout" else why.code
        failure.diagnosis = why.model_copy(update={"code": code, "hint": f"{why.hint}\n读的是：{source}"})
        raise


def _getter(ctx: Context, timeout: float | None) -> "Callable[[str], Response]":
    from skills.builtin.web.fetching import fetch

    settings = ctx.settings("web", WebSettings) if ctx.sections.get("web") else WebSettings()
    named = [*settings.allow, *(each.url for each in ctx.workspace.feeds.values())]
    return partial(fetch, named=named, timeout=timeout or settings.timeout, max_bytes=int(settings.max_mb * 10**6))
