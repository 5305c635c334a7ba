"""Events and rules on a running site: webhooks, folders, live files, cards and commands."""

import hashlib
import hmac
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from urllib.parse import quote

import pytest

from benchmarks.rules import measure
from tests.harness import until

SETTINGS = """
[rules]
recording = 100

[datasets."工资"]
source = "pay.csv"
people = ["李总"]

[sources.shop]
token = "shop-token"
id = "data.refund_no"
object = "data.order_no"
time = "created"

[sources.bank]
secret = "bank-secret"

[sources.pay]
dataset = "工资"

[sources.drop]
folder = "drop"
settle = 0

[sources.stores]
folder = "stores"
settle = 0
rows = true
object = "门店"

[sources.sheets]
folder = "sheets"
settle = 0
rows = true
object = "渠道"
time = "日期"
"""

PLUGIN = '''
from zhaoban import Context, NotDone, skill

@skill("ledger.book")
def book(ctx: Context, order: str) -> None:
    """记账"""
    if order.startswith("bad") and not (ctx.folder / "mended").exists():
        raise NotDone("账本锁住了。", passing=False)

def note(ctx, line):
    with (ctx.folder / "stock.log").open("a") as file:
        file.write(line + "\\n")
    return (ctx.folder / "stock.log").read_text().split()

@skill("stock.hold")
def hold(ctx: Context, order: str) -> None:
    """占库存"""
    if note(ctx, "try").count("try") == 1:
        raise NotDone("仓库正忙。", passing=True)
    note(ctx, "held")
    raise ConnectionError("the answer was lost")

@hold.verify
def is_held(ctx: Context, order: str) -> bool:
    return "held" in (ctx.folder / "stock.log").read_text()

@hold.undo
def release(ctx: Context, order: str) -> None:
    note(ctx, "released")
'''

REFUNDS = """
name: 大额退款
source: refunds
when: payload.amount > 10000.0      # CEL
priority: 10
steps:
  - {skill: chat.post, params: {to: [运营群], text: "订单 ${object} 退款 ${payload.amount} 元"}}
"""


@pytest.fixture(scope="module")
def site(shared_lab):
    shared_lab.write("zhaoban.toml", SETTINGS, "a")
    shared_lab.write("plugins/ledger.py", PLUGIN)
    shared_lab.write("rules/refunds.yaml", REFUNDS)
    for name in ("drop", "sheets"):
        (shared_lab.folder / name).mkdir()
    shared_lab.start("up", "--workers", 1)
    return shared_lab


def send(site, source, key, subject, **payload):
    return site.post(f"/api/events/{source}", {"id": key, "object": subject, "payload": payload})


def publish(site, name, source, text="${object}", **keys):
    steps = [{"skill": "chat.post", "params": {"to": ["运营群"], "text": text}}]
    written = json.dumps({"name": name, "source": source, "steps": steps} | keys, ensure_ascii=False)
    response = site.request("PUT", f"/api/rules/{quote(name)}", {"text": written})
    assert response.status == 200, response.json()


def heard(chat, words):
    return until(lambda: [each for each in chat.replies() if words in each["text"]], what=chat.replies)


def test_a_matching_event_posts_once(site):
    ops = site.chat()
    assert send(site, "refunds", "r1", "A1", amount=10000) == {"id": "r1", "duplicate": False}
    assert not send(site, "refunds", "r2", 20270102123456789, amount=12000.0)["duplicate"]
    assert send(site, "refunds", "r2", 20270102123456789, amount=12000.0)["duplicate"]
    send(site, "refunds", "r3", 20270102123456789, amount=10001)
    assert ops.reply()["text"] == "订单 20270102123456789 退款 12000 元"
    assert ops.reply()["text"] == "订单 20270102123456789 退款 10001 元"
    page = site.get("/api/events?source=refunds&object=20270102123456789&limit=1")
    rest = site.get(f"/api/events?source=refunds&object=20270102123456789&before={page['next']}")
    assert [event["id"] for event in page["events"] + rest["events"]] == ["r3", "r2"]
    verdicts = site.get(f"/api/rules/{quote('大额退款')}/verdicts")["verdicts"]
    assert [(each["event"]["id"], each["version"]) for each in verdicts] == [("r3", 1), ("r2", 1)]


def test_a_source_has_its_own_token_or_signature_and_its_bytes_are_kept(site):
    body = b'{ "data": {"refund_no": 7, "order_no": "B\\u0031"},\r\n "created": 1798761600000, "x": 1.50 }'
    assert site.request("POST", "/api/events/shop", body, token="wrong").status == 401
    assert site.request("POST", "/api/events/refunds", body, token="shop-token").status == 401
    assert site.request("POST", "/api/events/shop", body, token="shop-token").json() == {"id": "7", "duplicate": False}
    (event,) = site.get("/api/events?source=shop&id=7")["events"]
    assert (event["object"], event["time"]) == ("B1", "2027-01-01T08:00:00+08:00")
    assert site.request("GET", f"/api/events/{event['number']}/raw").data == body
    assert site.request("GET", "/api/events", token="shop-token").status == 401

    body = b'{"id": "1", "object": "o", "payload": {}}'
    signed = {"X-Signature": "sha256=" + hmac.new(b"bank-secret", body, hashlib.sha256).hexdigest()}
    assert site.request("POST", "/api/events/bank", body, token="").status == 401
    assert site.request("POST", "/api/events/bank", body + b" ", token="", headers=signed).status == 401
    assert site.request("POST", "/api/events/bank", body, token="", headers=signed).status == 200


