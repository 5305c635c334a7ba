"""Follow-ups as people drop them between other things, and what they must not carry over."""

import pytest

from tests.nlu.company import LAST_MONTH, LAST_WEEK, Talk, plan, say

MONTH, YEAR = "上个月的货款", "去年的货款"


@pytest.mark.parametrize(
    ("turns", "period"),
    [
        ([YEAR, "月季全年占比多少"], "2026-01-01/2027-01-01"),
        ([YEAR, "一季度呢"], "2026-01-01/2026-04-01"),
        ([MONTH, "上旬呢"], "2027-02-01/2027-02-11"),
        ([MONTH, "往前推一个月"], "2027-01-01/2027-02-01"),
        ([MONTH, "拉长到三个月"], "2026-12-11/2027-03-11"),
        (["今年的货款", "截至昨天的"], "2027-01-01/2027-03-10"),
        (["本月至今的货款", "比上个月同期呢"], "2027-03-01/2027-04-01"),
        (["本月至今的货款和上个月比"], "2027-03-01/2027-04-01"),
        (["本月至今的货款", "环比呢"], "2027-03-01/2027-04-01"),
        (["本月至今哪个品种的货款涨得最多"], "2027-03-01/2027-04-01"),
        (["本周至今的货款环比"], "2027-03-08/2027-03-15"),
        (["本季度至今的货款和上季度比"], "2027-01-01/2027-04-01"),
        (["有空的话把上周的出圃导一下"], LAST_WEEK),
    ],
)
def test_a_period_is_counted_from_the_one_at_hand(turns, period):
    reading = say(*turns)
    assert (reading.decision, plan(reading)["data.fetch"]["period"]) == ("run", period)


@pytest.mark.parametrize(
    ("turns", "summary"),
    [
        ([MONTH, "每天的呢"], {"measure": "货款", "per": "day"}),
        ([YEAR, "四个季度分别呢"], {"measure": "货款", "per": "quarter"}),
        ([MONTH, "最高的一天是多少"], {"measure": "货款", "per": "day", "order": "desc", "top": 1}),
        ([MONTH, "哪个品种卖得好"], {"measure": "货款", "by": ["品种"], "order": "desc"}),
        ([MONTH, "各品种的量"], {"measure": "株数", "by": ["品种"]}),
        ([MONTH, "月季比桂花多多少"], {"measure": "货款", "by": ["品种"]}),
        ([MONTH, "月季是不是掉了"], {"measure": "货款", "compare": "previous"}),
        ([MONTH, "两个月差多少"], {"measure": "货款", "compare": "previous"}),
        (["上个月出圃有几笔", "货款多少"], {"measure": "货款"}),
    ],
)
def test_the_figures_at_hand_are_cut_another_way(turns, summary):
    reading = say(*turns)
    assert (reading.decision, plan(reading)["data.summarize"]) == ("run", summary)


@pytest.mark.parametrize(
    ("turns", "filters"),
    [
        (["导出上个月的出圃，银杏的那些不要"], {"exclude": {"品种": ["银杏"]}}),
        (["上个月月季的货款", "另外两个品种加起来呢"], {"exclude": {"品种": ["月季"]}}),
        ([MONTH, "月季占了几成", "一号棚有多少"], {"where": {"基地": ["一号棚"]}}),
        (["上周月季的货款", "上个月各基地的排名，带上同比"], {}),
        (["一号棚，呃二号棚，二号棚上个月的货款"], {"where": {"基地": ["二号棚"]}}),
        (["上个月一号棚月季的导出来"], {"where": {"基地": ["一号棚"], "品种": ["月季"]}}),
    ],
)
def test_only_the_rows_that_are_meant_are_picked(turns, filters):
    reading = say(*turns)
    assert reading.decision == "run"
    assert plan(reading)["data.fetch"] == {"dataset": "出圃", "period": LAST_MONTH, **filters}


@pytest.mark.parametrize("words", ["把这几笔的明细给我", "货款最大的五笔列一下", "月季的有哪些"])
def test_rows_take_the_place_of_a_summary(words):
    reading = say(MONTH, words)
    assert (reading.decision, "data.summarize" in plan(reading)) == ("run", False)


def test_a_count_above_an_amount_is_of_rows():
    assert "by" not in plan(say("上个月各品种的货款", "超过五千的有几笔"))["data.filter"]


@pytest.mark.parametrize("left_open", ["发给方总？", "每天发给方总"])
def test_a_question_about_figures_drops_an_unanswered_send(left_open):
    reading = say(MONTH, left_open, "哪天最低")
    assert (reading.decision, reading.fires, list(plan(reading))) == ("run", [], ["data.fetch", "data.summarize"])
    assert "没有办" in reading.text


