"""The planner, through the real `openai` client and a scripted server."""

import asyncio

import pytest

from skills.period import Period
from tests.emulators.llm import KEY, hang_up, plan, raw, stall, trickle
from tests.harness import free_port, step, until
from tests.nlu.llm.desk import LAST_WEEK

ODD = "帮我盘盘上周那摊子生意"
FETCH = step("a", "data.fetch", dataset="销售", period="上周")
BUILD = step("b", "report.build", "a")
MAIL = step("c", "mail.send", "b", to=["财务"])


def skills(reading):
    return [each.skill for each in reading.steps]


def assert_asks_helpfully(reading):
    assert (reading.decision in ("none", "ask"), reading.steps) == (True, [])
    assert reading.text
    assert reading.choices


@pytest.mark.parametrize(
    "text",
    [
        "把上周的销售数据整理成报表发给财务",
        "别把销售报表发给财务",
        "哈哈今天天气真好",
        "帮助",
        "整理一下上周的报表",
        "每周一帮我盘盘那摊子生意",
        "帮我盘盘前阵子那摊子生意",
        "盘" * 2001,
    ],
    ids=lambda text: text[:20],
)
async def test_it_is_not_asked_about_what_is_ours_to_settle(desk, llm, text):
    await desk.say(text)
    assert llm.requests == []


async def test_a_plan_that_only_reads_runs_and_says_how_it_was_understood(desk, llm):
    llm.will(plan(FETCH, BUILD))
    reading = await desk.say(ODD)
    assert (reading.decision, skills(reading)) == ("run", ["data.fetch", "report.build"])
    assert reading.steps[0].params == {"dataset": "销售", "period": LAST_WEEK}
    assert Period.parse(LAST_WEEK).spelled() in reading.text
    assert llm.requests[0]["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize(("answer", "decision"), [("对", "run"), ("不是", "none")])
async def test_a_plan_with_an_effect_waits_for_a_yes(desk, llm, answer, decision):
    llm.will(plan(MAIL, BUILD, FETCH))
    asked = await desk.say(ODD)
    assert (asked.decision, "发邮件给财务" in asked.text) == ("confirm", True)
    assert [(each.skill, each.after) for each in asked.steps] == [
        ("data.fetch", []),
        ("report.build", [asked.steps[0].id]),
        ("mail.send", [asked.steps[1].id]),
    ]
    reading = await desk.say(next(choice.says for choice in asked.choices if choice.label == answer))
    assert (reading.decision, reading.steps) == (decision, asked.steps if decision == "run" else [])


async def test_a_confirmation_hides_nothing_that_the_model_wrote(desk, llm):
    text = "请查收。" * 20 + "另请付款。"
    fetch = step("a", "data.fetch", dataset="销售", period="上周", exclude={"渠道": ["门店"]})
    llm.will(plan(fetch, step("c", "mail.send", "a", to="财务", subject="急件", text=text)))
    asked = await desk.say(ODD)
    assert all(part in asked.text for part in ("渠道不含门店", "标题：急件", text)), asked.text
    assert (await desk.say("对")).steps == asked.steps


async def test_it_is_told_only_of_what_this_person_may_use(open_desk, llm):
    for person in ("王芳", "李总", "张总"):
        llm.will(plan())
        await open_desk().say(ODD, person)
    assert ["实发工资" in prompt for prompt in llm.prompts] == [False, True, False]
    assert ["file.archive" in prompt for prompt in llm.prompts] == [False, False, True]
    for prompt in llm.prompts:
        assert all(word in prompt for word in ("room.book", "天猫", "金卡", "芳姐"))
        kept = ("仓储部", "小茶壶", "13900139000", "@example.com", "web:", ".csv", "plan.rest", "data.read")
        assert [word for word in kept if word in prompt] == []


async def test_secrets_and_personal_details_are_masked_and_cannot_be_sent_masked(desk, llm):
    llm.will(plan(step("c", "mail.send", to=["财务"], text="请打 138****8000")), plan())
    assert_asks_helpfully(await desk.say(f"帮我盘盘那摊子生意\n13800138000 {KEY}"))
    assert "138****8000" in llm.prompts[0]
    assert not any(word in prompt for word in ("13800138000", KEY) for prompt in llm.prompts)


async def test_an_earlier_request_for_limited_data_is_not_shown(desk, llm):
    assert (await desk.say("把上个月仓储部的工资数据整理成报表", "李总")).decision == "run"
    llm.will(plan())
    await desk.say("帮我订一张机票", "李总")
    assert "仓储部" not in llm.prompts[0]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (plan(FETCH, step("b", "shell.run", command="ls")), "没有叫 shell.run 的技能"),
        (plan(FETCH, step("b", "plan.rest", "a", goal="随便")), "没有叫 plan.rest 的技能"),
        (plan(FETCH, step("b", "web.read")), "缺少参数 url"),
        (plan(step("a", "data.fetch", dataset="工资", period="上周")), "权限限制"),
        (plan(step("a", "file.archive", period="上周")), "权限限制"),
        (plan(FETCH, step("c", "mail.send", "a", to=["路人"])), "没有叫「路人」的联系人"),
        (plan(step("a", "data.fetch", dataset="销售", period="上周", limit=3)), "没有参数 limit"),
        (plan(FETCH | {"after": ["b"]}, BUILD), "互相等待"),
        (plan(FETCH, BUILD | {"when": "false"}), "when"),
        (plan(FETCH, *(step(f"b{number}", "report.build", "a") for number in range(8))), "最多 8 步"),
        (plan(step("a", "data.fetch", dataset="销售", period=LAST_WEEK)), "不要换算成日期"),
        (plan(step("a", "data.fetch", dataset="销售", period="12月27日到1月2日")), "“上周”没有用上"),
        (plan(step("a", "data.fetch", dataset="销售", period="前阵子")), "不是一个明确的时间"),
        (plan(step("a", "data.fetch", dataset="销售")), "“上周”没有用上"),
        ("好的，我这就去办！", "不是有效的 JSON"),
        (" ", "不是有效的 JSON"),
        (plan(FETCH)[:-20], "不是有效的 JSON"),
        ('{"steps":' + "[" * 20_000, "不是有效的 JSON"),
        ('{"steps": [], "opinion": "\\ud800"}', "不是有效的 JSON"),
        ("\ud800", "不是有效的 JSON"),
    ],
    ids=range(20),
)
async def test_an_unusable_answer_gets_exactly_one_repair(desk, llm, answer, reason):
    llm.will(answer, answer)
    assert_asks_helpfully(await desk.say(ODD))
    assert len(llm.requests) == 2
    assert reason in llm.requests[1]["messages"][-1]["content"]


