"""Any words give a time or none, and any crontab line is refused or fires when cron would."""

from datetime import datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from nlu.times import Calendar, find_times
from nlu.times.finder import time_value
from scheduler.schedules.timing import Almanac
from skills.workspace import Workspace
from tests.fuzz.seeded import salad, seeded, words

NUMBERS = words(r"""
0 1 2 12 24 29 31 60 366 9999 99999999999 零 〇 一 两 十 百 万 廿 半 几 ３ ٣ ² 1.5 -1 0001 2026
""")
SHAPES = words(r"""
N年 N月 N号 N点 N点N分 N:N N/N N-N-N N年N月N日 第N周 第N季度 QN 最近N天 过去N个月 未来N年 前N周 N天前
N小时后 N分钟后 N个工作日后 最近N个工作日 过去N小时 第N个工作日 倒数第N天 第N个周五 每N天 每隔N分钟 每N小时
每N周 每N个月 每N年 每月N号 差N分N点 N刻 每天 每周一 每年 工作日 每月底 到 和 从 起 之前 以来 的 去年 明天
上周 国庆 春节假期 大年初N 晚上 除外 直到 截至 ，
""")
PHRASES = st.builds(
    lambda shape, numbers: shape.replace("N", "{}").format(*numbers),
    st.sampled_from(SHAPES),
    st.lists(st.sampled_from(NUMBERS), min_size=3, max_size=3),
)
TEXTS = st.lists(PHRASES, min_size=1, max_size=5).map("".join)
ISO = salad("0001-01-01T00:00 9999-12-31T23:59 2027-03-14T02:30 :59 +14:00 -12:00 Z", 3)
NOW = datetime(2026, 10, 14, 10, 20)
ALMANAC = Almanac(Workspace(timezone="UTC"))
AT = 1_791_973_200.0


@seeded(150)
@given(TEXTS)
def test_any_words_give_a_time_or_none(text):
    time_value(text, NOW, Calendar())
    for span in find_times(text, NOW, Calendar(), prefer="future"):
        assert span.period is None or span.period.start < span.period.end
    period = ALMANAC.period(text, AT)
    assert period is None or period.start < period.end


@seeded(100)
@given(st.one_of(TEXTS, ISO, salad("* / - , 0 5 60 mon jan @daily")))
def test_a_schedules_time_is_refused_in_chinese_or_lies_ahead(text):
    try:
        timing = ALMANAC.timing(text, AT)
    except ValueError as refusal:
        assert not str(refusal).isascii()  # noqa: PT017
    else:
        times = ALMANAC.upcoming(timing, AT)
        assert timing.spelled()
        assert times == sorted({each for each in times if each > NOW})


def field(least, most, named=None):
    """As it is written, and what it means."""
    number, step = st.integers(least, named or most), st.integers(1, 12)
    item = st.one_of(
        st.just(("*", range(least, most + 1))),
        step.map(lambda n: (f"*/{n}", range(least, most + 1, n))),
        number.map(lambda n: (str(n), [n])),
        st.builds(
            lambda a, b, n: (f"{min(a, b)}-{max(a, b)}/{n}", range(min(a, b), max(a, b) + 1, n)), number, number, step
        ),
    )
    return st.lists(item, min_size=1, max_size=2).map(
        lambda items: (",".join(text for text, _ in items), {n for _, numbers in items for n in numbers})
    )


@seeded(40)
@given(st.tuples(field(0, 59), field(0, 23), field(1, 31, named=28), field(1, 12), field(0, 7)))
def test_a_crontab_line_fires_when_cron_would(fields):
    texts, (minutes, hours, days, months, weekdays) = zip(*fields, strict=True)
    both = all if "*" in (texts[2][0], texts[4][0]) else any
    dates = (datetime(2026, 10, 14) + timedelta(days=n) for n in range(20_000))
    moments = (
        day.replace(hour=hour, minute=minute)
        for day in dates
        if day.month in months and both([day.day in days, day.isoweekday() % 7 in {n % 7 for n in weekdays}])
        for hour in sorted(hours)
        for minute in sorted(minutes)
    )
    assert ALMANAC.upcoming(ALMANAC.timing(" ".join(texts), AT), AT, 1) == [next(at for at in moments if at > NOW)]
