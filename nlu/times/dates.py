"""Named years, months and days, and the parts of a longer stretch: 2026年, Q3, 下旬, 第二周, 周五, 最后一天."""

from datetime import date
from functools import partial

from nlu.times.clocks import CLOCK_AHEAD, DAYPART
from nlu.times.relative import CYCLES, WEEK, WORKDAY, add_months
from nlu.times.stretch import DAY, NoSuchDay, Rule, Scene, Size, Stretch, refuse
from nlu.times.text import DIGITS, NUMBER, PAUSE, TO, Match, Unclear, compiled, number, spelled_digits
from skills.cycles import Cycle, days_between

# A weekday's character, unless it opens another word: 上周一共, 本周天猫, 上周三个渠道, 每周一次.
WEEKDAY_NAME = (
    rf"(?:[一二三四五六1-7](?={CLOCK_AHEAD})(?<!1(?=\d))(?<!2(?=[0-4][点:时]))"
    r"|(?!一(?:共|直|些|般|样|定|致|切|并|律|整|周(?![报会一二三四五六日天])|起(?![每,]|$)|下(?![午班单])|总(?=共))|四川|五金|三星|二手|[一二三四]季度)"
    r"[一二三四五六1-7](?![\d十百千万个次份遍号家款种类名位件条笔张月天%]|年(?!会)|点(?!评)|大(?![家区])|[级线]\w"
    r"|部(?![门分署])|组(?![织长])|区(?![域间])|队)"
    r"|日(?![均志期常化用活本]|报(?![表销]))|天(?![猫津气天数河]))"
)
NTH = rf"(?:(?P<back>倒数)?第(?P<nth>{NUMBER})|最后的?一|(?P<first>首|头一))个?"

_LONGER: tuple[Size, ...] = ("year", "quarter", "month", "other")
_YEAR = r"(?:19|20)\d\d"
_MONTH = "1[0-2]|[1-9]|十[一二]?|[一二三四五六七八九]"
_CODE_ENDS = r"(?![A-SU-Za-z\d%_]|T(?!\d)|[./]\d|\.[A-Za-z]|[元块万亿个件倍折])"
_NO_CODE = "(?<![号单码])(?<![号单码][:是为])"
_DATE_ENDS = rf"(?={PAUSE}|{TO}|的|[那当]天|起|开始|以来|[之以][前后间]|截[至止]|期间|为止|{DAYPART}|{WEEK})"
_THING = (
    "店|楼|线(?![上下])|机|仓|门|厅|馆|房|柜|厂|车|床|桌|位|窗口"
    "|会议室|员工|节点|库(?!存)|文件|方案|选手|电池|服务器|站|院"
)


def weekday(name: str) -> int:
    return 6 if name in "日天" else number(name) - 1


def position(match: Match) -> int:
    """What `NTH` matched: 1 is the first and -1 the last."""
    if match["nth"]:
        return number(match["nth"]) * (-1 if match["back"] else 1)
    return 1 if match["first"] else -1


def _sharing(unit: str) -> str:
    """The unit, or a later number that carries it for both: 3到5月."""
    return f"(?:{unit}|(?=(?:(?:{TO}|[、和])第?{NUMBER}){{1,11}}(?:{unit})))"


def _date(year: int, month: int, day: int) -> Stretch:
    try:
        return Stretch.day(date(year, month, day))
    except ValueError:
        raise NoSuchDay from None


def _year(match: Match, _: Stretch, scene: Scene) -> Stretch:
    year = number(match[1]) if "千" in match[1] else spelled_digits(match[1])
    if year < 100:
        year += 2000 if 2000 + year <= scene.today.year + 20 else 1900
    return Stretch.around(date(year, 1, 1), "year")


def _decade(match: Match, _: Stretch, scene: Scene) -> Stretch:
    year, said = number(match["decade"]), match["century"]
    century = scene.today.year // 100
    if not said:
        century -= century * 100 + year > scene.today.year
    elif said != "本":
        century = century - 1 if "上" in said else number(said) - 1
    return Stretch(date(century * 100 + year, 1, 1), date(century * 100 + year + 10, 1, 1))


