import io
import os
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import openpyxl
import pytest

from skills.builtin import data, report
from skills.builtin.tables import limits
from skills.dataset import DatasetConfig
from skills.errors import Failure
from tests.skills.desk import days

HEAD = "日期,渠道,金额\n"
MARCH = days("2026-03-01", "2026-03-31")


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def daily(first, last, keep=lambda day: True):
    first, last = date.fromisoformat(first), date.fromisoformat(last)
    every = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    return HEAD + "".join(f"{day},天猫,1\n" for day in every if keep(day))


def test_the_text_states_the_basis(desk):
    rows = (
        "2026-02-28,天猫,9\n2026-03-01,天猫,0.1\n2026-03-01 23:59:59,天猫,0.2\n2026-03-01,京东,5\n2026-03-02,天猫,7\n"
    )
    table = desk.fetch(HEAD + rows, days("2026-03-01"), {"渠道": ["天猫"]})
    assert table.text == "销售\n时间：2026-03-01\n筛选：渠道是天猫\n金额：0.30\n共 2 行，数据源更新到 2026-03-02"
    assert table.values == {"渠道": ["天猫", "京东"]}
    assert "用了全部数据（2026-02-28 至 2026-03-02）" in desk.fetch().text


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        (None, "missing_file", "找不到数据文件 sales.csv"),
        ("", "empty_file", "是空的"),
        (HEAD, "no_rows", "没有数据"),
        (
            HEAD + "2026-01-05,天猫,1\n2026-02-07,天猫,1\n",
            "no_rows",
            "2026-03-01 至 2026-03-31.*2026-01-05 至 2026-02-07",
        ),
        ("日期,渠道,金额（万元）\n2026-03-01,天猫,1\n", "unknown_column", "「金额」.*金额（万元）"),
        ("日期,渠道,金额,金额\n2026-03-01,天猫,1,2\n", "duplicate_column", "两列"),
        ("标题\n\n" + HEAD + "2026-03-01,天猫,待定\n", "unreadable_cell", "第 4 行：金额「待定」"),
        (HEAD + "2026-03-01,天猫,1\n3月32日,天猫,1\n", "unreadable_cell", "第 3 行：日期「3月32日」"),
        (HEAD + "2026-03-01,天猫,1\n昨天,天猫,很多\n", "unreadable_cell", "第 3 行"),
        (HEAD + "2026-03-01,天猫,1,234.50\n", "unreadable_cell", "第 2 行：比表头多"),
        (HEAD + "2026-03-01,天猫,1\n" * 200 + "2026-03-01,天猫,1,234\n", "unreadable_cell", "第 202 行：比表头多"),
        (HEAD + '2026-03-01,"天猫,1\n2026-03-02,天猫,1\n', "unreadable_file", "第 2 行的引号"),
        (HEAD + "2026-03-01,天猫,1\n,京东,2\n", "missing_date", "第 3 行"),
        (HEAD + "2026-03-01,天猫,1\n金额,渠道,日期\n46082,天猫,46083\n", "changed_columns", "第 3 行"),
        ("<html><table></table></html>", "empty_file", "是空的"),
        (HEAD + '2026-03-01,"天猫,1\n2026-03-02,天猫,2\n2026-03-03,天猫",4\n', "unreadable_file", "第 2 行的引号"),
        ("2026-03-01,天猫,1\n2026-03-02,天猫,2\n", "no_header", "找不到表头"),
        (b"PK\x03\x04 broken", "unreadable_file", "打不开"),
        (b"\xd0\xcf\x11\xe0 broken", "unreadable_file", "打不开"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_cannot_be_counted_is_named(desk, content, code, said):
    with pytest.raises(Failure, match=said) as caught:
        desk.fetch(content, MARCH)
    assert caught.value.diagnosis.code == code


def test_a_message_holds_no_absolute_path(desk):
    with pytest.raises(Failure, match=r"^找不到数据文件 gone\.csv。$"):
        desk.fetch(source=str(desk.folder / "gone.csv"))


def test_a_bad_cell_outside_the_period_stops_only_a_comparison(desk):
    table = desk.fetch(HEAD + "2026-02-03,天猫,待定\n2026-03-31,天猫,1\n", MARCH)
    assert desk.total(table) == 1
    with pytest.raises(Failure, match="第 2 行"):
        desk.run(data.summarize, table, compare="previous")


def test_a_blank_amount_is_reported_and_is_no_zero(desk):
    table = desk.fetch(HEAD + "2026-03-01,天猫,4\n2026-03-01,天猫,--\n2026-03-01,京东,\n")
    assert "2 行的金额是空的或出错了，没有计入（sales.csv 第 3、4 行）" in table.text
    summary = desk.run(data.summarize, table, ["渠道"], how="average")
    assert desk.frame(summary).rows() == [("天猫", 4), ("京东", None)]


def test_records_that_only_mention_a_total_are_kept(desk):
    rows = '#1,2026-03-01,审计,1,合计\n#2,2026-03-01,汇总组,2,两单合计\n#3,2026-03-01,,4,5" 屏\n,2026-03-01,小计,7,\n'
    table = desk.fetch("单号,日期,渠道,金额,备注\n" + rows)
    assert (table.rows, desk.total(table)) == (3, 7)
    assert "跳过了 1 行合计（sales.csv 第 5 行）" in table.text


def test_default_filters_hold_until_the_column_is_asked_for(desk):
    rows = "日期,渠道,金额,状态\n2026-03-01,天猫,1,完成\n2026-03-01,天猫,2,已退款\n2026-03-01,天猫,4,\n"
    usual = desk.fetch(rows, exclude={"状态": "已退款"})
    assert desk.total(usual) == 5
    assert "筛选：状态不含已退款" in usual.text
    assert desk.total(desk.run(data.fetch, "销售", where={"状态": ["已退款"]})) == 2
    with pytest.raises(Failure, match="渠道里没有「天描」"):
        desk.run(data.fetch, "销售", exclude={"渠道": ["天描"]})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"source": "postgresql://me:secret@db/x", "table": "t"}, "不要写密码"),
        ({"source": "sqlite:///x.db"}, "table"),
        ({"formulas": {"比": "open('x')"}}, "看不懂公式"),
        ({"formulas": {"比": "利润 / 2"}}, "不在 measures"),
        ({"formulas": {"率": 'count(状态="退") / count()'}, "exclude": {"状态": ["退"]}}, "默认筛选"),
    ],
)
def test_a_wrong_setting_is_refused(settings, said):
    with pytest.raises(ValueError, match=said):
        DatasetConfig(**{"source": "a.csv"} | settings)


