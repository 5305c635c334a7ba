"""Times counted from now: 昨天, 上上周, 三天前, 最近两个月, 半小时后."""

from datetime import date, datetime, timedelta
from functools import partial

from nlu.times.stretch import DAY, Rule, Scene, Stretch, refuse
from nlu.times.text import DIGITS, NUMBER, Match, Unclear, compiled, number
from skills.cycles import DAYS_IN, MONTHS_IN, Cycle
from skills.period import Period

WEEK = "(?:周|星期|礼拜)"
WORKDAY = "(?:工作日|上班的?日子?)"
CYCLES: dict[str, Cycle] = {
    "天": "day",
    "日": "day",
    "周": "week",
    "星期": "week",
    "礼拜": "week",
    "月": "month",
    "季度": "quarter",
    "季": "quarter",
    "年": "year",
}

_COUNT = rf"(?:\d{{1,3}}\.\d{{1,2}}|[好十]?几十?|数十?|若干|{NUMBER})"
_AMOUNT = rf"(?:{_COUNT}[多来]?个?[半多]?|半个?多?)"
_DAYS = rf"(?P<amount>{_AMOUNT})(?:自然|完整的?|整)?(?P<unit>{WORKDAY}|天|日|{WEEK}|月|季度|年)(?P<tail>半|多)?"
_CLOCK_UNIT = "小时|钟头|(?<=[个半])钟|[Hh](?![A-Za-z])|刻钟|分钟|分(?=[之以]?后)|min|秒钟?"
DURATION = rf"(?P<duration>(?:{_AMOUNT}天零?)?{_AMOUNT}(?:{_CLOCK_UNIT})(?:零?{NUMBER}(?:分钟?|秒钟?))?)"
_SECONDS = {"天": 86_400, "小": 3600, "钟": 3600, "h": 3600, "m": 60, "刻": 900, "分": 60, "秒": 1}
_MOST_WORKDAYS = 400

_BACK = "最近|近|过去|过往|之前|此前|以往|前面?|上"
_FORWARD = "未来|今后|接下来|往后|之后|随后|以后|后面?|下"
_WINDOW = rf"(?P<side>{_BACK}|{_FORWARD}|这)的?这?"
_WITHIN = "(?:[之以]?内(?![部容销勤])|以来|来(?=的))"
# In 7天前三名 and 3天后台, 前 and 后 belong to the next word.
_AGO = rf"(?P<way>[之以过]?后(?![台端勤续])|[之以]?前(?![端台]|[{DIGITS}]+[名位的]))"


def _amount(text: str) -> float:
    count = text.replace("个", "").removesuffix("半")
    whole = float(count) if "." in count else number(count)
    return whole + 0.5 * ("半" in text)


def duration(text: str) -> timedelta:
    parts = compiled(rf"({_AMOUNT})([天小钟刻分秒hm])").findall(text.lower())
    return timedelta(seconds=sum(_amount(amount) * _SECONDS[unit] for amount, unit in parts))


def add_months(day: date, months: int) -> date:
    month = Stretch.around(day, "month", months)
    return month.start.replace(day=min(day.day, month.days))


def _add_workdays(day: date, count: float, scene: Scene) -> date:
    if count % 1 or abs(count) > _MOST_WORKDAYS:
        raise Unclear
    step = DAY if count > 0 else -DAY
    for _ in range(int(abs(count))):
        day += step
        while not scene.calendar.is_workday(day):
            day += step
    return day


def _moved(day: date, match: Match, sign: int, scene: Scene) -> date:
    """`day`, moved by the length that `_DAYS` matched. Half a month is 15 days."""
    count = _amount(match["amount"] + (match["tail"] or ""))
    if match["unit"] not in CYCLES:
        return _add_workdays(day, sign * count, scene)
    cycle = CYCLES[match["unit"]]
    if cycle in DAYS_IN:
        if count % 1:
            raise Unclear
        return day + DAY * sign * count * DAYS_IN[cycle]
    months, part = divmod(count * MONTHS_IN[cycle], 1)
    return add_months(day, sign * int(months)) + DAY * sign * round(part * 30)