def _numeric_day(match: Match, year: Stretch, _: Scene) -> Stretch:
    return _date(int(match.groupdict().get("y") or year.start.year), int(match["m"]), int(match["d"]))


def _year_last(match: Match, *_: object) -> Stretch:
    """Chinese puts the month before the day, so only 25/12/2026 is read the other way."""
    month, day = int(match[1]), int(match[3])
    return _date(int(match[4]), month, day) if month <= 12 else _date(int(match[4]), day, month)


def _numeric_month(match: Match, *_: object) -> Stretch:
    return Stretch.around(date(int(match["y"]), int(match["m"]), 1), "month")


def _month(match: Match, outer: Stretch, _: Scene) -> Stretch:
    month = 1 if match[1] == "元" else number(match[1])
    return outer.holding(Stretch.around(date(outer.start.year, month, 1), "month"))


def _two_months(match: Match, year: Stretch, _: Scene) -> Stretch:
    """七八两个月. Two that are apart make no one stretch."""
    first = number(match[1])
    if number(match[2]) != first + 1 or first > 11:
        raise Unclear
    start = date(year.start.year, first, 1)
    return year.holding(Stretch(start, add_months(start, 2)))


def _quarter(match: Match, year: Stretch, _: Scene) -> Stretch:
    return year.holding(Stretch.around(year.start, "quarter", number(match[1]) - 1))


def _day_of_month(match: Match, month: Stretch, _: Scene) -> Stretch:
    return _date(month.start.year, month.start.month, number(match[1]))


def _weekday(match: Match, week: Stretch, _: Scene) -> Stretch:
    return Stretch.day(week.start + DAY * weekday(match[1]))


def _weekend(_: Match, week: Stretch, __: Scene) -> Stretch:
    return Stretch(week.end - 2 * DAY, week.end)


def _half(match: Match, outer: Stretch, _: Scene) -> Stretch:
    middle = add_months(outer.start, 6) if outer.days > 31 else outer.start + DAY * (15 if outer.days > 7 else 3)
    return Stretch(outer.start, middle) if match[1] in "上前1" else Stretch(middle, outer.end)


def _half_of_this_week(match: Match, _: Stretch, scene: Scene) -> Stretch:
    return _half(match, Stretch.around(scene.today, "week"), scene)


def _third(match: Match, month: Stretch, _: Scene) -> Stretch:
    thirds = ["上中下".index(char) for char in match[1]]
    end = month.end if 2 in thirds else month.start + DAY * 10 * (max(thirds) + 1)
    return Stretch(month.start + DAY * 10 * min(thirds), end)


def _edge(match: Match, outer: Stretch, _: Scene) -> Stretch:
    return Stretch.day(outer.end - DAY if match[0][-1] in "底末尾终" else outer.start, loose=True)


def _members(outer: Stretch, unit: str, scene: Scene) -> list[Stretch]:
    """The days, weeks or months of a stretch. As in ISO 8601, a week belongs where its Thursday is."""
    days = days_between(outer.start, outer.end)
    if unit in ("天", "日"):
        return [Stretch.day(day) for day in days]
    if cycle := CYCLES.get(unit):
        marks = [day for day in days if (day.weekday() == 3 if cycle == "week" else day.day == 1)]
        return list(dict.fromkeys(Stretch.around(day, cycle) for day in marks))
    if compiled(WORKDAY).fullmatch(unit):
        return [Stretch.day(day) for day in days if scene.calendar.is_workday(day)]
    if unit == "周末":
        return [Stretch(day, day + 2 * DAY) for day in days if day.weekday() == 5]
    wanted = weekday(unit[-1])
    return [Stretch.day(day) for day in days if day.weekday() == wanted]


def _counted(outer: Stretch, unit: str, count: int, scene: Scene) -> list[Stretch]:
    """The first `count` members, or the last if it is negative."""
    if outer.days > 366 or not 1 <= abs(count) <= len(members := _members(outer, unit, scene)):
        raise Unclear
    return members[:count] if count > 0 else members[count:]


