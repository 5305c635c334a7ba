from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from skills.builtin import data
from skills.errors import Failure
from tests.skills.desk import days

HEAD = "日期,渠道,金额\n"
ORDERS = (
    "单号,日期,渠道,状态,金额\n1,2026-03-01,天猫,完成,10\n1,2026-03-01,天猫,完成,20\n"
    "2,2026-03-02,天猫,已退款,30\n3,2026-03-09,京东,完成,15\n4,2026-04-01,门店,完成,25\n"
)


def rows(desk, table, *arguments, **named):
    return desk.frame(desk.run(data.summarize, table, *arguments, **named)).rows()


def every_day(first, last):
    return HEAD + "".join(f"{first + timedelta(days=n)},天猫,1\n" for n in range((last - first).days + 1))


def test_a_ranking_keeps_the_whole_total_and_has_a_chart(desk):
    summary = desk.run(data.summarize, desk.fetch(ORDERS), ["渠道"], top=2)
    assert "1. 天猫：60（60.0%）\n2. 门店：25（25.0%）\n合计金额：100" in summary.text
    assert desk.shelf.fetch(summary.files[0]).read_bytes().startswith(b"\x89PNG")
    assert rows(desk, summary, ["渠道"], top=1, order="asc") == [("京东", 15, 0.15)]


def test_time_groups_counts_averages_and_filters(desk):
    table = desk.fetch(ORDERS)
    weeks = [row[:2] for row in rows(desk, table, per="week")]
    assert weeks == [("2026-02-23 起", 30), ("2026-03-02 起", 30), ("2026-03-09 起", 15), ("2026-03-30 起", 25)]
    assert rows(desk, table, ["月"], how="count") == [("2026-03", 4, 0.8), ("2026-04", 1, 0.2)]
    assert rows(desk, table, how="average", where={"渠道": ["天猫"]}, exclude={"状态": ["已退款"]}) == [(15,)]
    with pytest.raises(Failure, match="没有「城市」"):
        rows(desk, table, ["城市"])


def test_a_formula_is_worked_out_from_each_groups_sums(desk):
    formulas = {
        "客单价": "金额 / count(单号)",
        "退款率": 'sum(金额, 状态="已退款") / 金额',
        "空": "金额 / (count() - count())",
    }
    table = desk.fetch(ORDERS, formulas=formulas)
    assert "客单价：25.00\n退款率：30.0%\n空：无" in table.text
    assert rows(desk, table, ["渠道"], "客单价") == [("天猫", 30), ("门店", 25), ("京东", 15)]


def test_stock_is_each_items_latest_count(desk):
    counts = "日期,渠道,库存,入库\n2026-03-01,甲,100,1\n2026-03-01,乙,50,1\n2026-03-02,甲,90,1\n2026-04-01,甲,5,1\n"
    table = desk.fetch(counts, days("2026-03-01", "2026-03-02"), measures=["库存", "入库"])
    assert "库存：140\n入库：3" in table.text
    assert rows(desk, table, per="day", measure="库存") == [("2026-03-01", 150), ("2026-03-02", 90)]
    assert "库存：245" in desk.fetch(measures=["库存"], snapshot=False).text


def test_a_recount_on_the_same_day_replaces_the_first(desk):
    counts = "日期,渠道,货位,库存\n2026-03-01 08:00,甲,A,7\n2026-03-01 09:00,甲,B,20\n2026-03-01 20:00,甲,A,5\n"
    text = desk.fetch(counts, measures=["库存"]).text
    assert text.endswith("库存：25\n共 3 行，数据源更新到 2026-03-01\n库存取各项最近一次的数（2026-03-01），不按天累加")


@pytest.mark.parametrize(
    ("now", "period", "compare", "figures", "earlier"),
    [
        ("2026-04-15", days("2026-03-01", "2026-03-31"), "previous", (31, 28), "2026-02-01 至 2026-02-28"),
        ("2026-04-15", days("2026-02-01", "2026-02-28"), "previous", (28, 31), "2026-01-01 至 2026-01-31"),
        ("2026-04-15", days("2026-04-01", "2026-04-30"), "previous", (15, 15), "2026-03-01 至 2026-03-15"),
        ("2026-03-30", days("2026-03-01", "2026-03-31"), "previous", (30, 28), "2026-02-01 至 2026-02-28"),
        ("2026-04-15", days("2026-04-13", "2026-04-19"), "previous", (3, 3), "2026-04-06 至 2026-04-08"),
        ("2026-04-15", days("2026-04-01", "2026-06-30"), "previous", (15, 15), "2026-01-01 至 2026-01-15"),
        ("2026-04-15", days("2026-01-01", "2026-12-31"), "year", (105, 105), "2025-01-01 至 2025-04-15"),
        ("2026-04-15", days("2025-02-01", "2025-02-28"), "year", (28, 29), "2024-02-01 至 2024-02-29"),
        ("2026-04-15", days("2025-02-28"), "year", (1, 1), "2024-02-28\n"),
    ],
)
def test_a_comparison_is_like_for_like(desk, now, period, compare, figures, earlier):
    desk.now = datetime.fromisoformat(f"{now} 10:00")
    summary = desk.run(
        data.summarize, desk.fetch(every_day(date(2024, 1, 1), desk.now.date()), period), compare=compare
    )
    assert desk.frame(summary).row(0)[:2] == figures
    assert earlier in summary.text


