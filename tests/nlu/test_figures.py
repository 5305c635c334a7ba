"""Reconciling, trends, exclusions and corrected versions."""

import pytest

from engine.plan import Step
from nlu.facts import TREND_PERCENT
from tests.nlu.company import LAST_MONTH, LAST_WEEK, SPECS, plan, say, understander

SENT = "把上周的出圃报表发给出纳"


@pytest.mark.parametrize(
    ("turns", "params"),
    [
        (["把上周的出圃和领料对一下账"], {}),
        (["上周的出圃跟领料对得上吗"], {}),
        (["把上周的出圃对一下账", "领料"], {}),
        (["核对上周的出圃和领料，按批次号"], {"key": "批次号"}),
        (["把上周的出圃和领料对账", "按批次号"], {"key": "批次号"}),
        (["核对上周出圃的株数和领料的用量"], {"measure": "株数", "right_measure": "用量"}),
    ],
)
def test_two_data_sets_of_one_period_are_reconciled(turns, params):
    left, right, both = say(*turns).steps
    assert [left.params, right.params] == [{"dataset": name, "period": LAST_WEEK} for name in ("出圃", "领料")]
    assert (both.skill, both.params, both.after) == ("data.reconcile", params, [left.id, right.id])


def test_only_the_differences_are_sent():
    *_, both, mail = say("核对上周的出圃和领料，发给出纳").steps
    assert (both.skill, mail.after) == ("data.reconcile", [both.id])


@pytest.mark.parametrize("text", ["把上周的出圃和领料发给出纳核对", "明天要对账，把上周的出圃发给出纳"])
def test_what_the_data_is_wanted_for_is_no_step(text):
    assert set(plan(say(text))) == {"data.fetch", "mail.send"}


@pytest.mark.parametrize(
    ("text", "params"),
    [
        ("哪个品种货款连续三天下降超过20%", {"by": "品种", "days": 3, "direction": "down", "percent": 20}),
        ("货款有没有连续上涨", {"direction": "up", "percent": 0}),
        ("看看货款是不是连跌5天", {"days": 5, "direction": "down", "percent": 0}),
        ("查一下货款连着两天比上周同期下滑三成", {"days": 2, "against": "week", "direction": "down", "percent": 30}),
    ],
)
def test_a_trend(text, params):
    reading = say(text)
    assert (reading.decision, reading.fires) == ("run", [])
    assert plan(reading) == {"data.fetch": {"dataset": "出圃"}, "data.trend": {"measure": "货款", **params}}


@pytest.mark.parametrize(
    "text", ["如果货款连续三天下降就通知方总", "货款连续三天下降的话发给方总", "要是货款低于一万就提醒我"]
)
def test_a_standing_rule_waits_for_a_yes(text):
    reading = say(text)
    assert (reading.decision, reading.unsure, reading.steps, bool(reading.watch)) == ("confirm", False, [], True)


def test_a_trend_that_cannot_be_looked_for_is_not_run():
    assert say("哪个品种货款连续三周下降").decision == "confirm"
    assert say("货款连续三天下降了").decision == "none"


def test_a_trends_default_size_is_the_skills_own():
    (spec,) = [each for each in SPECS if each.name == "data.trend"]
    assert spec.json_schema["properties"]["percent"]["default"] == TREND_PERCENT


def test_a_corrected_version_is_fetched_anew_and_marked():
    reading = say(SENT, "把数据更新一下再发个更正版")
    assert (reading.decision, reading.earlier, "更正版" in reading.text) == ("confirm", set(), True)
    assert [step.params for step in reading.steps[1:]] == [{"corrected": True}, {"to": ["出纳"], "corrected": True}]
    assert plan(say(SENT, "发个更正版", "对", "换成上个月"))["report.build"] == {}


def test_sending_again_sends_the_same_file():
    reading = say(SENT, "再发一遍")
    assert (reading.earlier, reading.steps[-1].params) == ({step.id for step in reading.steps[:2]}, {"to": ["出纳"]})


@pytest.mark.parametrize("text", ["上周的出圃，除了银杏", "上周的出圃拉一下，银杏的不算"])
def test_an_exclusion_names_what_is_left_out_and_can_be_lifted(text):
    fetch = {"dataset": "出圃", "period": LAST_WEEK}
    assert plan(say(text))["data.fetch"] == fetch | {"exclude": {"品种": ["银杏"]}}
    assert plan(say(text, "把银杏也加上"))["data.fetch"] == fetch


@pytest.mark.parametrize(
    ("text", "params"),
    [("上个月每天的货款", {"measure": "货款", "per": "day"}), ("上个月出圃有多少笔", {"how": "count"})],
)
def test_by_time_and_by_count(text, params):
    assert plan(say(text)) == {"data.fetch": {"dataset": "出圃", "period": LAST_MONTH}, "data.summarize": params}


@pytest.mark.parametrize("text", ["把这个表按品种汇总", "这个表的货款一共多少", "按品种汇总发给出纳"])
def test_pointing_at_the_table_asks_for_no_report(text):
    assert set(plan(say("拉一下出圃", text))) - {"mail.send"} == {"data.fetch", "data.summarize"}


def test_a_description_leaves_no_parameter_out():
    steps = [
        Step(id="a", skill="data.fetch", params={"dataset": "三月.csv", "exclude": {"品种": ["银杏"]}}),
        Step(id="b", skill="data.summarize", params={"where": {"基地": ["一号棚"]}}),
        Step(id="c", skill="mail.send", params={"to": ["出纳"], "subject": "急", "corrected": True}),
    ]
    assert understander().describe(steps) == (
        "读「三月.csv」（品种不含银杏），汇总（基地：一号棚），发更正版邮件给出纳（标题：急）"
    )
