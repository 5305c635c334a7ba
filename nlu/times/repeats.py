"""Recurrences: 每个工作日早上八点半, 每周一三五, 每月最后一天, 从明天起每隔两小时."""

from collections.abc import Callable
from dataclasses import replace

from nlu.times import festivals
from nlu.times.clocks import CLOCK_AHEAD, DAYPART, Clock, read_clock
from nlu.times.dates import NTH, WEEKDAY_NAME, position, weekday
from nlu.times.draft import Draft
from nlu.times.points import read_point
from nlu.times.ranges import Phrase, bounds, read_phrase
from nlu.times.relative import CYCLES, DURATION, WEEK, WORKDAY
from nlu.times.stretch import Scene
from nlu.times.text import AND, NUMBER, TO, Cursor, compiled

_MOST_ITEMS = 32
_EVERY = "(?:每逢|每到|每一?个?|逢)"
_DAY_OFF = "(?:休息日|非工作日|节假日)"
_OR = f"(?:{AND}|[,/])"
_CYCLE = (
    rf"(?:每(?P<gap>间?隔)?(?P<count>{NUMBER}|半)?个?|(?P<other>隔|每双))"
    rf"(?P<unit>天|日(?!志|报(?![表销]))|{WEEK}(?!期)|月|季度?|年)"
)
_STEP = (
    rf"每(?:间?隔|过)?{DURATION}|(?P<hourly>每一?个?(?:小时|钟头|整点)|每逢整点)(?:的?整点)?"
    rf"(?:的?第?(?P<past>{NUMBER})分钟?|的?(?P<half>半点))?|每分钟"
)
_WEEKDAY = f"(?:{WEEK}|(?<=[周期拜]))"
_NEXT_WEEKDAY = rf"(?:(?P<to>{TO})|{_OR})?(?:每?{WEEK}|(?!{CLOCK_AHEAD}(?<![一二三四五六]十[点时])))"
_EXCEPTED = f"(?P<what>(?:法定)?节?假日|休息日|周末|双休日?|{WEEK}[一二三四五六日天])"
_EXCEPTIONS = (
    rf"[,(]?(?:除了?|不含|不包括|跳过){_EXCEPTED}(?:[以之]?外)?[,)]?",
    rf"[,(]?{_EXCEPTED}(?:除外|跳过|不用?(?:发|提醒|跑|算)|不用)\)?",
)
_SHIFTED = (
    r"[,(]?(?:如果?|若)?[遇逢碰]?[到上]?(?:法定)?(?:节?假日|周末|休息日|非工作日)[则就]?(?:顺延|提前|延后|推迟)\)?"
)
_STARTING = "(?:开始|起),?(?:以后|之后|今后)?"


def _weekdays(cursor: Cursor) -> list[int]:
    """周一三五, 周二和周四, 周一到周五, 周末."""
    days: list[int] = []
    for _ in range(_MOST_ITEMS):
        if cursor.take(f"{_OR}?{WEEK}末" if days else f"{_WEEKDAY}末|双休日"):
            days += [5, 6]
        elif match := cursor.take(f"{_NEXT_WEEKDAY if days else _WEEKDAY}(?P<name>{WEEKDAY_NAME})"):
            day = weekday(match["name"])
            if days and match["to"]:
                days += [(days[-1] + ahead) % 7 for ahead in range(1, (day - days[-1]) % 7)]
            days.append(day)
        else:
            break
    return days


def _numbers(cursor: Cursor, draft: Draft, unit: str, most: int) -> list[int]:
    """1号和15号, 1、15号, 1到5号."""
    item = f"{NUMBER}(?:{unit})?(?:{_OR}|{TO})?"
    run = cursor.take(f"(?:{NUMBER}(?:(?:{unit})(?:{_OR}|{TO})?|{_OR}|{TO})){{0,{_MOST_ITEMS}}}{NUMBER}(?:{unit})")
    found: list[int] = []
    through = False
    for text in compiled(item).findall(run[0] if run else ""):
        value = draft.number(compiled(NUMBER).findall(text)[0], most)
        if through:
            draft.unclear |= value <= found[-1]
            found += range(found[-1] + 1, value)
        found.append(value)
        through = bool(compiled(TO).search(text))
    return found


