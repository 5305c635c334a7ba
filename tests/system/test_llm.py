"""Planning and replanning on real processes, with a scripted LLM."""

import json

import pytest

from tests.emulators.llm import KEY, ScriptedLlm, plan, raw
from tests.harness import Mailbox, step

MORE = """
[datasets."销售"]
source = "sales.csv"
measures = ["金额"]
dimensions = { "地区" = ["华东", "华南"] }

[datasets."工资"]
source = "sales.csv"
measures = ["金额"]
people = ["李总"]

[mail]
host = "127.0.0.1"
security = "none"
sender = "bot@example.com"
"""
BROKEN = step("x", "t.refuse", reason="接口停用了")
MENDED = step("x", "t.echo", value="通了")
FETCH = step("f", "data.fetch", dataset="销售")


@pytest.fixture(scope="module")
def deployment(shared_lab):
    mailbox = Mailbox()
    mailbox.start()
    with ScriptedLlm() as llm:
        shared_lab.env["LLM_API_KEY"] = KEY
        shared_lab.write("zhaoban.toml", f"{MORE}port = {mailbox.port}\n{llm.settings}", "a")
        shared_lab.write("sales.csv", "地区,金额\n华东,11\n华南,22\n")
        shared_lab.start("up", "--workers", 1)
        yield shared_lab, llm, mailbox
    mailbox.stop()


@pytest.fixture
def site(deployment):
    return deployment[0]


@pytest.fixture(autouse=True)
def llm(deployment):
    yield deployment[1]
    deployment[1].settle()


@pytest.fixture
def mails(deployment):
    deployment[2].mails.clear()
    return deployment[2].mails


def holds(run):
    return [hold["kind"] for hold in run["holds"]]


def answer(site, run, choice):
    return site.decide(run["id"], choice, hold=run["holds"][0]["id"])


def told(llm):
    return json.loads(llm.requests[0]["messages"][1]["content"])


def test_its_plan_is_confirmed_and_sends_the_result_that_was_seen(site, llm, mails):
    chat = site.chat()
    llm.will(plan(FETCH, step("r", "report.build", "f")))
    seen = chat.ask("wang", "帮我盘盘那摊子生意")
    assert "我是这样理解的" in seen["text"]

    llm.will(plan(step("m", "mail.send", "s2", to=["李总"])))
    card = chat.ask("wang", "帮我把那摊子东西孝敬给领导")
    assert ("发邮件给李总" in card["text"], mails) == (True, [])
    chat.click("wang", card, "对")
    chat.reply()
    ((recipients, mail),) = mails
    assert recipients == ["li@example.com"]
    assert next(mail.iter_attachments()).get_content() == chat.download(seen["files"][0])
    latest = site.look(site.get("/api/runs")["runs"][0]["id"])
    assert [each["skill"] for each in latest["steps"]] == ["mail.send"]


def test_a_dead_llm_ends_in_buttons_that_work(site, llm):
    chat = site.chat()
    llm.will(raw(503, "{}"))
    card = chat.ask("zhang", "帮我订一张机票")
    chat.click("zhang", card, next(each["label"] for each in card["buttons"] if "汇总" in each["label"]))
    assert "华南" in chat.reply()["text"]


def test_mail_to_an_outsider_still_needs_an_approver(site, llm, mails):
    chat = site.chat("leads")
    llm.will(plan(step("m", "mail.send", to=["out@example.org"], text="你好")))
    chat.click("wang", chat.ask("wang", "老规矩走一波"), "对")
    assert ([each["label"] for each in chat.reply()["buttons"]], mails) == (["批准", "拒绝"], [])


def test_a_failed_step_is_replanned_and_an_effect_keeps_its_key(site, llm):
    llm.will(plan(MENDED, step("p", "t.pay", "x", name="kept")))
    private = f"电话\n13800138000 {KEY} hunter2-secret"
    run = site.run(
        step("e", "t.echo", value=private), BROKEN | {"after": ["e"]}, step("p", "t.pay", "x", name="kept"), goal="结账"
    )
    assert (holds(run), site.lines("kept-started")) == (["proposal"], [])  # The dropped step may have been a check.
    answer(site, run, "approve")
    run = site.await_state(run["id"], "completed")
    assert (run["state"], site.lines("kept")) == ("completed", [run["steps"][2]["key"]])
    situation = told(llm)
    assert (situation["目标"], situation["已完成"][0]["结果"]) == ("结账", "电话\n138****8000 *** ***")
    assert situation["失败"][0]["诊断"]["message"] == "接口停用了"
    assert [each["id"] for each in situation["还没做"]] == ["p"]
    assert not any(word in llm.prompts[0] for word in ("13800138000", KEY, "hunter2"))


def test_after_two_replans_a_person_takes_over_and_sees_its_opinion(site, llm):
    chat = site.chat()
    llm.will(plan(BROKEN, opinion="再试一次。"), plan(BROKEN, opinion="接口恐怕下线了。"))
    run = site.run(BROKEN, sender="wang", chat="ops", unattended=True)
    assert (holds(run), len(llm.requests)) == (["takeover"], 2)
    assert "我的看法：接口恐怕下线了。" in chat.reply()["text"]