def test_bad_events_are_refused_with_their_cause(site):
    for path, body, status, cause in (
        ("x", b"{", 400, "JSON"),
        ("x", b'{"object": "o", "payload": {}}', 400, "缺少 id"),
        ("x", b" " * 1_000_001, 413, "1 MB"),
        ("x/batch", b'[{"id": 1, "object": 1, "payload": {}}, {"id": 2}]', 400, "第 2 条"),
    ):
        response = site.request("POST", f"/api/events/{path}", body)
        assert (response.status, cause in response.json()["error"]) == (status, True)
    assert site.get("/api/events?source=x")["events"] == []


def test_a_saved_file_takes_effect_and_a_broken_one_leaves_it_serving(site):
    ops, admin = site.chat(), site.chat("@zhang")
    text = REFUNDS.replace("大额退款", "live").replace("refunds", "live")
    site.write("rules/live.yaml", text)
    until(lambda: site.request("GET", "/api/rules/live").status == 200)
    site.write("rules/live.yaml", text.replace("> 10000.0", "> > 1"))
    until(lambda: "第 4 行" in str(site.get("/api/rules")["problems"]))
    send(site, "live", "1", "L1", amount=10000.5)
    send(site, "live", "2", "L2")
    assert ops.reply()["text"] == "订单 L1 退款 10000.5 元"
    heard(admin, "rules/live.yaml 第 4 行")
    heard(admin, "没有 'amount'")


def test_an_unsure_judgement_goes_to_the_owner_and_keeps_the_objects_order(site):
    ops, owner = site.chat(), site.chat("@wang")
    when = 'payload.星 > 3 || text.judge(payload.评论, "顾客是不是生气了")'
    publish(site, "评论", "reviews", "${id}", when=when, owner="王芳")
    send(site, "reviews", "first", "shop", 星=1, 评论="等了十天还没到")
    send(site, "reviews", "second", "shop", 星=5, 评论="好")
    card = owner.reply()
    assert "等了十天还没到" in card["text"]
    owner.click("wang", card, "是的")
    assert [ops.reply()["text"], ops.reply()["text"]] == ["first", "second"]
    verdict = site.get(f"/api/rules/{quote('评论')}/verdicts")["verdicts"][1]
    assert verdict["inputs"]["judgements"][0]["person"] == "王芳"


def test_an_action_is_retried_verified_and_undone(site):
    steps = [{"skill": skill, "params": {"order": "${object}"}} for skill in ("stock.hold", "ledger.book")]
    publish(site, "stock", "stock", steps=steps, on_failure="undo")
    send(site, "stock", "1", "bad")
    until(lambda: site.get("/api/rules/stock")["counts"]["failed"])
    assert (site.folder / "stock.log").read_text().split() == ["try", "try", "held", "released"]


def test_overload_gets_429_and_what_was_acknowledged_is_kept(site):
    batches = [[{"id": f"{name}{n}", "object": "o", "payload": {}} for n in range(100)] for name in "ab"]
    with closing(sqlite3.connect(site.folder / "state/zhaoban.db")) as database, ThreadPoolExecutor() as pool:
        database.execute("BEGIN IMMEDIATE")  # As a slow disk would, it keeps the first batch waiting.
        answers = as_completed([pool.submit(site.request, "POST", "/api/events/rush/batch", each) for each in batches])
        refused = next(answers).result()
        database.rollback()
        assert (refused.status, refused.json()["code"], next(answers).result().status) == (429, "overloaded", 200)
    assert sorted(site.post("/api/events/rush/batch", each)["recorded"] for each in batches) == [0, 100]


def test_a_column_added_to_a_sheet_does_not_make_its_rows_new(site):
    def objects():
        return [event["object"] for event in site.get("/api/events?source=stores")["events"]]

    site.write("stores/list.csv", "门店,金额\n东店,1\n")
    until(objects)
    site.write("stores/list.csv", "备注,金额,门店\n,1,东店\n新开,2.5,西店\n")
    until(lambda: "西店" in objects())
    assert objects() == ["西店", "东店"]


