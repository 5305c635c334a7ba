"""Talk about the request before: questions on it, notes that go with it, second thoughts."""

from datetime import datetime

import pytest

from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from tests.nlu.company import NOW, SPECS, WORKSPACE, plan, say

FIGURES = "上个月各品种的货款"
SENT = "把上周的出圃报表发给出纳"
WEEKLY = "每周一早上九点把上周的出圃发给出纳"
REMINDER = "下周五上午十点提醒我施肥"


@pytest.mark.parametrize(
    "question",
    ["寄到哪个邮箱了", "出纳没收到", "怎么回事", "这得谁来批", "催催方总", "上午那个表找不到了", "宋佳那份发我"],
)
def test_a_question_about_what_was_done_does_nothing_again(question):
    assert say(SENT, question).control == "status"


def test_what_waits_for_a_yes_is_not_reported_as_sent():
    assert say(FIGURES, "发给出那", "发出去了吗").text.startswith("还没有办")


@pytest.mark.parametrize(("before", "answer"), [([], "含银杏"), (["不要银杏"], "不含银杏"), (["只看月季"], "不含银杏")])
def test_asking_what_a_figure_covers_filters_nothing(before, answer):
    reading = say(FIGURES, *before, "这里面包括银杏吗")
    assert (reading.decision, reading.text.startswith(answer)) == ("none", True)


def test_taking_out_the_only_value_shown_leaves_it_out():
    assert plan(say(FIGURES, "只看银杏", "把银杏剔掉"))["data.fetch"]["exclude"] == {"品种": ["银杏"]}


@pytest.mark.parametrize(
    ("words", "decision", "skill"),
    [
        ("发给方总，备注一下还没复核", "run", "mail.send"),
        ("这个转到苗圃群，就说还没复核", "run", "chat.post"),
        ("发给方总，告诉他还没复核", "confirm", "mail.send"),
    ],
)
def test_a_note_goes_with_the_result(words, decision, skill):
    reading = say(FIGURES, words)
    assert (reading.decision, plan(reading)[skill]["text"]) == (decision, "还没复核")
    assert reading.steps[-1].after


@pytest.mark.parametrize(
    ("words", "where", "by"),
    [("细化到基地", None, ["品种", "基地"]), ("桂花为啥这么少，按基地看看", {"品种": ["桂花"]}, ["基地"])],
)
def test_a_closer_look_keeps_what_it_is_about(words, where, by):
    steps = plan(say(FIGURES, words))
    assert (steps["data.fetch"].get("where"), steps["data.summarize"]["by"]) == (where, by)


@pytest.mark.parametrize(("words", "to"), [("还是发吧", "出纳"), ("改发方总", "方总")])
def test_a_cancelled_request_comes_back_only_with_a_yes(words, to):
    reading = say(SENT, "取消", words)
    assert (reading.decision, plan(reading)["mail.send"]["to"]) == ("confirm", [to])


@pytest.mark.parametrize(
    ("turns", "first"),
    [
        ([WEEKLY, "九点太赶了，十一点吧"], datetime(2027, 3, 15, 11)),
        ([WEEKLY, "周一要开会，换周三"], datetime(2027, 3, 17, 9)),
        ([REMINDER, "周五有事，改周四"], datetime(2027, 3, 18, 10)),
    ],
)
def test_the_time_in_an_excuse_is_not_the_new_one(turns, first):
    reading = say(*turns)
    assert (reading.decision, reading.fires[0]) == ("run", first)


def test_a_word_of_a_reminder_is_corrected():
    assert plan(say(REMINDER, "不是施肥，是打药"))["chat.remind"]["text"] == "打药"


def test_another_person_joins_a_reminder_that_named_nobody():
    assert plan(say("明天十点提醒我看苗", "也提醒一下宋佳"))["chat.remind"]["who"] == ["我", "宋佳"]


def test_a_filter_goes_to_the_side_of_a_reconciliation_that_has_the_column():
    left, right, _ = say("核对上周的出圃和领料", "银杏的不算").steps
    assert (left.params["exclude"], "exclude" in right.params) == ({"品种": ["银杏"]}, False)


def test_a_plan_that_ignores_all_that_was_said_is_not_offered():
    reading = say(REMINDER, "提前一天也提醒一次")
    assert (reading.decision, "提前一天" in reading.text, reading.unsure) == ("none", True, True)


def test_giving_up_on_a_refused_rule_does_not_delete_the_schedule_before_it():
    assert say(WEEKLY, "如果有一笔货款低于一百就删掉报表", "算了").steering.is_doubtful


def test_nothing_is_drafted_without_an_llm():
    ear = Understander(WORKSPACE, SPECS, has_llm=False)
    reading = ear.read("起草一份催款函发给出纳", now=NOW, memory=Memory(), speaker=Speaker())
    assert (reading.decision, "大模型" in reading.text) == ("none", True)
