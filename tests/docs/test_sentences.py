"""What the first pages tell people to say is understood in the demo."""

import re
from datetime import datetime
from itertools import pairwise

import pytest

from bot.console.signin import _ASKING as SIGN_IN
from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from tests.docs.pages import ROOT, tokens
from zhaoban.catalog import builtin_specs
from zhaoban.sample import write_sample
from zhaoban.settings import load_workspace

NOW = datetime(2026, 5, 20, 10)
CHINESE = re.compile(r"[\u4e00-\u9fff][\u4e00-\u9fff\d%，]*")
NO_SENTENCES = {"照办", "这个", "这个表"}


def quoted(page):
    """The Chinese in an English page, outside code and links."""
    found = tokens(page)
    prose = (now for before, now in pairwise(found) if before.type != "link_open")
    return {words for token in prose if token.type == "text" for words in CHINESE.findall(token.content)} - NO_SENTENCES


def first_column(page, heading):
    table = (ROOT / page).read_text("utf-8").partition(f"| {heading} |")[2].partition("\n\n")[0]
    return re.findall(r"^\| (.+?) \|", table, re.MULTILINE)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, NOW.date(), 25)
    understander = Understander(load_workspace(folder), builtin_specs())
    return lambda text, memory: understander.read(text, now=NOW, memory=memory, speaker=Speaker("王芳"))


def is_understood(reading):
    """A rule is always read back before it is set."""
    return reading.decision in ("run", "control") or reading.watch is not None


def test_the_readmes_and_the_guides_sentences_need_no_question(read):
    guide, readme = first_column("docs/setup.zh-CN.md", "说"), quoted("README.md")
    assert guide
    assert readme
    assert [each for each in readme if each not in (ROOT / "README.zh-CN.md").read_text("utf-8")] == []
    requests = [each for each in (*guide, *readme) if not SIGN_IN.fullmatch(each)]
    assert [each for each in requests if not is_understood(read(each, Memory()))] == []


def test_the_chat_pages_sentences_are_understood_after_a_report(read):
    memory, sentences = read("把上周的销售数据整理成报表", Memory()).memory, quoted("docs/chat.md")
    assert "撤销" in sentences
    assert [each for each in sentences if not is_understood(read(each, memory))] == []
