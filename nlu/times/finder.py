"""Finds the time expressions in a sentence."""

from dataclasses import dataclass, replace
from datetime import date, datetime

from nlu.times.draft import Draft
from nlu.times.points import NOW, Point
from nlu.times.ranges import Phrase
from nlu.times.repeats import read_expression
from nlu.times.stretch import Prefer, Scene
from nlu.times.text import AND, Cursor, compiled, normalise
from skills.calendar import Calendar
from skills.period import Period
from skills.recurrence import Recurrence

# Where an expression can begin: never inside a number, a code or a link.
_OPENING = (
    r"(?P<link>https?://[!-~]+)"
    r"|(?<![A-Za-z\d#/_=@¥$])(?<![A-Za-z\d][-.:])(?:\d|[QqHh][1-4])"
    r"|(?<![零一二两三四五六七八九十百千万])[一二两三四五六七八九十零廿卅]|(?<=[一两三])[一二三四五六七八九十](?=[月点号])"
    r"|[今昨明前后上下本这那当次即大去近过此未往随接以之每逢隔从自截到现目半几第周星礼年月季中早晚凌傍深夜午清白黄正差再等待稍改节]"
    r"|(?<=[到至、和])日|最[近后]|头一?天|倒数|首个|好几|数[天日周月年小分个十]|天天|工作日|休息日|非工作日|[全开]年|日前|不久|回头|若干|除[了夕周节]"
    r"|[农阴]历|腊[月八]|元[旦宵月]|双[十1]|春节|国庆|端午|圣诞|平安夜|[寒暑]假|(?:情人|妇女|女神|植树|愚人|劳动|青年|儿童|建军|教师|重阳|母亲|父亲|感恩)节"
)
# A first character that may end the word before it: 线上周一, 之前天, 然后天天.
_SHARED = (
    "(?<=[马加算带附晚早])上|(?<=线)(?<![产水条号]线)[上下]|(?<=[以名旗手])下|(?<=[之以目提])前|(?<=[然之以最])后"
    "|(?<=[成版样脚])本"
)
# Nor is it a time without that character: 一下月销售额, 提前一天, 成本月报, 然后年度.
_TAKEN = (
    "(?<=一)(?<!统一)下|(?<=提)前|(?<=[然最])后|(?<=[成版样脚])本[周月年季日](?:[报度均]|$)|(?<=[之以目])前[年天日]"
    "|(?<=线)[上下][周月年][报度均会]|(?<=[附靠接将])近|(?<=[出进过回上下])去年[会报]|(?<=[说证表声注])明年[会报度]"
)
_VERB_TAIL = "(?<=[看查拉导算找搜问调发计总理析较比对出写做交])下"
_REPORT = "[周月季年](?:报(?![表销])|(?<!季)度)"


@dataclass(frozen=True)
class TimeSpan:
    start: int
    end: int
    value: date | datetime | Period | Recurrence | None
    """None for what is clearly a time but is too vague, impossible or contradictory to resolve."""

    @property
    def period(self) -> Period | None:
        """A day or a range, as a period."""
        if isinstance(self.value, date) and not isinstance(self.value, datetime):
            return Period.of_days(self.value, self.value)
        return self.value if isinstance(self.value, Period) else None


def _belongs_to_word_before(cursor: Cursor, scene: Scene) -> bool:
    if cursor.sees(_TAKEN) or cursor.sees(_VERB_TAIL + _REPORT):
        return True
    # 查下周一的订单 asks about Monday, for there are no orders next week.
    if cursor.sees(_SHARED) or (not scene.ahead and cursor.sees(_VERB_TAIL)):
        return read_expression(Cursor(cursor.text, cursor.at + 1), scene) is not None
    return False


def _resolved(expression: Phrase | Draft, scene: Scene) -> date | datetime | Period | Recurrence | None:
    try:
        return expression.resolve(scene)
    except (ValueError, OverflowError):  # Our own refusals, and dates or periods that cannot exist.
        return None


def find_times(text: str, now: datetime, calendar: Calendar, *, prefer: Prefer = "past") -> list[TimeSpan]:
    """Every time expression, left to right. `now` is naive local time; `prefer` settles 周五, 8月, 29日 and 三点."""
    plain, offsets = normalise(text)
    scene = Scene(now, calendar, prefer)
    spans: list[TimeSpan] = []
    cursor = Cursor(plain)
    previous: Point | None = None
    previous_end = 0
    while opening := compiled(_OPENING).search(plain, cursor.at):
        start = cursor.at = opening.start()
        if opening["link"]:
            cursor.at = opening.end()
            continue
        shared = start > previous_end and _belongs_to_word_before(cursor, scene)
        if shared or not (expression := read_expression(cursor, scene)):
            cursor.at = start + 1
            continue
        point = expression.first if isinstance(expression, Phrase) and not expression.last else None
        if point and previous and compiled(f"{AND}|(?<=[周期拜].)").fullmatch(plain, previous_end, start):
            point = point.inheriting(previous)
            if point.clock and previous.clock and not point.clock.part and not point.floats_in:
                point = replace(point, clock=point.clock.sharing(previous.clock))
            expression = Phrase(point.value)
        spans.append(TimeSpan(offsets[start], offsets[cursor.at - 1] + 1, _resolved(expression, scene)))
        previous, previous_end = point, cursor.at
    return spans


def time_value(text: str, now: datetime, calendar: Calendar) -> str | None:
    """The one day, moment or range in the text, in ISO form. Dates look back, and times of day look ahead."""
    if compiled(NOW).fullmatch(text.strip()):
        return now.isoformat(timespec="seconds")
    spans = find_times(text, now, calendar)
    if len(spans) != 1:
        return None
    (span,) = spans
    if span.value and not (span.period and span.period.whole_days):
        ahead = find_times(text, now, calendar, prefer="future")
        span = ahead[0] if ahead and ahead[0].value else span
    if isinstance(span.value, datetime):
        return span.value.isoformat(timespec="seconds")
    return str(span.value) if isinstance(span.value, date | Period) else None
