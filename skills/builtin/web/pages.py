"""A page's own text, without its menus and advertisements."""

import warnings

from lxml.html import HtmlElement

from skills.builtin.web import markup
from skills.builtin.web.fetching import Response
from skills.errors import Failure
from skills.values import Document

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # For its own downloader, which is never used.
    import trafilatura

MAX_CHARACTERS = 200_000

# 公众号, and the systems behind most government sites. trafilatura takes their menus and dialogs for text.
_KNOWN_BODIES = "#js_content, #UCAP-CONTENT, .TRS_Editor, .TRS_UEDITOR"
_PLACEHOLDER_CHARACTERS = 30


def read(url: str, response: Response, selector: str | None) -> Document:
    source = markup.text_of(response)
    is_html = "html" in response.content_type or source.lstrip().startswith("<")
    page = _article(source, selector) if is_html else Document(text=source.strip())
    if not page.text:
        raise Failure("这个网页里没有读到正文。", code="no_text", hint="它可能要先登录，或者要在浏览器里才能显示。")
    if len(page.text) > MAX_CHARACTERS:
        raise Failure(f"这个网页太大了：正文超过了 {MAX_CHARACTERS:,} 个字。", code="too_large")
    return page.model_copy(update={"url": url})


def _article(source: str, selector: str | None) -> Document:
    tree = markup.tree_of(source)
    # A thorough search would take any date in the text for the day of publication.
    about = trafilatura.extract_metadata(tree, extensive=False)
    has_scripts = tree.find(".//script") is not None
    text = _selected(markup.without_code(tree), selector or _KNOWN_BODIES)
    if selector and not text:
        raise markup.changed(tree, "正文", selector)
    if not text:
        text = trafilatura.extract(tree, include_comments=False) or ""
        if has_scripts and len(text) < _PLACEHOLDER_CHARACTERS and "。" not in text:
            text = ""  # Such as 加载中…
    return Document(text=text, title=(about.title or "")[:200], date=about.date or "")


def _selected(tree: HtmlElement, selector: str) -> str:
    found = markup.select(tree, selector)
    chosen = set(found)
    outermost = (each for each in found if chosen.isdisjoint(each.iterancestors()))
    return "\n".join(filter(None, map(markup.paragraphs, outermost)))
