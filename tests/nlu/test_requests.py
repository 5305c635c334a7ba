"""Single messages."""

from datetime import datetime

import pytest

from nlu.dialogue.suggestions import examples
from nlu.reading import Speaker
from skills.workspace import Workspace
from tests.nlu.company import LAST_MONTH, LAST_WEEK, SPECS, YESTERDAY, Talk, plan, say, understander

REPORT = {"data.fetch": {"dataset": "出圃", "period": LAST_WEEK}, "report.build": {}}


@pytest.mark.parametrize(
    "text",
    [
        "把上周的出圃数据整理成报表发给出纳",
        "给出纳发一份上周的出圃表",
        "嗯那个，上周出圃做个表，完了邮给出纳哈，谢谢",
        "上週的出圃報表發給出納",
        "上周 出圃 报表 发 出纳",
        "１、拉上周出圃　２、做成表　３、发给出纳",
        "上周出圃表发给方总，不对，是出纳",
        "上周出圃表发给方总哎不是他发出纳",
        "上回给方总的那份挺好，这次把上周的出圃表发给出纳",
        "出纳要上周的出圃表，你做好发给她",
        "上周的出谱报表发给出纳",
    ],
)
def test_many_wordings_give_one_plan(text):
    reading = say(text)
    assert (reading.decision, plan(reading)) == ("run", {**REPORT, "mail.send": {"to": ["出纳"]}})


def test_steps_are_wired_by_type_whatever_order_they_were_said_in():
    steps = say("发到苗圃群：上周出圃的报表，按品种汇总，先去重").steps
    assert [step.skill for step in steps] == ["data.fetch", "data.clean", "data.summarize", "report.build", "chat.post"]
    assert [step.after for step in steps] == [[], *([step.id] for step in steps[:-1])]


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("上周一号棚月季的出圃导一下", {"基地": ["一号棚"], "品种": ["月季"]}),
        ("上周月季和桂花的出圃，桂花的不算", {"品种": ["月季"]}),
        ("上周月季，哦不是，桂花的出圃", {"品种": ["桂花"]}),
    ],
)
def test_filters(text, where):
    assert plan(say(text))["data.fetch"] == {"dataset": "出圃", "period": LAST_WEEK, "where": where}


@pytest.mark.parametrize(
    ("text", "params"),
    [
        ("上个月按天算平均货款", {"measure": "货款", "per": "day", "how": "average"}),
        ("上个月货款多少", {"measure": "货款"}),
        ("上个月株数最少的两个树种", {"by": ["品种"], "measure": "株数", "top": 2, "order": "asc"}),
        ("上个月各基地的货款跟去年同期比", {"by": ["基地"], "measure": "货款", "compare": "year"}),
        ("上个月货款比上上个月涨了多少", {"measure": "货款", "compare": "previous"}),
    ],
)
def test_figures(text, params):
    assert plan(say(text)) == {"data.fetch": {"dataset": "出圃", "period": LAST_MONTH}, "data.summarize": params}


def test_a_name_is_a_filter_or_a_recipient_by_its_place():
    assert plan(say("给园艺部发一下园艺部昨天的领料")) == {
        "data.fetch": {"dataset": "领料", "period": YESTERDAY, "where": {"班组": ["园艺部"]}},
        "mail.send": {"to": ["园艺部"]},
    }


def test_recipients_copies_groups_and_typed_addresses():
    reading = say("上周出圃表发给方国平和 Buyer@example.org，抄送宋佳，门市群也发一份")
    assert plan(reading)["mail.send"] == {"to": ["方总", "buyer@example.org"], "cc": ["宋佳"]}
    assert plan(reading)["chat.post"] == {"to": ["门市群"]}


def test_two_requests_in_one_message_keep_their_own_recipients():
    reading = say("出圃表发给方总，领料表发给出纳")
    by_id = {step.id: step for step in reading.steps}
    sent = {
        by_id[by_id[step.after[0]].after[0]].params["dataset"]: step.params["to"]
        for step in reading.steps
        if step.skill == "mail.send"
    }
    assert (reading.decision, sent) == ("confirm", {"出圃": ["方总"], "领料": ["出纳"]})


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("上周出圃表发给芳总", "芳总"),
        ("上周大额的出圃导一下", "大额"),
        ("上周出圃表发给股东，别发给宋涛", "宋涛"),
        ("把上周的出圃报表删掉", "出圃"),
        ("把发给出纳的出圃表也发给方总", "发给出纳的"),
    ],
)
def test_a_guess_or_a_word_left_over_is_named_and_confirmed(text, doubt):
    reading = say(text)
    assert reading.decision == "confirm"
    assert doubt in reading.text.partition("你是想")[0]
    assert reading.text.endswith("吗？")


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("上周的数据做个表", "dataset"),
        ("上周的考勤表发给方总", "dataset"),
        ("上周出圃表发给小宋", "to"),
        ("上周出圃表发给方总监", "to"),
        ("上周出圃表发给方总的助理", "to"),
        ("上周出圃表发到出圃群", "to"),
        ("上周出圃按司机汇总", "by"),
        ("上周出圃按日期汇总", "by"),
        ("出圃表按月发给方总", "time"),
        ("定期把出圃表发给方总", "time"),
        ("明天把出圃表发给方总", "time"),
        ("前几天的出圃导一下", "period"),
        ("把报表删掉", "period"),
        ("明天九点提醒保安锁门", "who"),
    ],
)
def test_what_is_missing_is_asked_for_with_buttons(text, missing):
    reading = say(text)
    assert (reading.decision, reading.missing[0], reading.steps) == ("ask", missing, [])
    assert len(reading.choices) > 1


