"""A carrier's made-up waybills for last month, as its back office would export them."""

import csv
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import xlsxwriter

HEADER = ("运单号", "寄件日期", "网点", "产品", "备注", "运费")
_DEPOTS = ("城东", "城西", "临港", "高新", "空港", "老街")
_PRODUCTS = ("次日达", "隔日达", "冷链", "大件")
_NOTES = ("", "", "", "易碎", "到付, 先打电话", '写着"加急"')


def waybills(count, seed=None):
    """Different ones each time, unless there is a seed."""
    dice = Random(seed)
    last = datetime.now(ZoneInfo("Asia/Shanghai")).date().replace(day=1) - timedelta(days=1)
    return [
        (
            f"YD{number:010}",
            str(last.replace(day=1 + number * last.day // count)),
            *map(dice.choice, (_DEPOTS, _PRODUCTS, _NOTES)),
            Decimal(dice.randrange(600, 90_000)).scaleb(-2),
        )
        for number in range(count)
    ]


def total(rows):
    """As a reply writes it."""
    return f"{sum(row[-1] for row in rows):,.2f}".removesuffix(".00")


def write_csv(path, rows):
    with path.open("w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    return path


def write_xlsx(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *rows]):
            sheet.write_row(number, 0, row)
    return path
