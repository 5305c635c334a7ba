"""Times of day: 八点半, 差五分三点, 14:30, 晚上."""

from dataclasses import dataclass
from datetime import timedelta

from nlu.times.text import DIGITS, NUMBER, PAUSE, TO, Cursor, Match, Unclear, number

HOUR = timedelta(hours=1)
HALF_DAY = 12 * HOUR


@dataclass(frozen=True)
class Daypart:
    pattern: str
    stretch: tuple[int, int] | None
    """Its hours when it stands alone, or None if it has no agreed ones."""
    hours: range
    """Where a clock time said with it can fall. Past 24 is the small hours of the next day."""


_DAYPARTS = (
    Daypart("凌晨", (0, 6), range(8)),
    Daypart("清晨|一大早|一早|大清早|清早", (5, 8), range(3, 11)),
    Daypart("上午|早上|早晨|早间|早|晨", (8, 12), range(1, 13)),
    Daypart("中午|正午|午间", (11, 13), range(10, 15)),
    Daypart("下午|午后", (12, 18), range(12, 22)),
    Daypart("傍晚|黄昏", (17, 19), range(16, 21)),
    Daypart("深夜|半夜|午夜|夜里|夜间", (22, 30), range(19, 30)),
    Daypart("晚上|晚间|夜晚|晚|夜", (18, 24), range(17, 29)),
    Daypart("白天", (8, 18), range(6, 19)),
    Daypart("上班(?:[之以]?[前后]|的?时候?)", None, range(7, 11)),
    Daypart("下班(?:[之以]?[前后]|的?时候?)", None, range(16, 22)),
)
DAYPART = f"(?:{'|'.join(part.pattern for part in _DAYPARTS)})"
_ANY_DAYPART = "|".join(f"({part.pattern})" for part in _DAYPARTS)
_HOUR = r"(?:[012]?\d|二?十[一二三四五六七八九]?|[零一二两三四五六七八九])"
CLOCK_AHEAD = rf"{_HOUR}(?:[点时]|:\d\d)"

_NO_MEASURE = rf"(?![{DIGITS}%个万亿元块倍号日月天件名条份张人次点:楼层])"
_MINUTES = (
    r"(?:(?P<half>半)(?!年|个?月)|过?(?P<quarters>[一三13])刻钟?|整(?![理个体合])"
    rf"|过?(?P<minute>{NUMBER})分(?![析类组别享])钟?(?:(?P<second>{NUMBER})秒)?"
    rf"|(?P<bare>\d\d|零[一二三四五六七八九]|[二三四五]?十[一二三四五六七八九]?){_NO_MEASURE}"
    rf"|差(?P<short>{NUMBER}分钟?|一刻))?"
)
_SPOKEN = (
    rf"(?:差(?P<early>{NUMBER}分钟?|一刻))?(?P<hour>\d\d?|[零一二两三四五六七八九十]{{1,3}})"
    rf"(?:点(?![儿点评击赞子心]|[建意要原问理看内需注想说][议见求因题由法容明])钟?|时(?![间期候效长段代薪区]|半[会刻])"
    rf"|(?=(?:{TO}|[、和]){_HOUR}点)){_MINUTES}(?P<rough>多钟?|左右|前后|来钟)?"
)
_DIGITAL = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?![\d:])分?(?P<rough>左右|前后)?"
_DOTTED = r"(?P<hour>\d\d?)\.(?P<minute>\d\d)(?![\d%万元])"
_MERIDIEM = r" ?([AaPp])[Mm](?![A-Za-z])"
_WITH_MERIDIEM = rf"(?P<hour>\d\d?)(?={_MERIDIEM})"
# Without a part of the day, 点 is often a point or a bit: 快一点, 这两点.
_NOT_A_CLOCK = (
    rf"(?<=[第这那哪几])|(?<=比[例分率])|(?<=[以如]下)|(?<=分之)|(?<=有)[一两二三]点(?![半钟{DIGITS}])"
    rf"|[一二两三四五六七八九十]时(?![{DIGITS}整半])"
)
_DECIMAL = rf"[{DIGITS}]{{1,3}}点(?:[{DIGITS}]{{1,4}}[%万亿元倍个]|[1-9一二三四五六七八九](?![{DIGITS}分刻起共点:]))"
_A_BIT = rf"一点(?![半钟整{DIGITS}]|{TO}[{DIGITS}下中])"
_A_BIT_AS_CLOCK = "(?<![早晚快慢多少好大小高低差有细单])一点(?:提醒|叫|准时|开会)|(?<=点[到至-])|(?<=点半[到至-])"
_A_BIT_AFTER_A_DAY = f"一点(?:{PAUSE}|[把给发在开]|的时候)"