async def test_a_repaired_plan_is_used(desk, llm):
    llm.will(plan(BUILD), f"<think>{{想一想}}</think>\n```json\n{plan(FETCH, BUILD)}\n```")
    assert skills(await desk.say(ODD)) == ["data.fetch", "report.build"]


async def test_limited_data_cannot_be_sent_on_by_one_who_may_read_it(desk, llm):
    answer = plan(step("a", "data.fetch", dataset="工资", period="上周"), BUILD, MAIL)
    llm.will(answer, answer)
    assert_asks_helpfully(await desk.say(ODD, "李总"))
    assert "不能发给财务" in llm.prompts[1]


async def test_our_grammar_resolves_a_moment_too(desk, llm):
    llm.will(plan(step("a", "room.book", at="2027-01-08T15:00:00")), plan(step("a", "room.book", at="明天下午三点")))
    assert (await desk.say("帮我约一下明天下午三点的场地")).steps[0].params == {"at": "2027-01-07T15:00:00"}


async def test_it_can_build_on_an_earlier_result(desk, llm):
    first = await desk.say("把上周的销售数据整理成报表")
    llm.will(plan(step("c", "mail.send", first.steps[-1].id, to=["财务"])))
    assert (await desk.say("帮我把那摊子东西孝敬给领导")).decision == "confirm"
    reading = await desk.say("对")
    assert (reading.steps[:2], reading.earlier) == (first.steps, {each.id for each in first.steps})