def _positions(cursor: Cursor, draft: Draft) -> bool:
    """One item of a cycle's days: 5号, 月底, 最后一个工作日, 第二个周三, 前三天."""
    before = (draft.kind, list(draft.weekdays))
    counted = f"(?:(?P<workday>{WORKDAY})|(?<=个){WEEK}(?P<weekday>{WEEKDAY_NAME})|天|日)"
    if match := cursor.take(NTH + counted) or cursor.take(f"(?:前|头|最后)(?P<count>{NUMBER})个?{counted}"):
        if count := match.groupdict().get("count"):
            found = [n * (-1 if "后" in match[0] else 1) for n in range(1, draft.number(count, 31) + 1)]
        else:
            found = [position(match) if draft.number(match["nth"] or "1", 366) else 0]
        draft.kind = "workday" if match["workday"] else "any"
        draft.weekdays = [weekday(match["weekday"])] if match["weekday"] else []
    elif draft.every != "week" and (match := cursor.take(f"(?:月|季度?|年)?([初底末])(?:的?(?={NTH}))?")):
        if cursor.sees(f"{NTH}{counted}") or cursor.sees(f"{NUMBER}[日号]"):
            return _positions(cursor, draft)
        found = [1 if match[1] == "初" else -1]
        draft.kind, draft.weekdays = "any", []
    elif draft.every != "week" and (found := _numbers(cursor, draft, "[日号]", 31)):
        draft.unclear |= draft.every != "month" and not draft.months
        draft.kind, draft.weekdays = "any", []
    else:
        return False
    # One rule counts one kind of day.
    draft.unclear |= bool(draft.positions) and before != (draft.kind, draft.weekdays)
    draft.positions += found
    return True


def _days_of_cycle(cursor: Cursor, draft: Draft) -> None:
    start = cursor.at
    cursor.take("的")
    opened = cursor.at
    if draft.every == "year":
        draft.months = _numbers(cursor, draft, "月份?", 12)
        draft.unclear |= any(cursor.take(rule.pattern) for rule in festivals.RULES)
    elif draft.every == "quarter" and (match := cursor.take(f"{NTH}月")):
        nth = draft.number(match["nth"], 3) if match["nth"] else 1
        draft.months = list(range(nth if match["first"] or (match["nth"] and not match["back"]) else 4 - nth, 13, 3))

    if draft.months:
        cursor.take(f"的(?={NTH}|{NUMBER}[日号])")
    if _positions(cursor, draft):
        _more(cursor, f"{_OR}?(?:每个?月)?", lambda: _positions(cursor, draft))
    else:
        cursor.take(f"每个?(?={WEEK}|{WORKDAY})")
        draft.weekdays = _weekdays(cursor)
    if cursor.at == opened:
        cursor.at = start


def _more(cursor: Cursor, separator: str, read: Callable[[], object]) -> None:
    """The rest of a list."""
    for _ in range(_MOST_ITEMS):
        start = cursor.at
        if not (cursor.take(separator) and read()):
            cursor.at = start
            return


def _cycle(cursor: Cursor, draft: Draft) -> bool:
    if cursor.take("天天|每(?=[早晚晨夜])"):
        draft.every = "day"
    elif cursor.take(f"{_EVERY}(?:交易|营业|[单双])[日号]|每逢?[单]周|每逢双周"):
        draft.every, draft.unclear = "day", True
    elif match := cursor.take(_CYCLE):
        draft.every = CYCLES[match["unit"]]
        if match["count"] == "半":
            draft.unclear = True
        elif match["count"] or match["other"]:
            draft.interval = draft.number(match["count"] or "2", 366)
        if match["gap"] and draft.interval == 1:
            # 每隔一天 skips one. Of a month or a year, people say it both ways.
            draft.interval = 2
            draft.unclear |= draft.every not in ("day", "week")
        if draft.every != "day":
            cursor.take(f"逢(?={NUMBER}[日号、]|{WEEK})")
            _days_of_cycle(cursor, draft)
    elif cursor.take(f"{_EVERY}(?={WEEK}|双休日)"):
        draft.every, draft.weekdays = "week", _weekdays(cursor)
    elif cursor.take(f"每[逢到](?=月[初底末]|{NUMBER}[日号])"):
        draft.every = "month"
        _days_of_cycle(cursor, draft)
    elif cursor.sees(WEEK):
        # Without 每, several weekdays repeat only if one clock time serves them all: 周一到周五早上九点.
        start = cursor.at
        days = [] if cursor.sees(f"{WEEK}末") else _weekdays(cursor)
        listed = not compiled(f"{_OR}|.{WEEK}").search(cursor.text, start, cursor.at) or len(days) > 2
        if len(days) < 2 or not cursor.sees(f",?每[天日晚早]|{f'的?{DAYPART}?{CLOCK_AHEAD}' if listed else '(?!)'}"):
            cursor.at = start
            return False
        draft.every, draft.weekdays = "week", days
    return draft.every is not None


def _kind(cursor: Cursor, draft: Draft) -> None:
    lead = "的?" if draft.every else "(?<![个非])"
    if match := cursor.take(f"{lead}{_EVERY}?(?:({WORKDAY})|{_DAY_OFF}(?=的?每|的?{DAYPART}|{CLOCK_AHEAD}))"):
        draft.every = draft.every or "day"
        draft.kind = "workday" if match[1] else "day_off"


def _exceptions(cursor: Cursor, draft: Draft) -> None:
    if not (match := cursor.take(_EXCEPTIONS[0]) or cursor.take(_EXCEPTIONS[1])):
        return
    # Taking days away would change what 第三天 counts.
    draft.unclear |= bool(draft.positions)
    if dropped := _weekdays(Cursor(match["what"])):
        draft.weekdays = [day for day in draft.weekdays or range(7) if day not in dropped]
        draft.unclear |= not draft.weekdays
    else:
        draft.kind = "workday"
        draft.unclear |= max(draft.weekdays, default=0) > 4


