"""Follow-ups, answers and preferences."""

from datetime import datetime, timedelta

import pytest

from engine.plan import Step
from tests.nlu.company import LAST_MONTH, LAST_WEEK, NOW, Talk, plan, say, understander


def fresh(reading):
    return [step.skill for step in reading.steps if step.id not in reading.earlier]


def test_a_second_recipient_gets_the_same_report_and_the_first_is_not_mailed_again():
    talk = Talk()
    first, second = talk.say("把上周的出圃整理成报表发给出纳"), talk.say("直接发给方总吧")
    assert (second.decision, second.steps[:2], fresh(second)) == ("run", first.steps[:2], ["mail.send"])
    assert second.steps[2].params == {"to": ["方总"]}
    assert second.steps[2].id != first.steps[2].id
    assert talk.say("把上周的数据整理一下").missing == ["dataset"]


def test_a_changed_step_and_all_after_it_run_again():
    reading = say("上周出圃按品种汇总做成表", "改成按基地")
    assert fresh(reading) == ["data.summarize", "report.build"]
    assert plan(reading)["data.summarize"] == {"by": ["基地"]}


@pytest.mark.parametrize("text", ["再来一次", "把数据更新一下"])
def test_running_again_reuses_nothing(text):
    assert fresh(say("上周出圃做个表", text)) == ["data.fetch", "report.build"]


@pytest.mark.parametrize("text", ["换成上个月", "再来一次", "抄送一下宋佳", "发给出纳"])
def test_nothing_is_sent_twice_without_a_yes(text):
    assert say("上周出圃表发给出纳", text).decision == "confirm"


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("那桂花呢", {"品种": ["桂花"]}),
        ("把银杏也加上", {"品种": ["月季", "桂花", "银杏"]}),
        ("桂花不要了", {"品种": ["月季"]}),
        ("只看一号棚", {"品种": ["月季", "桂花"], "基地": ["一号棚"]}),
        ("不限品种", None),
    ],
)
def test_changing_a_filter(text, where):
    assert plan(say("上周月季和桂花的货款多少", text))["data.fetch"].get("where") == where


def test_a_question_without_a_verb_is_not_for_the_last_recipient():
    reading = say("上周的出圃表发给方总", "上个月的货款环比")
    assert (reading.decision, list(plan(reading))) == ("run", ["data.fetch", "data.summarize"])


def test_a_new_request_inherits_no_recipient_or_filter():
    reading = say("上周月季的出圃表发给方总", "导一下上个月的出圃")
    assert plan(reading) == {"data.fetch": {"dataset": "出圃", "period": LAST_MONTH}}


def test_a_send_after_a_follow_up_that_was_not_understood_is_confirmed():
    talk = Talk()
    assert talk.say("上周货款按品种汇总", "月季那摊子烂账甭提啦").decision == "none"
    assert talk.say("发给方总").decision == "confirm"


def test_the_context_expires_but_its_ids_are_not_given_again():
    talk = Talk()
    first = talk.say("上周出圃做个表")
    talk.now += timedelta(hours=1)
    assert talk.say("发给方总").missing == ["dataset"]
    assert not {step.id for step in first.steps} & {step.id for step in talk.say("领料").steps}


@pytest.mark.parametrize("answer", ["宋涛", "第二个", "是宋涛", "发给宋涛吧", "不是宋佳，是宋涛"])
def test_an_answer_replaces_only_the_name_asked_about(answer):
    reading = say("上周出圃表发给小宋和出纳", answer)
    assert (reading.decision, sorted(plan(reading)["mail.send"]["to"])) == ("run", ["出纳", "宋涛"])


@pytest.mark.parametrize(
    "text",
    ["上周的数据做个表", "出圃表发给小宋", "出圃表发到别的群", "出圃按司机汇总", "把报表删了吧", "明天提醒我浇花"],
)
def test_every_button_settles_its_question(text):
    for choice in say(text).choices:
        reading = say(text, choice.says)
        assert reading.decision == ("none" if choice.label == "算了" else "run"), choice