@pytest.mark.parametrize("answers", [[raw(500, "{}")], ["嗯", "嗯嗯"], [plan()]])
def test_a_replanner_without_a_plan_leads_to_takeover(site, llm, answers):
    llm.will(*answers)
    assert holds(site.run(BROKEN)) == ["takeover"]


def test_an_added_effect_waits_for_the_requester_and_takes_no_other_key(site, llm):
    chat = site.chat()
    llm.will(plan(step("q", "t.pay", name="added"), step("p", "t.pay", "q", name="asked")))
    run = site.run(BROKEN, step("p", "t.pay", "x", name="asked"), sender="wang", chat="ops")
    card = chat.reply()
    assert (holds(run), "added" in card["text"], site.lines("added-started")) == (["proposal"], True, [])
    chat.click("li", card, "可以")
    assert "只有发起人" in chat.reply()["text"]
    chat.click("wang", card, "可以")
    site.await_state(run["id"], "completed")
    assert site.lines("asked") == [run["steps"][1]["key"]] != site.lines("added")


SEND = step("m", "mail.send", "f", to=["李总"])
STUCK_SEND = FETCH, BROKEN | {"after": ["f"]}, SEND | {"after": ["x"], "inputs": {"content": [{"step": "f"}]}}


@pytest.mark.parametrize(
    "steps",
    [
        [step("m", "mail.send", "f", to=["张总"])],
        [step("m", "mail.send", "f", to=["李总"], cc=["张总"])],
        [step("f", "data.fetch", dataset="销售", where={"地区": ["华东"]}), SEND],
        [step("f", "t.echo", value="编的数字"), SEND],
        [step("s", "data.summarize", "f", by=["地区"], top=1), SEND | {"after": ["s"]}],
        [step("m", "mail.send", to=["李总"])],
        [MENDED],
    ],
    ids=["recipient", "copy", "filter", "source", "figures", "no content", "no send"],
)
def test_a_changed_send_waits(site, llm, mails, steps):
    llm.will(plan(*steps))
    run = site.run(*STUCK_SEND)
    assert holds(run) == ["proposal"]
    assert (holds(answer(site, run, "reject")), mails) == (["takeover"], [])


def test_an_unchanged_send_goes_out_once(site, llm, mails):
    llm.will(plan(SEND))
    run = site.run(*STUCK_SEND)
    answer(site, run, "approve")
    run = site.await_state(run["id"], "completed")
    ids = [each["id"] for each in run["steps"]]
    assert (run["state"], len(mails), len(set(ids))) == ("completed", 1, len(ids))


def test_replanned_rows_reach_the_chat_as_a_workbook_with_the_reason(site, llm):
    chat = site.chat()
    llm.will(plan(FETCH, opinion="改用导出的文件。"))
    site.submit(BROKEN, sender="wang", chat="ops")
    reply = chat.reply(has_file=True)
    assert (reply["files"][0]["name"][-5:], "改用导出的文件。" in reply["text"]) == (".xlsx", True)


def test_a_step_plans_the_rest_from_results_so_far(site, llm):
    steps = step("e", "t.echo", value="欠款 7 元"), step("rest", "plan.rest", "e", goal="有欠款就付")
    llm.will(plan(MENDED), plan(step("p", "t.pay", "e", name="rest")))
    run = site.run(*steps)
    assert (run["state"], run["steps"][1]["output"]) == ("completed", "通了")
    assert (told(llm)["目标"], told(llm)["已完成"][0]["结果"]) == ("有欠款就付", "欠款 7 元")

    run = site.run(*steps)
    assert (holds(run), site.lines("rest-started")) == (["proposal"], [])
    answer(site, run, "approve")
    assert (site.look(run["id"])["state"], len(site.lines("rest"))) == ("completed", 1)


PAY = step("w", "data.fetch", dataset="工资")


@pytest.mark.parametrize(
    "steps",
    [
        [PAY, BROKEN | {"after": ["w"]}],
        [BROKEN, PAY | {"after": ["x"]}],
        [PAY, step("rest", "plan.rest", "w", goal="看着办")],
        [step("p", "t.pay", name="doubt", then="断线")],
    ],
    ids=["limited data read", "limited data to come", "limited data to plan from", "an effect in doubt"],
)
def test_some_runs_never_reach_it(site, llm, steps):
    assert (holds(site.run(*steps, sender="li")), llm.requests) == (["takeover"], [])


def test_without_an_llm_the_rung_is_skipped(lab):
    lab.start("up", "--workers", 1)
    run = lab.run(BROKEN)
    assert (holds(run), "replan" in json.dumps(run["audit"])) == (["takeover"], False)
    run = lab.run(step("rest", "plan.rest", goal="看着办"))
    assert (holds(run), run["steps"][0]["error"]["code"]) == (["takeover"], "no_plan")