class TestExports:
    @pytest.fixture(autouse=True)
    def exports(self, desk):
        desk.write("in/0301-2026-03-02.csv", "单号,日期,渠道,金额\n1,2026-03-01,天猫,1\n2,2026-03-02,天猫,2\n")
        newer = desk.write("in/0301-2026-03-10.csv", "渠道,单号,日期,金额\n天猫,2,2026-03-02,20\n天猫,3,2026-03-03,4\n")
        os.utime(newer, (0, 0))
        desk.write("in/~$open.xlsx", "lock")

    def test_the_newest_row_wins(self, desk):
        table = desk.fetch(source="in", key="单号")
        assert desk.total(table) == 25
        assert "重复的 1 行以最新的文件为准" in table.text

    def test_a_row_that_changed_state_does_not_come_back(self, desk):
        desk.write("in/0301-2026-03-11.csv", "单号,日期,渠道,金额\n2,2026-03-02,作废,20\n")
        assert desk.total(desk.fetch(source="in/*.csv", key="单号", exclude={"渠道": ["作废"]})) == 5

    def test_an_overlap_without_a_key_is_a_question(self, desk):
        with pytest.raises(Failure, match=r"都有 2026-03-02 的数据.*？"):
            desk.fetch(source="in")
        assert desk.total(desk.fetch(source="in", period=days("2026-03-03"))) == 4
        assert desk.total(desk.fetch(source="in", key=[])) == 27

    def test_a_renamed_column_is_a_question(self, desk):
        desk.write("in/0301-2026-03-11.csv", "编号,日期,渠道,金额\n4,2026-03-04,天猫,8\n")
        with pytest.raises(Failure, match="少了单号，多了编号"):
            desk.fetch(source="in", key=[])

    def test_a_key_that_lost_its_digits_is_refused(self, desk):
        desk.write("in/0301-2026-03-11.csv", "单号,日期,渠道,金额\n2.02603E+17,2026-03-04,天猫,8\n")
        with pytest.raises(Failure, match="末尾几位丢了"):
            desk.fetch(source="in", key="单号")


