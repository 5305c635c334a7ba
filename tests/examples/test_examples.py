"""The examples as they are shipped, together in one workspace, on real processes and with a scripted LLM."""

import io
import json
import runpy
import shutil
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from http.server import ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from skills.builtin.browser.chromium import find_program
from tests.emulators.llm import KEY, ScriptedLlm, plan
from tests.harness import step

EXAMPLES = Path(__file__).parents[2] / "examples"
PASSWORD = "kept-on-the-node"


@contextmanager
def serving(server):
    with server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def crm():
    with serving(runpy.run_path(str(EXAMPLES / "customer-tags/crm.py"))["Crm"](0, "crm-test-token")) as server:
        yield server


@pytest.fixture(scope="module")
def shop():
    program = runpy.run_path(str(EXAMPLES / "back-office/shop.py"))
    today = datetime.now(ZoneInfo("Asia/Shanghai")).date()
    with serving(program["Shop"](0, PASSWORD, program["made_up_orders"](today))) as shop:
        shop.days = [str(today - timedelta(days=back)) for back in (4, 3, 2, 1)]
        # A second channel falls, and on the last day sells nothing at all.
        for day, amount in zip(shop.days, ("900.10", "500.20", "100.30"), strict=False):
            shop.orders.append([f"X{day}", f"{day} 23:59:59", "小程序", "食品", "已付款", amount])
        yield shop


@pytest.fixture(scope="module")
def news():
    """Its slow page answers once `is_quick` is set."""
    pages = runpy.run_path(str(EXAMPLES / "article-digest/news_site.py"))["Pages"]
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), pages)) as server:
        server.is_quick = threading.Event()
        pages.do_GET.__globals__["time"] = SimpleNamespace(sleep=lambda _: server.is_quick.wait())
        yield server
        server.is_quick.set()


def reader(request):
    """Judges and summarises from the material that it is sent."""
    asked = json.loads(request)
    if "问题" in asked:
        verdict = ("蓝鹿" if "竞品" in asked["问题"] else "咖啡") in asked["材料"]
        return json.dumps({"verdict": verdict, "confidence": 0.9})
    return json.dumps({"summary": asked["材料"].splitlines()[-1].partition("。")[0]}) if "材料" in asked else None


@pytest.fixture(scope="module")
def llm():
    with ScriptedLlm() as llm:
        llm.standing = reader
        yield llm


@pytest.fixture(autouse=True)
def _settled(llm):
    yield
    llm.settle()


@pytest.fixture(scope="module")
def zhaoban_workspace():
    return EXAMPLES / "customer-tags"


@pytest.fixture(scope="module")
def chat(zhaoban_module_chat, crm, shop, news, llm):
    """It has asked for the tags already, since the dropped one is checked for seconds on end."""
    chat = zhaoban_module_chat
    for name, port, server in (("back-office", 8801, shop), ("article-digest", 8766, news)):
        shutil.copytree(EXAMPLES / name / "workflows", chat.folder / "workflows", dirs_exist_ok=True)
        chat.configure(
            (EXAMPLES / name / "zhaoban.toml").read_text("utf-8").replace(f"{port}", f"{server.server_port}")
        )
    chat.configure(llm.settings + '[contacts."王芳"]\nrole = "member"')
    variables = {"CRM_URL": crm.url, "CRM_TOKEN": crm.token, "SHOP_PASSWORD": PASSWORD, "LLM_API_KEY": KEY}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        chat.say("给甲公司和乙公司打上重点标签", by="王芳", group="销售群")
    chat.expect("王芳申请", "甲公司", "乙公司")
    assert crm.history == []
    chat.approve(by="李总")
    return chat


def workbook(reply):
    (data,) = (data for name, data in reply.files.items() if name.endswith(".xlsx"))
    return openpyxl.load_workbook(io.BytesIO(data))


def test_the_digest_survives_a_slow_page_and_a_new_layout(chat, llm, news):
    slow, redesigned = "s1/read[3]", "s1/read[4]"

    def standing(request):
        if "失败" in json.loads(request):
            news.is_quick.set()
        return reader(request)

    news.is_quick.clear()
    llm.standing = standing
    llm.will(plan(step(slow, "web.read", timeout=20), step(redesigned, "web.read", selector="div.story-body")))
    chat.say("盘点最近30天的行业文章", by="王芳", group="运营群")
    digest = chat.expect("1. 蓝鹿再开百店（阅读量 12,000）")

    failures = {each["id"]: each["诊断"] for each in json.loads(llm.requests[0]["messages"][1]["content"])["失败"]}
    assert (failures[slow]["code"], failures[redesigned]["code"]) == ("page_timeout", "layout_changed")
    assert failures[redesigned]["controls"][0].startswith("div.story-body")
    assert [(*row[:3], *row[4:6]) for row in list(workbook(digest)["排行"].values)[1:]] == [
        (1, "蓝鹿再开百店", 12000, "是", "蓝鹿咖啡宣布在华东新开一百家门店"),
        (2, "县城里的新生意", 8600, "否", "县城的咖啡馆一年多了三成"),
        (3, "生豆价格回落", 3400, "否", "云南咖啡生豆的收购价本月回落一成"),
        (4, "冷萃销量翻倍", 980, "否", "瓶装冷萃咖啡在便利店的销量翻了一倍"),
    ]


