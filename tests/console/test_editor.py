"""The editor, and the pages of rules and schedules, in a real browser."""

import json
import re

from playwright.sync_api import expect

from tests.browsing import PHONE, press
from tests.console.visitor import Visitor
from tests.harness import step, until

BY_HAND = """\
# 王芳写的
name: greet
description: 打招呼
steps:
  # 先复述一遍
  - {id: echo, skill: t.echo, node: local-1, params: {value: {深: [1.50, "${1 + 1}"]}}}
  - skill: chat.post
    params: {to: [运营群], text: 早}   # 别太长
"""


def pick(page, menu, option):
    page.get_by_label(menu, exact=True).last.select_option(label=option)


def publish(page, version):
    press(page, "发布")
    expect(page.get_by_text(f"已发布第 {version} 版")).to_be_visible()
    expect(page.get_by_text("已发布", exact=True)).to_be_visible()


def test_a_workflow_is_drawn_tried_published_and_started_by_a_sentence(office, console):
    page, ops, leads = console("workflows"), office.chat("ops"), office.chat("leads")
    earlier = leads.replies()
    press(page, "新建流程", role="link")
    press(page, "名称和说法", role="tab")
    page.get_by_label("它做什么").fill("发渠道战报")
    press(page, "＋ 添加参数")
    page.get_by_label("参数名").fill("口号")
    page.get_by_label("说法").fill("发渠道战报口号是{口号}")

    press(page, "步骤", role="tab")
    press(page, "取数据")
    pick(page, "数据", "战绩")
    pick(page, "时间", "昨天")
    press(page, "＋ 添加步骤", "汇总")
    pick(page, "添加分组", "小组")
    page.locator("[data-step=fetch]").click()
    press(page, "＋ 添加步骤")
    page.get_by_label("插在中间").uncheck()
    press(page, "发到群里")
    expect(page.locator("[data-step=post][data-tone=bad]")).to_contain_text("发给")
    page.locator("[data-step=summarize] [port=out]").drag_to(page.locator("[data-step=post] .box"), steps=5)
    expect(page.get_by_role("button", name="2. 汇总", pressed=True)).to_be_visible()
    pick(page, "添加发给", "管理群")
    page.get_by_role("textbox", name="内容").fill("<b>${1 + 1}</b>：")
    pick(page, "插入…", "口号")
    page.get_by_label("＋ 添加条件").select_option(label="行数")
    pick(page, "比较", "大于")
    page.get_by_label("值", exact=True).fill("0")

    press(page, "试运行")
    page.get_by_role("dialog").get_by_label("口号").fill("试试")
    press(page, "开始试运行")
    expect(page.locator(".trial > li")).to_contain_text([str(office.yesterday), "755", "<b>${1 + 1}</b>：试试"])
    expect(page.locator(".trial .badge")).to_have_text(["已试过", "已试过", "正式运行时会做"])
    press(page, "关闭")
    press(page, "名称和说法", role="tab")
    page.get_by_label("试一句").fill("发渠道战报，口号是冲刺")
    press(page, "试一试")
    expect(page.get_by_text("听懂了")).to_contain_text("口号：冲刺")
    publish(page, 1)
    assert leads.replies() == earlier

    ops.say("wang", "发渠道战报，口号是冲刺")
    posted = leads.reply()["text"]
    assert "<b>${1 + 1}</b>：冲刺" in posted
    assert "755" in posted
    assert [each["person"] for each in office.get("/api/workflows/flow1/versions")["versions"]] == ["张总"]


