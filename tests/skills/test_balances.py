import pytest

from skills.builtin import data
from skills.errors import Failure

STATEMENT = """日期,流水号,类型,摘要,收入,支出,余额
2026-03-01,A1,收款,货款,500,,1500
2026-03-02,A2,付款,房租,,200,1300
2026-03-02,A3,收款,定金,70,,1370
2026-03-03,A4,付款,水电,,30,1340
"""


def newest_first(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


@pytest.mark.parametrize("content", [STATEMENT, newest_first(STATEMENT)])
@pytest.mark.parametrize("name", ["余额", "支付宝余额", "消费后余额", "Balance", "结存", "累计净额"])
@pytest.mark.parametrize(
    "settings", [{"dimensions": []}, {"dimensions": ["类型"]}, {"dimensions": [], "key": "流水号"}, {"date": None}]
)
def test_a_running_balance_is_never_added_up(desk, content, name, settings):
    settings = {"dimensions": ["类型"], "measures": [name, "收入", "支出"]} | settings
    table = desk.fetch(content.replace("余额", name), **settings)
    assert desk.run(data.summarize, table).headline == ["收入：570", "支出：230"]
    assert f"「{name}」是逐笔滚动的数" in table.text
    assert name in desk.frame(table).columns
    with pytest.raises(Failure, match="逐笔滚动"):
        desk.run(data.summarize, table, measure=name)


@pytest.mark.parametrize(
    "settings", [{"measures": ["余额"]}, {"measures": ["收入", "余额"], "formulas": {"倍数": "余额 / 收入"}}]
)
def test_what_cannot_do_without_its_total_is_refused(desk, settings):
    with pytest.raises(Failure, match="逐笔滚动"):
        desk.fetch(STATEMENT, dimensions=["类型"], **settings)


def test_two_accounts_entries_in_one_file_are_no_levels(desk):
    rows = "日期,账户,收入,余额\n2026-03-01,甲,5,105\n2026-03-01,乙,7,907\n2026-03-01,甲,1,106\n2026-03-01,乙,2,909\n"
    assert desk.fetch(rows, dimensions=["账户"], measures=["收入", "余额"]).measures == ["收入"]


def test_daily_balances_of_accounts_are_levels(desk):
    rows = "日期,账户,收入,余额\n2026-03-01,甲,5,105\n2026-03-02,甲,1,106\n2026-03-01,乙,7,907\n2026-03-02,乙,2,909\n"
    table = desk.fetch(rows, dimensions=["账户"], measures=["收入", "余额"])
    assert desk.run(data.summarize, table).headline == ["收入：15", "余额：1,015"]


@pytest.mark.parametrize(
    ("rows", "settings", "total"),
    [
        ("单号,客户,金额,未收余额 A1,甲,1000,700 A2,甲,500,400", {"key": "单号"}, "1,100"),
        ("单号,客户,金额,未收余额 A1,甲,1000,700 A2,甲,500,400", {}, "1,100"),
        ("合同,客户,合同金额,累计回款 1,甲,900,0 2,乙,900,900 3,丙,500,0", {}, "900"),
        ("仓库,商品,入库,出库,库存 东,A,1,0,3 东,B,0,1,2 东,C,1,1,3 东,D,0,0,3", {}, "11"),
        ("会员,门店,充值金额,余额 甲,东,500,120 乙,东,300,260", {}, "380"),
        ("盘点单号,商品,库存 P1,A,30 P1,B,50", {"key": ["盘点单号", "商品"]}, "80"),
        ("订单号,渠道,金额,使用余额 1,甲,100,30 2,甲,170,50", {}, "80"),
    ],
)
def test_an_ordinary_measure_with_a_balances_name_is_added_up(desk, rows, settings, total):
    header, *lines = rows.split()
    columns = header.split(",")
    content = "\n".join([f"日期,{header}", *(f"2026-03-02,{line}" for line in lines)])
    table = desk.fetch(content, measures=columns[-1:], dimensions=columns[1:2], **settings)
    assert desk.run(data.summarize, table).headline == [f"{columns[-1]}：{total}"]


def test_each_channels_own_running_total_is_not_added_up(desk):
    rows = "日期,渠道,金额,累计金额\n2026-03-01,甲,9,9\n2026-03-01,乙,7,7\n2026-03-02,甲,30,39\n2026-03-02,乙,4,11\n"
    assert desk.fetch(rows, measures=["金额", "累计金额"]).measures == ["金额"]