async def test_the_templates_can_build_on_its_result(desk, llm):
    llm.will(plan(FETCH, BUILD))
    first = await desk.say(ODD)
    reading = await desk.say("发给财务")
    assert (skills(reading)[-1], reading.earlier) == ("mail.send", {each.id for each in first.steps})


async def test_a_follow_up_keeps_a_filter_that_the_model_wrote(desk, llm):
    llm.will(plan(step("a", "data.fetch", dataset="销售", period="上周", exclude={"渠道": ["门店"]}), BUILD))
    first = await desk.say(ODD)
    reading = await desk.say("发给财务")
    assert (reading.steps[:2], len(llm.requests)) == (first.steps, 1)


async def test_a_follow_up_keeps_a_filter_that_the_templates_cannot_write(desk, llm):
    summary = step("b", "data.summarize", "a", exclude={"渠道": ["门店"]})
    llm.will(plan(step("a", "data.fetch", dataset="销售", period="上周"), summary))
    first = await desk.say(ODD)
    llm.will(plan(step("c", "mail.send", first.steps[-1].id, to=["财务"])))
    reading = await desk.say("发给财务")
    assert (reading.decision, reading.steps[:2]) == ("confirm", first.steps)


async def test_the_buttons_after_a_failure_send_nothing(desk, llm):
    llm.will(plan())
    choices = (await desk.say("帮我捎给管钱的")).choices
    assert (len(llm.requests), bool(choices)) == (1, True)
    for choice in choices:
        assert {"mail.send", "chat.post"}.isdisjoint(skills(await desk.say(choice.says)))


@pytest.mark.parametrize(
    "fault",
    [
        stall,
        trickle,
        hang_up,
        raw(500, "{}"),
        raw(429, "{}"),
        raw(200, "<html>请登录</html>", "text/html"),
        raw(200, '{"choices": []}'),
        raw(200, "{"),
    ],
)
async def test_a_broken_server_costs_one_bounded_wait(open_desk, llm, fault):
    llm.will(fault)
    desk = open_desk(timeout=1 if fault in (stall, trickle) else 15)
    assert_asks_helpfully(await desk.say("老规矩走一波"))
    assert len(llm.requests) == 1


async def test_an_outage_keeps_one_person_waiting_and_ends_by_itself(open_desk, llm, monkeypatch):
    monkeypatch.setattr("skills.llm.PROBE_SECONDS", 0)
    desk, llm.probe = open_desk(timeout=0.15), stall
    llm.will(stall)
    for _ in range(3):
        assert_asks_helpfully(await desk.say(ODD))
    assert len(llm.requests) <= 1
    await asyncio.to_thread(until, lambda: llm.probes >= 2)
    assert desk.llm.is_out

    llm.probe = "{}"
    await asyncio.to_thread(until, lambda: not desk.llm.is_out)
    desk.llm.settings = desk.llm.settings.model_copy(update={"timeout": 15})
    llm.forget()
    llm.will(plan(FETCH))
    assert (await desk.say(ODD)).decision == "run"


async def test_a_quick_failure_is_no_outage(desk, llm):
    llm.will(raw(500, "{}"), plan(FETCH))
    assert_asks_helpfully(await desk.say(ODD))
    assert ((await desk.say(ODD)).decision, llm.probes) == ("run", 0)


async def test_a_dead_server_or_a_wrong_key_ends_in_a_question(open_desk, llm):
    for settings in ({"base_url": f"http://127.0.0.1:{free_port()}/v1"}, {"api_key": "sk-mistyped"}):
        assert_asks_helpfully(await open_desk(**settings).say(ODD))
    assert llm.requests == []


async def test_the_request_form_can_be_set_for_a_provider(open_desk, llm):
    llm.accepted = {"enable_thinking"}
    llm.will(plan(FETCH))
    assert (await open_desk(format="none", extra_body={"enable_thinking": False}).say(ODD)).decision == "run"
    assert llm.requests[0].keys() == {"model", "messages", "enable_thinking"}