def _nth(match: Match, outer: Stretch, scene: Scene) -> Stretch:
    nth = position(match)
    return _counted(outer, match["unit"], nth, scene)[-1 if nth > 0 else 0]


def _run(match: Match, outer: Stretch, scene: Scene) -> Stretch:
    unit, count = match["unit"], number(match["count"]) * (-1 if "后" in match[0] else 1)
    if CYCLES.get(unit) == "week" and outer.days <= 31:
        unit, count = "天", count * 7  # A month's first two weeks start on its first day.
    run = _counted(outer, unit, count, scene)
    return Stretch(run[0].start, run[-1].end)


def _same(cycle: Cycle, _: Match, outer: Stretch, scene: Scene) -> Stretch:
    """去年今天, 上周的今天, 去年本月."""
    today = scene.today
    if outer.days == 7:
        return Stretch.day(outer.start + DAY * today.weekday())
    month = today.month if outer.days > 31 else outer.start.month
    return Stretch.around(_date(outer.start.year, month, today.day if cycle == "day" else 1).start, cycle)


def _whole(_: Match, outer: Stretch, __: Scene) -> Stretch:
    return outer


def _enclosing(match: Match, day: Stretch, _: Scene) -> Stretch:
    return Stretch.around(day.start, CYCLES[match[1]])


def _this(cycle: Cycle, _: Match, __: Stretch, scene: Scene) -> Stretch:
    return Stretch.around(scene.today, cycle)


_MD = r"(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d)"
_DOTTED = r"(?:1[0-2]|0?[1-9])\.[0-3]?\d"
_IN_YEAR = rf"[QqHh][1-4]|[上下]半年|全年|第?[一二三四]季度|{TO}{_YEAR}(?:年|的|$)"
_RUN = f"(?:前|头|最后|后)(?P<count>{NUMBER})个?"

NUMERIC = (
    Rule(
        rf"(?P<y>{_YEAR})([-/. ])(?P<m>\d\d?)\2(?P<d>\d\d?)(?:[日号]|(?!-\d{{3}}(?!\d[-/.])){_CODE_ENDS})",
        "day",
        _numeric_day,
    ),
    Rule(rf"(?P<y>{_YEAR}){_MD}(?!-(?!{_YEAR})\d){_CODE_ENDS}", "day", _numeric_day, alone=_NO_CODE),
    Rule(rf"(\d\d?)([-/.])(\d\d?)\2({_YEAR}){_CODE_ENDS}", "day", _year_last),
    Rule(
        rf"(?P<y>{_YEAR})(?:[-/.]|(?=\d\d[的月]))(?P<m>1[0-2]|0?[1-9])(?:月份?|(?!-(?!{_YEAR})\d){_CODE_ENDS})",
        "month",
        _numeric_month,
        alone=_NO_CODE,
    ),
    Rule(rf"(?P<m>1[0-2]|0?[1-9])[-/](?P<y>{_YEAR})(?!年){_CODE_ENDS}", "month", _numeric_month, alone=_NO_CODE),
    Rule(rf"(?P<m>\d\d?)[./](?P<d>\d\d?)[日号](?!{_THING})", "day", _numeric_day, ("year",), "year"),
    Rule(
        rf"(?P<m>1[0-2]|0?[1-9])/(?P<d>[0-3]?\d){_CODE_ENDS}",
        "day",
        _numeric_day,
        ("year",),
        "year",
        alone="(?<![占了约过之])(?!1/[2-4](?:的|以[上下]))",
    ),
    Rule(
        rf"(?P<m>0[1-9]|1[0-2](?=-0))[-.]?(?P<d>[0-3]\d)(?!-\d{{3}}(?!\d)){_CODE_ENDS}(?:{_DATE_ENDS}|(?<=[-.]\d\d))",
        "day",
        _numeric_day,
        ("year",),
        "year",
        alone=_NO_CODE,
    ),
    # A bare 3.5 is a number, except in a range of two: 3.1-3.15的订单.
    Rule(
        rf"(?P<m>1[0-2]|0?[1-9])\.(?P<d>[0-3]?\d){_CODE_ENDS}",
        "day",
        _numeric_day,
        ("year",),
        "year",
        alone=rf"(?<![在于价分从])(?={_DOTTED}{TO}{_DOTTED}(?:[日号的]|期间|$))|(?<=\.\d[-~到至])|(?<=\.\d\d[-~到至])"
        rf"|(?<=从)(?={_DOTTED}{TO}{_DOTTED}[日号的])",
    ),
)

