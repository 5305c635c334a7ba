"""Which schedules some words can mean: 每天早上八点那个, 开会的提醒, 销售日报."""

import re
from datetime import datetime

from nlu.times import TimeSpan, find_times
from scheduler.schedules.schedule import Schedule
from scheduler.schedules.timing import Almanac, Timing
from skills.builtin.signatures import CHAT_REMIND
from skills.recurrence import Recurrence

_REPORTS = {"日报": "day", "周报": "week", "月报": "month"}
_IDLE = re.compile(
    "定时|任务|计划|规则|提醒|推送|报表|数据|取消|删除|停止|关闭|不要|不用|之前|以前|以后|刚才|刚刚|设置|麻烦|所有|全部|算了|撤销|谢谢"
    "|暂停|暂时|一直|自动|今后|往后"
    "|[日周月]报|[这那][个条些]?|[把将的我你帮请给到发送设定删停关掉了吧啊呀哈再别都全它先就也个一下]|[^\\w]"
)
_ALL = "所有|全|都"
_A_WHILE = re.compile(
    "[今明后][天日早晚]|[这本下]个?(?:周|星期|礼拜|月|一?[次回])|[这最]近?[几两]天|周末|假|过[年节]|春节|国庆"
)
_HALF_DAY = 12 * 60


def matching(words: str, schedules: list[Schedule], almanac: Almanac, now: float) -> tuple[list[Schedule], bool]:
    """Those that fit best, and whether they fit all that was said."""
    spans = find_times(words, almanac.local(now), almanac.calendar, prefer="future")
    rest = words
    for span in reversed(spans):
        rest = f"{rest[: span.start]} {rest[span.end :]}"
    pairs = [each[at : at + 2] for each in _IDLE.split(rest) for at in range(max(len(each) - 1, bool(each)))]
    reports = [name for name in _REPORTS if name in words]

    def fit(schedule: Schedule) -> float:
        job, repeats = schedule.job, schedule.job.timing.repeats
        checks = [pair in job.description for pair in pairs]
        is_report = repeats and not job.rule and job.steps[0].skill != CHAT_REMIND.name
        cycle = repeats.every if repeats and is_report else None
        checks += [name in job.description or _REPORTS[name] == cycle for name in reports]
        checks += ["提醒" in job.description] if "提醒" in words else []
        checks += [job.rule is not None] if "规则" in words else []
        for span in spans:
            said = words[span.start : span.end]
            checks += 3 * [said in job.description or _agrees(span, said, job.timing)]
        return sum(checks) / len(checks) if checks else 1

    fits = [(fit(schedule), schedule) for schedule in schedules]
    best = max((score for score, _ in fits), default=0)
    return [schedule for score, schedule in fits if score == best > 0], best == 1


def is_bare(words: str, schedule: Schedule) -> bool:
    """They say no more than 这个定时任务."""
    words = words if schedule.job.timing.once or "的" in words else _A_WHILE.sub("", words)
    return not _IDLE.sub("", words) and not re.search(f"{_ALL}|[日周月]报", words)


def names_all(words: str) -> bool:
    return bool(re.search(_ALL, words))


def names_a_while(words: str, schedule: Schedule) -> bool:
    """明天的不用发了 does not end something that repeats."""
    said = (each for each in _A_WHILE.findall(words) if each not in schedule.job.description)
    return not schedule.job.timing.once and any(said)


def one_recipient_of_several(words: str, schedule: Schedule) -> str | None:
    """管理群别发了 says nothing of the other group."""
    lists = (step.params.get(key) for step in schedule.job.steps for key in ("to", "cc", "who"))
    names = [str(name) for each in lists if isinstance(each, list) for name in each if name != "我"]
    named = [name for name in names if name in words]
    return named[0] if 0 < len(named) < len(names) else None


def names_one_time_of_several(words: str, timing: Timing) -> bool:
    """周四的取消 says nothing of the Monday."""
    if (repeats := timing.repeats) is None:
        return False
    listed = (
        (repeats.weekdays, "(?:周|星期|礼拜)[一二三四五六日天]"),
        (repeats.positions, r"[\d一二三四五六七八九十][号日]|月[初底末]"),
        (repeats.minutes, "(?:[午早晚][^点和、]{0,4})?点|[上中下]午|[早晚]上"),
    )
    return any(0 < len(re.findall(pattern, words)) < len(times) for times, pattern in listed)


def _agrees(span: TimeSpan, said: str, timing: Timing) -> bool:
    value, repeats, once = span.value, timing.repeats, timing.once
    clocks = repeats.minutes if repeats else (once.hour * 60 + once.minute,) if once else ()
    # 八点 is morning or evening, unless the words say which.
    day = 2 * _HALF_DAY if re.search("[午早晚晨夜]", said) else _HALF_DAY
    if isinstance(value, Recurrence):
        return bool(
            repeats
            and (value.every == repeats.every or (value.every == "day" and len(repeats.weekdays) == 5))
            and all(
                getattr(value, key) in (getattr(repeats, key), (), "any") for key in ("weekdays", "positions", "kind")
            )
            and {minute % day for minute in value.minutes} <= {minute % day for minute in clocks}
        )
    names_day = re.search("[天日号周期拜]|明|今", said)
    moment = value if isinstance(value, datetime) else span.period.start if span.period else None
    if moment is None or (
        isinstance(value, datetime)
        and (value.hour * 60 + value.minute) % day not in {minute % day for minute in clocks}
    ):
        return False
    if once:
        return not names_day or (once in span.period if span.period else once.date() == moment.date())
    return not names_day or bool(repeats and (moment.weekday() in repeats.weekdays or moment.day in repeats.positions))
