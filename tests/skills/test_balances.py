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
