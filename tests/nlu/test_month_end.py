"""Figures over time, conditions that cannot be met, and steering a schedule for a few days."""

import pytest

from tests.nlu.company import LAST_WEEK, NOW, Talk, plan, say, understander

DAILY = "每天早上八点把昨天的出圃发给出纳"


@pytest.mark.parametrize(
    ("turns", "summary"),
    [
        (["查下每个月的株数"], {"measure": "株数", "per": "month"}),
        (["上个月的货款走势"], {"measure": "货款", "per": "day"}),
        (["查下每个月的株数", "最近20天的货款走势画个图"], {"measure": "货款", "per": "day"}),
        (["去年的株数画个图"], {"measure": "株数", "per": "month"}),
        (["上个月各品种的货款", "画个图"], {"measure": "货款", "by": ["品种"]}),
        (["上个月的货款按周汇总", "画成图"], {"measure": "货款", "per": "week"}),
        (["上个月哪天货款最高"], {"measure": "货款", "per": "day", "order": "desc"}),
        (["上个月株数最少的三天"], {"measure": "株数", "per": "day", "order": "asc", "top": 3}),
        (["上周各品种卖了多少"], {"by": ["品种"]}),
        (["上周的货款走势", "只看月季", "上个月哪个基地卖得最好"], {"by": ["基地"], "order": "desc"}),
        (["把上周的出圃发给出纳", "查下每个月的株数"], {"measure": "株数", "per": "month"}),
        (["要是货款低于一万就提醒我", "运输队的用量是多少"], {"measure": "用量"}),
        (["每周把出圃发给出纳", "上周哪个基地货款最高"], {"by": ["基地"], "measure": "货款", "order": "desc"}),
    ],
)
def test_a_question_about_figures_is_answered_now(turns, summary):
    reading = say(*turns)
    assert (reading.decision, reading.fires, plan(reading)["data.summarize"]) == ("run", [], summary)


@pytest.mark.parametrize(
    "turns",
    [
        ["导出上周货款大于两千或株数不到十的出圃"],
        ["上周出圃表发给方总，货款一百到两百的不要"],
        ["导出上周的出圃", "只要货款增长超过50%的品种"],
    ],
)
def test_a_condition_that_no_filter_holds_is_refused_and_leaves_nothing_to_send(turns):
    assert "这个条件我不会筛" in say(*turns).text
    assert say(*turns, "发给方总").decision != "run"


def test_the_table_at_hand_is_one_side_of_a_reconciliation():
    left, right, both = say("导出上周的出圃", "跟领料对一下").steps
    assert [left.params, right.params] == [{"dataset": name, "period": LAST_WEEK} for name in ("出圃", "领料")]
    assert both.skill == "data.reconcile"


def test_a_quoted_reconciliation_is_sent_as_it_is():
    talk, steps = Talk(), say("核对上周的出圃和领料").steps
    quoted = talk.keep(understander().propose(steps, now=NOW, memory=talk.memory, speaker=talk.speaker))
    reading = talk.say("这个也给方总发一份")
    assert (reading.decision, reading.steps[-1].skill) == ("run", "mail.send")
    assert reading.earlier == {step.id for step in quoted.steps}


@pytest.mark.parametrize(
    ("turns", "days", "asks"),
    [
        ([DAILY, "后天的先别发"], "后天", False),
        (["定时任务 3 下周跳过"], "下周", False),
        (["跳过下一次"], "下一次", True),
        (["导出上周的出圃", "明天的日报不发了"], "明天", True),
    ],
)
def test_days_are_skipped(turns, days, asks):
    steering = say(*turns).steering
    assert (steering.verb, steering.rest, steering.is_doubtful) == ("skip", days, asks)


def test_undo_takes_back_the_last_change_or_else_the_schedule():
    assert [say(DAILY, *more, "撤销").steering.verb for more in (["改成九点"], [])] == ["undo", "delete"]


def test_a_rule_that_waits_for_its_yes_can_be_named_and_changed():
    reading = say("要是货款低于一万就提醒我", "把这条规则改成低于六千")
    assert (reading.decision, reading.watch.limit) == ("confirm", ("<", 6000))