def test_several_matching_sheets_are_a_question(desk):
    header = ["日期", "渠道", "金额"]
    content = workbook(
        说明=[["封面"]], 一月=[header, ["2026-01-01", "天猫", 1]], 二月=[header, ["2026-02-01", "天猫", 2]]
    )
    with pytest.raises(Failure, match=r"一月.*二月.*哪一张"):
        desk.fetch(content, source="a.xlsx")
    assert desk.total(desk.fetch(source="a.xlsx", sheet="二月")) == 2
    assert desk.total(desk.fetch(source="a.xlsx", sheet="*")) == 3


def test_a_header_of_two_merged_rows(desk):
    book = openpyxl.Workbook()
    for row in (
        ["日期", "渠道", "销售"],
        [None, None, "金额", "数量"],
        ["2026-03-01", "天猫", 10, 1],
        [None, "京东", None, 2],
    ):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:D1", "A3:A4", "C3:C4"):
        book.active.merge_cells(cells)
    book.save(desk.folder / "a.xlsx")
    table = desk.fetch(source="a.xlsx", period=MARCH)
    assert (table.rows, desk.total(table)) == (2, 10)


@pytest.mark.parametrize(
    ("content", "period", "caution"),
    [
        (daily("2026-03-01", "2026-04-14"), days("2026-04-13", "2026-04-19"), ""),
        (
            daily("2026-03-01", "2026-04-13"),
            days("2026-04-13", "2026-04-19"),
            "数据只到 2026-04-13，还缺 2026-04-14 的。",
        ),
        (daily("2026-03-01", "2026-03-30") + "2062-03-31,天猫,1\n", MARCH, "还缺 2026-03-31"),
        (daily("2026-04-06", "2026-04-10"), days("2026-04-06", "2026-04-12"), ""),
        (daily("2026-04-05", "2026-04-10"), days("2026-04-06", "2026-04-12"), "还缺 2026-04-11 至 2026-04-12"),
        (daily("2026-02-01", "2026-03-30", lambda day: day.weekday() == 1 or day.day % 3 == 0), MARCH, ""),
        (daily("2026-02-01", "2026-03-29", lambda day: day.weekday() == 0), MARCH, "还缺"),
        (daily("2026-03-02", "2026-04-10", lambda day: day.weekday() < 5), days("2026-04-06", "2026-04-12"), ""),
        (daily("2026-03-02", "2026-04-03", lambda day: day.weekday() < 5), days("2026-04-01", "2026-04-06"), ""),
        (daily("2026-03-02", "2026-04-09", lambda day: day.weekday() < 5), days("2026-04-06", "2026-04-12"), "还缺"),
        (daily("2025-10-01", "2026-03-01", lambda day: day.day == 1), days("2026-01-01", "2026-12-31"), ""),
        (daily("2025-10-01", "2026-02-01", lambda day: day.day == 1), days("2026-01-01", "2026-12-31"), "还缺 2026-03"),
        (daily("2026-01-01", "2026-03-31", lambda day: day.day % 9 == 0), MARCH, ""),
        (daily("2026-01-01", "2026-03-10", lambda day: day.day % 9 == 0), MARCH, "还缺"),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_a_source_is_stale_by_its_own_rhythm(desk, content, period, caution):
    table = desk.fetch(content, period)
    assert caution in table.caution
    assert bool(table.caution) == bool(caution)


def test_a_caution_is_carried_along(desk):
    table = desk.fetch(daily("2026-03-01", "2026-03-20", lambda day: day.day != 9), MARCH, key="日期")
    assert "有 1 天没有数据：2026-03-09" in table.text
    for skill in (data.clean, data.summarize, data.trend, report.build):
        result = desk.run(skill, table)
        assert result.caution == table.caution
        assert "注意：数据只到 2026-03-20" in result.text
    assert table.caution in desk.run(data.reconcile, table, table).caution


PERSONAL = "订单号,日期,渠道,金额,手机,证件号,收货地址,备注,姓名\n" + "".join(
    f"13912345678,2026-03-01,天猫,1,138 {middle} 8000,11010519491231002X,"
    "北京市朝阳区某某路1号,找13700001111/13700002222,张三\n"
    for middle in ("0013", "9999")
)


def test_personal_details_are_masked_and_rows_stay_distinct(desk):
    table = desk.fetch(
        PERSONAL, personal=["姓名"], dimensions=["渠道", "手机", "备注"], formulas={"人数": "count(手机)"}
    )
    row = desk.frame(table).row(0)
    assert (row[0], *row[4:9]) == (
        "13912345678",
        "138****8000",
        "110****002X",
        "北京市****",
        "找137****1111/137****2222",
        "张****",
    )
    assert "已打码：手机、证件号、收货地址、备注、姓名" in table.text
    assert "人数：2" in table.text
    assert table.values == {"渠道": ["天猫"], "备注": []}
    assert desk.run(data.clean, table).rows == 2
    assert desk.book(desk.run(report.build, table))["明细"].max_column == 9


def test_a_member_number_that_is_a_phone_number_is_masked(desk):
    assert desk.fetch("会员编号,日期,渠道,金额\n13800138000,2026-03-01,天猫,1\n").masked == ["会员编号"]


def test_who_may_see_them_gets_them_whole(desk):
    desk.fetch(PERSONAL)
    table = data.fetch(desk.context(unmasked=True), "销售")
    assert desk.frame(table)["手机"][0] == "138 0013 8000"
    assert "打码" not in table.text


def test_a_file_from_the_chat_needs_no_settings(desk):
    rows = [
        [f"00{n}", datetime(2026, 3, n), "天猫" if n % 2 else "京东", 9.9, n, 45000 + n, "13800138000"]
        for n in range(1, 7)
    ]
    header = ["单号", "下单时间", "渠道", "单价", "数量", "实收", "联系电话"]
    path = desk.write("up", workbook(表=[["三月订单"], header, *rows, ["合计", None, None, None, 21, 270021]]))
    table = desk.run(data.read, desk.shelf.keep(path, "三月.xlsx"), days("2026-03-01", "2026-03-02"))
    assert (table.dataset, table.date, table.dimensions) == ("三月", "下单时间", ["渠道"])
    assert {name: desk.total(table, name) for name in table.measures} == {"数量": 3, "实收": Decimal(90003)}


@pytest.mark.parametrize("limit", ["SOURCE_BYTES", "ROWS", "COLUMNS", "CELLS"])
def test_a_source_past_a_limit_is_refused(desk, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(Failure, match="上限"):
        desk.fetch(daily("2026-03-01", "2026-03-05"))


def test_a_workbook_that_would_not_fit_in_memory_is_refused(desk, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(desk.folder / "far.xlsx")
    with pytest.raises(Failure, match="单元格超过了"):
        desk.fetch(source="far.xlsx")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(desk.folder / "far.xlsx", "a", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/more.xml", " " * 2**21)
    with pytest.raises(Failure, match="解压后超过了 1 MB"):
        desk.fetch(source="far.xlsx")
