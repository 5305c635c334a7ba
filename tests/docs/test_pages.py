"""Links lead somewhere, and the two READMEs say the same."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, fences, targets, tokens

READMES = ("README.md", "README.zh-CN.md")


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def leads_somewhere(page, target):
    link = urlsplit(target)
    path = (ROOT / page).parent / unquote(link.path) if link.path else ROOT / page
    return path.exists() and (not link.fragment or unquote(link.fragment) in anchors(path))


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    relative = [target for target in targets(page) if not urlsplit(target).scheme]
    assert [unquote(target) for target in relative if not leads_somewhere(page, target)] == []


def test_the_readme_leads_to_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(targets("README.md"))


def outline(page):
    return [token.tag for token in tokens(page) if token.type.endswith("_open") and token.block]


def links(page):
    return [target for target in targets(page) if target not in READMES]


def code(page):
    lines = (
        line for language in ("sh", "python") for each in fences(page, language) for line in each.content.split("\n")
    )
    return [line.partition("#")[0].rstrip() for line in lines]


@pytest.mark.parametrize("aspect", [outline, links, code])
def test_the_two_readmes_agree(aspect):
    english, chinese = map(aspect, READMES)
    assert english == chinese
