"""What a later message must not take from an earlier one."""

import pytest

from tests.nlu.company import LAST_WEEK, plan, say

ROSES = "上周月季的货款"


@pytest.mark.parametrize(
    "turns",
    [
        [ROSES, "宋佳叫我发给出纳，我觉得不用"],
        [ROSES, "上个月的领料", "把出圃那份发给方总"],
        [ROSES, "上个月的领料", "第一份发给方总"],
        [ROSES, "上个月的领料", "之前那份给出纳发过去"],
        [ROSES, "上个月的领料", "都发给出纳"],
        [ROSES, "上个月的领料", "出圃的发给出纳"],
        [ROSES, "方总让发给出纳，我不赞成"],
        ["每周二和周六八点提醒我巡棚", "周六改到九点"],
        [ROSES, "成活率是多少", "发给方总"],
        [ROSES, "去年同期的发给出纳"],
        ["每天八点和十七点提醒我巡棚", "改到四点"],
    ],
)
def test_what_may_mean_something_else_waits_for_a_yes(turns):
    assert say(*turns).decision == "confirm"


def test_with_one_result_the_earlier_one_is_that():
    assert say(ROSES, "之前那份发给出纳").decision == "run"


def test_the_whole_and_the_others_leave_the_filter_behind():
    whole = say(ROSES, "总体的发给方总")
    assert (whole.decision, plan(whole)["data.fetch"]) == ("confirm", {"dataset": "出圃", "period": LAST_WEEK})
    assert plan(say(ROSES, "其余品种的发给方总"))["data.fetch"]["exclude"] == {"品种": ["月季"]}


def test_the_rows_are_not_their_summary():
    steps = plan(say("上周各品种的货款", "明细发给出纳"))
    assert (steps["data.fetch"], "data.summarize" in steps) == ({"dataset": "出圃", "period": LAST_WEEK}, False)


@pytest.mark.parametrize(
    ("words", "period"), [("6号的呢", "2027-01-06/2027-01-07"), ("从6号开始", "2027-01-06/2027-01-21")]
)
def test_a_bare_day_stays_in_the_month_at_hand(words, period):
    assert plan(say("1月2日到1月20日的货款", words))["data.fetch"]["period"] == period


def test_a_name_that_is_denied_is_not_picked():
    reading = say("把上周的出圃发给小宋", "不是宋佳")
    assert (reading.decision, plan(reading)["mail.send"]["to"]) == ("confirm", ["宋涛"])


@pytest.mark.parametrize(
    ("first", "change", "when"),
    [
        ("每天8点和17点", "17点改到16点", "每天 08:00、16:00"),
        ("每周二和周六八点", "不是周六，是周日", "每周二、周日 08:00"),
        ("每月2号和12号八点", "2号换成3号", "每月3日、12日 08:00"),
    ],
)
def test_one_time_of_several_is_changed_alone(first, change, when):
    reading = say(f"{first}提醒我巡棚", change)
    assert (reading.decision, reading.standing.when.spelled()) == ("run", when)


@pytest.mark.parametrize(
    ("first", "change", "fire"),
    [
        ("后天下午两点", "不是两点，是两点半", "03-12 14:30"),
        ("后天上午九点", "改到三点", "03-12 15:00"),
        ("后天下午两点", "改到十一点", "03-12 11:00"),
        ("后天早上六点", "改到五点", "03-12 05:00"),
    ],
)
def test_a_new_clock_time_keeps_the_day_and_stays_in_waking_hours(first, change, fire):
    assert f"{say(f'{first}提醒我巡棚', change).fires[0]:%m-%d %H:%M}" == fire


@pytest.mark.parametrize("which", ["施肥的", "九点", "第一个"])
def test_a_change_that_names_another_reminder_is_not_made_to_the_last(which):
    reading = say("明天九点提醒我施肥", "后天十点提醒我巡棚", f"{which}改到十一点")
    assert (reading.decision, reading.steering.which) == ("control", which.removesuffix("的"))