def _is_forward(match: Match, scene: Scene) -> bool:
    side = match.groupdict().get("side")
    if side in (None, "这"):
        return scene.ahead and not match[0].endswith("来")
    return bool(compiled(_FORWARD).fullmatch(match["side"]))


def _window(match: Match, _: Stretch, scene: Scene) -> Stretch:
    """最近, 这 and 内 count today; 过去, 前 and 未来 leave it out."""
    with_today = match.groupdict().get("side") in (None, "最近", "近", "这")
    forward = _is_forward(match, scene)
    edge = scene.today + DAY * (forward != with_today)
    cycle = CYCLES.get(match["unit"])
    if cycle is None and forward:
        return Stretch(edge, _moved(edge - DAY, match, 1, scene) + DAY)
    if cycle and cycle != "day" and compiled("自然|整").search(match[0]):
        current = Stretch.around(scene.today, cycle)
        edge = current.end if forward else current.start
    far = _moved(edge, match, 1 if forward else -1, scene)
    return Stretch(min(edge, far), max(edge, far))


def _day_away(match: Match, _: Stretch, scene: Scene) -> Stretch:
    return Stretch.day(_moved(scene.today, match, -1 if "前" in match[0] else 1, scene))


def _run_beside(match: Match, outer: Stretch, scene: Scene) -> Stretch:
    """The days just before or after others: 9月5号的前一天, 国庆后一周, 9月1号起三天."""
    side = match["side"]
    if side == "前" and outer.days > 1 and match["amount"] != "一":
        raise Unclear  # 国庆前三天 may be before the break or its first days.
    if "前" in side:
        return Stretch(_moved(outer.start, match, -1, scene), outer.start)
    start = outer.end if "后" in side else outer.start
    if match["unit"] in CYCLES:
        return Stretch(start, _moved(start, match, 1, scene))
    return Stretch(_add_workdays(start - DAY, 1, scene), _moved(start - DAY, match, 1, scene) + DAY)


def _day_beside(match: Match, outer: Stretch, scene: Scene) -> Stretch:
    """国庆后第一个工作日, 春节前最后一天."""
    day, count = (outer.end - DAY, number(match["nth"])) if match["nth"] else (outer.start, -1)
    return Stretch.day(_add_workdays(day, count, scene) if match["workday"] else day + DAY * count)


def _shift(word: str) -> int:
    """How many cycles from the present one: 上上 is -2 and 大后 is 3."""
    if word[-1] in "前后":
        return (len(word) + 1) * (1 if word[-1] == "后" else -1)
    return sum(map(word.count, "下明次翌来")) - sum(map(word.count, "上昨去")) + ("后一" in word) - ("前一" in word)


def _neighbour(cycle: Cycle, match: Match, _: Stretch, scene: Scene) -> Stretch:
    return Stretch.around(scene.today, cycle, _shift(match[1]))


def _named_days(match: Match, _: Stretch, scene: Scene) -> Stretch:
    shifts = [_shift(char) for char in match[0] if char in "昨今明后"]
    return Stretch(scene.today + DAY * shifts[0], scene.today + DAY * (shifts[-1] + 1))


def _neighbouring_workday(match: Match, _: Stretch, scene: Scene) -> Stretch:
    return Stretch.day(_add_workdays(scene.today, _shift(match[1]), scene))


_STEP = "(?:上{1,4}|下{1,4})一?|前一|后一"
_NEAR = f"({_STEP}|这一?|本|当前?)个?(?:自然)?"
_VAGUE = (
    "(?:[前这那近]|最近|过去|未来|过)一?(?:段时间|段日子|阵子?儿?|些天|些日子|些时候)|[前过]两天"
    "|近期|近来|近日|日前|前不久|不久前|改天|回头(?=再|提醒)|[待等过]一?会儿?|一会儿|稍后|晚一?点儿?(?=再|提醒)|晚些时候"
    "|(?:[上下本这]个?|\\d{2,4})财年"
    f"|(?<![{DIGITS}几半])[年节][前后](?![台端])(?:的?(?:第|最后)一个?(?:天|{WORKDAY}))?"
)

