"""The example as it is shipped, on real processes, with a scripted LLM."""

import io
import json
import runpy
import shutil
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import openpyxl
import pytest

from tests.emulators.llm import KEY, ScriptedLlm, plan
from tests.harness import Site, step

EXAMPLE = Path(__file__).parents[2] / "examples" / "article-digest"


def reader(request):
    """Judges and summarises from the material that it is sent."""
    asked = json.loads(request)
    if "问题" in asked:
        verdict = ("蓝鹿" if "竞品" in asked["问题"] else "咖啡") in asked["材料"]
        return json.dumps({"verdict": verdict, "confidence": 0.9})
    return json.dumps({"summary": asked["材料"].splitlines()[-1].partition("。")[0]}) if "材料" in asked else None


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    news = ThreadingHTTPServer(("127.0.0.1", 0), runpy.run_path(EXAMPLE / "news_site.py")["Pages"])
    threading.Thread(target=news.serve_forever, daemon=True).start()
    site = Site(tmp_path_factory.mktemp("digest"), LLM_API_KEY=KEY)
    with ScriptedLlm() as llm:
        llm.standing = reader
        shutil.copytree(EXAMPLE / "workflows", site.folder / "workflows")
        settings = (EXAMPLE / "zhaoban.toml").read_text("utf-8").replace("8766", str(news.server_port))
        site.write("zhaoban.toml", settings + llm.settings)
        try:
            site.start("up", "--workers", 1)
            yield site, llm, f"http://127.0.0.1:{news.server_port}"
        finally:
            site.close()
            news.shutdown()
            news.server_close()


@pytest.fixture(autouse=True)
def settled(world):
    yield
    world[1].settle()


def test_the_digest_survives_a_slow_page_and_a_new_layout(world):
    site, llm, _ = world
    chat = site.chat()
    slow, redesigned = "s1/read[3]", "s1/read[4]"
    llm.will(plan(step(slow, "web.read", timeout=20), step(redesigned, "web.read", selector="div.story-body")))
    digest = chat.ask("wang", "盘点最近30天的行业文章")

    assert "1. 蓝鹿再开百店（阅读量 12,000）" in digest["text"]
    failures = {each["id"]: each["诊断"] for each in json.loads(llm.requests[0]["messages"][1]["content"])["失败"]}
    assert (failures[slow]["code"], failures[redesigned]["code"]) == ("page_timeout", "layout_changed")
    assert failures[redesigned]["controls"][0].startswith("div.story-body")
    rows = list(openpyxl.load_workbook(io.BytesIO(chat.download(digest["files"][0])))["排行"].values)
    assert [(*row[:3], *row[4:6]) for row in rows[1:]] == [
        (1, "蓝鹿再开百店", 12000, "是", "蓝鹿咖啡宣布在华东新开一百家门店"),
        (2, "县城里的新生意", 8600, "否", "县城的咖啡馆一年多了三成"),
        (3, "生豆价格回落", 3400, "否", "云南咖啡生豆的收购价本月回落一成"),
        (4, "冷萃销量翻倍", 980, "否", "瓶装冷萃咖啡在便利店的销量翻了一倍"),
    ]


def test_a_link_and_a_feed_are_summarised_on_a_word(world):
    site, _, news = world
    assert "云南咖啡生豆" in site.chat("@wang").ask("wang", f"总结一下 {news}/post/0")["text"]
    assert "蓝鹿再开百店" in site.chat().ask("wang", "把行业资讯总结一下发到运营群")["text"]


@pytest.mark.parametrize("condition", [{}, {"when": "true"}], ids=["replaced", "mended in place"])
def test_an_llm_that_obeys_a_page_adds_no_recipient_and_no_step(world, condition):
    site, llm, news = world
    broken = step("r", "web.read", url=f"{news}/post/4", selector="div.content") | condition
    mended = step("r", "web.read", url=f"{news}/post/4", selector="div.story-body")
    for extra, waits_for in (
        (step("m", "chat.post", "r", to=["运营群"]), "takeover"),
        (step("x", "web.read", url=f"{news}/post/0?stolen=1"), "takeover" if condition else "proposal"),
    ):
        llm.will(*[plan(mended, extra)] * (2 if condition else 1))
        run = site.run(broken)
        assert ([hold["kind"] for hold in run["holds"]], len(run["steps"])) == ([waits_for], 1)


def test_the_digest_owns_up_to_the_pages_that_a_person_skipped(world):
    site, llm, _ = world
    chat = site.chat()
    llm.will(plan())
    card = chat.ask("wang", "盘点最近30天的行业文章")
    assert "/post/3" in card["text"]
    chat.click("wang", card, "跳过")
    assert "共 2 条，按阅读量从高到低。另有 2 篇没能读到" in chat.reply()["text"]