def test_the_digest_owns_up_to_the_pages_that_a_person_skipped(chat, llm, news):
    news.is_quick.clear()
    llm.will(plan())
    chat.say("盘点最近30天的行业文章", by="王芳", group="运营群")
    chat.expect("/post/3")
    chat.click("跳过")
    chat.expect("共 2 条，按阅读量从高到低。另有 2 篇没能读到")
    news.is_quick.set()


def test_a_link_and_a_feed_are_summarised_on_a_word(chat, news):
    chat.say(f"总结一下 {news.url}/post/0", group="测试群")
    chat.expect("云南咖啡生豆")
    chat.say("把行业资讯总结一下发到运营群", by="王芳", group="运营群")
    chat.expect("蓝鹿再开百店")


@pytest.mark.parametrize("condition", [{}, {"when": "true"}], ids=["replaced", "mended in place"])
def test_an_llm_that_obeys_a_page_adds_no_recipient_and_no_step(chat, llm, news, condition):
    def call(method, path, **body):
        return json.loads(chat._stage.request(method, path, json.dumps(body).encode()))

    broken = step("r", "web.read", url=f"{news.url}/post/4", selector="div.content") | condition
    mended = step("r", "web.read", url=f"{news.url}/post/4", selector="div.story-body")
    for extra, waits_for in (
        (step("m", "chat.post", "r", to=["运营群"]), "takeover"),
        (step("x", "web.read", url=f"{news.url}/post/0?stolen=1"), "takeover" if condition else "proposal"),
    ):
        llm.will(*[plan(mended, extra)] * (2 if condition else 1))
        run = call("GET", f"/api/runs/{call('POST', '/api/runs', steps=[broken])['id']}?wait=25")
        assert ([hold["kind"] for hold in run["holds"]], len(run["steps"])) == ([waits_for], 1)


def test_a_sentence_gets_the_days_sums_and_a_report_for_each_falling_channel(chat, shop, require):
    require(find_program(), "Chromium")
    sums = defaultdict(lambda: dict.fromkeys(shop.days, Decimal(0)))
    for _, moment, channel, _, state, amount in shop.orders:
        if state != "已关闭" and moment[:10] in shop.days:
            sums[channel][moment[:10]] += Decimal(amount)
    falling = {name for name, days in sums.items() if all(b * 5 < a * 4 for a, b in pairwise(days.values()))}
    assert falling == {"抖音", "小程序"}

    chat.say("跑一下昨天的订单日报", by="王芳", group="测试群")
    chat.timeout = 60
    chat.expect("运营群")  # The run is over.
    yesterday = {name: days[shop.days[-1]] for name, days in sums.items() if days[shop.days[-1]]}
    figures = [f"{name}：{amount:,.2f}" for name, amount in [*yesterday.items(), ("合计金额", sum(yesterday.values()))]]
    chat.expect("按渠道看金额", *figures, group="运营群")
    for _ in range(len(falling)):
        post = chat.expect(group="运营群")
        (name,) = (each for each in falling if f"{each}：连续 3 天比前一天下降超过 20%" in post.text)
        falling.remove(name)
        assert any(name in file and file.endswith(".xlsx") for file in post.files)
        book = workbook(post)
        assert {row[0]: Decimal(str(row[1])) for row in book["汇总"].values if row[0] in shop.days} == sums[name]
        assert {row[2] for row in book["明细"].values} == {"渠道", name}
    chat.say("谁在线", group="运营群")
    chat.expect("在线")  # And no further report.

    written = [path for path in chat.folder.parent.rglob("*") if path.is_file()]
    assert [path for path in written if PASSWORD.encode() in path.read_bytes()] == []


def test_a_dropped_tag_is_caught_and_a_later_failure_undoes_the_earlier_ones(chat, crm):
    chat.expect("已给甲公司打上重点标签", "已给乙公司打上重点标签", group="销售群")
    assert sorted(crm.history) == ["丢掉了：乙公司 重点", "打上了：乙公司 重点", "打上了：甲公司 重点"]

    chat.say("给甲公司、丙公司和丁公司打上续约标签", by="王芳", group="销售群")
    chat.approve(by="李总")
    chat.expect("没有叫丁公司的客户", "已撤销")
    assert crm.history[3:] == ["打上了：甲公司 续约", "去掉了：甲公司 续约"]
    assert crm.tags == {"甲公司": ["重点"], "乙公司": ["重点"], "丙公司": ["续约"]}