def test_a_rule_is_made_fires_and_is_rolled_back(office, console):
    def refund(order, amount):
        event = {"id": order, "object": order, "payload": {"金额": amount}}
        assert office.request("POST", "/api/events/refunds", event).status < 300

    refund("A0", 20000)
    page, ops = console("rules"), office.chat("leads")
    press(page, "新建规则", role="link")
    page.get_by_label("规则名称").fill("大额退款")
    page.get_by_label("事件来源").fill("refunds")
    page.get_by_label("事件来源").blur()
    pick(page, "＋ 添加条件", "金额")
    pick(page, "比较", "大于")
    page.get_by_label("值", exact=True).fill("10000")
    press(page, "步骤", role="tab")
    press(page, "发到群里")
    pick(page, "添加发给", "管理群")
    page.get_by_role("textbox", name="内容").fill("大额退款：")
    pick(page, "插入…", "对象")
    press(page, "试运行", "开始试运行")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("会触发它.*大额退款：A0"))
    pick(page, "用哪条事件", "自己编一条…")
    page.get_by_role("dialog").get_by_label("对象").fill("Z9")
    page.get_by_role("dialog").get_by_label("金额").fill("9999")
    press(page, "开始试运行")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("不会触发它.*大额退款：Z9"))
    press(page, "关闭")
    publish(page, 1)

    refund("A1", 12000.5)
    assert "大额退款：A1" in ops.reply()["text"]
    press(page, "判定记录", role="tab")
    expect(page.get_by_role("row", name="A1")).to_contain_text(re.compile("命中.*第 1 版.*已完成"))

    press(page, "条件", role="tab")
    page.get_by_label("值", exact=True).fill("15000")
    press(page, "回测", "开始回测")
    expect(page.get_by_role("dialog").get_by_role("row", name="A1")).to_contain_text(re.compile("命中.*不处理"))
    press(page, "关闭")
    publish(page, 2)
    refund("A2", 12000)
    until(lambda: not office.get("/api/rules")["backlogs"]["events"])
    press(page, "版本", role="tab")
    press(page, "回滚到这一版", "回滚")
    expect(page.locator(".version").first).to_contain_text(re.compile("第 3 版.*正在使用"))
    refund("A3", 12000)
    assert "大额退款：A3" in ops.reply()["text"]


def test_an_owner_is_led_to_a_rules_question_and_an_admin_makes_up_for_what_was_held(office, console):
    def review(order):
        event = {"id": order, "object": "甲店", "payload": {"评论": order}}
        assert office.request("POST", "/api/events/reviews", event).status < 300

    rule = {"name": "投诉", "source": "reviews", "owner": "王芳", "cooldown": "1h"}
    rule |= {"when": 'text.judge(payload.评论, "是不是投诉")', "steps": [step("a", "t.echo")]}
    assert office.request("PUT", "/api/rules/投诉", {"text": json.dumps(rule)}).status == 200
    review("还行")
    until(lambda: office.get("/api/overview")["matters"])
    assert Visitor.by_chat(office, "zhao").get("/api/overview")["matters"] == []
    page = console("", "wang")
    page.get_by_role("link", name="规则「投诉」有 1 条事件拿不准").click()
    press(page, "不是")
    review("受潮")
    expect(page.locator("tr", has_text="还行")).to_contain_text("判断为否")
    press(page.locator("tr", has_text="受潮"), "是")
    expect(page.locator("tr", has_text="受潮")).to_contain_text("命中")
    expect(page.get_by_role("button", name="补做…")).to_have_count(0)
    assert not [run for run in office.get("/api/runs")["runs"] if run["cause"].startswith("judge:")]

    rule |= {"when": "true"}
    assert office.request("PUT", "/api/rules/投诉", {"text": json.dumps(rule)}).status == 200
    review("漏发")
    page = console("rules/投诉/verdicts")
    expect(page.locator("tr", has_text="漏发")).to_contain_text("被限流")
    press(page, "补做…", "补做")
    expect(page.locator("tr", has_text="漏发")).to_contain_text(re.compile("命中.*(已完成|进行中|排队中)"))


def test_a_file_written_by_hand_is_edited_on_a_phone_and_nobody_loses_work(office, console):
    office.write("workflows/打招呼.yaml", BY_HAND)
    until(lambda: office.get("/api/workflows/greet/versions")["versions"])
    page, path = console("workflows/greet", device=PHONE), office.folder / "workflows/打招呼.yaml"
    page.locator("[data-step=step2]").tap()
    page.get_by_role("textbox", name="内容").fill("早上坏")
    page.keyboard.press("Backspace")
    page.keyboard.type("好")
    press(page, "1. 复述")
    press(page, "YAML", role="tab")
    expect(page.get_by_role("textbox", name="YAML")).to_have_value(re.compile(r"after: \[\]"))
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    press(page, "步骤", role="tab")
    page.locator("[data-step=step2]").tap()
    press(page, "1. 复述")
    assert page.evaluate("view.scrollWidth <= view.clientWidth")

    path.write_text(BY_HAND + "# 赵加的\n", "utf-8")
    press(page, "发布")
    expect(page.get_by_role("dialog").locator(".removed").last).to_contain_text("赵加的")
    assert "赵加的" in path.read_text("utf-8")
    press(page, "仍然发布")
    expect(page.get_by_text("已发布第 3 版")).to_be_visible()
    assert path.read_text("utf-8").startswith(BY_HAND.split("text: 早")[0] + "text: 早上好}")
    assert "# 别太长" in path.read_text("utf-8")
    versions = office.get("/api/workflows/greet/versions")["versions"]
    assert [each["text"] for each in versions[1:]] == [BY_HAND + "# 赵加的\n", BY_HAND]

    assert office.post("/api/workflows/greet/rollback", {"version": 1})["version"] == 4
    assert path.read_text("utf-8") == BY_HAND


