"""如果哪个渠道销售额连续三天下降超过20%就发到运营群: its test, what the test is of, and what is then to be done."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from nlu.facts import LIMIT, REPORTING, TESTS, Fact, of
from nlu.words.cleaning import clean
from nlu.words.streaks import streak_parts
from nlu.words.tagging import number_of

_SIGNS = {
    ">=": "不低于|不少于|不小于|达到|大于等于|>=|≥|至少",
    "<=": "不超过|不高于|不大于|小于等于|<=|≤",
    "<": "低于|少于|小于|不到|不足|不满|跌破|没到|没有?达到|未达到?|<",
    ">": "超过|超出|高于|大于|多于|突破|超|>",
}
_AMOUNT = (
    r"(?P<amount>-?\d[\d,]*(?:\.\d+)?|[零一二两三四五六七八九十百千万点]+)(?P<scale>[千万亿kKwW]?)"
    r"(?![\d.零一二两三四五六七八九十百千万天日])(?P<percent>%)?(?:块钱?|[元件单笔个台箱人次])?"
)
_LIMIT = re.compile(
    rf"(?:(?P<sign>{'|'.join(_SIGNS.values())})了? ?"
    r"|(?:[跌降掉涨升]到|在)?(?=[\d.,一二两三四五六七八九十百千万]+.?.?以[上下]))"
    rf"{_AMOUNT}(?P<side>以[上下])?"
)
_SCALES = {"": 1, "千": 1000, "k": 1000, "万": 10_000, "w": 10_000, "亿": 10**8}
_DAYS = re.compile(r"(?:连续|连着)?(\d{1,2}|[一二两三四五六七八九十]{1,3})天都?")
_BARE = re.compile(rf"(?:百分之(?P<spelled>[\d.一二两三四五六七八九十]+)|{_AMOUNT})")
_IF = re.compile("如果|假如|假设|要是|若是?|万一|一旦|每当|只要|^当|^哪一?天")
_ACTS = "发|推送|提醒|通知|告诉|告知|告警|报警|预警|叫我|@|[说吱喊]一?声|[跟和]我说|出一?[份个]"
_THEN = re.compile(rf"(?:的话|的时候|时)?[ ,]*[就则]|(?:的话|的时候|时|,) ?(?=.*(?:{_ACTS}))|(?={_ACTS})")
_LEAD = re.compile(
    "^(?:请|麻烦|帮我|帮忙|你|以后|今后|盯着|盯一下|留意一?下?|监控|[设加建]置?一?[个条]?(?:规则|[预告]警)|[ ,:])+"
)
_GLUE = re.compile(
    "出现了?|发现|当天|单日|每[天日]|[一哪某有]+天|昨[天日]|前一天|合计|总共|一共|都|了|开始|幅度?|^[有日]|[ ,]"
)
_EACH = re.compile(
    "有?(?:哪一?[个家款种位]|某一?[个家款种位]|任[何意]一?[个家款种位]?|任一|每一?[个家款种位]|有一?[个家款种位])"
)
_CHANGE = re.compile(
    "不对|不是|那|还是|吧|把|请|[阈阀]值|门槛|幅度|条件|天数|标准|[改换调]整?[成为到]|就行|就好|[ ,.!]"
)
_FROM_TO = re.compile(
    r"[^,]*?[\d一二两三四五六七八九十百千万][%元块件]?(?P<days>天)?的?(?:[阈阀]值|门槛)?[改换调]整?[成为到](?P<new>.+)"
)
_REPORT = re.compile("分析|报告|表|数据|明细|原因|图")
_ONE_ROW = re.compile("单笔|[一每有哪][一]?[笔单条]|有(?:个|一个)?(?:订单|退款|报销)(?![数量总])")


@dataclass(frozen=True)
class Supposing:
    test: list[Fact]
    subject: str
    """As a request for a summary: 汇总各渠道销售额."""
    action: str
    is_of_one_row: bool


def supposing_in(text: str) -> Supposing | None:
    is_named = re.match("[^,]{0,6}(?:规则|[预告]警)[,: ]", clean(text))
    text = _LEAD.sub("", clean(text)).rstrip(".! ")
    opening = _IF.search(text)
    if (
        len(text) > 200
        or re.search("[?吗]$|怎么|为什么|多少", text)
        or re.search(_ACTS, text[: opening.start()] if opening else "")
    ):
        return None
    before, text = (_LEAD.sub("", text[: opening.start()]), text[opening.end() :]) if opening else ("", text)
    for then in _THEN.finditer(text):
        condition, action = text[: then.start()], text[then.end() :]
        test, subject = _test_in(condition)
        # Without 如果, 连续三天下降的渠道发给李总 asks for them now.
        is_standing = opening or is_named or re.search("就|的话|时", then[0]) or re.match("提醒|告警|报警|预警", action)
        if test and action and is_standing and (opening or re.search(_ACTS, action)):
            reporting = [Fact(slot=REPORTING)] if _REPORT.search(action) else []
            subject = _GLUE.sub("", _EACH.sub("各", subject))
            before = re.sub("看一?[下看次]|检查一?下?|单日|当天|[ ,]", "", before)
            return Supposing(test + reporting, f"{before}汇总{subject}", action, bool(_ONE_ROW.search(condition)))
    return None


def amendment_in(text: str, has_limit: bool) -> list[Fact]:
    """改成15%, 改成连续五天, 改成低于8000: nothing but a part of the test."""
    text = clean(text)
    if found := _FROM_TO.fullmatch(text):
        text = found["new"] if not found["days"] or "天" in found["new"] else found["new"].rstrip("吧. ") + "天"
    text = _CHANGE.sub("", text)
    if not text or len(text) > 40:
        return []
    if found := _DAYS.fullmatch(text):
        return [_part("days", int(number_of(found[1]) or 0), text)]
    if found := _BARE.fullmatch(text if has_limit else re.sub("^超过|以上$", "", text)):
        size = number_of(found["spelled"]) if found["spelled"] else _amount(found, as_ratio=has_limit)
        if size is not None and (has_limit or found["spelled"] or found["percent"] or 0 < size <= 100):
            return [Fact(slot=LIMIT, options=("", size), words=text) if has_limit else _part("percent", size, text)]
    test, rest = _test_in(text, is_whole=False)
    return test if not _GLUE.sub("", rest) else []


def _part(param: str, value: Any, words: str) -> Fact:
    return Fact(slot=TESTS[param], options=(value,), words=words)


def _amount(found: re.Match[str], *, as_ratio: bool = True) -> float | None:
    written = found["amount"].replace(",", "")
    number = float(written) if written.isascii() else number_of(written)
    if number is None:
        return None
    return float(Decimal(str(number)) * _SCALES[found["scale"].lower()] / (100 if found["percent"] and as_ratio else 1))


def _test_in(words: str, *, is_whole: bool = True) -> tuple[list[Fact], str]:
    """The parts of the test, and the words that are left."""
    marked = f"连续{words}"  # The parts of a streak are read only in one.
    parts = [
        (start - 2, end - 2, param, value) for start, end, param, value in streak_parts(marked, number_of) if start >= 2
    ]
    given = {param for *_, param, _ in parts}
    limit = _LIMIT.search(words)
    moves = "direction" in given and ("percent" in given or not limit)
    if limit and not moves and (amount := _amount(limit)) is not None:
        sign = next((key for key, names in _SIGNS.items() if limit["sign"] in names.split("|")), None)
        facts = [Fact(slot=LIMIT, options=(sign or (">=" if limit["side"] == "以上" else "<"), amount), words=limit[0])]
        words = words[: limit.start()] + words[limit.end() :]
        if (days := _DAYS.search(words)) and days[0].startswith("连"):
            facts.append(_part("days", int(number_of(days[1]) or 0), days[0]))
            words = words[: days.start()] + words[days.end() :]
        return facts, words
    if not moves:
        return [], words
    facts = [
        _part(param, value, words[start:end])
        for start, end, param, value in parts
        if param and not _within(start, end, parts)
    ]
    if is_whole and not of(facts, TESTS["days"]) and not any(not param for *_, param, _ in parts):
        facts.append(_part("days", 1, ""))
    taken = {at for start, end, *_ in parts for at in range(start, end)}
    return facts, "".join(letter for at, letter in enumerate(words) if at not in taken)


def _within(start: int, end: int, parts: list[tuple[int, int, str, Any]]) -> bool:
    """The 一天 of 比前一天 counts no days."""
    return any(first <= start and end <= last and (first, last) != (start, end) for first, last, *_ in parts)