def test_a_bad_hour_costs_three_cards_and_a_count(site):
    owner = site.chat("@li")
    publish(
        site, "记账", "orders", owner="李总", steps=[{"skill": "ledger.book", "params": {"order": "${payload.no}"}}]
    )
    events = [{"id": n, "object": f"bad{n}", "payload": {"no": f"bad{n}"}} for n in range(8)]
    events += [
        {"id": "behind", "object": "bad0", "payload": {"no": 1}},
        {"id": "free", "object": "x", "payload": {"no": 2}},
    ]
    assert site.post("/api/events/orders/batch", events) == {"recorded": 10, "duplicates": 0}

    def counts():
        return site.get(f"/api/rules/{quote('记账')}")["counts"]

    until(lambda: (counts()["waiting"], counts()["completed"]) == (5, 1), what=counts)
    site.write("mended", "")
    for run in site.get("/api/runs?state=waiting")["runs"]:
        site.decide(run["id"], "retry")
    until(lambda: counts()["completed"] == 10, what=counts)
    heard(owner, "不再逐个发卡片")
    assert sum("账本锁住了" in each["text"] for each in owner.replies()) == 3


def test_limited_events_reach_only_those_who_may_see_them(site):
    text = REFUNDS.replace("大额退款", "pay").replace("refunds", "pay")
    refusal = site.request("PUT", "/api/rules/pay", {"text": text}).json()["error"]
    assert "第 7 行：「工资」数据有权限限制，不能发到运营群" in refusal
    publish(
        site, "pay", "pay", steps=[{"skill": "chat.remind", "params": {"who": ["${object}"], "text": "${payload.n}"}}]
    )
    send(site, "pay", "1", "王芳", n=31415)
    send(site, "pay", "2", "李总", n=27182)
    heard(site.chat("@li"), "27182")
    heard(site.chat("@zhang"), "规则「pay」有 1 条事件没有办成")
    assert not any("31415" in each["text"] for chat in ("@wang", "@zhang") for each in site.chat(chat).replies())


def test_a_file_is_taken_only_when_whole_and_steps_can_read_it(site):
    ops = site.chat()
    steps = [
        {"id": "read", "skill": "data.read", "params": {"file": "${payload.file}"}},
        {
            "skill": "chat.post",
            "params": {"to": ["运营群"], "text": "${object}：${steps.read.rows} 行"},
            "inputs": {"content": []},
        },
    ]
    publish(site, "文件", "drop", steps=steps)
    with (site.folder / "drop/slow.csv").open("w", encoding="utf-8") as slow:
        print("订单,金额\nA,1", file=slow, flush=True)
        site.write("drop/quick.csv.part", "订单,金额\nB,1\n")
        (site.folder / "drop/quick.csv.part").rename(site.folder / "drop/quick.csv")
        assert ops.reply()["text"] == "quick.csv：1 行"
        print("A2,2", file=slow)
    assert ops.reply()["text"] == "slow.csv：2 行"


def test_rows_are_events_with_a_history_and_a_backtest_does_nothing(site, tmp_path):
    ops = site.chat()
    publish(site, "下降", "sheets", "${object} ${payload.日期} ${payload.销售额}", when='fell("销售额", 20, 3)')
    rows = [
        f"2026/12/{day},天猫,{a}\n2026/12/{day},京东,{b}\n"
        for day, a, b in zip(range(1, 5), (1000, 700, 500, 300.5), (1000, 820, 680, 560), strict=True)
    ]
    site.write("sheets/sales.csv", "日期,渠道,销售额\n" + "".join(rows[:3]))
    until(lambda: len(site.get("/api/events?source=sheets")["events"]) == 6)
    site.write("sheets/sales.csv", rows[3], "a")
    assert ops.reply()["text"] == "天猫 2026-12-04 300.5"

    draft = tmp_path / "draft.yaml"
    draft.write_text(site.get(f"/api/rules/{quote('下降')}")["text"].replace(", 20,", ", 15,"), "utf-8")
    runs = site.get("/api/runs")["runs"][0]["id"]
    done = site.command("rules", "backtest", draft, "--days", 3660)
    shown = done.stdout + done.stderr
    assert "京东  现在：不触发  改后：触发「下降」" in shown
    assert "8 条事件，其中 1 条会不同" in shown
    assert site.get("/api/runs")["runs"][0]["id"] == runs
    assert "下降  sheets  优先级 0  第 1 版  触发 1" in site.command("rules").stdout


def test_a_file_that_cannot_be_used_is_told_and_holds_up_no_other(site):
    site.write("sheets/a.json", '{"id": 1')
    site.write("sheets/b.csv", "日期,渠道,销售额\n")
    site.write("sheets/c.csv", "日期,渠道,销售额,手机\n2026-12-05,抖音,1,13800138000\n")
    heard(site.chat("@zhang"), "a.json 没有收下")
    (event,) = until(lambda: site.get(f"/api/events?source=sheets&object={quote('抖音')}")["events"])
    assert event["payload"] == {"日期": "2026-12-05", "渠道": "抖音", "销售额": 1, "手机": "138****8000"}
    assert "b.csv" not in site.coordinator.log.read_text()


def test_a_killed_coordinator_loses_repeats_and_reorders_nothing(tmp_path):
    figures = measure(tmp_path, count=3000, sources=2, batch=1, seed=1)
    assert (figures.problems, figures.effects > 100, figures.sent_again > 0) == ([], True, True)
