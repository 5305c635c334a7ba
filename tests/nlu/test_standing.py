"""Schedules and rules: making them, and steering those that exist."""

import pytest

from nlu.dialogue.context import showing
from nlu.reading import Shown
from tests.nlu.company import NOW, Talk, plan, say

DAILY = "每天早上八点把昨天的出圃发给出纳"
RULE = "要是哪个基地的货款连续三天下降超过20%就发分析报告给方总"


def test_a_period_keeps_its_words_only_if_it_moves():
    assert list(say(DAILY).standing.periods.values()) == ["昨天"]
    fixed = say("每周一九点把2024年3月的出圃发给出纳")
    assert (fixed.decision, "同一段时间" in fixed.text) == ("confirm", True)


@pytest.mark.parametrize(
    ("clause", "minutes"), [("数据没到就等到九点半", 90), ("最多等两个小时", 120), ("如果数据还没出来就等一下", 120)]
)
def test_waiting_for_the_data(clause, minutes):
    for reading in (say(f"{DAILY}，{clause}"), say(DAILY, clause)):
        assert (reading.decision, reading.standing.wait_minutes) == ("run", minutes)


def test_a_correction_keeps_the_key_and_another_request_has_its_own():
    talk = Talk()
    first, moved, wider = (talk.say(text) for text in (DAILY, "改成九点", "也发给方总"))
    assert first.standing.key == moved.standing.key == wider.standing.key
    assert (wider.standing.when.minutes, plan(wider)["mail.send"]["to"]) == ((540,), ["出纳", "方总"])
    assert talk.say("按品种汇总").decision == "confirm"
    assert talk.say("每周一九点把上周的出圃发给方总").standing.key != first.standing.key


def test_one_time_is_changed_on_its_own_day_however_often():
    talk = Talk()
    day = talk.say("明天下午三点提醒我开会").fires[0].date()
    for text, clock in (("改到四点", "16:00"), ("改成四点半", "16:30"), ("改到上午十点", "10:00")):
        reading = talk.say(text)
        assert (reading.decision, f"{reading.fires[0]:%Y-%m-%d %H:%M}") == ("run", f"{day} {clock}")


@pytest.mark.parametrize(
    ("turns", "when"),
    [
        ([f"{DAILY}，节假日不用发"], "每个工作日 08:00"),
        ([DAILY, "周末别发了", "改到九点"], "每周一至周五 09:00"),
        ([DAILY, "提前一刻钟"], "每天 07:45"),
        (["每周三九点把上周的出圃发给出纳", "那还是周四吧"], "每周四 09:00"),
        (["每月5号九点把上个月的出圃发给出纳", "改到8号"], "每月8日 09:00"),
        (["每天晚上12点把今天的出圃发给出纳"], "每天 23:59"),
        (["看下昨天的货款", "以后每天八点都这样发"], "每天 08:00"),
    ],
)
def test_the_time_is_narrowed_or_moved(turns, when):
    reading = say(*turns)
    assert (reading.decision, reading.standing.when.spelled()) == ("run", when)


@pytest.mark.parametrize(
    "text", ["改成九点了没", "月季的也看看", "上个月的也发一下", "改成后天", "改到晚上", "上周的货款"]
)
def test_what_may_not_be_a_change_does_not_change_it_unasked(text):
    assert say(DAILY, text).standing is None


@pytest.mark.parametrize(
    ("first", "second"),
    [(DAILY, "说错了，每周一九点把上周的出圃发给出纳"), ("后天八点提醒我浇水", "不对，后天九点提醒我浇水")],
)
def test_a_correction_that_says_it_all_again_makes_no_second(first, second):
    talk = Talk()
    assert talk.say(first).standing.key == talk.say(second).standing.key


def test_one_recipient_is_taken_away_and_the_schedule_stays():
    reading = say(f"{DAILY}和方总", "不用发给方总了")
    assert (reading.decision, plan(reading)["mail.send"]["to"]) == ("run", ["出纳"])


def test_taking_back_a_change_does_not_delete_unasked():
    assert not say(DAILY, "算了").steering.is_doubtful
    assert say(DAILY, "改成九点", "算了").steering.is_doubtful
    assert say(DAILY, "暂停定时任务 7", "算了").steering is None