YEARS = (
    Rule(f"({_YEAR})财年", "year", refuse),
    Rule(
        f"({_YEAR}|(?:一九|二零)[零一二三四五六七八九]{{2}}|[两二]千零?[一二三四五六七八九十]{{0,3}})"
        f"(?:年度?| ?(?={_IN_YEAR})|-(?=[Qq][1-4]))",
        "year",
        _year,
    ),
    Rule(rf"(?<=[\d年][到至~-])({_YEAR})(?=的|$)", "year", _year),
    Rule(f"(?:(?P<century>{NUMBER}|上个?|本)世纪)?(?P<decade>[1-9]0|[二三四五六七八九]十)年代", "other", _decade),
    # Two digits are a year only where they are no likely length of time.
    Rule(
        r"(0\d|1[6-9]|2[1-9]|[89][1-9]|[零一二八九][零一二三四五六七八九]"
        rf"|\d\d(?=年(?:{NUMBER}月|{_IN_YEAR}|{TO}\d\d年)|{TO}\d\d年)|(?<=[年\d][到至~-])\d\d)"
        rf"(?:年(?![前后内来多老]|[之以][前后内上]|的?经验|工龄)度?|(?<=[0-289]\d)(?<!1[0-5])(?={TO}\d\d年))",
        "year",
        _year,
        alone="(?<![了满作续])(?!一二|二三|八九)",
    ),
)

