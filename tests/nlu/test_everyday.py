"""Schedules named in passing, changes with a reason, and figures side by side."""

import pytest

from tests.nlu.company import LAST_MONTH, plan, say

WEEKLY = "每周三上午十点把上周的出圃按品种汇总发到苗圃群"
RULE = ("要是哪个基地的货款低于五千就提醒我", "对")
SENT = "上个月的出圃按品种做个表发给出纳，抄送方总"


@pytest.mark.parametrize(
    ("turns", "verb", "rest", "asks"),
    [
        ([WEEKLY, "周三那份改成按基地"], "change", "改成按基地", False),
        (["周三那份改成按基地"], "change", "改成按基地", True),
        ([WEEKLY, "周报挪到周四"], "change", "改成周四", False),
        (["明天九点提醒我撤掉遮阳网", "撤遮阳网那个改到十点"], "change", "改成十点", False),
        ([WEEKLY, "先停三天"], "skip", "今天起三天", False),
        ([WEEKLY, "下周的先别发，其他不变"], "skip", "下周", False),
        (["货款告警先关掉，太吵了"], "pause", "", False),
        (["货款不用盯了"], "delete", "", False),
        (["周报接着发"], "resume", "", False),
        (["要是下雨就暂停定时任务 2"], "pause", "", True),
    ],
)
def test_a_schedule_is_named_in_passing(turns, verb, rest, asks):
    steering = say(*turns).steering
    assert (steering.verb, steering.rest, steering.is_doubtful) == (verb, rest, asks)


@pytest.mark.parametrize(
    "turns",
    [
        [WEEKLY, "这个不用改了"],
        [WEEKLY, "我每周三十点要下地"],
        [WEEKLY, "提醒我把周报挪到周四"],
        [*RULE, "这条规则是谁定的"],
        ["导出上周的出圃", "周三那份改成按基地"],
    ],
)
def test_near_misses_steer_nothing(turns):
    reading = say(*turns)
    assert (reading.steering, reading.standing, reading.watch) == (None, None, None)


def test_one_recipient_gives_way_to_another():
    reading = say(WEEKLY, "也发给方总", "别发苗圃群了，改发门市群")
    assert (plan(reading)["chat.post"]["to"], plan(reading)["mail.send"]["to"]) == (["门市群"], ["方总"])


def test_a_rule_is_changed_with_a_reason_and_tells_more_people():
    assert say(*RULE, "五千太少了，门槛改成八千").watch.limit == ("<", 8000)
    assert say(*RULE, "也通知一下方总").watch.people == ["我", "方总"]
    assert say(*RULE, "换成提醒方总").watch.people == ["方总"]


@pytest.mark.parametrize("word", ["好", "行吧", "嗯"])
def test_a_nod_leaves_the_question_open(word):
    assert say("如果货款低于一万就发消息", word).decision == "ask"


def test_a_monthly_repeat_of_last_month_moves_on():
    reading = say("把2月的出圃发给出纳", "以后每月2号九点都这样发", "对")
    assert list(reading.standing.periods.values()) == ["上个月"]


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("1月和2月的货款对比一下", {"measure": "货款", "compare": "previous"}),
        ("2月的货款跟去年2月比", {"measure": "货款", "compare": "year"}),
        ("上个月月季和桂花的货款差多少", {"measure": "货款", "by": ["品种"]}),
        ("上个月货款涨了多少", {"measure": "货款", "compare": "previous"}),
        ("上个月的日均货款", {"measure": "货款", "how": "daily"}),
    ],
)
def test_figures_side_by_side(text, summary):
    reading = say(text)
    assert (reading.decision, plan(reading)["data.fetch"]["period"]) == ("run", LAST_MONTH)
    assert plan(reading)["data.summarize"] == summary


@pytest.mark.parametrize(("text", "compare"), [("今年的货款和去年比", "year"), ("1月的货款跟去年12月比", "previous")])
def test_last_year_is_not_always_a_year_ago(text, compare):
    assert plan(say(text))["data.summarize"]["compare"] == compare


def test_each_measure_gets_a_summary():
    reading = say("上周各品种的株数和货款")
    assert [step.params["measure"] for step in reading.steps if step.skill == "data.summarize"] == ["株数", "货款"]


def test_a_ranking_of_a_column_that_is_not_there_says_so():
    assert "没有“买家”这一列" in say("上个月货款前五的买家").text


@pytest.mark.parametrize("text", ["错了，是按基地，再发一份", "弄错了，应该按基地，给他们补发更正版"])
def test_a_correction_that_says_to_send_again_reaches_the_same_people(text):
    reading = say(SENT, text)
    mail = plan(reading)["mail.send"]
    assert (reading.decision, mail["to"], mail["cc"]) == ("run", ["出纳"], ["方总"])
    assert plan(reading)["data.summarize"]["by"] == ["基地"]


def test_today_s_feed_is_the_feed_as_it_is():
    assert plan(say("看下今天的花木快讯"))["web.feed"] == {"feed": "花木快讯"}
    assert "period" in plan(say("看下上周的花木快讯"))["web.feed"]


@pytest.mark.parametrize("text", ["出个上个月的报表，按基地分，发门市群", "上个月各基地的货款"])
def test_a_whole_request_drops_the_conditions_of_the_last(text):
    assert "where" not in plan(say("上个月月季的株数", text))["data.fetch"]


def test_a_question_after_a_send_is_not_sent():
    reading = say("把上周一号棚的出圃发给出纳", "哪个基地货款最少")
    assert (reading.decision, "mail.send" in plan(reading)) == ("run", False)
    assert "where" not in plan(reading)["data.fetch"]


def test_a_complaint_says_which_one_is_meant():
    assert say("每天六点提醒我浇水", "月报太长了，先暂停").steering.which == "月报"


@pytest.mark.parametrize(
    ("turns", "first"),
    [
        (["今晚七点提醒我关棚", "推迟到八点半"], "03-10 20:30"),
        (["每月3号九点提醒我报账", "3号太早了，改到12号"], "03-12 09:00"),
        (["每周四和周六九点提醒我浇水", "只留周六"], "03-13 09:00"),
    ],
)
def test_a_time_is_moved_in_other_words(turns, first):
    reading = say(*turns)
    assert (reading.decision, f"{reading.fires[0]:%m-%d %H:%M}") == ("run", first)


def test_a_rule_stops_telling_one_of_two():
    assert say("要是货款低于五千就通知我和方总", "对", "别通知方总了").watch.people == ["我"]


def test_the_old_limit_is_no_part_of_the_new():
    assert say(*RULE, "五千改成六千五").watch.limit == ("<", 6500)
