"""Festivals, and the statutory breaks around them."""

from datetime import date

from nlu.times.stretch import DAY, Rule, Scene, Stretch, refuse
from nlu.times.text import DIGITS, NUMBER, Match, Unclear, compiled, number

_BREAK = "假期|小?长假|黄金周|放假|假日|[三五七八]天"
_SUFFIX = f"节?(?:(?P<off>的?(?:{_BREAK})(?:期间)?|期间|那几天|大促(?:期间)?|活动期间)|(?P<day>当天|那天|当日))?"
_NOT_A_COUNT = rf"(?![{DIGITS}%.百千万亿元块个件单号台人名条笔次月日点年家折室房])"

# A month and day, or a statutory festival and the days after it.
_DATES: dict[str, tuple[int | str, int]] = {
    "元旦": (1, 1),
    "情人节": (2, 14),
    "(?:三八)?妇女节|三八节|女神节": (3, 8),
    "植树节": (3, 12),
    "愚人节": (4, 1),
    f"(?:五一)?劳动节|五一(?:{_NOT_A_COUNT}(?!路|广场|起|共)|(?=[三五]天))": (5, 1),
    "(?:五四)?青年节": (5, 4),
    "(?:六一)?儿童节": (6, 1),
    f"(?<![号单于过到达是为第前足满共])6\\.?18(?![A-Za-z]){_NOT_A_COUNT}": (6, 18),
    "建军节": (8, 1),
    "教师节": (9, 10),
    f"(?:十一)?(?<![王李张刘陈杨赵黄周吴徐孙马朱胡郭何林])国庆|十一(?=期间|{_BREAK}|(?<=年十一)(?:的|$))": (10, 1),
    "双(?:十一|11)": (11, 11),
    "双(?:十二|12)": (12, 12),
    "平安夜": (12, 24),
    "圣诞(?![树老帽礼])": (12, 25),
    "除夕夜?|大年三十|年三十": ("春节", -1),
    "春节|过年(?=期间|假期|那几天)": ("春节", 0),
    "元宵节": ("春节", 14),
    "清明(?=[节假小期当那的前后到至]|$)": ("清明节", 0),
    "端午": ("端午节", 0),
    "中秋": ("中秋节", 0),
}
_LUNAR = rf"(?:农历|阴历|腊月)\)?(?:[{DIGITS}正腊冬闰]{{1,4}}[年月]){{0,2}}初?(?:{NUMBER}[日号]?)?"
_STATUTORY = "元旦|春节|过年|清明|五一|劳动|端午|中秋|国庆|十一"
_LONG = "春节|五一|劳动|国庆"


def _date(base: int | str, days: int, year: int, scene: Scene) -> date:
    if isinstance(base, int):
        return date(year, base, days)
    if festival := scene.calendar.festival(base, year):
        return festival + DAY * days
    raise Unclear


def _festival(match: Match, year: Stretch, scene: Scene) -> Stretch:
    base, days = next(when for name, when in _DATES.items() if compiled(name).match(match.string, match.start()))
    day = _date(base, days, year.start.year, scene)
    # 国庆的销售额 means the whole break, but 国庆提醒我 means the day.
    if not match["off"] and (match["day"] or scene.ahead or not compiled(_LONG).search(match[0])):
        return Stretch.day(day)
    if not compiled(_STATUTORY).match(match[0]):
        raise Unclear  # Each shop's 双十一期间 is its own.
    if days_off := scene.calendar.break_around(day):
        return Stretch(days_off[0], days_off[1] + DAY)
    if day > scene.today and not scene.ahead:
        return Stretch.day(day, loose=True)  # Lets a past reading move on to the year before.
    raise Unclear


def _new_year_day(match: Match, year: Stretch, scene: Scene) -> Stretch:
    if not 1 <= (nth := number(match[1])) <= 29:
        raise Unclear
    return Stretch.day(_date("春节", nth - 1, year.start.year, scene))


RULES = (
    Rule(f"(?:{'|'.join(_DATES)}){_SUFFIX}", "other", _festival, ("year",), "year"),
    Rule(f"(?:大年初|正月初?)({NUMBER})", "day", _new_year_day, ("year",), "year"),
    Rule("七夕节?|重阳节|腊八节?|[母父]亲节|感恩节|[寒暑]假|正月", "day", refuse, ("year",), "year"),
    Rule(_LUNAR, "day", refuse, ("year",), "year"),
    Rule("[春夏秋冬][天季]", "day", refuse, ("year",)),
)