def test_a_clock_time_completes_a_schedule():
    reading = say("每周一把上周的出圃表发给方总", "上午九点半")
    assert (reading.decision, reading.fires[0]) == ("run", datetime(2027, 3, 15, 9, 30))


@pytest.mark.parametrize(
    ("answer", "decision", "to"),
    [("对", "run", "方总"), ("是发给宋佳", "run", "宋佳"), ("不是，是宋佳", "run", "宋佳"), ("不是", "none", None)],
)
def test_answers_to_a_confirmation(answer, decision, to):
    reading = say("上周出圃表发给芳总", answer)
    assert (reading.decision, plan(reading).get("mail.send")) == (decision, to and {"to": [to]})


def test_a_yes_counts_only_for_the_question_just_asked():
    assert say("上周出圃表发给芳总", "不是", "对").decision == "none"
    assert say("上周出圃表发给芳总", "中午吃什么", "好的").decision == "none"
    talk = Talk()
    old, new = talk.say("上周出圃表发给芳总"), talk.say("领料表发给出呐")
    assert talk.click(old, "对").decision == "none"
    assert plan(talk.click(new, "对"))["mail.send"] == {"to": ["出纳"]}
    assert talk.click(new, "对").decision == "none"


def test_a_send_is_held_until_the_file_has_been_seen():
    talk = Talk()
    shown = talk.say("上周出圃表发给方总，先给我看看")
    assert (shown.decision, fresh(shown)) == ("run", ["data.fetch", "report.build"])
    assert talk.say("好的").decision == "none"
    sent = talk.click(shown, "发邮件给方总")
    assert (sent.decision, fresh(sent), sent.steps[:2]) == ("run", ["mail.send"], shown.steps)


def test_a_settled_name_is_remembered_confirmed_listed_and_forgotten():
    talk = Talk()
    talk.say("出圃表发给小宋", "宋涛")
    again = talk.say("领料表发给小宋")
    assert (again.decision, plan(again)["mail.send"]) == ("confirm", {"to": ["宋涛"]})
    assert "“小宋”是宋涛" in talk.say("我的偏好").text
    talk.say("忘掉小宋")
    assert talk.say("把昨天的领料表发给小宋").decision == "ask"


def test_a_corrected_parameter_is_applied_next_time_and_said():
    talk = Talk()
    talk.say("上周出圃按品种汇总", "不对，我要的是株数")
    reading = talk.say("上个月出圃按基地汇总")
    assert plan(reading)["data.summarize"] == {"by": ["基地"], "measure": "株数"}
    assert "株数" in reading.text


def proposed(talk, *skills):
    params = {"data.fetch": {"dataset": "出圃", "period": LAST_WEEK}, "mail.send": {"to": ["方总"]}}
    steps = [
        Step(id=f"p{index}", skill=name, params=params.get(name, {}), after=[f"p{index - 1}"] if index else [])
        for index, name in enumerate(skills)
    ]
    return talk.keep(understander().propose(steps, now=NOW, memory=talk.memory, speaker=talk.speaker))


def test_a_proposed_plan_with_an_effect_waits_for_a_yes_even_after_a_change():
    talk = Talk()
    asked = proposed(talk, "data.fetch", "mail.send")
    assert (asked.decision, asked.text) == ("confirm", "你是想取 2027-03-01 至 2027-03-07 的出圃数据，发邮件给方总吗？")
    assert talk.say("对").steps == asked.steps
    proposed(talk, "data.fetch", "mail.send")
    assert talk.say("抄送宋佳").decision == "confirm"


def test_follow_ups_work_on_a_proposed_plan():
    talk = Talk()
    ran = proposed(talk, "data.fetch", "report.build")
    assert (ran.decision, understander().chain(talk.memory, NOW)) == ("run", ran.steps)
    assert fresh(talk.say("发给出纳")) == ["mail.send"]
