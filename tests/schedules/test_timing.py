from datetime import datetime
from itertools import islice, pairwise

import pytest

from scheduler.schedules.matching import names_one_time_of_several
from scheduler.schedules.timing import MAX_COUNTED, Almanac
from skills.recurrence import Recurrence
from skills.workspace import Workspace

SHANGHAI, NEW_YORK = Almanac(Workspace()), Almanac(Workspace(timezone="America/New_York"))
WEDNESDAY = datetime.fromisoformat("2027-01-06T10:00+08:00").timestamp()


@pytest.mark.parametrize(
    ("line", "fires"),
    [
        ("0 9 * * 0", "01-10 09:00, 01-17 09:00"),
        ("0 9 * * 7", "01-10 09:00, 01-17 09:00"),
        ("0 9 * * FRI-SUN", "01-08 09:00, 01-09 09:00, 01-10 09:00, 01-15 09:00"),
        ("0 9 * * */3", "01-09 09:00, 01-10 09:00, 01-13 09:00"),
        ("0 9 7 * 1", "01-07 09:00, 01-11 09:00"),
        ("0 9 30 2 1", "02-01 09:00, 02-08 09:00"),
        ("10-40/15 10 * * *", "01-06 10:10, 01-06 10:25, 01-06 10:40, 01-07 10:10"),
        ("@monthly", "02-01 00:00"),
        ("３０　８　＊　＊　＊", "01-07 08:30"),
    ],
)
def test_a_crontab_line_means_what_it_does_to_cron(line, fires):
    found = SHANGHAI.upcoming(SHANGHAI.timing(line, WEDNESDAY), WEDNESDAY, fires.count(",") + 1)
    assert ", ".join(f"{fire:%m-%d %H:%M}" for fire in found) == fires


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0 9 * *", "五段"),
        ("0 0 9 * * ?", "五段"),
        ("60 9 * * *", "分"),
        ("0 9 * * 8", "星期"),
        ("*/0 * * * *", "分"),
        ("0 9 31 2 *", "没有这一天"),
        ("", "五段"),
        ("每周一", "几点"),
        ("每天九点除非下雨", "几点"),
    ],
)
def test_a_time_that_cannot_be_kept_is_refused(text, said):
    with pytest.raises(ValueError, match=said):
        SHANGHAI.timing(text, WEDNESDAY)


@pytest.mark.parametrize("night", ["2026-03-08T00:00-05:00", "2026-11-01T00:00-04:00"])
@pytest.mark.parametrize("when", ["*/20 * * * *", "每20分钟"])
def test_a_short_interval_keeps_its_pace_when_the_clocks_change(night, when):
    at = datetime.fromisoformat(night).timestamp()
    timing, fires = NEW_YORK.timing(when, at), [at]
    for _ in range(15):
        fires.append(next(NEW_YORK.fires(timing, fires[-1])))
    assert {later - earlier for earlier, later in pairwise(fires)} == {1200}
    assert list(islice(NEW_YORK.fires(timing, at), 15)) == fires[1:]


def test_a_long_outage_is_not_counted_minute_by_minute():
    now = WEDNESDAY + 300 * 86400 + 30
    due, following = SHANGHAI.missed(SHANGHAI.timing("* * * * *", WEDNESDAY), WEDNESDAY, now)
    assert (len(due), due[-1], following) == (MAX_COUNTED + 2, now - 30, now + 30)


@pytest.mark.parametrize(
    ("words", "period"),
    [
        ("上周", "2026-12-28/2027-01-04"),
        ("昨天和今天", "2027-01-05/2027-01-07"),
        ("前天和今天", "None"),
        ("上周左右吧", "None"),
    ],
)
def test_a_period_in_words(words, period):
    assert str(SHANGHAI.period(words, WEDNESDAY)) == period


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"interval": 2, "weekdays": (0,), "start": datetime(2027, 1, 3, 0, 13)},
            "从 2027-01-03 起，每2周的周一 09:00",
        ),
        ({"weekdays": (0,), "start": datetime(2027, 1, 4, 10, 13)}, "从 2027-01-05 起，每周一 09:00"),
        ({"weekdays": tuple(range(7)), "kind": "workday"}, "每个工作日 09:00"),
        ({"weekdays": tuple(range(7))}, "每天 09:00"),
    ],
)
def test_a_repeat_is_spelled_without_what_says_nothing(fields, words):
    assert Recurrence(every="week", minutes=(540,), **fields).spelled() == words


@pytest.mark.parametrize(
    ("when", "words", "is_part"),
    [
        ("每周二和周六八点", "周六的删了", True),
        ("每周二和周六八点", "周二和周六八点那个", False),
        ("每天八点和十七点", "取消早上八点的", True),
        ("每天八点", "取消早上八点的", False),
    ],
)
def test_words_may_name_only_one_of_a_schedules_times(when, words, is_part):
    assert names_one_time_of_several(words, SHANGHAI.timing(when, WEDNESDAY)) == is_part
