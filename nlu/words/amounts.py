"""Amounts as people write them, and the words that compare with one: 不低于1.5万, 五千以上, 1到3万之间, 负数."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import cn2an

_BEFORE = {
    "at_least": "不低于|不少于|不小于|大于或?等于|达到或超过|达到|>=|≥|≧|至少|最少|起码|满|够",
    "at_most": "不超过?|没有?超过?|未超过?|不高于|不大于|不多于|小于或?等于|<=|≤|≦|至多|最多",
    "below": "低于|少于|小于|不到|不足|不满|未满|不够|跌破|没到|没有?达到|未达到?|<",
    "above": "超过|超出|高于|大于|多于|突破|高过|超|过|破|>",
    "other_than": "不等于|不为|不是|!=|非",
    "equals": "等于|正好是?|刚好是?|为|是|==?",
}
_AFTER = {"at_least": "[及或]?以上|往上|起步", "at_most": "[及或]?以[下内]|之内|往下"}
_OF_ZERO = {"below": "[为是]负[数值]?|负[数值]|负(?=[的□]|库存)", "above": "[为是]正[数值]?(?=的|$)|正数"}
OPPOSITES = {"above": "at_most", "at_least": "below", "equals": "other_than"}
OPPOSITES |= {other: one for one, other in OPPOSITES.items()}
ENDS = ("desc", "asc")

_SCALES = {"百": 2, "千": 3, "k": 3, "万": 4, "w": 4, "十万": 5, "百万": 6, "千万": 7, "亿": 8}
_SCALE = "[十百千]万|[百千万亿]|[kw](?![a-z])"
_NUMERALS = "零一二两三四五六七八九十百千万亿"
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,8})?"
_WRITTEN = re.compile(rf"({_DIGITS}) ?(?:({_SCALE})(\d{{1,4}}(?:{_SCALE})?)?)?")
AMOUNT = (
    rf"(?:百分之)?[-负]?[¥$]?(?:{_DIGITS}(?: ?(?:{_SCALE})(?:\d{{1,4}}(?:{_SCALE})?)?)?"
    rf"|[{_NUMERALS}]{{1,14}}(?:点[零一二三四五六七八九]{{1,4}}[万亿]?)?)(?![\d{_NUMERALS}]|\.\d)(?:%|成(?![本交员])|个(?:百分)?点)?"
)
_RATIO = re.compile("百分之|%|成|个(?:百分)?点")
_UNITS = {
    "money": "块钱?|元钱?|人民币|rmb",
    "rows": "[笔单条次]",
    "time": "个?小时|分钟|个?月|[天日号点年周秒岁]",
    "pieces": "公斤|千克|公里|平米|kg|[件个台箱人株瓶盒套只支包袋份张吨斤米辆双本]",
}
_UNIT = "|".join(_UNITS.values())
_SIGN = "|".join(sorted("|".join(_BEFORE.values()).split("|"), key=len, reverse=True))
_AMOUNT_AND_UNIT = re.compile(rf"({AMOUNT}) ?({_UNIT})?")
_ONE_SIDED = re.compile(
    # The 没 of 有没有超过 denies nothing.
    rf"(?:(?!(?<=有)没|(?<=[是超到够满])不)(?P<sign>{_SIGN})[了有]? ?|(?<![\d.{_NUMERALS}]))"
    rf"(?P<amount>{AMOUNT}) ?(?P<unit>{_UNIT})? ?"
    rf"(?P<aside>\(不?含[^)]{{0,8}}\))?(?P<side>{'|'.join(_AFTER.values())})?(?P<late>\(不?含[^)]{{0,8}}\))?"
)
_BETWEEN = re.compile(
    rf"(?:介于)?(?<![\d.{_NUMERALS}-])(?P<low>{AMOUNT}) ?(?:{_UNIT})? ?(?:[到至~-]|[和与跟](?=.{{1,16}}之间)) ?"
    rf"(?P<high>{AMOUNT}) ?(?P<unit>{_UNIT})?(?:之间|区间|范围内?|[之以]内)?"
)
# 过一下, 是一份 and 发过3次 compare nothing.
_IDIOM = re.compile(rf"(?:不?是|[为非满够超破])[一两](?![{_NUMERALS}成]|$|的)|过(?![\d.{_NUMERALS}]*[百千万亿kw0])")
_ROUND = re.compile("上(?P<amount>[十百千]?万|[百千亿])(?P<unit>元|块)?")


class Size(NamedTuple):
    """A comparison with an amount, and its place in a text."""

    start: int
    end: int
    tests: dict[str, Decimal]
    """By the parameters of `data.filter`."""
    unit: str = ""
    """money, pieces, rows, time or ratio."""


class Bound(NamedTuple):
    """A condition as it was said. It is flat, since a fact's options go through JSON."""

    dataset: str
    column: str
    """With `dataset`, a measure that the words may name. Alone, a word that names none."""
    tests: str
    """Such as `above=100 at_most=500`, or `desc=10` for the ten largest."""
    unit: str = ""
    scope: str = ""
    """`row`, `group`, or empty if the words do not say."""
    by: str = ""
    """The word for the groups."""
    how: str = ""

    @property
    def amounts(self) -> dict[str, Decimal]:
        return {name: Decimal(amount) for name, amount in (test.split("=") for test in self.tests.split())}

    @property
    def is_an_end(self) -> bool:
        return self.tests.startswith(ENDS)

    @property
    def opposite(self) -> str:
        """The tests that the other rows meet. A range has none."""
        name, _, amount = self.tests.partition("=")
        return f"{OPPOSITES[name]}={amount}" if name in OPPOSITES and " " not in amount else ""

    def testing(self, amounts: dict[str, Decimal]) -> "Bound":
        return self._replace(tests=" ".join(f"{name}={amount:f}" for name, amount in amounts.items()))


