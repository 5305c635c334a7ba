"""When a request is to run, and which period it then covers."""

import re
from datetime import datetime, timedelta
from itertools import pairwise

from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Draft
from nlu.facts import FETCH, HABIT, MAIL, PERIOD, POST, REMIND, TIME, TODAY, WAIT, Fact, about, of
from nlu.scene import Scene
from nlu.times import TimeSpan, find_times
from nlu.words.tagging import number_of
from skills.period import Period
from skills.recurrence import MINUTES_A_DAY, Recurrence

SHOWN_FIRES = 3
USUAL_WAIT_MINUTES = 120

_PARTS = re.compile(
    r"(?P<day>.*?)(?P<part>[上中下]午|[早晚]上|早晨|凌晨|傍晚|夜里|下班[前后])?"
    r"(?!(?<=[周期拜])[一二三四五六][一二两三四五六七八九十])"  # The 三 of 周三九点 is the day's.
    r"(?P<clock>(?:\d{1,2}|[一二两三四五六七八九十]{1,3})[点:时].*)?"
)
_BOUNDS = re.compile(",[^,]+(?:除外|为止).*")
_DAY_OF_MONTH = re.compile(r"[\d一二三四五六七八九十]{1,3}[号日]|月[初底末]|最后.*|第.*")
_CLOCKS = {
    "上午|早": ("上午8点", "上午9点", "上午10点"),
    "下午": ("下午2点", "下午4点", "下午6点"),
    "晚": ("晚上7点", "晚上8点", "晚上9点"),
    "": ("上午9点", "中午12点", "下午6点"),
}
_PERIODS = dict.fromkeys(("今天", "昨天", "本周", "上周", "本月", "上个月"))


def settle_schedule(facts: list[Fact], draft: Draft, scene: Scene) -> None:
    said = of(facts, TIME)
    if all(TODAY in fact.options for fact in said) and not about(facts, REMIND):
        draft.objections += ["只有定时任务才会等数据"] if of(facts, WAIT) else []
        return  # A bare 今天 means now.
    words = before = ""
    for fact in (said := [fact for fact in said if fact.words and fact.mode != "drop"]):
        before, words = words, _amended(words, fact.words, fact.mode == "add", scene)
    span, earlier = _read(words, scene), _read(before, scene)
    if span and earlier and isinstance(span.value, datetime) and isinstance(earlier.value, Recurrence):
        draft.guesses.append("这样就只办一次，不再重复")
    if span and earlier and not said[-1].words.startswith("每") and 0 < times_in(span.value) < times_in(earlier.value):
        draft.guesses.append("原来的其他时间就不办了")
    if span and isinstance(span.value, datetime) and any(HABIT in fact.options for fact in of(facts, TIME)):
        # 以后固定周一早上8点
        spans = (_read(every + words, scene) for every in ("每", "每月", "每天"))
        span = next(
            (each for each in spans if each and isinstance(each.value, Recurrence) and each.value.clock_known), span
        )
        draft.guesses.append("我理解成了要重复执行")
    value = span.value if span else None
    if isinstance(value, Recurrence) and MINUTES_A_DAY in value.minutes and of(facts, PERIOD):
        # At 晚上12点, 今天 and 本月 are still those that are ending.
        minutes = tuple(each - (each == MINUTES_A_DAY) for each in value.minutes)
        value = value.model_copy(update={"minutes": minutes})
    if isinstance(value, Recurrence) and value.clock_known:
        draft.fires = value.next_fires(scene.now, SHOWN_FIRES, scene.calendar.is_workday)
        draft.schedule = value.spelled()
    elif isinstance(value, datetime) and value > scene.now:
        draft.fires, draft.schedule = [value], f"{value:%Y-%m-%d %H:%M}"
    if not draft.fires:
        draft.gaps.append(_time_gap(words, value))
        return
    assert isinstance(value, Recurrence | datetime)
    draft.when, draft.time_words = value, words
    _settle_waiting(facts, draft, scene)
    if len(said) > 2:
        draft.guesses.append("你说了好几个时间")
    elif len({fact.job for fact in facts}) > 1 or (about(facts, REMIND) and about(facts, FETCH, MAIL, POST)):
        draft.guesses.append("不确定哪些事要等到这个时间再做")


def times_in(when: object) -> int:
    """How many clock times and days a repeat lists."""
    return len(when.minutes) * max(len(when.weekdays), len(when.positions), 1) if isinstance(when, Recurrence) else 0


