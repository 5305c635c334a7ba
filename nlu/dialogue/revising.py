"""Short changes to the schedule that the talk is about, which the grammar of requests has no words for."""

import re
from datetime import datetime, timedelta

from nlu.dialogue.draft import Draft
from nlu.dialogue.schedule import settle_schedule, spoken, spoken_clock
from nlu.facts import REMIND, TEXT, TIME, Fact, about, of, revised
from nlu.grammar.provisos import SHIFT, without_reasons
from nlu.scene import Scene
from nlu.times import find_times
from nlu.words.cleaning import clean
from skills.recurrence import MINUTES_A_DAY

_OPENING = "(?:不对|那|还是|请|帮我|把|再|时间|[ ,])*"
_CLOSING = "[吧啊呀哈 .!]*"
_SHIFTING = re.compile(f"{_OPENING}{SHIFT}(?:发|提醒我?)?{_CLOSING}")
_ONE_DAY = r"(?:(?:周|星期|礼拜)[一二三四五六日天]|月[初底末]|(?:\d{1,2}|[一二三四五六七八九十]{1,3})号)"
_MOVED = re.compile(rf"{_OPENING}(?:提前|推迟|延后)到(?P<clock>[^,天周号]*[点:][^,]*?){_CLOSING}")
_DAY = re.compile(
    rf"(?=.*[改换还不只]){_OPENING}(?:{_ONE_DAY}的?(?=[改换])|{_ONE_DAY}的?不要了,(?=只))?"
    rf"(?:[改换][成到为在]|是|只保?[留要在])?(?P<day>{_ONE_DAY})[发的]?{_CLOSING}"
)
_PART = re.compile(f"{_OPENING}[改换][成到为在](?P<part>[上中下]午|[早晚]上)发?{_CLOSING}")
_REWORDING = re.compile(
    f'{_OPENING}(?:(?:提醒的?)?内容[改换][成为]|[改换][成为]提醒我(?!.*[点时]))[ :"]*(?P<text>.+?)[". ]*'
)


def revision_in(text: str, facts: list[Fact], scene: Scene) -> list[Fact] | None:
    """The facts as the words change them."""
    cleaned = clean(text)
    if (found := _REWORDING.fullmatch(cleaned)) and (of(facts, TEXT) or about(facts, REMIND)):
        words = text[slice(*found.span("text"))]
        return revised(facts, [Fact(slot=TEXT, options=(words,), words=words)])
    if not of(facts, TIME):
        return None
    cleaned = clean(without_reasons(text))
    if (found := _MOVED.fullmatch(cleaned)) and _is_a_time(found["clock"], scene):
        return [*facts, Fact(slot=TIME, words=found["clock"])]
    if found := _DAY.fullmatch(cleaned):  # It is the day to run on, not the rows' day.
        return [*facts, Fact(slot=TIME, words=found["day"])]
    if found := _PART.fullmatch(cleaned):
        return [*facts, Fact(slot=TIME, words=found["part"], doubt="你没有说几点")]
    if (found := _SHIFTING.fullmatch(cleaned)) and (moved := _shifted(found, facts, scene)):
        return [*facts, Fact(slot=TIME, words=moved)]
    return None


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
