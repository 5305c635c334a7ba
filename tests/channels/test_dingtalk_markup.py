import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.channels.dingtalk.markup import markdown, pieces, size, title
from bot.channels.plain import unescape
from tests.emulators.dingtalk.chats import render

FRAGMENTS = [*'\\`*_~[]()<>&#;!-+=:|.@/" \t\n\n\n1a报😀', "http://a", "www.", "&lt;", "&#35;", "1. ", "    ", "---"]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


def words_by_line(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(texts)
def test_any_text_is_shown_as_it_was_written(text):
    shown = render(markdown(text))
    assert shown["markup"] == []
    assert words_by_line(shown["text"]) == words_by_line(text)
    assert words_by_line(unescape(markdown(text))) == words_by_line(text)


def test_the_renderer_would_notice_markup():
    assert {"strong_open", "link_open", "bare_link"} <= set(render("**a** [b](c) http://d")["markup"])


@pytest.mark.parametrize(
    "text", ["2026-03-02 ~ 2026-03-08", "-12.5%，¥1,234.50（R&D）", "销售_0302-0308(2).xlsx", "li@example.com"]
)
def test_everyday_text_needs_no_escape(text):
    assert markdown(text) == text


def test_blank_lines_and_indents_are_kept():
    assert render(markdown("合计\n\n    华东\n  华北"))["text"] == "合计\n\n    华东\n  华北"


def test_nothing_reads_as_a_mention_or_a_link_in_the_text_or_the_title():
    text = "@所有人 a@所有人 [点](http://www.a.cn) <a atId=1>"
    assert not re.search(r"@\w|://|www\.|<", markdown(text) + title(text))


@settings(derandomize=True, deadline=None, database=None)
@given(texts, st.integers(20, 80))
def test_pieces_fit_and_lose_nothing(text, limit):
    cut = list(pieces(text, limit))
    assert all(size(piece) <= limit for piece in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@pytest.mark.parametrize("character", ["报", "👩\u200d💻", "👍🏽", "e\u0301"])
def test_a_long_line_is_cut_between_characters(character):
    cut = list(pieces(character * 200, 103))
    assert "".join(cut) == character * 200
    assert {piece.replace(character, "") for piece in cut} == {""}
