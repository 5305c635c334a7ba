"""如果哪个渠道销售额连续三天下降超过20%就发到运营群: its test, what the test is of, and what is then to be done."""

import re
from dataclasses import dataclass
from typing import Any

from nlu.facts import LIMIT, REPORTING, TESTS, Fact, of
from nlu.words.amounts import lone_amount, sizes_in
from nlu.words.cleaning import clean
from nlu.words.streaks import streak_parts
from nlu.words.tagging import number_of

_SIGNS = {"at_least": ">=", "at_most": "<=", "below": "<", "above": ">"}
_REACHES = re.compile("(?:[跌降掉涨升]到|在)$")
_DAYS = re.compile(r"(?:连续|连着)?(\d{1,2}|[一二两三四五六七八九十]{1,3})天都?")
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
        # 只要一万以上的 picks rows, while 只要货款过万就… sets a rule.
        picks = any(condition.startswith("的", size.end) for size in sizes_in(condition)) and "有" not in condition
        if picks and opening and opening[0] == "只要":
            return None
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
    if (bare := lone_amount(text if has_limit else re.sub("^超过|以上$", "", text))) and bare[1] != "time":
        size, unit = bare
        if has_limit:
            return [Fact(slot=LIMIT, options=("", float(size)), words=text)]
        if unit == "ratio" or 0 < size <= 100:
            return [_part("percent", float(size * 100 if unit == "ratio" else size), text)]
    test, rest = _test_in(text, is_whole=False)
    return test if not _GLUE.sub("", rest) else []


def _part(param: str, value: Any, words: str) -> Fact:
    return Fact(slot=TESTS[param], options=(value,), words=words)


def _test_in(words: str, *, is_whole: bool = True) -> tuple[list[Fact], str]:
    """The parts of the test, and the words that are left."""
    marked = f"连续{words}"  # The parts of a streak are read only in one.
    parts = [
        (start - 2, end - 2, param, value) for start, end, param, value in streak_parts(marked, number_of) if start >= 2
    ]
    given = {param for *_, param, _ in parts}
    sizes = [size for size in sizes_in(words) if size.unit != "time" and len(size.tests) == 1]
    limit = next((size for size in sizes if size.tests.keys() <= _SIGNS.keys()), None)
    moves = "direction" in given and ("percent" in given or not limit)
    if limit and not moves:
        ((sign, amount),) = limit.tests.items()
        facts = [Fact(slot=LIMIT, options=(_SIGNS[sign], float(amount)), words=words[limit.start : limit.end])]
        words = _REACHES.sub("", words[: limit.start]) + words[limit.end :]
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