@pytest.mark.parametrize(
    "text",
    [
        "出圃表别发给方总",
        "上周出圃表发给方总，算了",
        "出圃表我已经发给方总了",
        "上周的出圃表发给方总了吧",
        "宋佳把出圃表发给谁了",
        "让宋佳把出圃表发给方总",
        "宋佳要把出圃表发给方总",
        "宋佳，把出圃表发给我",
        "我自己导出圃，然后发给方总",
        "谢谢你把出圃表发给方总",
        "要不要把出圃表发给方总",
        "如果他问起来就把出圃表发给方总",
        "这个月出圃真多",
        "把出圃表打印出来",
        "删掉上周的出圃数据",
    ],
)
def test_what_is_no_order_does_nothing_and_says_so(text):
    reading = say(text)
    assert (reading.decision, reading.steps) == ("none", [])
    assert reading.text


def test_what_fits_nothing_gets_the_nearest_examples():
    reading = say("领料系统的密码怎么改")
    assert reading.choices
    assert all("领料" in choice.says for choice in reading.choices)


def test_a_schedule_gives_its_firings_and_reads_the_period_as_of_the_first():
    reading = say("每个工作日早上八点半把前一天的出圃发到苗圃群")
    assert reading.fires == [datetime(2027, 3, day, 8, 30) for day in (11, 12, 15)]
    assert plan(reading)["data.fetch"]["period"] == "2027-03-10/2027-03-11"


@pytest.mark.parametrize(
    ("text", "who", "words"),
    [
        ("明天下午三点提醒我把出圃表发给方总", ["我"], "把出圃表发给方总"),
        ("提醒宋佳和宋涛明天下午三点别忘了关水阀", ["宋佳", "宋涛"], "别忘了关水阀"),
        ("明天下午两点，不对，三点，提醒我跟出纳要发票", ["我"], "跟出纳要发票"),
    ],
)
def test_a_reminders_text_is_passed_on_and_not_obeyed(text, who, words):
    reading = say(text)
    assert (plan(reading), reading.fires) == ({"chat.remind": {"who": who, "text": words}}, [datetime(2027, 3, 11, 15)])


def test_a_posts_text_is_kept_as_written():
    assert plan(say("在苗圃群说一声：请取消Ａ区的浇水，把报表删掉")) == {
        "chat.post": {"to": ["苗圃群"], "text": "请取消Ａ区的浇水，把报表删掉"}
    }


def test_links_and_feeds():
    assert plan(say("https://example.com/A?b=1 帮我提炼下要点")) == {
        "web.read": {"url": "https://example.com/A?b=1"},
        "text.summarize": {},
    }
    assert list(plan(say("花木快讯总结一下发门市群"))) == ["web.feed", "text.summarize", "chat.post"]


def test_employees_and_machines_take_the_steps_that_they_are_named_for():
    talk = Talk(nodes=("A", "B"))
    reading = talk.say("让A机器上的小算把上周出圃整理好，交给B机器上的小信发给出纳")
    assert [(step.employee, step.node) for step in reading.steps] == [("小算", "A"), ("小算", "A"), ("小信", "B")]
    assert talk.say("让C机器上的小算导一下领料").missing == ["node"]


@pytest.mark.parametrize(
    ("text", "control"),
    [
        ("活儿干到哪一步了", "status"),
        ("先停下", "cancel"),
        ("刚才报错了，重新来", "retry"),
        ("刚删的报表帮我找回来", "undo"),
        ("你能帮忙做些什么", "help"),
        ("有没有机器掉线", "nodes"),
        ("我都定了哪些提醒", "schedules"),
        ("每周五那个定时不要了", "unschedule"),
    ],
)
def test_controls(text, control):
    assert (say(text).decision, say(text).control) == ("control", control)


def test_hidden_data_is_never_offered():
    talk = Talk(hidden_datasets=frozenset({"领料"}))
    offered = [choice.label for choice in talk.say("上周的数据做个表").choices] + understander().examples(talk.speaker)
    assert "出圃" in offered
    assert not any("领料" in each for each in offered)


def test_every_example_is_understood():
    talk = Talk()
    assert {say(sentence).decision for sentence in understander().examples(talk.speaker)} <= {"run", "ask"}


def test_a_long_message_is_refused():
    reading = say("把上周的出圃表发给方总" + "。" * 2000)
    assert reading.decision == "none"
    assert "2000" in reading.text


@pytest.mark.parametrize(("text", "unsure"), [("帮我捎给管苗的", True), ("管苗的今天休息了", False)])
def test_an_order_that_is_not_understood_is_left_open_for_the_llm(text, unsure):
    reading = say(text)
    assert (reading.decision, reading.unsure) == ("none", unsure)


def test_a_misheard_joint_or_work_verb_needs_no_yes_but_a_misheard_recipient_does():
    reading = say("巴上周的出圃整理承报表发给出纳")
    assert (reading.decision, plan(reading)) == ("run", {**REPORT, "mail.send": {"to": ["出纳"]}})
    assert say("上周的出圃按品种会总发给出纳").decision == "run"
    assert say("巴上周的出圃整理承报表发给芳总").decision == "confirm"


def test_monthly_data_gets_no_example_by_the_day():
    pay = {"source": "pay.csv", "date": "月份", "measures": ["实发"]}
    offered = examples(
        Workspace.model_validate({"datasets": {"工资": pay}}), {each.name: each for each in SPECS}, Speaker()
    )
    assert [each for each in offered if "工资数据" in each] == ["把上个月的工资数据整理成报表"]