def amount_of(words: str) -> Decimal | None:
    """Exactly: 1.1万 is 11000, 1万5 is 15000, and 5% is 0.05."""
    bare = _RATIO.sub("", words)
    size = _size_of(bare.lstrip("-负¥$"))
    if size is None:
        return None
    return (-size if bare.startswith(("-", "负")) else size).scaleb(0 if bare == words else -1 if "成" in words else -2)


def _size_of(words: str) -> Decimal | None:
    if found := _WRITTEN.fullmatch(words):
        digits, scale, rest = found.groups("")
        power = _SCALES.get(scale, 0)
        tail = Decimal(rest).scaleb(power - 1) if len(rest) == 1 else _size_of(rest) if rest else 0
        if tail and tail >= 10**power:  # The 万 of 3千5百万 counts for both.
            return (size := _size_of(words[:-1]) if words[-1] in "万亿" else None) and size.scaleb(_SCALES[words[-1]])
        return None if tail is None else Decimal(digits.replace(",", "")).scaleb(power) + tail
    if words in _SCALES:
        return Decimal(10 ** _SCALES[words])
    if "点" in words and words[-1] in _SCALES:
        return (size := _size_of(words[:-1])) and size.scaleb(_SCALES[words[-1]])
    if re.search("[一二两三四五六七八九]{2}", words.partition("点")[0]):
        return None  # 三五千 is no one amount.
    try:
        return Decimal(str(cn2an.cn2an(words, "normal")))
    except (ValueError, KeyError, IndexError):
        return None


def lone_amount(words: str) -> tuple[Decimal, str] | None:
    """The amount and the kind of its unit, if the words are nothing else."""
    found = _AMOUNT_AND_UNIT.fullmatch(words)
    amount = amount_of(found[1]) if found else None
    return None if not found or amount is None else (amount, _kind(found[1], found[2]))


def sizes_in(text: str) -> list[Size]:
    """Each comparison in a cleaned text, in which □ may stand for a name. Of two that overlap, the longer stands."""
    sizes: list[Size] = []
    for size in sorted(_candidates(text), key=lambda size: size.start - size.end):
        if all(size.end <= each.start or each.end <= size.start for each in sizes):
            sizes.append(size)
    return sorted(sizes, key=lambda size: size.start)


def _candidates(text: str) -> Iterator[Size]:
    for found in _ONE_SIDED.finditer(text):
        sign, side = _named(_BEFORE, found["sign"]), _named(_AFTER, found["side"])
        # The 是 of 是一万以上 is no part of it, while 超过一万以上 goes by its sign.
        is_apart = bool(side) and sign in ("", "equals", "other_than")
        test, start = (side, found.start("amount")) if is_apart else (sign, found.start())
        if not is_apart and _IDIOM.match(text, start):
            continue
        if "不" in (found["aside"] or found["late"] or ""):
            test = {"at_least": "above", "at_most": "below"}.get(test, test)
        if test and (amount := amount_of(found["amount"])) is not None:
            yield Size(start, found.end(), {test: amount}, _kind(found["amount"], found["unit"]))
    for found in _BETWEEN.finditer(text):
        if tests := _range(found["low"], found["high"]):
            yield Size(*found.span(), tests, _kind(found["high"], found["unit"]))
    for found in _ROUND.finditer(text):
        yield Size(*found.span(), {"at_least": Decimal(10 ** _SCALES[found["amount"]])}, _kind("", found["unit"]))
    for test, words in _OF_ZERO.items():
        yield from (Size(*found.span(), {test: Decimal(0)}) for found in re.finditer(words, text))


def _range(low_words: str, high_words: str) -> dict[str, Decimal]:
    """In 1到5万 and 10到20% the last word counts for both, and in 5000到2万 it does not."""
    low, high = amount_of(low_words), amount_of(high_words)
    if low is None or high is None:
        return {}
    last = re.search(f"(?:{_SCALE}|%)$", high_words)
    scaled = amount_of(low_words + last[0]) if last and not re.search("[百千万亿kw%]", low_words) else None
    low = scaled if scaled is not None and scaled < high else low
    return {"at_least": min(low, high), "at_most": max(low, high)}


def _named(names: dict[str, str], word: str | None) -> str:
    return next((name for name, words in names.items() if word and re.fullmatch(words, word)), "")


def _kind(amount: str, unit: str | None) -> str:
    if _RATIO.search(amount):
        return "ratio"
    return "money" if re.search("[¥$]", amount) else _named(_UNITS, unit)
