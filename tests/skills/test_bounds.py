"""Conditions on amounts, and rankings by change."""

from decimal import Decimal

import pytest

from skills.builtin import data, report
from skills.errors import Failure
from tests.skills.desk import days

ROWS = (
    "日期,渠道,金额,单价,手机\n2026-02-03,天猫,900,1,13800138000\n2026-02-04,京东,10,1,13800138000\n"
    "2026-02-05,抖音,50,1,13800138000\n2026-03-01,天猫,0.3,¥9.90,13800138000\n2026-03-01,天猫,600,20,13900139000\n"
    "2026-03-02,京东,100,,13900139000\n2026-03-02,京东,-5,3,13900139000\n2026-03-31,门店,,3,13900139000\n"
    "2026-03-31,门店,200,3,13900139000\n"
)


@pytest.fixture
def march(desk, monkeypatch):
    monkeypatch.setattr("skills.builtin.tables.chart.draw", lambda ctx, summary, frame: summary.data)
    return desk.fetch(ROWS, days("2026-03-01", "2026-03-31"), formulas={"退货率": "count(渠道) / count()"})


def amounts(desk, table, **bounds):
    return [str(each.normalize() + 0) for each in desk.frame(desk.run(data.filter_by_amount, table, **bounds))["金额"]]


def test_bounds_are_exact_and_a_blank_meets_none(desk, march):
    assert amounts(desk, march, above=100) == ["600", "200"]
    assert amounts(desk, march, at_least=100, below="600") == ["100", "200"]
    assert amounts(desk, march, at_most=0.3) == ["0.3", "-5"]
    assert amounts(desk, march, below="0.3000000001", above=0) == ["0.3"]
    assert amounts(desk, march, equals=-5) == ["-5"]
    assert amounts(desk, march, other_than=100) == ["0.3", "600", "-5", "200"]
    assert amounts(desk, march, measure="单价", at_least=9.9) == ["0.3", "600"]


def test_the_condition_is_stated_and_holds_for_the_earlier_period_too(desk, march):
    summary = desk.run(data.summarize, desk.run(data.filter_by_amount, march, at_least=100), compare="previous")
    assert "筛选：单行金额不低于 100（6 行里有 3 行）\n金额：900.00（上期 900.00" in summary.text


def test_a_group_is_judged_by_its_figure_and_keeps_all_its_rows(desk, march):
    assert amounts(desk, march, by=["渠道"], below=100) == ["100", "-5"]
    assert amounts(desk, march, per="day", above=600) == ["0.3", "600"]
    assert amounts(desk, march, by=["渠道"], how="average", above=300) == ["0.3", "600"]
    large = desk.run(data.filter_by_amount, march, by=["渠道"], above=100)
    text = desk.run(data.summarize, large, ["渠道"]).text
    assert "金额合计大于 100 的渠道（3 个里有 2 个）\n1. 天猫：600.30\n2. 门店：200.00\n" in text
    rated = desk.run(data.filter_by_amount, march, measure="退货率", by=["渠道"], at_least=0.5)
    assert "退货率不低于 50% 的渠道（3 个里有 3 个）" in rated.text


def test_stock_is_judged_by_its_latest_count(desk):
    counts = "日期,商品,库存\n2026-03-01,笔,5\n2026-03-01,纸,90\n2026-03-02,笔,80\n2026-03-02,纸,7\n"
    stock = desk.fetch(counts, measures=["库存"], dimensions=["商品"])
    assert desk.frame(desk.run(data.filter_by_amount, stock, below=20))["商品"].to_list() == ["纸"]
    assert desk.frame(desk.run(data.filter_by_amount, stock, below=20, by=["商品"]))["商品"].to_list() == ["纸", "纸"]


def test_an_item_that_the_latest_count_omits_is_named(desk):
    counts = "日期,商品,库存\n2026-03-01,笔,5\n2026-03-01,纸,90\n2026-03-02,纸,70\n"
    assert "有 1 项（笔）在 2026-03-02 没有记录" in desk.fetch(counts, measures=["库存"], dimensions=["商品"]).text


def test_the_largest_rows_are_listed_in_the_reply_with_any_that_tie(desk, march):
    largest = desk.run(data.filter_by_amount, march, top=2, below=600)
    assert (
        "1. 2026-03-31 / 门店：金额 200.00\n2. 2026-03-02 / 京东：金额 100.00\n" in desk.run(report.build, largest).text
    )
    assert desk.run(data.filter_by_amount, march, measure="单价", top=1, order="asc").rows == 3


