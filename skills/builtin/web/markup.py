"""From an answer to a tree of HTML, and what to say when the tree is not as expected."""

import re
from collections import Counter
from contextlib import suppress

from charset_normalizer.utils import any_specified_encoding
from cssselect import SelectorError
from lxml import etree, html
from lxml.html import HtmlElement

from skills.builtin.web.fetching import Response
from skills.decoding import decoded
from skills.errors import MOST_CONTROLS, Failure, Invalidated

MAX_TAGS = 100_000

_BLOCKS = ("p", "div", "br", "li", "tr", "section", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6")
_READABLE = re.compile(r"text/|.*(xml|json)$|application/octet-stream")
_OURS = re.compile("utf|gb", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z][\w-]{0,40}")


def text_of(response: Response) -> str:
    body = response.body
    if body.lstrip().startswith(b"%PDF") or response.content_type == "application/pdf":
        raise Failure("这个链接是 PDF 文件，我只会读网页。", code="not_a_page", hint="可以换成它的网页版。")
    if not _READABLE.match(response.content_type) or (b"\0\0" in body[:1024]):
        raise Failure("这个链接是一个文件，不是网页。", code="not_a_page")
    declared = any_specified_encoding(body) or response.charset or "utf-8"
    # Sites often say UTF-8 and send GBK, or the other way round.
    if _OURS.match(declared) and (text := decoded(body)) is not None:
        return text
    with suppress(LookupError):
        return body.decode("gb18030" if declared.lower().startswith("gb") else declared, errors="replace")
    raise Failure("认不出这个网页的文字编码。", code="not_a_page")


def tree_of(text: str) -> HtmlElement:
    if text.count("<") > MAX_TAGS:
        raise Failure(f"这个网页太大了，有超过 {MAX_TAGS:,} 个标签。", code="too_large")
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        return html.document_fromstring(text.encode(errors="replace"), parser)
    except etree.ParserError:
        return html.document_fromstring("<p></p>")


def without_code(tree: HtmlElement) -> HtmlElement:
    etree.strip_elements(tree, "script", "style", "template", "noscript", with_tail=False)
    return tree


def select(within: HtmlElement, selector: str) -> list[HtmlElement]:
    try:
        return list(within.cssselect(selector))
    except (SelectorError, etree.XPathError):
        raise Failure(f"「{selector}」不是有效的 CSS 选择器。", code="invalid_params") from None


def words(element: HtmlElement) -> str:
    """On one line. Neighbouring cells stay apart, so that a date and a count do not run together."""
    return " ".join(" ".join(element.itertext()).split())


def paragraphs(element: HtmlElement) -> str:
    parts = []
    for event, each in etree.iterwalk(element, events=("start", "end")):
        parts.append("\n" if each.tag in _BLOCKS else " " if each.tag in ("td", "th") else "")
        text = each.text if event == "start" else each.tail if each is not element else ""
        parts.append(re.sub(r"\s+", " ", text or ""))
    return "\n".join(filter(None, map(str.strip, "".join(parts).split("\n"))))


def changed(tree: HtmlElement, what: str, selector: str) -> Invalidated:
    """With the page's named parts, from which a person or the replanner can choose another selector."""
    first: dict[str, HtmlElement] = {}
    counts: Counter[str] = Counter()
    for element in tree.iterfind("body//*"):
        if name := _selector_of(element):
            first.setdefault(name, element)
            counts[name] += 1
    texts = {name: words(first[name]) for name in list(first)[: 4 * MOST_CONTROLS]}
    fullest = sorted(filter(texts.get, texts), key=lambda name: -len(texts[name]) * counts[name])
    return Invalidated(
        f"页面上找不到{what}（{selector}），网站可能改版了。",
        code="layout_changed",
        hint="请管理员看看页面，换一个选择器。",
        controls=(f"{name} ×{counts[name]}，{len(texts[name])} 字：{texts[name][:40]}" for name in fullest),
    )


def _selector_of(element: HtmlElement) -> str:
    for mark, value in ((".", element.get("class", "")), ("#", element.get("id", ""))):
        if name := next(filter(_NAME.fullmatch, value.split()), None):
            return f"{element.tag}{mark}{name}"
    return element.tag if element.tag in ("article", "main") else ""