@dataclass(frozen=True)
class Clock:
    """A part of the day, a clock time, or both."""

    part: Daypart | None
    match: Match | None

    def _field(self, name: str) -> str:
        return (self.match and self.match.groupdict().get(name)) or ""

    def _past_the_hour(self) -> timedelta:
        field = self._field
        minute, second = number(field("minute") or field("bare")), number(field("second"))
        if minute > 59 or second > 59 or field("rough").startswith(("多", "来")):
            raise Unclear
        if short := field("short") or field("early"):
            minute -= 15 if short == "一刻" else number(short.rstrip("分钟"))
        return timedelta(minutes=minute + 30 * bool(field("half")) + 15 * number(field("quarters")), seconds=second)

    def readings(self) -> list[timedelta]:
        """What it can mean, as times since midnight, earliest first: 8点 has two readings and 晚上8点 one."""
        said = self._field("hour")
        hour = number(said)
        if not said or hour > 24:
            raise Unclear
        if self.part:
            hours = [h for h in (hour, hour + 12, hour + 24, hour - 12 if hour == 12 else -1) if h in self.part.hours]
            if not hours:
                raise Unclear
            del hours[1:]
        else:
            hours = [hour, hour + 12] if 1 <= hour <= 11 and said[0] not in "0零" else [hour]
        return [HOUR * hour + self._past_the_hour() for hour in hours]

    def in_office_hours(self) -> list[timedelta]:
        """The readings without the small hours: nobody's bare 三点 is 03:00."""
        readings = self.readings()
        return readings[1:] if len(readings) == 2 and readings[0] < 6 * HOUR else readings

    def likeliest(self) -> timedelta:
        """A bare 7点 to 11点 is the morning, and 6点 is too close to call."""
        readings = self.in_office_hours()
        if len(readings) == 2 and number(self._field("hour")) == 6:
            raise Unclear
        return readings[0]

    def following(self, earlier: timedelta) -> timedelta:
        """Its first reading after `earlier`, on the next day if need be: the 6点 of 9点到6点."""
        readings = self.readings()
        if not self.part and readings[0] // HOUR == 12:
            readings.append(readings[0] + HALF_DAY)
        for reading in (*readings, readings[0] + 2 * HALF_DAY):
            if reading > earlier:
                return reading
        raise Unclear

    def sharing(self, earlier: "Clock") -> "Clock":
        """With the part of the day of the one before it in a list, if it fits: the 8点 of 晚上7点和8点."""
        try:
            shared = Clock(earlier.part, self.match)
            return shared if shared.readings()[0] > earlier.readings()[0] else self
        except Unclear:
            return self

    def hours(self) -> tuple[timedelta, timedelta]:
        if not (self.part and self.part.stretch):
            raise Unclear
        return HOUR * self.part.stretch[0], HOUR * self.part.stretch[1]


def _daypart(cursor: Cursor) -> Daypart | None:
    part = None
    # The last of several is the most exact: 今晚凌晨 is left to the night, but 今早上午 is the morning.
    for _ in range(2):
        if not (match := cursor.take(_ANY_DAYPART)):
            break
        assert match.lastindex
        if not (part and part.hours.stop > 24 and match[0] == "凌晨"):
            part = _DAYPARTS[match.lastindex - 1]
    return part


def read_clock(cursor: Cursor, *, dated: bool) -> Clock | None:
    """`dated` says that a day came just before, which makes a doubtful word a time."""
    start = cursor.at
    part = _daypart(cursor)
    said = cursor.text[start : cursor.at]
    after_part = cursor.at
    fused = dated and cursor.text[start - 1] in "今明昨每当"
    if len(said) > 1:
        cursor.take(f"的|,(?!{_A_BIT})(?={CLOCK_AHEAD})")
    if len(said) > 1 or fused:
        doubtful = False
    elif cursor.sees(_A_BIT):
        doubtful = bool(part) or not (cursor.sees(_A_BIT_AS_CLOCK) or (dated and cursor.sees(_A_BIT_AFTER_A_DAY)))
    else:
        doubtful = bool(not part and (cursor.sees(_NOT_A_CLOCK) or (not dated and cursor.sees(_DECIMAL))))
    forms = () if doubtful else (_DIGITAL, _SPOKEN, _WITH_MERIDIEM, *[_DOTTED] * bool(part))
    if match := next(filter(None, map(cursor.take, forms)), None):
        if meridiem := cursor.take(_MERIDIEM):
            part = Daypart("", None, range(12) if meridiem[1] in "Aa" else range(12, 24))
        return Clock(part, match)
    cursor.at = after_part
    # A lone 早 or 晚 is a time only after a day, and not in 明天晚点 or 周五晚会.
    if cursor.sees(f"(?<=午)茶|好[啊呀]?{PAUSE}") and not fused:
        part = None
    if part and (
        fused
        or (len(said) > 1 and (dated or "班" not in said))
        or (dated and cursor.sees(rf"的|{TO}(?![了的货账岗])|$|\W"))
    ):
        return Clock(part, None)
    cursor.at = start
    return None