def test_a_schedule_is_paused_retimed_run_handed_over_and_deleted(office, console):
    post = step("a", "chat.post", to=["管理群"], text="开会了")
    made = {"when": "每周一早上九点", "description": "周会提醒", "sender": "wang", "chat": "ops", "steps": [post]}
    address, leads = f"schedules/{office.post('/api/schedules', made)['id']}", office.chat("leads")
    page = console("schedules", "wang")
    expect(page.get_by_role("row", name="周会提醒")).to_contain_text("周一 09:00")
    press(page, "暂停")
    expect(page.get_by_role("row", name="周会提醒")).to_contain_text("已暂停")
    press(page, "恢复")
    press(page, "周会提醒", role="link")
    press(page, "改时间")
    page.get_by_label("什么时候").fill("每周五下午三点")
    press(page, "确定")
    expect(page.locator(".facts")).to_contain_text("周五 15:00")
    press(page, "立即运行", "运行")
    assert "开会了" in leads.reply()["text"]
    headers = {"X-CSRF-Token": page.request.get(f"{office.url}/api/session").json()["csrf"]}
    for path in ("workflows/mine", "editor/rules/mine"):
        assert page.request.put(f"{office.url}/api/{path}", data={"text": BY_HAND}, headers=headers).status == 403

    page = console(address)
    press(page, "转交")
    pick(page, "交给谁", "李总")
    press(page, "确定")
    expect(page.locator(".facts")).to_contain_text("李总")
    press(page, "删除", "删除")
    expect(page.get_by_text("还没有定时任务")).to_be_visible()


def test_a_hand_edit_becomes_a_version_and_a_deleted_workflow_can_come_back(office):
    def listed():
        return {each["name"]: each.get("version") for each in office.get("/api/workflows")["workflows"]}

    for number in (1, 2):
        office.write("workflows/inner.yml", workflow(step("a", "t.echo", value=number), name="inner"))
        until(lambda number=number: listed()["inner"] == number)
    outer = {"text": workflow(step("a", "inner"), name="outer")}
    until(lambda: office.request("PUT", "/api/workflows/outer", outer).status == 200)
    assert office.request("PUT", "/api/workflows/outer", outer).status == 409
    rule = {"name": "用户", "source": "calls", "steps": [step("a", "inner")]}
    assert office.request("PUT", "/api/rules/用户", {"text": json.dumps(rule)}).status == 200
    number = office.post("/api/schedules", {"when": "每周一早上九点", "steps": [step("a", "inner")]})["id"]
    callers = {
        "流程「outer」": "workflows/outer",
        "规则「用户」": "rules/用户",
        f"定时任务 {number}": f"schedules/{number}",
    }
    for name, path in callers.items():
        refused = office.request("DELETE", "/api/workflows/inner")
        assert (refused.status, name in refused.json()["error"]) == (409, True)
        assert office.request("DELETE", f"/api/{path}").status == 200
    assert office.request("DELETE", "/api/workflows/inner").status == 200
    assert not listed().keys() & {"inner", "outer"}
    office.post("/api/workflows/inner/rollback", {"version": 1})
    assert office.run(step("a", "inner"))["steps"][0]["output"] == 1


def workflow(*steps, **fields):
    return json.dumps({"name": "trial", "steps": steps} | fields, indent=1)


def test_a_dry_run_reads_but_has_no_effect_and_does_not_guess(office):
    text = workflow(
        step("note", "t.write", text="${params.words}"),
        step("read", "t.read", "note"),
        step("pay", "t.pay", "read", name="${steps.read}"),
        step("tag", "crm.tag", customer="${item}", label="重点") | {"for_each": "['甲', '乙']"},
        step("next", "t.echo", "pay") | {"when": "steps.pay == '已付'"},
        step("last", "t.book", "next", name="booked"),
        step("never", "t.book", "read", name="booked") | {"when": "steps.read == ''"},
        params={"words": {}},
    )
    before = set(office.witness.iterdir()), office.lines("tags"), office.get("/api/runs")["runs"]
    steps = office.post("/api/editor/workflows/trial", {"text": text, "params": {"words": "paid"}})["steps"]
    tried = {each["id"]: each for each in steps}
    assert {name: each["state"] for name, each in tried.items()} == {
        **dict.fromkeys(["note", "read"], "done"),
        **dict.fromkeys(["pay", "tag", "tag[0]", "tag[1]"], "would"),
        **dict.fromkeys(["next", "last"], "unknown"),
        "never": "skipped",
    }
    assert (tried["pay"]["params"], tried["tag[1]"]["params"]["customer"]) == ({"name": "paid"}, "乙")
    assert "李总" in tried["tag"]["notes"][0]
    assert (set(office.witness.iterdir()), office.lines("tags"), office.get("/api/runs")["runs"]) == before
    assert office.look(tried["read"]["run"])["state"] == "completed"

    failing = workflow(step("a", "t.refuse", reason="不行"), step("b", "t.pay", "a", name="paid"))
    first, second = office.post("/api/editor/workflows/trial", {"text": failing})["steps"]
    assert (first["state"], first["text"], second["state"]) == ("failed", "不行", "unreached")


