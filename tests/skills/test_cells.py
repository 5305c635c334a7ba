from datetime import datetime
from decimal import Decimal

import polars as pl
import pytest

from skills.builtin.tables import cells


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *{"¥1,234.50": "1234.5", "-¥3": "-3", "¥-3": "-3", "3-": "-3", "（1,000）": "-1000", "−2": "-2"}.items(),
        *{"1.2万": "12000", "3亿元": "300000000", "1.5E+3": "1500", "12%": "0.12", '="12"': "12", "5件": "5"}.items(),
        *dict.fromkeys(
            ["1,23", "1.234,50", "0,123", "1万2", "约100", "3-5", "--5", "(5", "¥", "NaN", "1e99", "#N/A"]
        ).items(),
    ],
)
def test_a_number_is_exact_or_unread(text, value):
    assert cells.numbers(pl.Series([text])).to_list() == [value and Decimal(value)]


def test_two_currencies_do_not_add_up():
    assert cells.numbers(pl.Series(["¥5", "$5"])).to_list() == [5, None]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026年3月5日 下午2:30", "2026-03-05 14:30"),
        ("2026/3/5 12:10 AM", "2026-03-05 00:10"),
        ("2026年3月5日 星期四", "2026-03-05"),
        ("2026年3月", "2026-03-01"),
        ("202603", "2026-03-01"),
        ("20260305143000", "2026-03-05 14:30"),
        ("46086.5", "2026-03-05 12:00"),
        ("2026-03-05T20:00:00.123Z", "2026-03-06 04:00"),
        ("2026-03-05 01:00:00-05:30", "2026-03-05 14:30"),
        ("1772668800000", "2026-03-05 08:00"),
        ("25/3/2026", "2026-03-25"),
        *dict.fromkeys(
            ["5/3/2026", "26/3/5", "3月5日", "2026-02-30", "2026-13-01", "0000-00-00", "12", "2026"]
        ).items(),
    ],
)
def test_a_date_is_local_or_unread(text, moment):
    assert cells.moments(pl.Series([text]), "Asia/Shanghai").to_list() == [moment and datetime.fromisoformat(moment)]
