"""The entries on one page of a feed: RSS, Atom, or a list in HTML."""

import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

import feedparser
from lxml.html import HtmlElement

from skills.builtin.web import markup
from skills.builtin.web.fetching import Response
from skills.errors import Failure
from skills.workspace import FeedConfig

_NEXT = re.compile(r"[\s<>«»‹›→]*(下一?页|后一?页|next( page)?)[\s<>«»‹›→]*", re.IGNORECASE)
_STAMP = re.compile(r"\W*(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d-\d\d)[\d: ]*\W*")
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*\?>")


@dataclass
class Entry:
    title: str
    url: str
    when: list[str]
    """Words that may hold its date, the likeliest first."""
    summary: str = ""
    fields: dict[str, str] = field(default_factory=dict)


@dataclass
class Page:
    entries: list[Entry]
    next: str = ""


def syndicated(response: Response) -> Page:
    # As a stream, or feedparser would take it for an address or a path to open.
    source = io.BytesIO(_DECLARATION.sub("", markup.text_of(response)).strip().encode(errors="replace"))
    parsed = feedparser.parse(source, resolve_relative_uris=False, sanitize_html=False)
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        hint = "如果它是网页上的文章列表，请管理员在这个订阅源的设置里写上 item。"
        raise Failure("这个地址给的不是 RSS 或 Atom。", code="not_a_feed", hint=hint)
    onward = next((link.get("href", "") for link in parsed.feed.get("links", ()) if link.get("rel") == "next"), "")
    return Page([_syndicated(entry, response.url) for entry in parsed.entries], _link(response.url, onward))


def _syndicated(entry: Any, base: str) -> Entry:
    summary = entry.get("summary_detail") or next(iter(entry.get("content", ())), None)
    when = entry.get("published") or entry.get("updated") or ""
    return Entry(_plain(entry.get("title_detail")), _link(base, entry.get("link", "")), [when], _plain(summary))


def _plain(detail: Any) -> str:
    text = detail["value"] if detail else ""
    if text and "html" in detail["type"]:
        text = markup.paragraphs(markup.without_code(markup.tree_of(text)))
    return " ".join(text.split())


def listed(response: Response, config: FeedConfig, *, may_be_empty: bool) -> Page:
    assert config.item
    tree = markup.without_code(markup.tree_of(markup.text_of(response)))
    base = _link(response.url, _href(markup.select(tree, "base"))) or response.url
    items = markup.select(tree, config.item)
    entries = [entry for item in items if (entry := _listed(item, config, base)).title and entry.url]
    if not entries and (items or not may_be_empty):
        raise markup.changed(tree, "带标题和链接的文章", config.item)
    for name, selector in config.fields.items():
        if entries and not any(entry.fields[name] for entry in entries):
            raise markup.changed(tree, name, selector)
    return Page(entries, _link(base, _href(_next_links(tree, config.next))))


def _listed(item: HtmlElement, config: FeedConfig, base: str) -> Entry:
    def text(selector: str | None) -> str:
        return markup.words(found[0]) if selector and (found := markup.select(item, selector)) else ""

    heading = markup.select(item, config.title or "h1, h2, h3, h4")[:1]
    links = markup.select(item, config.link or "a[href]")
    if not config.link:
        # A picture or a category may be linked before the title is.
        links = [each for found in heading for each in found.iter("a")] or sorted(
            links, key=lambda link: -len(markup.words(link))
        )
    titles = heading or ([] if config.title else links[:1])
    summaries = markup.select(item, config.summary)[:1] if config.summary else []
    title = " ".join(" ".join(map(markup.paragraphs, titles)).split())
    when = _beside(item, [*titles, *summaries])
    # Many lists put the date inside the link.
    for stamp in filter(_STAMP.fullmatch, (text for each in titles for text in _texts(each))):
        title = title.replace(stamp, "", 1).strip() or title
        when.append(stamp)
    if dated := markup.select(item, config.date or "time"):
        when = [dated[0].get("datetime") or markup.words(dated[0])]
    elif config.date:
        when = []
    if links and title.endswith(("...", "…")):
        title = links[0].get("title") or title
    fields = {name: text(selector) for name, selector in config.fields.items()}
    return Entry(title, _link(base, _href(links)), when, text(config.summary), fields)


def _beside(item: HtmlElement, prose: list[HtmlElement]) -> list[str]:
    """A date in a title or a teaser is not the day of publication, which stands in a short text of its own."""
    others = Counter(_texts(item)) - Counter(text for each in prose for text in _texts(each))
    return [*sorted(others, key=len), " ".join(others)]


def _texts(element: HtmlElement) -> list[str]:
    return [" ".join(text.split()) for text in element.itertext() if text.strip()]


def _next_links(tree: HtmlElement, selector: str | None) -> list[HtmlElement]:
    if selector:
        return [link for each in markup.select(tree, selector) for link in each.iter("a", "link")]
    return markup.select(tree, "[rel~=next]") or [a for a in tree.iter("a") if _NEXT.fullmatch(markup.words(a))]


def _href(links: list[HtmlElement]) -> str:
    return str(links[0].get("href", "")) if links else ""


def _link(base: str, href: str) -> str:
    """Nothing for a link that leads to no page, such as `javascript:`."""
    with suppress(ValueError):
        url = urljoin(base, href.strip())
        if href.strip()[:1] not in ("", "#") and url.lower().startswith(("http://", "https://")) and len(url) <= 2000:
            return url
    return ""
