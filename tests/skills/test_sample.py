"""The sample company, and adding a data set to it."""

import io
from datetime import date

import pytest

from skills.builtin import data, report
from tests.skills.desk import days
from zhaoban.errors import StartError
from zhaoban.sample import write_sample
from zhaoban.settings import load_workspace
from zhaoban.setup.dataset_add import add_dataset

EXPORT = """费用表
报销单号,提交日期,部门,报销金额,电话
01,2026年3月1日,市场部,"¥1,200",13800138000
02,2026年3月2日,"研""发",3.5,
合计,,,1203.5,
"""


@pytest.fixture(autouse=True)
def sample(desk):
    write_sample(desk.folder, desk.now.date(), 2525)
    desk.workspace = load_workspace(desk.folder)


@pytest.mark.parametrize("name", ["销售", "订单", "库存", "工资"])
def test_each_data_set_is_fresh_and_goes_back_over_a_year(desk, name):
    table = desk.run(data.fetch, name, days("2026-04-01", "2026-04-30"))
    assert not table.caution
    assert {each: set(values) for each, values in table.values.items()} == {
        each: set(values) for each, values in desk.workspace.datasets[name].dimensions.items()
    }
    assert desk.book(desk.run(report.build, table))["明细"].max_row == table.rows + 1
    assert "同比" in desk.run(data.summarize, table, compare="year").text


def test_a_day_keeps_its_rows(desk):
    before = desk.frame(desk.run(data.fetch, "销售", days("2026-04-15")))
    write_sample(desk.folder, date(2026, 6, 1), 2525)
    assert desk.frame(desk.run(data.fetch, "销售", days("2026-04-15"))).equals(before)


def test_a_data_set_is_proposed_and_added_only_after_a_yes(desk, monkeypatch):
    file = desk.write("data/报销2026-03.csv", EXPORT, "gb18030")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    add_dataset(desk.folder, file, None, yes=False)
    assert "报销" not in load_workspace(desk.folder).datasets

    monkeypatch.setattr("sys.stdin", io.StringIO("嗯？\n是\n"))
    add_dataset(desk.folder, file, None, yes=False)
    desk.workspace = load_workspace(desk.folder)
    added = desk.workspace.datasets["报销"]
    assert (added.source, added.date, added.key) == ("data/报销2026-03.csv", "提交日期", ["报销单号"])
    assert added.dimensions == {"部门": ["市场部", '研"发']}
    assert "报销金额：1,203.50" in desk.run(data.fetch, "报销").text
    with pytest.raises(StartError, match="已经有"):
        add_dataset(desk.folder, file, None, yes=True)


def test_a_limit_that_is_added_below_the_dimensions_is_refused(desk):
    add_dataset(desk.folder, desk.write("data/报销.csv", EXPORT, "utf-8"), None, yes=True)
    with (desk.folder / "zhaoban.toml").open("a", encoding="utf-8") as settings:
        settings.write('people = ["李总"]\n')
    with pytest.raises(StartError, match="移到 source"):
        load_workspace(desk.folder)