def spoken(moment: datetime) -> str:
    return f"{moment.year}年{moment.month}月{moment.day}日{spoken_clock(moment.hour, moment.minute)}"


def spoken_clock(hour: int, minute: int) -> str:
    part = "凌晨" if hour < 6 else "上午" if hour < 12 else "中午" if hour == 12 else "下午" if hour < 18 else "晚上"
    return f"{part}{hour - 12 * (hour > 12)}点{minute:02}分"


def _settle_waiting(facts: list[Fact], draft: Draft, scene: Scene) -> None:
    for fact in of(facts, WAIT)[-1:]:
        first, words = draft.fires[0], fact.words + ("" if fact.options == ("until",) else "后")
        spans = find_times(words, first, scene.calendar, prefer="future")
        until = spans[0].value if len(spans) == 1 else None
        if isinstance(until, datetime) and timedelta() < until - first <= timedelta(days=1):
            draft.wait_minutes = (until - first) // timedelta(minutes=1)
        else:
            draft.wait_minutes = USUAL_WAIT_MINUTES
            draft.guesses += [f"没听懂要等多久，先按 {USUAL_WAIT_MINUTES // 60} 小时算"] if fact.words else []


def _time_gap(words: str, value: object) -> Gap:
    if isinstance(value, Recurrence) and not value.day_known:
        days = ("每周一", "每周五") if value.every == "week" else ("每月1号", "每月最后一天")
        return Gap(slot=TIME, question=f"“{words}”具体是哪一天？", options=dict.fromkeys(days))
    if isinstance(value, datetime):
        question = f"{value:%Y-%m-%d %H:%M} 已经过了，要改到什么时候？"
    else:
        question = f"“{words}”具体是几点？" if words else "要在什么时候？"
    clocks = next(
        each for part, each in _CLOCKS.items() if re.search(part, "" if isinstance(value, datetime) else words)
    )
    return Gap(slot=TIME, question=question, options=dict.fromkeys(clocks))


def _read(words: str, scene: Scene) -> TimeSpan | None:
    spans = find_times(words, scene.now, scene.calendar, prefer="future")
    return spans[0] if len(spans) == 1 else None


def _amended(old: str, new: str, beside: bool, scene: Scene) -> str:
    """明天上午九点 and 十点 give 明天上午十点; 每天 and 早上八点 give 每天早上八点."""
    if new in ("每周", "每星期", "每个星期", "每礼拜") and old.startswith(("周", "星期", "礼拜")):
        return "每" + old
    if found := _BOUNDS.search(old):
        amended = _amended(old[: found.start()], new, beside, scene)
        span = _read(amended + found[0], scene)
        return amended + found[0] if span and span.end == len(amended + found[0]) else amended
    before, after = _PARTS.fullmatch(old), _PARTS.fullmatch(new)
    if not before or not after or not _read(old, scene) or new.startswith(old):
        return new
    if beside and before["clock"] and after["clock"]:
        return f"{old}和{new}"
    day = after["day"] or before["day"]
    if before["day"].startswith("每") and after["day"].startswith(("周", "星期", "礼拜")):
        day = "每" + after["day"]
    elif before["day"].startswith(("每月", "每个月")) and _DAY_OF_MONTH.fullmatch(after["day"]):
        day = (before["day"] if beside else "每月") + after["day"]
    elif beside or before["day"] in ("每月", "每个月"):
        day = before["day"] + after["day"]
    part = after["part"] or ("" if after["day"] and after["clock"] else _kept_part(before, after))
    amended = day + part + (after["clock"] or before["clock"] or "")
    span = _read(amended, scene)
    return amended if span and span.end - span.start == len(amended) else f"{old}、{new}" if beside else new


def _kept_part(before: re.Match[str], after: re.Match[str]) -> str:
    """上午十点 moved to 四点 is in the afternoon, and 下午三点 moved to 十点 in the morning."""
    part = before["part"] or ""
    old, new = (number_of(re.split("[点时]", each["clock"])[0]) if each["clock"] else None for each in (before, after))
    if old and new and part in ("上午", "早上", "早晨") and new <= 5 and old >= 7:
        return "下午"
    return "上午" if new and part in ("下午", "中午") and 9 <= new <= (11 if part == "下午" else 10) else part