def test_today_is_compared_up_to_the_same_hour(desk):
    table = desk.fetch(
        HEAD + "2026-04-14 09:00,天猫,4\n2026-04-14 18:00,天猫,90\n2026-04-15 09:30,天猫,5\n", days("2026-04-15")
    )
    assert rows(desk, table, compare="previous") == [(5, 4, 0.25)]


def test_groups_that_came_and_went(desk):
    table = desk.fetch(HEAD + "2026-03-01,京东,4\n2026-03-02,天猫,5\n", days("2026-03-02"))
    text = desk.run(data.summarize, table, ["渠道"], compare="previous").text
    assert "天猫：5（上期没有数据）\n2. 京东：0（上期 4，环比 -100.0%）" in text
    with pytest.raises(Failure, match="哪段时间"):
        desk.run(data.summarize, desk.fetch(), compare="year")


def test_each_month_is_compared_with_the_one_before(desk):
    table = desk.fetch(every_day(date(2025, 12, 1), date(2026, 4, 15)), days("2026-01-01", "2026-12-31"))
    months = [(row[1], row[3]) for row in rows(desk, table, per="month", compare="previous")]
    assert months == [(31, 31), (28, 31), (31, 28), (15, 15)]


def test_cleaning_says_what_it_removed(desk):
    table = desk.fetch(ORDERS + "4,2026-04-01, 门店 ,完成,¥25\n", key="单号")
    cleaned = desk.run(data.clean, table)
    assert (cleaned.rows, desk.total(cleaned)) == (5, 100)
    assert "去掉了 1 行完全重复的记录，金额原为 125" in cleaned.text
    assert "1 个单号有内容不同的多行，都留着，请核对：1" in cleaned.text


def test_a_trend_shows_the_series_and_what_accounts_for_it(desk):
    series = {
        ("天猫", "华东"): (80, 50, 30, 10, 0),
        ("天猫", "华南"): (20, 20, 20, 20, 0),
        ("京东", "华东"): (125, 100, 80, 64, 0),
    }
    lines = [f"2026-04-{11 + n},{a},{b},{amount}\n" for (a, b), each in series.items() for n, amount in enumerate(each)]
    table = desk.fetch(
        "日期,渠道,地区,金额\n" + "".join(lines), days("2026-04-12", "2026-04-15"), dimensions=["渠道", "地区"]
    )
    found = desk.run(data.trend, table, "渠道")
    assert found.findings == 1
    assert "天猫：连续 3 天比前一天下降超过 20%\n2026-04-11：100\n2026-04-12：70（-30.0%）" in found.text
    assert "按地区看：华东少了 70（占 100%）\n今天还没过完" in found.text
    assert "没有发现" in desk.run(data.trend, table, "渠道", direction="up").text


def test_reconciling_lists_every_difference(desk):
    ours = desk.fetch(ORDERS, name="订单")
    bank = "商户单号,入账\n1,30.00\n2,29.99\n4,25\n04,7\n,1\n"
    theirs = desk.fetch(bank, source="bank.csv", name="流水", date=None, measures=["入账"], dimensions=[])
    with pytest.raises(Failure, match="哪一列"):
        desk.run(data.reconcile, ours, theirs)
    result = desk.run(data.reconcile, ours, theirs, "单号", right_key="商户单号")
    assert {row[0]: (row[1], row[4]) for row in desk.frame(result).rows()} == {
        "2": ("金额不一致", Decimal("0.01")),
        "3": ("只在订单里", 15),
        "04": ("只在流水里", -7),
        "（空）": ("只在流水里", -1),
    }
    assert "差额：7.01\n对得上：2 笔" in result.text
    assert desk.book(result)["明细"].max_row == 5


def test_a_daily_average_gives_every_group_the_same_days(desk):
    table = desk.fetch(ORDERS)
    summary = desk.run(data.summarize, table, ["渠道"], how="daily")
    assert desk.frame(summary).rows() == [("天猫", 15), ("门店", Decimal("6.25")), ("京东", Decimal("3.75"))]
    assert "日均金额：25.00\n日均按有数据的 4 天算" in summary.text
    assert rows(desk, table, per="month", how="daily") == [("2026-03", 25), ("2026-04", 25)]


def test_a_list_by_day_names_its_highest_and_lowest(desk):
    text = desk.run(data.summarize, desk.fetch(ORDERS), per="day").text
    assert "最高是 2026-03-02（30），最低是 2026-03-09（15）" in text


def test_stock_without_a_period_is_dated_by_its_latest_count(desk):
    table = desk.fetch("日期,渠道,库存\n2026-03-01,甲,9\n2026-03-02,甲,7\n", measures=["库存"])
    assert "时间：最近一次（2026-03-02）" in desk.run(data.summarize, table).text
    assert "用了全部数据" in desk.run(data.summarize, table, per="day").text
    with pytest.raises(Failure, match="算不了日均"):
        desk.run(data.summarize, table, how="daily")