PARTS = (
    Rule("同期|同一?时[期间]|这个?时候", "other", refuse, ("year", "quarter", "month", "week")),
    Rule("今[天日]|这一?天|同一?[天日]", "day", partial(_same, "day"), ("year", "month", "week")),
    Rule("(?:本|这个?|同一?个?|当)月份?", "month", partial(_same, "month"), ("year",)),
    Rule("全年|一?整年", "year", _whole, ("year",)),
    Rule("全年", "year", partial(_this, "year")),
    Rule("全月|一?整个?月", "month", _whole, ("month",)),
    Rule("一?整周|这一?周|那一?周", "week", _whole, ("week",)),
    Rule("全天|一整天|[那当这]一?天|当日", "day", _whole, ("day",)),
    Rule(f"(?:那一?|所在的?那?)个?({WEEK}|月)", "other", _enclosing, ("day",)),
    Rule("([上下])半年", "other", _half, ("year",), "year"),
    Rule(r"[Hh]([12])(?![A-Za-z\d])", "other", _half, ("year",), "year"),
    Rule("([上下前后])半个?月", "other", _half, ("month",), "month", alone="[上下]"),
    Rule(f"([上下前后])半个?{WEEK}", "other", _half, ("week",)),
    Rule(f"([上下前后])半个?{WEEK}", "other", _half_of_this_week),
    Rule("(中[上下]|上中|[上中下])旬", "other", _third, ("month",), "month"),
    Rule(f"第?([一二三四五1-5]){_sharing('季度|(?<=第.)个季度')}", "quarter", _quarter, ("year",), "year"),
    Rule(r"[Qq]([1-4])(?![A-Za-z\d])(?:季度)?", "quarter", _quarter, ("year",), "year"),
    Rule(f"({_MONTH})、?({_MONTH})月?这?两个?月份?", "other", _two_months, ("year",), "year"),
    Rule(
        f"({NUMBER}|元){_sharing('月(?!饼|一次)份?')}",
        "month",
        _month,
        ("year", "quarter", "other"),
        "year",
        alone=r"(?<!第)(?!\d{3})(?<!\d(?=元))",
    ),
    Rule(
        f"{NTH}(?P<unit>{WORKDAY}|{WEEK}{WEEKDAY_NAME}(?<=个..)|{WEEK}{WEEKDAY_NAME}(?<=个...))", "day", _nth, _LONGER
    ),
    Rule(f"{NTH}(?P<unit>{WORKDAY}|天|日(?!报))", "day", _nth, (*_LONGER, "week")),
    Rule(f"(?:月?[初底末]的?)?{NTH}(?P<unit>{WORKDAY})", "day", _nth, ("month",), "month"),
    Rule(f"{NTH}(?P<unit>周末)", "other", _nth, _LONGER),
    Rule(f"{NTH}(?P<unit>{WEEK})", "week", _nth, _LONGER, "year", alone=r"第(?:[6-9六七八九十]|\d\d|.十)"),
    # Alone, 第二周 could be the month's or the year's.
    Rule(f"第[1-5一二三四五]个?{WEEK}", "week", refuse),
    Rule(f"{NTH}(?P<unit>月)", "month", _nth, ("year", "quarter", "other")),
    Rule(f"{NTH}(?P<unit>季度)", "quarter", _nth, ("year",)),
    Rule(f"{_RUN}(?P<unit>{WORKDAY}|天|{WEEK}|月|季度)", "other", _run, _LONGER),
    Rule(f"{_RUN}(?P<unit>{WORKDAY}|天)", "other", _run, ("week",)),
    Rule(f"{_RUN}(?P<unit>季度)", "other", _run, ("year",), "year", alone="前[二两三]季度"),
    Rule(
        f"({NUMBER}){_sharing('[日号]')}(?!(?<=号)(?:店(?![铺长员])|仓(?![库储])|楼))",
        "day",
        _day_of_month,
        ("month",),
        "month",
        alone=rf"(?<!第)(?!\d{{3}}|[4-9]\d|3[2-9]|[{DIGITS}、和到至号-]{{1,24}}(?:号(?:{_THING})|日(?:留存|均|游|内|三餐|线(?![上下]))))",
    ),
    Rule(f"(?<=月)({NUMBER})(?!点){_DATE_ENDS}(?<!一(?=起))", "day", _day_of_month, ("month",)),
    # The second of two leaves out the word that the first has: 1号到15, 周一至五.
    Rule(f"(?<=[日号][到至~-])({NUMBER}){_DATE_ENDS}", "day", _day_of_month, floats_in="month"),
    Rule(f"(?<=[周期拜、][一二三四五六][到至~、和-])([一二三四五六日]){_DATE_ENDS}", "day", _weekday, floats_in="week"),
    Rule(f"(?:{WEEK}|(?<=[周期拜]))末", "other", _weekend, ("week",), "week", alone=WEEK),
    Rule(
        f"(?:{WEEK}|(?<=[周期拜]))({WEEKDAY_NAME})",
        "day",
        _weekday,
        ("week",),
        "week",
        alone=f"(?<![{DIGITS}半几])(?<![{DIGITS}半几]个){WEEK}|(?<=\\d){WEEK}|(?<=[周期拜].){WEEK}",
    ),
    Rule("开年|年?(?<=年)(初|[底末尾终](?![奖总会]))", "day", _edge, ("year",), "year", alone="开?年"),
    Rule("月?(?<=[月份])(初(?![步稿审始级])|[底末尾](?![薪稿价]))", "day", _edge, ("month",), "month", alone="月"),
    Rule("(?:季度?)?(?<=[季度])(初|[底末])", "day", _edge, ("quarter",), "quarter", alone="季"),
    Rule("周?(?<=周)(初)(?![步稿审始级])", "day", _edge, ("week",), "week", alone="周"),
    Rule(
        f"[年月]?(?<=[年月])中(?:{PAUSE}|(?=的|{TO}|那|{DAYPART}|提醒))",
        "day",
        refuse,
        ("year", "month"),
        "month",
        "[年月]",
    ),
)