def test_no_row_is_an_answer(desk, march):
    none = desk.run(data.filter_by_amount, march, above=10**9)
    summary = desk.run(data.summarize, none, ["渠道"], compare="previous")
    for result in (none, summary, desk.run(report.build, none), desk.run(report.build, summary)):
        assert "（6 行里有 0 行）\n没有符合条件的" in result.text


@pytest.mark.parametrize(
    ("params", "why"),
    [
        ({"measure": "手机", "above": 13850000000}, "打了码"),
        ({"measure": "手机", "by": ["渠道"], "above": 1}, "没有「手机」"),
        ({"measure": "渠道", "above": 1}, "不是数字"),
        ({"measure": "退货率", "above": 1}, "一组行"),
        ({"above": 5, "at_most": 5}, "没有哪个数"),
        ({"above": "1e999999999"}, "太长"),
        ({}, "没有说"),
    ],
)
def test_what_cannot_be_compared_is_refused(desk, march, params, why):
    with pytest.raises(Failure, match=why):
        desk.run(data.filter_by_amount, march, **params)


def test_a_ranking_by_change_counts_groups_that_came_and_went(desk, march):
    falls = desk.run(data.summarize, march, ["渠道"], rank="change", order="asc")
    moves = [("天猫", Decimal("-299.7")), ("抖音", -50), ("京东", 85), ("门店", 200)]
    assert desk.frame(falls).select("渠道", "增减").rows() == moves
    assert "下降最多的是天猫\n1. 天猫：600.30（上期 900.00，环比 -33.3%），减少 299.70" in falls.text
    assert "上涨最快的是京东" in desk.run(data.summarize, march, ["渠道"], rank="rate", top=1).text
    risen = desk.run(data.summarize, march, ["渠道"], rank="change", order="asc", where={"渠道": ["京东"]})
    assert "没有下降的" in risen.text


def test_the_days_that_were_looked_at_are_stated_and_not_only_those_that_passed(desk):
    assert "（2026-02-03 至 2026-03-31）" in desk.run(data.filter_by_amount, desk.fetch(ROWS), above=800).text


def test_a_daily_average_still_counts_the_days_on_which_nothing_passed(desk, march):
    small = desk.run(data.filter_by_amount, march, by=["渠道"], how="daily", below=40)
    assert "1. 京东：31.67\n" in desk.run(data.summarize, small, ["渠道"], how="daily").text
    good_days = desk.run(data.filter_by_amount, march, per="day", above=100)
    assert "日均按有数据的 2 天算" in desk.run(data.summarize, good_days, how="daily").text


def test_stock_beside_a_flow_says_which_figure_a_condition_has_cut_short(desk):
    counts = "日期,商品,库存,出库\n2026-03-01,笔,90,50\n2026-03-02,笔,5,1\n"
    stock = desk.fetch(counts, measures=["库存", "出库"], dimensions=["商品"])
    assert "不是现在的数" in desk.run(data.filter_by_amount, stock, "出库", above=10).text
    assert "不是现在的数" not in desk.run(data.filter_by_amount, stock, "出库", below=10).text
    assert "出库只算了最近一次" in desk.run(data.filter_by_amount, stock, "库存", below=10).text


def test_later_steps_take_a_table_in_which_nothing_passed(desk, march):
    none = desk.run(data.filter_by_amount, march, above=10**9)
    assert desk.run(data.filter_by_amount, desk.run(data.clean, none), by=["渠道"], how="daily", above=1).rows == 0
    assert data.daily(desk.context(), none) == []
    assert "被筛掉了" in desk.run(data.reconcile, none, march, "渠道").text
    with pytest.raises(Failure, match="没有符合条件"):
        desk.run(data.trend, none)


@pytest.mark.parametrize("by", [None, ["渠道"]])
def test_a_bound_in_yuan_is_brought_to_the_unit_of_its_column(desk, by):
    rows = "日期,渠道,金额（万元）\n2026-03-01,天猫,120\n2026-03-02,京东,80\n"
    table = desk.fetch(rows, measures=["金额（万元）"])
    large = desk.run(data.filter_by_amount, table, measure="金额", above=1_000_000, by=by, in_yuan=True)
    assert (list(desk.frame(large)["渠道"]), "大于 100" in large.bounds[0]) == (["天猫"], True)
