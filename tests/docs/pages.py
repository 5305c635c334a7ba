"""The project's pages, read as Markdown."""

from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("README*.md", "docs/*.md", "examples/*/README.md")
    for path in ROOT.glob(pattern)
)


@cache
def tokens(page):
    """In reading order, with each inline token followed by its parts."""
    parsed = MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text("utf-8"))
    return [each for token in parsed for each in (token, *(token.children or ()))]


def fences(page, language):
    return [token for token in tokens(page) if token.type == "fence" and token.info == language]


def blocks(language):
    """A test's parameters: each block of every page."""
    return [
        pytest.param(page, fence.content, id=f"{page}:{fence.map[0] + 1}")
        for page in PAGES
        for fence in fences(page, language)
    ]


def targets(page):
    return [
        token.attrs.get("href") or token.attrs["src"] for token in tokens(page) if token.type in ("link_open", "image")
    ]
