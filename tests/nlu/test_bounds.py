"""Conditions on amounts, rankings by change, shares, and other ways to ask for figures."""

from decimal import Decimal

import pytest

from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from nlu.words.amounts import sizes_in
from skills.workspace import Workspace
from tests.nlu.company import NOW, SPECS, Talk, plan, say, understander

ROWS, GROUPS = "上周的出圃", "上周各品种的货款"
LARGE = {"measure": "货款", "at_least": 10000}


def filters(*turns):
    reading = say(*turns)
    assert reading.decision == "run"
    return [step.params for step in reading.steps if step.skill == "data.filter"]


@pytest.mark.parametrize(
    ("words", "tests"),
    [
        ("不低于1.1万", {"at_least": "11000"}),
        ("超过1万5", {"above": "15000"}),
        ("不超过两千五", {"at_most": "2500"}),
        ("没到0.07k", {"below": "70"}),
        ("1,000.10以上(不含)", {"above": "1000.1"}),
        ("1到5万之间", {"at_least": "10000", "at_most": "50000"}),
        ("5000-2w", {"at_least": "5000", "at_most": "20000"}),
        ("不到两成", {"below": "0.2"}),
        ("有没有过万", {"above": "10000"}),
        ("为负", {"below": "0"}),
        ("超过2千4百万", {"above": "24000000"}),
        *((words, {}) for words in ("过一下", "合在一起", "三五千以上", "一万左右")),
    ],
)
def test_a_comparison_is_read_exactly(words, tests):
    found = {name: amount for size in sizes_in(words) for name, amount in size.tests.items()}
    assert found == {name: Decimal(amount) for name, amount in tests.items()}


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["货款一万以上的"], [LARGE]),
        ([ROWS, "只要一万以上的"], [LARGE]),
        ([ROWS, "只要货款一万以上的发给出纳"], [LARGE]),
        ([ROWS, "不到一万元的不要"], [LARGE]),
        ([ROWS, "五千以上的", "改成一万"], [LARGE]),
        ([ROWS, "不到一万的", "把其余的导出来"], [LARGE]),
        ([ROWS, "一万以上的", "按品种汇总"], [LARGE]),
        ([ROWS, "货款一万以上的", "株数少于3的"], [LARGE, {"measure": "株数", "below": 3}]),
        (["货款超过50的", "那不到20的呢"], [{"measure": "货款", "below": 20}]),
        ([ROWS, "不到100株的"], [{"measure": "株数", "below": 100}]),
        ([ROWS, "一万以上的", "不限货款"], []),
        ([GROUPS, "只要一万以上的"], [LARGE | {"by": ["品种"]}]),
        ([GROUPS, "只要单笔一万以上的"], [LARGE]),
        (["货款至少一万的品种", "按基地"], [LARGE | {"by": ["品种"]}]),
        (["上个月哪几天货款达到1w"], [LARGE | {"per": "day"}]),
        (["出圃超过3笔的基地"], [{"how": "count", "by": ["基地"], "above": 3}]),
        (["上周货款最小的三笔"], [{"measure": "货款", "top": 3, "order": "asc"}]),
        (["上周货款有没有超过一万"], []),
        (["货款1到2月的"], []),
    ],
)
def test_a_condition_is_of_the_right_column_and_of_rows_or_groups(turns, expected):
    assert filters(*turns) == expected


def test_an_amount_is_brought_to_the_unit_of_its_column():
    takings = {"source": "in.csv", "date": "日期", "measures": ["到账额（万元）"], "dimensions": ["客户"]}
    reader = Understander(Workspace.model_validate({"datasets": {"回款": takings}}), SPECS)

    def read(text):
        return reader.read(text, now=NOW, memory=Memory(), speaker=Speaker())

    for words, above in (("超过80万", 80), ("超过5000元", 0.5), ("超过80", 80)):
        assert plan(read(f"上周到账额{words}的客户"))["data.filter"]["above"] == above
    assert "以万为单位" in read("上周到账额超过80的客户").text
    assert read("到账额低于80万就提醒我").watch.limit[1] == 80


def test_where_the_columns_are_not_known_yet_the_step_does_that():
    reader = Understander(Workspace.model_validate({"datasets": {"回款": {"source": "in.csv"}}}), SPECS)
    for words, converts in (("超过80万", True), ("超过80", None)):
        reading = reader.read(f"回款里金额{words}的", now=NOW, memory=Memory(), speaker=Speaker())
        assert plan(reading)["data.filter"].get("in_yuan") is converts


def test_a_bare_range_may_be_serial_numbers_so_a_send_waits():
    assert say("出圃 3100-3200 发给出纳").decision == "confirm"


def test_what_was_guessed_is_said_and_a_column_that_is_not_there_is_asked_for():
    assert "比的是每一组的数" in say(GROUPS, "只要一万以上的").text
    assert say(ROWS, "超过50的发给出纳").decision == "confirm"
    assert "没有“单价”" in say("单价一万以上的出圃").text
    assert filters("单价一万以上的出圃", "货款") == [LARGE]


def test_a_condition_in_a_text_is_passed_on():
    assert plan(say("在苗圃群说一声：超过一万的出圃要审批")) == {
        "chat.post": {"to": ["苗圃群"], "text": "超过一万的出圃要审批"}
    }


@pytest.mark.parametrize("text", ["上周货款超过一万的品种", "上周哪个品种货款跌得最快"])
def test_a_quoted_result_is_sent_as_it_is(text):
    talk = Talk()
    quoted = talk.keep(understander().propose(say(text).steps, now=NOW, memory=talk.memory, speaker=talk.speaker))
    assert talk.say("发给方总").earlier == {step.id for step in quoted.steps}


@pytest.mark.parametrize(
    ("follow_ups", "params"),
    [
        (["谁涨得最多"], {"order": "desc", "rank": "change", "compare": "previous"}),
        (["哪个品种拖了后腿"], {"order": "asc", "rank": "change", "compare": "previous"}),
        (["同比", "哪个跌幅最大"], {"order": "asc", "rank": "rate", "compare": "year"}),
        (["只要货款过万的品种", "哪个品种最高"], {"order": "desc"}),
        (["哪个掉得最厉害", "哪个最高"], {"order": "desc"}),
    ],
)
def test_a_ranking_by_change(follow_ups, params):
    assert plan(say(GROUPS, *follow_ups))["data.summarize"] == {"by": ["品种"], "measure": "货款", **params}


@pytest.mark.parametrize(
    "turns",
    [
        ["上周月季的货款", "桂花呢", "这两类合在一起"],
        [GROUPS, "月季和桂花算一起"],
        [GROUPS, "这两类合在一起", "月季和桂花"],
    ],
)
def test_values_are_added_up(turns):
    steps = plan(say(*turns))
    assert ({*steps["data.fetch"]["where"]["品种"]}, steps["data.summarize"]) == ({"月季", "桂花"}, {"measure": "货款"})


def test_a_share_is_of_the_whole():
    steps = plan(say("上周月季在一号棚的货款占比"))
    assert (steps["data.fetch"]["where"], steps["data.summarize"]["by"]) == ({"基地": ["一号棚"]}, ["品种"])


def test_what_was_shown_is_exported_and_no_other_file_passes_for_a_pdf():
    assert [step.skill for step in say(GROUPS, "导出").steps][1:] == ["data.summarize", "report.build"]
    talk = Talk()
    refusal = talk.say(GROUPS, "做成PDF")
    assert (refusal.decision, refusal.unsure, "做不了 PDF" in refusal.text) == ("none", False, True)
    assert "report.build" in plan(talk.click(refusal, "做成 Excel"))