def _clocks(cursor: Cursor, draft: Draft) -> None:
    def add() -> Clock | None:
        if clock := read_clock(cursor, dated=True):
            draft.clocks.append(clock)
        return clock

    start = cursor.at
    cursor.take(f"[的,]?(?:都|在|从)?(?={DAYPART}|差|{NUMBER})")
    twice = cursor.take("早晚各?")
    if not add():
        cursor.at = start
    elif twice:
        draft.clocks = [replace(draft.clocks[0], part=None)] * 2
    elif cursor.take(f"(?:开始)?{TO}(?={DAYPART}|{CLOCK_AHEAD})") and add():
        draft.window = draft.clocks[0], draft.clocks[1]
        cursor.take("之间|期间")
    else:
        _more(cursor, f"(?:{_OR}| )?(?:每天)?(?={DAYPART}?(?:{CLOCK_AHEAD}|{NUMBER}[、和]))", add)


def _body(cursor: Cursor, draft: Draft) -> bool:
    if _cycle(cursor, draft) or cursor.sees(f"{_EVERY}?(?:{WORKDAY}|{_DAY_OFF})"):
        _kind(cursor, draft)
    if draft.every:
        if (draft.weekdays or draft.kind != "any") and not draft.positions:
            cursor.take(",?的?每(?:[天日]|(?=[早晚]))")
        _exceptions(cursor, draft)
        _clocks(cursor, draft)
    draft.step = cursor.take(f"(?:开始|起)?,?(?:{_STEP})" if draft.every else _STEP)
    if draft.step and not (draft.clocks or draft.window):
        start = cursor.at
        _clocks(cursor, draft)
        if not draft.window:
            draft.clocks, cursor.at = [], start
    if draft.window and not draft.step:
        draft.unclear = True
    return bool(draft.every or draft.step)


def _ending(cursor: Cursor, draft: Draft) -> None:
    _exceptions(cursor, draft)
    start = cursor.at
    if cursor.take(",?从") and (since := read_point(cursor)) and cursor.take("开始|起"):
        draft.since, start = since, cursor.at
    cursor.at = start
    if cursor.take(",?(?:一直|持续|直|截止)?[到至]") and (until := read_point(cursor)):
        cursor.take("为止|止|结束")
        draft.until, start = until, cursor.at
    cursor.at = start
    if cursor.take(_SHIFTED):
        draft.unclear, start = True, cursor.at
    # What cannot be one rule must not pass for a rule and a moment: 每周一9点和周五18点, 每月最后一周周五3点.
    link = f"{AND}每?个?" if draft.clocks else f"的?(?:{NTH}{WEEK}的?)?"
    if cursor.take(link) and (other := read_point(cursor)) and other.timed:
        draft.unclear, start = True, cursor.at
    cursor.at = start


def _opening(cursor: Cursor, draft: Draft, phrase: Phrase | None, phrase_end: int, scene: Scene) -> None:
    """What may stand before the rule: 从明天起, 下周, 9点到18点."""
    start = cursor.at
    if cursor.take(f"从?现在{_STARTING}"):
        return
    cursor.take("从|自")
    if (since := read_point(cursor)) and cursor.take(_STARTING):
        draft.since = since
        return
    cursor.at = start
    if phrase is None:
        return
    first, last = phrase.first, phrase.last
    if first and last and first.clock and last.clock and not (first.links or last.links):
        draft.window = first.clock, last.clock
    else:
        try:
            if bounds(phrase.resolve(replace(scene, prefer="future")))[1] <= scene.now:
                return
        except (ValueError, OverflowError):
            return
        draft.during = phrase
    cursor.at = phrase_end
    cursor.take("[的,]")


def read_expression(cursor: Cursor, scene: Scene) -> Phrase | Draft | None:
    """The longest expression at the cursor, whether or not it repeats."""
    start = cursor.at
    if not compiled("每|逢|天天|隔|工作日|上班的?日|休息日|假日|周|星期|礼拜").search(cursor.text, start, start + 40):
        return read_phrase(cursor)
    draft = Draft()
    if cursor.sees("除"):
        _exceptions(cursor, draft)
    if _body(cursor, draft):
        _ending(cursor, draft)
        return draft
    cursor.at = start
    phrase = read_phrase(cursor)
    end = cursor.at
    if compiled(f"每|天天|{WORKDAY}").search(cursor.text, end, end + 10):
        draft, cursor.at = Draft(), start
        _opening(cursor, draft, phrase, end, scene)
        if cursor.at > start and _body(cursor, draft):
            # In 本月每天的销售额, the month is the data's.
            scheduled = draft.clocks or (draft.step and not cursor.sees("的"))
            if scheduled or not (draft.during or draft.window):
                _ending(cursor, draft)
                return draft
    cursor.at = end
    return phrase