def test_sparing_someone_who_gets_nothing_cancels_nothing():
    assert say("把上周的出圃发到苗圃群", "门市群就别发了").decision == "none"
    assert say("把上周的出圃发到苗圃群", "苗圃群就别发了").control == "cancel"
    assert say("把上周的出圃发给股东", "方总就别发了").control == "cancel"


@pytest.mark.parametrize(
    "turns",
    [
        [ROSES, "发给出纳？"],
        [ROSES, "发给方总对吧"],
        [ROSES, "发给方总还是出纳"],
        [ROSES, "无误的话发给方总"],
        [ROSES, "宋佳说发给出纳"],
        [ROSES, "前天发给出纳"],
        [ROSES, "排班", "发给出纳"],
        [ROSES, "排班", "好的", "每天八点发给出纳"],
        [ROSES, "有问题", "发给出纳"],
        [ROSES, "各位记得交月报", "发给出纳"],
        [ROSES, "上个月的领料", "上边那份发给方总"],
        [ROSES, "上个月的领料", "这俩发给方总"],
        ["每天八点提醒我巡棚", "改成九点？"],
        ["后天八点提醒我巡棚", "下午四点提醒我浇水"],
    ],
)
def test_an_effect_in_doubt_runs_only_after_a_yes(turns):
    assert (say(*turns).decision, say(*turns, "对").decision) == ("confirm", "run")


@pytest.mark.parametrize(
    "turns",
    [
        [ROSES, "不错，谢谢", "发给出纳"],
        [ROSES, "能帮我发给出纳吗？"],
        [ROSES, "排班", "上个月呢？"],
        [ROSES, "排班", "上个月呢", "发给出纳"],
        [ROSES, "排班", "把昨天的领料发给出纳"],
        ["明天八点提醒我问问苗到了没？"],
    ],
)
def test_thanks_politeness_and_a_newer_result_raise_no_doubt(turns):
    assert say(*turns).decision == "run"


@pytest.mark.parametrize("turns", [["停掉？"], ["例会", "取消吧"], ["出纳说不要了"], ["前面那个停掉"]])
def test_a_schedule_is_not_stopped_on_words_that_may_mean_something_else(turns):
    assert say("每天八点把昨天的出圃发给出纳", *turns).steering.is_doubtful


def test_the_button_for_a_change_that_was_put_as_a_question_is_no_question():
    steering = say("把定时任务3改成九点？").steering
    assert (steering.is_doubtful, say(f"把定时任务 3 {steering.rest}").steering.is_doubtful) == (True, False)


def test_refusing_other_data_calls_nothing_off():
    assert say("把上周的出圃发给方总", "领料就别发了").decision == "none"


@pytest.mark.parametrize(
    "turns",
    [
        [ROSES, "会议总结发给方总"],
        [ROSES, "工作简报发给方总"],
        [ROSES, "当前的发给出纳"],
        [ROSES, "去掉月季发给出纳"],
        [ROSES, "这数据不对，发给方总就完了"],
        ["上周各品种的货款", "最低的那个发给出纳"],
    ],
)
def test_words_that_may_not_mean_the_result_at_hand_send_it_only_after_a_yes(turns):
    assert (say(*turns).decision, say(*turns, "对").decision) == ("confirm", "run")


@pytest.mark.parametrize(
    "turns",
    [
        [ROSES, "总结一下发给方总"],
        ["上周的货款", "去掉月季发给出纳"],
        ["上周各品种的货款", "最低的两个发给出纳"],
    ],
)
def test_plain_changes_to_the_result_at_hand_are_sent_at_once(turns):
    assert say(*turns).decision == "run"


@pytest.mark.parametrize(("words", "asks"), [("以后再取消", True), ("明天再取消", True), ("取消吧", False)])
def test_stopping_later_is_not_stopping_now(words, asks):
    assert say("明天八点提醒我巡棚", words).steering.is_doubtful == asks