def test_a_second_time_for_a_one_off_is_a_second_schedule():
    talk = Talk()
    first, second = talk.say("后天八点提醒我浇水"), talk.say("下午五点也提醒一下")
    assert (second.standing.key != first.standing.key, second.fires) == (True, [first.fires[0].replace(hour=17)])


@pytest.mark.parametrize(
    ("shown", "text", "expected"),
    [
        (Shown((7, 9, 12)), "删掉第一个和最后一个", ("delete", (7, 12))),
        (Shown((7, 9, 12)), "第二个改到9号", ("change", (9,))),
        (Shown((7, 9, 12)), "暂停第四个", None),
        (Shown((2, 9), "暂停定时任务 {}"), "2", ("pause", (2,))),
        (Shown((7, 9), "暂停定时任务 {}"), "2", ("pause", (9,))),
        (Shown(steered=(9,)), "继续吧", ("resume", (9,))),
        (Shown(steered=(9,)), "推迟十分钟", ("change", (9,))),
    ],
)
def test_pointing_at_what_was_just_shown(shown, text, expected):
    talk = Talk()
    talk.memory = showing(talk.memory, NOW, shown)
    steering = talk.say(text).steering
    assert (steering and (steering.verb, steering.numbers)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("把定时任务3暂停一下", ("pause", (3,), "")),
        ("每周五那个定时先停一下", ("pause", (), "")),
        ("删掉规则 1、2", ("delete", (1, 2), "")),
        ("恢复12号定时任务", ("resume", (12,), "")),
        ("马上把定时任务2执行一次", ("fire", (2,), "")),
        ("把开会的提醒挪到四点", ("change", (), "改成四点")),
        ("把定时任务 3 交给宋佳", ("hand", (3,), "宋佳")),
        ("定时任务暂停了吗", None),
        ("别暂停定时任务3", None),
        ("明天九点提醒我把定时任务改到十点", None),
        ("先暂停一下", None),
    ],
)
def test_steering(text, expected):
    steering = say(text).steering
    assert (steering and (steering.verb, steering.numbers, steering.rest)) == expected


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([RULE], {"by": "基地", "measure": "货款", "days": 3, "percent": 20, "mails": ["方总"], "with_report": True}),
        ([RULE, "改成15%"], {"days": 3, "percent": 15}),
        ([RULE, "对", "改成连续五天"], {"days": 5, "percent": 20}),
        ([RULE, "改成低于8000"], {"limit": ("<", 8000), "percent": 0}),
        ([RULE, "对", "也发给出纳"], {"mails": ["方总", "出纳"]}),
        (["如果货款低于一万就发到这个群"], {"people": ["大家"]}),
        (["货款不到一万五就告诉我"], {"limit": ("<", 15000), "days": 1, "people": ["我"], "with_report": False}),
        (["如果货款超过1.5万，通知一下方总", "改成两万"], {"limit": (">", 20000), "people": ["方总"]}),
        (["当货款比上周同期上涨三成以上时提醒我"], {"against": "week", "direction": "up", "percent": 30, "days": 1}),
        (["如果货款比前一天下降超过30%就提醒我"], {"against": "day", "days": 1}),
    ],
)
def test_a_rule_is_shown_and_waits_for_a_yes(turns, expected):
    talk = Talk()
    reading = talk.say(*turns)
    assert (reading.decision, "没听懂" in reading.text) == ("confirm", False)
    assert {key: getattr(reading.watch, key) for key in expected} == expected
    agreed = talk.say("好的")
    assert (agreed.decision, agreed.watch) == ("run", reading.watch)


@pytest.mark.parametrize(
    "text",
    ["如果有单笔货款超过一万就提醒我", "如果货款低于一万就打折", "如果气温超过30度就提醒我", "如果货款低于一万怎么办"],
)
def test_what_is_no_such_rule_sets_nothing(text):
    reading = say(text)
    assert (reading.decision, reading.watch) == ("none", None)


def test_a_yes_is_no_recipient():
    assert say("如果货款低于一万就发消息", "好").text == "到了条件要通知谁？"


def test_a_request_after_a_rule_is_a_request():
    reading = say(RULE, "对", "把上周的出圃发给出纳")
    assert (reading.decision, reading.watch, list(plan(reading))) == ("run", None, ["data.fetch", "mail.send"])