def test_each_fault_is_on_its_step_and_keeps_the_workflow_from_being_published(office):
    def faults(text):
        found = office.post("/api/editor/workflows/check", {"text": text})["faults"]
        assert office.request("PUT", "/api/workflows/trial", {"text": text}).status == 400
        assert not [each for each in found if re.search("[a-z]+ [a-z]+ ", each["message"])]
        return [(each["step"], each["param"]) for each in found]

    fine = step("fine", "t.echo")
    assert faults(
        workflow(
            step("a", "chat.post", text="早"),
            step("b", "no.such", "a"),
            fine,
            step("c", "chat.post", to=["没有的群"]),
            step("d", "t.echo", value="${steps.fine}"),
        )
    ) == [("a", "to"), ("b", None), ("c", None), ("d", None)]
    assert faults(workflow(fine, step("e", "t.echo") | {"when": "1 >"}, step("f", "t.echo"))) == [("e", None)]
    assert faults(workflow(fine, step("again", "trial"))) == [("again", None)]
    assert faults(workflow(fine, name="t.echo")) == faults("steps: [") == [(None, None)]
    assert faults(workflow(fine, on_failure="随便")) == faults("a:\n\t- b") == faults("a: \x01") == [(None, None)]
    assert faults(workflow(step("a", "chat.post", to=["运营群"], text=[1]))) == [("a", "text")]
    assert "trial" not in [each["name"] for each in office.get("/api/workflows")["workflows"]]


def test_a_broken_hand_edit_of_a_rule_is_not_overwritten_unseen(office):
    text = "name: memo\nsource: memos\nsteps: [{skill: t.echo}]\n"
    base = office.request("PUT", "/api/editor/rules/memo", {"text": text}).json()["base"]
    office.write("rules/memo.yaml", "when: 写到一半 >\n", "a")
    change = {"text": text + "priority: 1\n", "base": base}
    assert office.request("PUT", "/api/editor/rules/memo", change).status == 409
    assert [(each["kind"], each["subject"]) for each in office.get("/api/overview")["matters"]] == [
        ("broken", "memo.yaml")
    ]
    change["base"] = office.get("/api/editor/rules/memo")["base"]
    assert office.request("PUT", "/api/editor/rules/memo", change).json()["version"] == 3
    assert "写到一半" in office.get("/api/editor/rules/memo/versions")["versions"][1]["text"]


def test_a_rule_file_that_never_loaded_is_deleted_and_kept_as_a_version(office):
    office.write("rules/草稿.yaml", "name: [")
    assert office.request("DELETE", "/api/editor/rules/草稿").status == 200
    assert not (office.folder / "rules/草稿.yaml").exists()
    assert office.get("/api/editor/rules/草稿/versions")["versions"][0]["text"] == "name: ["


def test_a_rule_that_was_made_by_talking_takes_its_query_along_however_it_is_deleted(office):
    def queries():
        return [each["rule"] for each in office.get("/api/schedules")["schedules"] if each["rule"]]

    chat = office.chat("@li")
    chat.click("li", chat.ask("li", "如果哪个小组成交额连续三天下降超过20%就告诉我"), "对")
    (name,) = until(queries)
    (number,) = (each["id"] for each in office.get("/api/schedules")["schedules"] if each["rule"])
    for route in ("editor/rules", "rules"):
        assert office.request("DELETE", f"/api/{route}/{name}").status == 200
        assert (queries(), office.request("GET", f"/api/rules/{name}").status) == ([], 404)
        assert office.request("PATCH", f"/api/schedules/{number}", {"paused": False}).status == 200
        until(lambda: office.request("GET", f"/api/rules/{name}").status == 200)
    (office.folder / office.get(f"/api/rules/{name}")["file"]).unlink()
    until(lambda: not queries())
    until(lambda: any(f"schedules resume {number}" in each["text"] for each in office.chat("@zhang").replies()))
