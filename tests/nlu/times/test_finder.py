from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlu.times import find_times, time_value
from skills.recurrence import Recurrence
from tests.nlu.times.reading import CALENDAR, NOW, spans, table, words

NOT_TIMES = """
    前三名 一点儿 快一点 有一点问题 第3点 三点建议 第一 周总 周报 月报 日报 三天两头 一时半会 年会 上海 一号店
    3号楼 1号和2号机器 整理下周报 算下年度总额 三点五倍
    5万 3.5万 增长3.5% 618元 订单号20260305 SO20260305001 13800138000 v1.2.3 192.168.1.1 1/3的人 比例1:10 7日留存 H5
    提前一天 成本月报 看一下月销售额 李国庆 下午茶 早上好 早点发 说明天猫 连续三天 按月汇总 每个渠道 现在
    https://example.com/2026/03/05?d=2026-03-05 销售2026-03-05.xlsx
"""

SENTENCES = """
    每天早上9点把前一天的退款发我 = 每天早上9点 前一天
    每天9点前一天的退款 = 每天9点 前一天
    每周一上周的工单 = 每周一 上周
    每月1号上月的考勤 = 每月1号 上月
    本月每天的客流 = 本月 每天
    上周一共多少 = 上周
    本周天猫怎么样 = 本周
    上周三个仓 = 上周
    本周日均 = 本周
    上个月一号店的客流 = 上个月
    昨天前十名 = 昨天
    今天后台挂了 = 今天
    查一下周一的 = 周一
    查下周一的 = 周一
    看一下下半年的 = 下半年
    线上周一的量 = 周一
    线上上周的量 = 上周
    明天早一点来 = 明天
    每周三次 = 每周
    每周一9点一次 = 每周一9点
    明天10点12楼见 = 明天10点
    上月1号仓的 = 上月
    📊  昨 天  的 = 昨_天
"""

FRAGMENTS = """
    每 每天 每周 每月 每年 每季度 每隔 隔 逢 天 日 号 周 星期 月 年 季度 工作日 小时 分钟 点 分
    半 刻 差 个 第 倒数 最后 首 上 下 本 这 前 后 今 明 昨 去 最近 过去 未来 从
    到 至 和 、 - ~ . / : ， ( ) 的 起 开始 以来 之前 内 截至 现在 初 底
    末 旬 早上 中午 晚上 凌晨 晚 国庆 春节 假期 双11 除了 周末 除外 几 多 Q1 H2 pm 年代 世纪 0
    00 1 2 5 12 24 31 99 0305 2026 9999 ٣ 零 一 两 三 五 十 二十 百 千
"""
texts = st.lists(st.sampled_from([*FRAGMENTS.split(), " "]), max_size=12).map("".join) | st.text(max_size=30)


@pytest.mark.parametrize("text", NOT_TIMES.split())
@pytest.mark.parametrize("prefer", ["past", "future"])
def test_not_a_time(text, prefer):
    assert words(text, prefer) == []


@pytest.mark.parametrize(("text", "expected"), table(SENTENCES))
def test_where_expressions_begin_and_end(text, expected):
    assert [word.replace(" ", "_") for word in words(text)] == expected.split()


def test_only_days_and_ranges_are_periods():
    found = spans("昨天，上周，下午3点，每天，前几天")
    assert [span.period and str(span.period) for span in found] == [
        "2026-10-13/2026-10-14",
        "2026-10-05/2026-10-12",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("查查周五的退款", "2026-10-09"),
        ("周五下午三点叫我", "2026-10-16T15:00:00"),
        ("八月的", "2026-08-01/2026-09-01"),
        ("现在", "2026-10-14T10:20:00"),
        ("每天9点", None),
        ("昨天还是前天", None),
        ("你好", None),
    ],
)
def test_time_value(text, expected):
    assert time_value(text, NOW, CALENDAR) == expected


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(texts, st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)), st.sampled_from(["past", "future"]))
def test_any_text_gives_ordered_spans(text, now, prefer):
    found = find_times(text, now, CALENDAR, prefer=prefer)
    assert all(0 <= span.start < span.end <= len(text) for span in found)
    assert all(earlier.end <= later.start for earlier, later in pairwise(found))
    for span in found:
        if isinstance(span.value, Recurrence):
            assert "每" in span.value.spelled()
            assert bool(span.value.next_fires(now, 1, CALENDAR.is_workday)) == span.value.clock_known
        elif span.period:
            assert span.period.start < span.period.end


@settings(derandomize=True, deadline=None)
@given(st.dates(datetime(1990, 1, 1).date(), datetime(2060, 1, 1).date()), st.integers(1, 400))
def test_a_written_range_includes_its_last_day(first, days):
    last = first.fromordinal(first.toordinal() + days)
    for form in ("{0.year}年{0.month}月{0.day}号", "{0:%Y-%m-%d}", "{0.year}/{0.month}/{0.day}", "{0:%Y%m%d}"):
        (span,) = spans(f"看看{form.format(first)}到{form.format(last)}的退款")
        assert (span.period.start.date(), span.period.last_day) == (first, last)