def settle_period(facts: list[Fact], draft: Draft, scene: Scene) -> Period | None:
    """The period of these facts. For a scheduled request it is as of the first firing."""
    periods = []
    for fact in (said := of(facts, PERIOD)):
        if fact.mode != "drop" and fact.options:
            periods.append(_as_of_firing(fact, draft, scene))
        elif fact.mode != "drop":
            draft.gaps.append(period_gap(f"“{fact.words}”具体是哪段时间？", fact))
    dropped = [fact for fact in said if fact.mode == "drop" and fact.words and not _replaced(fact, said)]
    if not periods:
        draft.refusals += dropped
        return None
    periods.sort(key=lambda period: period.start)
    if all(earlier.end == later.start for earlier, later in pairwise(periods)):
        period = Period(periods[0].start, periods[-1].end)
        words = "和".join(draft.periods.get(str(each), "") for each in periods)
        if all(str(each) in draft.periods for each in periods):
            draft.periods[str(period)] = words
    else:
        period = draft.single(periods, said)
    for fact in dropped:
        period = _without(period, fact, draft, scene)
    if isinstance(draft.when, Recurrence) and str(period) not in draft.periods:
        draft.guesses.append(f"每一次用的都是 {period.spelled()} 这同一段时间")
    return period


def _without(period: Period, dropped: Fact, draft: Draft, scene: Scene) -> Period:
    """A period has no holes, so only its first or its latest days can go. 周末 means every one in it."""
    gone = Period.parse(dropped.options[0]) if dropped.options else None
    if gone and gone.end - gone.start >= period.end - period.start:
        draft.objections.append(f"没法单独去掉“{dropped.words}”")
        return period
    if gone and not draft.fires and not re.match("周|星期|礼拜", dropped.words):
        if gone.start == period.start:
            return Period(gone.end, period.end)
        if period.start < gone.start < period.end and (gone.end >= period.end or gone.end > scene.now >= gone.start):
            return Period(period.start, gone.start)
    draft.refusals.append(dropped)
    return period


def _replaced(dropped: Fact, said: list[Fact]) -> bool:
    """别今年了，就上个月 narrows the period, and cuts nothing out of it."""
    if not dropped.options:
        return False
    outer = Period.parse(dropped.options[0])
    kept = [Period.parse(fact.options[0]) for fact in said if fact.options and fact.mode != "drop"]
    return bool(kept) and all(outer.start <= each.start and each.end <= outer.end and each != outer for each in kept)


def period_gap(question: str, fact: Fact | None = None) -> Gap:
    return Gap(slot=PERIOD, question=question, options=_PERIODS, fact=fact)


def _is_dated_last_month(fact: Fact, scene: Scene) -> bool:
    """以后每个月都这样发, said in January of a report on 12月."""
    last_month = find_times("上个月", scene.now, scene.calendar)[0].period
    return not fact.words.startswith(("上", "前")) and fact.options[0] == str(last_month)


def at_first_firing(fact: Fact, draft: Draft, scene: Scene) -> Period | None:
    """What its words will mean then, if the request is scheduled."""
    spans = find_times(fact.words, draft.fires[0], scene.calendar) if draft.fires else []
    return spans[0].period if len(spans) == 1 else None


def _as_of_firing(fact: Fact, draft: Draft, scene: Scene) -> Period:
    meant_now = Period.parse(fact.options[0])
    if isinstance(draft.when, Recurrence) and draft.when.every == "month" and _is_dated_last_month(fact, scene):
        draft.guesses.append(f"每次取的是上个月的数，不是固定取“{fact.words}”")
        fact = fact.but(words="上个月")
    if not (period := at_first_firing(fact, draft, scene)):
        return meant_now
    if len(draft.fires) == 1 and period != meant_now and not fact.words.startswith(("当", "前一")):
        draft.guesses.append(f"“{fact.words}”是按执行那天算的")
    if period.start == draft.fires[0]:
        draft.guesses.append(f"那个时候“{fact.words}”才刚开始，还没有数据")
    # Words that would mean other days a year on are relative.
    later = find_times(fact.words, draft.fires[0] + timedelta(days=400), scene.calendar)
    is_dated = re.match(r"[\d一二三四五六七八九十]+月", fact.words) and draft.fires[-1] - draft.fires[0] < timedelta(
        365
    )
    if isinstance(draft.when, Recurrence) and not is_dated and [span.period for span in later] != [period]:
        draft.periods[str(period)] = fact.words
    return period