RULES = (
    Rule(_VAGUE, "day", refuse),
    Rule("(大{0,2}[前后])(?:天(?![猫津气])|日(?![报志期常均])|儿个?)", "day", partial(_neighbour, "day")),
    Rule(
        "([今昨明])(?:天|日|儿个?|个儿?|(?=[早晚晨夜]))",
        "day",
        partial(_neighbour, "day"),
        alone="(?<![说证表声注标写发查])|(?=[今昨]|明(?:天(?!猫)|[早晚]))",
    ),
    Rule("今明(?:后三天|两天|天)|昨今两天|明后两?天", "other", _named_days),
    Rule("(当|本|次|即|[前后上下]一)(?:天|日(?!报(?![表销]))|(?<=当)(?=晚))", "day", partial(_neighbour, "day")),
    Rule("头一?天(?![猫津气])", "day", lambda _, __, scene: Stretch.day(scene.today - DAY)),
    Rule(f"({_STEP})个?{WORKDAY}", "day", _neighbouring_workday),
    Rule(f"{_NEAR}{WEEK}(?!期(?!间)|边|围|岁)", "week", partial(_neighbour, "week")),
    Rule(f"(?:{_NEAR})月[份度]?(?!饼)", "month", partial(_neighbour, "month")),
    Rule("(次)月", "month", partial(_neighbour, "month")),
    Rule(f"{_NEAR}季(?!节)度?", "quarter", partial(_neighbour, "quarter")),
    Rule(
        f"(大?[前后]|[今去明本当次]|{_STEP}|这一)个?年(?![龄级轻]|(?<=[前后]年)度)度?",
        "year",
        partial(_neighbour, "year"),
    ),
    Rule(f"{_WINDOW}{_DAYS}{_WITHIN}?", "other", _window, alone="(?![上下]半[年月周个]|前[二两三]季度)"),
    Rule(f"最近(?!的?这?(?:{NUMBER}|[几那])[次份个条封笔张期版])", "day", refuse),
    Rule(f"{_DAYS}{_AGO}", "day", _day_away, alone=r"(?!\d{4}年|[零一二三四五六七八九]{4}年|\d+日|[^个半]{1,2}月)"),
    Rule(
        f"(?:[之以过]?后的?第(?P<nth>{NUMBER})|[之以]?前的?(?:最后)?一)个?(?:(?P<workday>{WORKDAY})|天)",
        "day",
        _day_beside,
        ("day", "other"),
    ),
    Rule(
        f"(?<!半年)(?<!半年的)(?P<side>[之以往]?[前后]|起|开始)的?{_DAYS}(?!猫)", "other", _run_beside, ("day", "other")
    ),
    Rule(f"再?过{_DAYS}(?:[之以]?后)?", "day", _day_away, alone="(?<![超不经通错看查发做])"),
    Rule(f"{_DAYS}{_WITHIN}", "other", _window, alone=r"(?!\d{4}年|[^个半]{1,2}(?:月|季度|日以?来)|.{4}年)"),
)


def _moment_away(match: Match, scene: Scene) -> datetime:
    return scene.now + duration(match["duration"]) * (-1 if "前" in match[0] else 1)


def _hours_window(match: Match, scene: Scene) -> Period:
    length = duration(match.groupdict().get("duration") or "1小时")
    return Period(*sorted((scene.now, scene.now + (length if _is_forward(match, scene) else -length))))


EXACT = (
    (f"{_WINDOW}{DURATION}{_WITHIN}?", _hours_window),
    ("(?P<side>[上下])个?(?:小时|钟头)", _hours_window),
    (f"{DURATION}{_AGO}", _moment_away),
    (f"(?<![超不经])再?[过等]{DURATION}(?:[之以]?后)?", _moment_away),
    (f"{DURATION}{_WITHIN}", _hours_window),
)
