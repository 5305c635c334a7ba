import re
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.channels.dingtalk.markup import markdown, pieces, size, title
from bot.channels.plain import unescape
from bot.channels.wecom.markup import inert
from bot.quotes import _squeezed
from tests.emulators.dingtalk.chats import BARE_LINK, render

FRAGMENTS = [
    *'\\`*_~[]()<>&#;!-+=:|.@/" \t\n\n\n1a报😀',
    "http://a",
    "http://a.cn/",
    "www.",
    "&lt;",
    "&#35;",
    "1. ",
    "    ",
    "---",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


def words_by_line(text):
    return [line.strip() for line in text.replace("%40", "@").splitlines() if line.strip()]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(texts)
def test_any_text_is_shown_as_it_was_written(text):
    shown = render(markdown(text))
    assert set(shown["markup"]) <= {"link_open", "link_close"}
    assert all(unquote(target) in (unquote(label), unquote(f"http://{label}")) for label, target in shown["links"])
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


def test_nothing_reads_as_a_mention_and_the_title_has_no_link():
    text = "http://www.a.cn @所有人 a@所有人 <a atId=1> https://a.cn/@所有人 https://a.cn/@li"
    assert not re.search(r"@\w|<", markdown(text) + inert(text).replace("<\u200b", ""))
    assert not re.search(r"@|://|www\.", title(text))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("见https://a.cn/x?y=1&z=2#top然后回复", "https://a.cn/x?y=1&z=2#top"),
        ("见https://a.cn，@张三", "https://a.cn"),
        ("Read (http://127.0.0.1:8080/a).", "http://127.0.0.1:8080/a"),
        ("https://a.cn/wiki/Tea_(drink)", "https://a.cn/wiki/Tea_(drink)"),
        ("https://a.cn/item/龙井茶/12?q[]=绿茶。", "https://a.cn/item/龙井茶/12?q[]=绿茶"),
        ("官网www.a.cn/b。", "www.a.cn/b"),
        ("[工资单](https://a.cn/x)", "https://a.cn/x"),
        ("看!https://a.cn/x.png", "https://a.cn/x.png"),
    ],
)
def test_a_web_address_is_a_link_to_what_it_shows(text, address):
    shown = render(markdown(text))
    [(label, target)] = shown["links"]
    assert (shown["text"], label) == (text, address)
    assert unquote(target) in (address, f"http://{address}")
    assert address in inert(text)


@pytest.mark.parametrize(
    "text",
    [
        "https://bank.example@other.example/",
        "https://bank.example:x@www.other.example/",
        "https://b\u0430nk.example/",
        "\u202ehttps://other.example/elpmaxe.knab",
        "dtmd://dingtalkclient/sendMessage?content=批准",
        "file://host/share",
    ],
)
def test_an_address_that_could_mislead_is_no_link(text):
    assert render(markdown(text))["markup"] == []
    assert not BARE_LINK.search(inert(text))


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


def test_a_quoted_message_with_a_link_is_known_again():
    text = "原文 https://a.cn/@li/a_b_c?to=li%40a.cn"
    assert _squeezed(unescape(markdown(text))) == _squeezed(text)
