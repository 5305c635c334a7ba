"""Random tables, written as offices write them, against a plain Decimal calculation."""

import csv
import html
import io
import tempfile
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import openpyxl
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.builtin import data, report
from tests.skills.desk import Desk, days

HEADER = ["订单号", "日期", "渠道", "金额"]
PERIOD = days("2026-03-02", "2026-03-08")
CHANNELS = ["天猫", "京东", "门店", "会计部", '12" 专柜', "A,B"]

DATES = [
    str,
    lambda day: f"{day.year}/{day.month}/{day.day}",
    lambda day: f"{day.year}年{day.month}月{day.day}日",
    lambda day: f"{day:%Y%m%d}",
    lambda day: f" {day:%Y.%m.%d} ",
    lambda day: f"{day} 23:59:59",
    lambda day: str((day - date(1899, 12, 30)).days),
    lambda day: datetime(day.year, day.month, day.day),
]
AMOUNTS = [
    str,
    float,
    lambda amount: f"{amount:,}",
    lambda amount: f"¥{amount:,}",
    lambda amount: f" ￥{amount}元\t",
    lambda amount: f"{amount / 10000:f}万",
    lambda amount: f"({-amount:,})" if amount < 0 else f"+{amount}",
    lambda amount: str(amount).translate(str.maketrans("0123456789.-", "０１２３４５６７８９．－")),
]

records = st.lists(
    st.tuples(
        st.from_regex(r"00[0-9]{4}|[1-9][0-9]{16}1", fullmatch=True),
        st.integers(-3, 10).map(lambda offset: date(2026, 3, 2) + timedelta(days=offset)),
        st.sampled_from(CHANNELS),
        st.integers(-(10**7), 10**11).map(lambda fen: Decimal(fen).scaleb(-2)),
    ),
    max_size=25,
).map(lambda rows: sorted([("007", date(2026, 3, 4), "天猫", Decimal("0.10")), *rows], key=lambda row: row[2]))


def dressed(rows, random, can_merge):
    """The cells, and the ranges of rows whose channel is merged."""
    lines = [["某公司销售明细表"], ["导出时间：", "2026-03-20"], [], ["# 单位：元"]][: random.randint(0, 4)]
    lines.append([random.choice(["{}", " {} ", "\u3000{}"]).format(name) for name in HEADER])
    merges, merging = [], can_merge and random.random() < 0.5
    for channel, its_rows in groupby(rows, lambda row: row[2]):
        group, top = list(its_rows), len(lines)
        for number, day, _, amount in group:
            label = None if merging and len(lines) > top else random.choice(["{}", "{} ", "\u3000{}"]).format(channel)
            number = random.choice(["{}", "{}\t", "`{}"]).format(number)
            lines.append([number, random.choice(DATES)(day), label, random.choice(AMOUNTS)(amount)])
        if merging and len(group) > 1:
            merges.append((top, len(lines) - 1))
        subtotal = str(sum(row[3] for row in group))
        lines += random.choice([[], [[]], [[None, None, f"{channel}小计", subtotal]], [HEADER]])
    total = f"{sum(row[3] for row in rows):,}"
    lines += random.choice(
        [[], [["合计", None, None, total]], [[None, "总　计：", None, total]], [[None, None, None, total]]]
    )
    return lines + random.choice([[], [[], ["制表人：小王", None, None, "审核：老李"]]]), merges


def as_text(lines, random):
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=random.choice(",\t;"),
        lineterminator=random.choice(["\n", "\r\n"]),
        quoting=random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(lines)
    return text.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "gb18030", "utf-16"]))


def as_xlsx(lines, merges):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append([None, *line])
    for first, last in merges:
        book.active.merge_cells(f"D{first + 1}:D{last + 1}")
    book.save(content)
    return content.getvalue()


def as_xls(lines, merges):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet, dated = book.add_sheet("销售", cell_overwrite_ok=True), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, line in enumerate(lines):
        for column, cell in enumerate(line):
            sheet.write(row, column, cell, *[dated] * isinstance(cell, datetime))
    for first, last in merges:
        sheet.merge(first, last, 2, 2)
    book.save(content)
    return content.getvalue()


def as_html(lines, merges, random):
    spans = {first: last - first + 1 for first, last in merges}
    covered = {row for first, last in merges for row in range(first + 1, last + 1)}
    page, end = "<html><head><style>td {}</style></head><table>", random.choice(["</td>", ""])
    for row, line in enumerate(lines):
        page += "\n<tr>"
        for column, cell in enumerate(line):
            span = f" rowspan={spans[row]}" if column == 2 and row in spans else ""
            if column != 2 or row not in covered:
                page += f"<td{span}><span>{'&nbsp;' if cell is None else html.escape(str(cell))}</span>{end}"
    return (page + "</table></html>").encode(random.choice(["utf-8", "gb18030"]))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(records, st.sampled_from(["csv", "xlsx", "xls", "html.xls"]), st.randoms(use_true_random=True))
def test_every_form_gives_the_totals_of_a_plain_calculation(rows, form, random):
    lines, merges = dressed(rows, random, can_merge=form != "csv")
    content = {
        "csv": lambda: as_text(lines, random),
        "xlsx": lambda: as_xlsx(lines, merges),
        "xls": lambda: as_xls(lines, merges),
        "html.xls": lambda: as_html(lines, merges, random),
    }[form]()
    wanted = [row for row in rows if PERIOD.start.date() <= row[1] <= PERIOD.last_day]
    sums = defaultdict(Decimal)
    for _, _, channel, amount in wanted:
        sums[channel] += amount

    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder))
        table = desk.fetch(content, PERIOD, source=f"sales.{form}")
        assert [(number, at.date(), *rest) for number, at, *rest in desk.frame(table).rows()] == wanted
        assert dict(desk.frame(desk.run(data.summarize, table, ["渠道"])).select("渠道", "金额").rows()) == sums
        detail = list(desk.book(desk.run(report.build, table))["明细"].values)
        assert [(row[0], row[1].date(), row[2], Decimal(str(row[3]))) for row in detail[1:]] == wanted
