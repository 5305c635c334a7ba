import zipfile
from datetime import datetime

import polars as pl
from openpyxl.utils.escape import unescape

from skills.builtin import data, report
from skills.builtin.tables import reporting, stored, workbook
from skills.values import Table
from tests.skills.desk import days

ROWS = """日期,渠道,金额,单号,单价
2026-03-01,天猫,1234.5,007,9.9
2026-03-02 08:30:01,京东,-0.25,123456789012345678,
2026-03-03,京东,9,1,1
"""


def test_a_report_has_figures_a_chart_and_exactly_the_rows(desk):
    built = desk.run(report.build, desk.fetch(ROWS, days("2026-03-01", "2026-03-02")))
    assert built.files[0].name == "销售报表_2026-03-01至2026-03-02.xlsx"
    assert "时间：2026-03-01 至 2026-03-02\n金额：1,234.25\n共 2 行" in built.text
    book = desk.book(built)
    assert list(book["明细"].values) == [
        ("日期", "渠道", "金额", "单号", "单价"),
        (datetime(2026, 3, 1), "天猫", 1234.5, "007", 9.9),
        (datetime(2026, 3, 2, 8, 30, 1), "京东", -0.25, "123456789012345678", None),
    ]
    assert book["明细"]["C2"].number_format == "#,##0.00"
    assert ("合计", 1234.25) in [row[:2] for row in book["汇总"].values]
    assert "xl/charts/chart1.xml" in zipfile.ZipFile(desk.shelf.fetch(built.files[0])).namelist()


def test_text_stays_text(desk):
    texts = ["=1+1", "<b>&amp;", "a\x01b", "_x0041_", "http://example.com", "{=A1}", "<r>&</r>", "$x^$"]
    table = desk.fetch("日期,渠道,金额,=B1\n" + "".join(f"2026-03-01,{text},1,x\n" for text in texts))
    book = desk.book(desk.run(report.build, table))
    shown = [cell.value for cell in book["明细"]["B"][1:]]
    assert [unescape(text) if text.startswith("a") else text for text in shown] == texts
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert "<r>&</r>" in [cell.value for cell in book["汇总"]["A"]]
    assert desk.run(data.summarize, table, ["渠道"]).files


def test_more_rows_than_a_sheet_holds_are_split(desk, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 2)
    book = desk.book(desk.run(report.build, desk.fetch(ROWS)))
    assert [[row[2] for row in book[name].values] for name in book.sheetnames[1:]] == [
        ["金额", 1234.5, -0.25],
        ["金额", 9],
    ]


def test_a_summary_becomes_a_report_with_its_figures_and_its_rows(desk):
    built = desk.run(report.build, desk.run(data.summarize, desk.fetch(ROWS), ["渠道"]), corrected=True)
    assert built.title.startswith("【更正版】")
    book = desk.book(built)
    assert "1. 天猫：1,234.50（99.3%）\n2. 京东：8.75（0.7%）\n合计金额：1,243.25" in built.text
    assert [row[2] for row in book["明细"].values] == ["金额", 1234.5, -0.25, 9]
    assert [row[:2] for row in book["汇总"].values][-3:] == [("天猫", 1234.5), ("京东", 8.75), ("合计", 1243.25)]


def test_many_groups_get_a_sheet_of_their_own(desk, monkeypatch):
    monkeypatch.setattr(reporting, "_MOST_FRONT_ROWS", 1)
    book = desk.book(desk.run(report.build, desk.run(data.summarize, desk.fetch(ROWS), ["渠道"])))
    assert [row[:2] for row in book["分组"].values] == [("渠道", "金额"), ("天猫", 1234.5), ("京东", 8.75)]
    assert [row[1] for row in book["明细"].values] == ["渠道", "天猫", "京东", "京东"]


def test_a_plugins_table_needs_only_the_basic_fields(desk):
    frame = pl.DataFrame({"客户": ["甲", "乙"], "欠款": [0.1, 0.2], "已催": [True, False]})
    table = Table(
        data=stored.save(desk.context(), frame), rows=2, dataset="欠款", measures=["欠款"], dimensions=["客户"]
    )
    built = desk.run(report.build, table)
    assert "欠款：0.30" in built.text
    assert list(desk.book(built)["明细"].values)[1] == ("甲", 0.1, "true")