def test_carrying_on_does_not_accept_a_negation_that_was_not_read():
    assert say("导出上个月的出圃", "只看非重点的月季").decision == "confirm"
    assert say("导出上个月的出圃", "只看非重点的月季", "按基地汇总").decision == "confirm"


@pytest.mark.parametrize("words", ["弄完了没啊", "那封到底出去没有", "发了吧？出纳说没看到"])
def test_asking_whether_it_went(words):
    assert say("上周的出圃发给出纳", words).control == "status"


@pytest.mark.parametrize(
    ("turns", "said"),
    [
        ([MONTH, "好了今天先这样，辛苦"], "有事再叫我"),
        ([MONTH, "这个数不对吧，我算的是两万"], "是这样算的"),
        (["上周的出圃发给出纳", "刚才发的是含银杏的吧"], "含银杏的"),
    ],
)
def test_talk_about_a_result_runs_nothing(turns, said):
    reading = say(*turns)
    assert (reading.decision, said in reading.text) == ("none", True)


def test_why_it_fell_is_offered_the_breakdowns():
    offered = say(MONTH, "为什么比1月少").choices[0].says
    assert plan(say(MONTH, "为什么比1月少", offered))["data.summarize"]["rank"] == "change"


def test_a_reason_does_not_move_a_reminder():
    reading = say("周五上午十点提醒我查苗", "改下午两点吧，上午有会")
    assert (reading.decision, f"{reading.fires[0]:%d %H}") == ("run", "12 14")


def test_names_may_be_counted_before_the_verb():
    assert plan(say("宋佳、出纳，这两位都发一下上周的出圃"))["mail.send"]["to"] == ["宋佳", "出纳"]


def test_an_alert_takes_its_measure_from_the_talk():
    watch = say(MONTH, "以后月季哪天低于两千就提醒我").watch
    assert (watch.measure, watch.fetch["where"], watch.limit) == ("货款", {"品种": ["月季"]}, ("<", 2000))


def test_the_days_just_before_are_not_passed_off_as_the_same_days_of_last_month():
    assert say("2月1号到10号的货款，跟上月同期比").decision == "confirm"


@pytest.mark.parametrize(
    "text",
    [
        "昨天的货款和上周六比",
        "今天的货款和前天比",
        "本周的货款和上上周比",
        "本月的货款和上上个月比",
        "昨天的货款比上周同一天",
        "周一的货款和上周比",
        "1月的货款和去年第四季度比",
        "3月1号到5号的货款和上个月比",
        "每天早上九点把昨天的货款和上周同期比发给我",
        "每天早上九点把今天的货款和前天比发给我",
    ],
)
def test_a_baseline_that_is_not_the_period_before_is_not_swapped_for_it(text):
    reading = say(text)
    assert (reading.decision, "我只会和" in reading.text) == ("confirm", True)


@pytest.mark.parametrize(
    "text",
    [
        "昨天的货款和前天比",
        "上周的货款跟前一周比",
        "最近7天的货款和前7天比",
        "每天早上九点把昨天的货款和前天比发给我",
        "每月1号早上九点把上个月的货款和上上个月比发给我",
    ],
)
def test_the_period_before_is_taken_by_any_name(text):
    reading = say(text)
    assert (plan(reading)["data.summarize"]["compare"], "我只会和" in reading.text) == ("previous", False)


def test_each_data_set_is_compared_over_its_own_period():
    talk = Talk()
    talk.now = talk.now.replace(day=3)  # The week and the month began on the same day.
    steps = talk.say("本月的出圃和本周的领料都算一下环比").steps
    periods = [step.params["period"] for step in steps if step.skill == "data.fetch"]
    assert periods == ["2027-03-01/2027-04-01", "2027-03-01/2027-03-08"]


def test_a_schedule_compares_the_same_days_of_last_month():
    whole = say("本月的货款和上月同期比", "每天早上九点发给我")
    so_far = say("本月至今的货款和上月同期比", "每天早上九点发给我")
    assert (so_far.decision, so_far.steps) == ("run", whole.steps)
    assert so_far.standing.periods[plan(so_far)["data.fetch"]["period"]] == "本月"


@pytest.mark.parametrize(
    ("turns", "first"),
    [
        (["每天早上九点把昨天的出圃发给出纳，从下周开始"], 15),
        (["每天早上九点把昨天的出圃发给出纳", "周末就不用了"], 11),
    ],
)
def test_a_schedule_is_bounded_in_an_afterthought(turns, first):
    reading = say(*turns)
    assert reading.fires[0].day == first
    assert all(each.weekday() < 5 for each in reading.fires)


def test_the_unmatched_rows_are_in_the_workbook():
    asked = "上周的出圃和领料对对看"
    assert "列在刚才的表格里" in say(asked, "有几笔没对上").text
    assert plan(Talk(name="宋佳").say(asked, "把没对上的发我邮箱"))["mail.send"]["to"] == ["宋佳"]
