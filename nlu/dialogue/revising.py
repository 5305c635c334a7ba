"""Short changes to the schedule that the talk is about, which the grammar of requests has no words for."""

import re
from datetime import datetime, timedelta

from nlu.dialogue.draft import Draft
from nlu.dialogue.schedule import settle_schedule, spoken, spoken_clock, times_in
from nlu.facts import ASIDE, RECIPIENTS, REMIND, TEXT, TIME, Fact, about, of, revised
from nlu.grammar.provisos import SHIFT, without_reasons
from nlu.scene import Scene
from nlu.times import find_times
from nlu.words.cleaning import clean
from skills.recurrence import MINUTES_A_DAY, Recurrence

_OPENING = "(?:不对|那|还是|请|帮我|把|再|时间|[ ,])*"
_CLOSING = "[吧啊呀哈 .!]*"
_SHIFTING = re.compile(f"{_OPENING}{SHIFT}(?:发|提醒我?)?{_CLOSING}")
_ONE_DAY = r"(?:(?:周|星期|礼拜)[一二三四五六日天]|月[初底末]|(?:\d{1,2}|[一二三四五六七八九十]{1,3})号)"
_MOVED = re.compile(rf"{_OPENING}(?:提前|推迟|延后|挪|调|推)到(?P<clock>[^,天周号]*[点:][^,]*?){_CLOSING}")
_DAY = re.compile(
    rf"(?=.*[改换挪调还不只]){_OPENING}(?:{_ONE_DAY}的?(?=[改换])|{_ONE_DAY}的?不要了,(?=只))?"
    rf"(?:[改换挪调][成到为在]?|是|只保?[留要在])?(?P<day>{_ONE_DAY})[发的]?{_CLOSING}"
)
_ANOTHER_DAY = re.compile(f"{_OPENING}[改换挪调推][成到为]?(?P<day>明天|大?后天){_CLOSING}")
_PART = re.compile(f"{_OPENING}[改换][成到为在](?P<part>[上中下]午|[早晚]上)发?{_CLOSING}")
_ONE_TIME = rf"(?:{_ONE_DAY}|(?:[上中下]午|[早晚]上)?[\d一二两三四五六七八九十]{{1,3}}点(?:半|\d{{1,2}}分?)?)"
_BARE_CLOCK = re.compile(f"{_OPENING}(?=.*点)(?P<clock>{_ONE_TIME})吧{_CLOSING}")
_SWAPPED = re.compile(
    rf"{_OPENING}(?P<denies>不是)?(?P<old>{_ONE_TIME})(?:的|那[个次])?(?(denies),?是|[改换挪调][成到为])"
    rf"(?P<new>{_ONE_TIME}){_CLOSING}"
)
_WONT_DO = re.compile(
    "(?:等一?[下等],)?[^,改换发提]{0,10}(?:(?:太|有点)[早晚忙赶]|不在|没空|有事|有会|不行|不方便|来不及|要?开会|[放请休]假|出差)[了啊呀]*,"
    "(?:那就?|还是|就)?(?P<verb>[改换挪调推提延])?"
)
_MISWORDED = re.compile(f"{_OPENING}(?:不是(?P<old>[^,]+),?是|(?P<was>[^,]+?)[改换]成)(?P<new>[^,]+?){_CLOSING}")
_REWORDING = re.compile(
    f'{_OPENING}(?:(?:提醒的?)?内容[改换][成为]|[改换][成为]提醒我(?!.*[点时]))[ :"]*(?P<text>.+?)[". ]*'
)


def revision_in(text: str, facts: list[Fact], scene: Scene) -> list[Fact] | None:
    """The facts as the words change them."""
    cleaned = clean(text)
    if (found := _REWORDING.fullmatch(cleaned)) and (of(facts, TEXT) or about(facts, REMIND)):
        words = text[slice(*found.span("text"))]
        return revised(facts, [Fact(slot=TEXT, options=(words,), words=words)])
    if reworded := _reworded(text, facts, scene):
        return reworded
    if not of(facts, TIME):
        return None
    if excuse := _WONT_DO.match(cleaned):  # The time in it is the one that will not do.
        cleaned = (excuse["verb"] or "改到") + cleaned[excuse.end() :]
        cleaned = re.sub("^[改换][到成为]?(?=.*[点:])", "挪到", cleaned)
    else:
        cleaned = clean(without_reasons(text))
    if (found := _MOVED.fullmatch(cleaned)) and _is_a_time(found["clock"], scene):
        return [*facts, Fact(slot=TIME, words=found["clock"])]
    if (found := _BARE_CLOCK.fullmatch(cleaned)) and _is_once(facts, scene):
        return [*facts, Fact(slot=TIME, words=found["clock"])]
    if (found := _ANOTHER_DAY.fullmatch(cleaned)) and _is_once(facts, scene):
        return [*facts, Fact(slot=TIME, words=found["day"])]
    if found := _DAY.fullmatch(cleaned):  # It is the day to run on, not the rows' day.
        facts = [*facts, Fact(slot=TIME, words=_in_its_week(found["day"], facts, scene))]
        return _with_one_time(facts, scene) if "只" in cleaned else facts
    if found := _PART.fullmatch(cleaned):
        return [*facts, Fact(slot=TIME, words=found["part"], doubt="你没有说几点")]
    if (found := _SHIFTING.fullmatch(cleaned)) and (moved := _shifted(found, facts, scene)):
        return [*facts, Fact(slot=TIME, words=moved)]
    return None


