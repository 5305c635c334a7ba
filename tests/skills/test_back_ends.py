"""Files as shop back ends, payment platforms and banks export them."""

import pytest

from skills.builtin import data
from skills.errors import Failure
from tests.skills.desk import days
from tests.skills.test_fetch import HEAD, MARCH, daily

TWO = "2026-03-01,天猫,1\n2026-03-01,京东,2\n"
EXCEL_2003 = """<?xml version="1.0"?>
<Workbook xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Worksheet ss:Name="说明"><Table><Row><Cell><Data>封面</Data></Cell></Row></Table></Worksheet>
<Worksheet ss:Name="明细"><Table>
<Row><Cell><Data>日期</Data></Cell><Cell><Data>渠道</Data></Cell><Cell><Data>金额</Data></Cell></Row>
<Row><Cell ss:MergeDown="1"><Data>2026-03-01T00:00:00.000</Data></Cell><Cell/><Cell><Data>1</Data></Cell></Row>
<Row><Cell ss:Index="3"><Data><![CDATA[2]]></Data><Comment><Data>0</Data></Comment></Cell></Row>
</Table></Worksheet></Workbook>"""


def sent(desk, name, content):
    return desk.run(data.read, desk.shelf.keep(desk.write("sent", content), name))


@pytest.mark.parametrize(
    "content",
    [
        (HEAD + TWO).replace(",", "\t").encode("gbk"),
        EXCEL_2003,
        '<table><tr><th>日期<th>渠道<th>金额</tr><td>2026-03-01<td>甲<td x:num="1.4">1</tr><td>2026-03-01<td><td>1.6',
        HEAD + '"2026-03-01"\t,"双11"会场,1\n2026-03-01,"两行,\n备注",2\n',
        HEAD + TWO + "2026-03-01,全部,3\n",
        HEAD + "2026-03-01,全部,1\n2026-03-01,全部,2\n",
        HEAD + "2026-03-01,天猫,1\n,,1\n2026-03-02,天猫,2\n,,2\n-,-,3\n",
        HEAD + TWO + "总交易单数,总商户数,总金额\n`2,`2,`3.00\n",
        "单号,日期,渠道,金额\nA,2026-03-01,天猫,1\nB,2026-03-01,天猫,2\n当日合计,2026-03-01,天猫,3\n",
        "序号,日期,商品,渠道,金额\n1,2026-03-01,茶,天猫,1\n2,2026-03-01,茶,天猫,2\n3,,合计,,3\n",
    ],
    ids=range(10),
)
def test_two_records_are_two_records(desk, content):
    table = desk.fetch(content, MARCH, source="导出.xls")
    assert (table.rows, desk.total(table)) == (2, 3)


def test_a_statements_balance_and_clock_are_not_added_up(desk):
    header = "交易日期,交易时间,收入,余额,对方账号\n"
    table = sent(desk, "流水.csv", header + "20260302,101010,5,105,6222021234567890999\n20260302,111010,1,106,\n")
    assert (table.measures, table.masked) == (["收入"], ["对方账号"])


@pytest.mark.parametrize(("name", "said"), [("截图.PNG", "是图片"), ("合同.docx", "不是表格")])
def test_what_is_no_table_is_called_what_it_is(desk, name, said):
    with pytest.raises(Failure, match=said):
        sent(desk, name, b"PK\x03\x04")


@pytest.mark.parametrize("date", ["", "2026-02-30"])
def test_a_row_without_a_date_lies_between_its_neighbours(desk, date):
    content = daily("2026-02-01", "2026-03-31").replace("2026-02-10", date)
    table = desk.fetch(content, MARCH)
    assert desk.total(table) == 31
    assert "不在这段时间里，没有算（sales.csv 第 11 行）" in table.text
    with pytest.raises(Failure, match="第 11 行"):
        desk.run(data.summarize, table, compare="previous")
    with pytest.raises(Failure, match="第 11 行"):
        desk.fetch(period=days("2026-02-10", "2026-02-11"))
    with pytest.raises(Failure, match="第 11 行"):
        desk.fetch(content + "2026-01-05,天猫,1\n", MARCH)


def test_an_old_export_that_cannot_be_read_stops_only_what_needs_it(desk):
    desk.write("in/销售202602.csv", "日期,平台,金额\n2026-02-01,天猫,9\n")
    desk.write("in/销售202603.txt", HEAD + TWO)
    desk.write("in/说明.txt", "每月一份")
    table = desk.fetch(source="in", period=MARCH)
    assert desk.total(table) == 3
    assert "销售202602.csv" in table.text
    with pytest.raises(Failure, match="销售202602"):
        desk.run(data.summarize, table, compare="previous")
    with pytest.raises(Failure, match="销售202602"):
        desk.fetch(source="in", period=days("2026-02-28", "2026-03-01"))


@pytest.mark.parametrize(
    "remark", ["１３８００１３８０００", "008613800138000", "wx13800138000", "文三路100号3单元502"]
)
def test_personal_details_in_a_remark_are_masked(desk, remark):
    table = desk.fetch(f"日期,渠道,金额,留言\n2026-03-01,南京路1号店,1,寄到{remark}\n")
    assert table.masked == ["留言"]