def _reworded(text: str, facts: list[Fact], scene: Scene) -> list[Fact] | None:
    """不是报税，是开票 changes those words of a reminder."""
    found, said = _MISWORDED.fullmatch(clean(text)), of(facts, TEXT)
    if not found or len(said) != 1 or find_times(text, scene.now, scene.calendar):
        return None
    old, new = (text[slice(*found.span(part))] for part in ("old" if found["old"] else "was", "new"))
    is_a_name = any(old == fact.words for fact in of(facts, *RECIPIENTS))
    if said[0].options[0].count(old) != 1 or is_a_name:
        return None
    words = said[0].options[0].replace(old, new)
    return revised(facts, [Fact(slot=TEXT, options=(words,), words=words)])


def _is_once(facts: list[Fact], scene: Scene) -> bool:
    settle_schedule(of(facts, TIME), draft := Draft(), scene)
    return isinstance(draft.when, datetime)


def _in_its_week(day: str, facts: list[Fact], scene: Scene) -> str:
    """Next Monday's reminder, moved to 周二, stays in next week."""
    settle_schedule(of(facts, TIME), draft := Draft(), scene)
    if not isinstance(draft.when, datetime) or not day.startswith(("周", "星期", "礼拜")):
        return day
    moved = draft.when + timedelta(days=min("一二三四五六日天".index(day[-1]), 6) - draft.when.weekday())
    return spoken(moved) if moved > scene.now else day


def may_name_its_time(words: str, facts: list[Fact], scene: Scene) -> bool:
    """Whether 三点 or 周四 can be this schedule's own, or one of its several."""
    settle_schedule(of(facts, TIME), draft := Draft(), scene)
    if times_in(draft.when) > 1:
        return True
    spans = find_times(words, scene.now, scene.calendar, prefer="future")
    hours = {span.value.hour % 12 for span in spans if isinstance(span.value, datetime)}
    return any(fire.hour % 12 in hours for fire in draft.fires)


def _with_one_time(facts: list[Fact], scene: Scene) -> list[Fact]:
    """只留周六 drops the other days on purpose, so they are forgotten and not asked about."""
    settle_schedule(of(facts, TIME), draft := Draft(), scene)
    kept = [fact for fact in facts if fact.slot != TIME]
    return [*kept, Fact(slot=TIME, words=draft.time_words)] if isinstance(draft.when, Recurrence) else facts


def one_time_swapped(text: str, facts: list[Fact], scene: Scene) -> list[Fact] | None:
    """周四改成周五 leaves the Monday of 每周一和周四."""
    if not of(facts, TIME) or not (found := _SWAPPED.fullmatch(clean(text))):
        return None
    settle_schedule(of(facts, TIME), before := Draft(), scene)
    is_clock = "点" in found["old"]
    if not is_clock and "点" in found["new"] and times_in(before.when) > 1:
        doubt = Fact(slot=ASIDE, doubt=f"没法只改{found['old']}的，每一次都会改")
        return [*facts, Fact(slot=TIME, words=found["new"]), doubt]
    whole = rf"(?<![\d十]){found['old']}" + r"(?![半\d一二三四五])" * is_clock
    words, count = re.subn(whole, found["new"], before.time_words)
    if count != 1 or times_in(before.when) < 2 or is_clock != ("点" in found["new"]) or not _is_a_time(words, scene):
        return None
    settle_schedule([fact := Fact(slot=TIME, words=words)], after := Draft(), scene)
    if not isinstance(before.when, Recurrence) or not isinstance(after.when, Recurrence):
        return None
    is_far = abs(sum(after.when.minutes) - sum(before.when.minutes)) >= MINUTES_A_DAY // 4
    doubts = [Fact(slot=ASIDE, doubt=f"不确定“{found['new']}”是上午还是下午")] if is_far else []
    return [*(each for each in facts if each.slot != TIME), fact, *doubts]


def _is_a_time(words: str, scene: Scene) -> bool:
    spans = find_times(words, scene.now, scene.calendar, prefer="future")
    return [(span.start, span.end) for span in spans if span.value is not None] == [(0, len(words))]


def _shifted(found: re.Match[str], facts: list[Fact], scene: Scene) -> str | None:
    settle_schedule(of(facts, TIME), draft := Draft(), scene)
    start = scene.now.replace(second=0, microsecond=0)
    spans = find_times(f"{found['length']}后", start, scene.calendar, prefer="future")
    if not spans or not draft.when:
        return None
    end = spans[0].value
    length = end - start if isinstance(end, datetime) else None
    if length is None and spans[0].period:
        length = spans[0].period.start.date() - start.date()
    if length is None:
        return None
    length *= -1 if found["earlier"] else 1
    if isinstance(draft.when, datetime):
        return spoken(draft.when + length)
    minutes = [minute + length // timedelta(minutes=1) for minute in draft.when.minutes]
    is_same_day = len(minutes) == 1 and 0 <= minutes[0] < MINUTES_A_DAY
    return spoken_clock(*divmod(minutes[0], 60)) if is_same_day else None


def bounded(facts: list[Fact], bound: str, scene: Scene) -> list[Fact] | None:
    """With 周末除外 or 到月底为止 on its time, if it has a time that takes that."""
    times = [fact for fact in of(facts, TIME) if fact.words]
    if not times:
        return None
    settle_schedule(times, draft := Draft(), scene)
    words = f"{draft.time_words or times[-1].words},{bound}"
    if not _is_a_time(words, scene):
        return None
    return [*(fact for fact in facts if fact not in times), times[-1].but(words=words, mode="set")]
