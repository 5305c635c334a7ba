"""Text as the grammar sees it: one script, no stray spaces, and a cursor to read it with."""

import re
from dataclasses import dataclass
from functools import cache

Match = re.Match[str]

# Patterns are compiled on first use, and kept out of the `re` module's own small cache.
compiled = cache(re.compile)

DIGITS = "0-9零一二两三四五六七八九十"
NUMBER = r"(?:\d{1,4}(?!\d)|[零一二两三四五六七八九十廿卅百千]{1,7})"
TO = r"(?:一直到|直到|直至|到|至|[-~]{1,2})"
AND = r"(?:以及|还有|[和与跟及、])"
PAUSE = r"(?![\w%])"

_UNITS = {"十": 10, "百": 100, "千": 1000}


@cache
def _plain_forms() -> dict[int, int]:
    full_width = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    variants = str.maketrans(
        "個週禮點鐘時間後號兩倆俩〇○這來現過當從節國慶勞動雙聖誕兒數幾內與頭為開結農曆臘歲黃長–—−〜\u3000\t\xa0",
        "个周礼点钟时间后号两两两零零这来现过当从节国庆劳动双圣诞儿数几内与头为开结农历腊岁黄长---~   ",
    )
    return full_width | variants | {ord("仨"): ord("三")}


def normalise(text: str) -> tuple[str, list[int]]:
    """The text, and each of its characters' offset in the original. A space stays only between ASCII words."""
    plain = text.translate(_plain_forms())
    offsets = list(range(len(plain)))
    if " " in plain:
        dropped: set[int] = set()
        for gap in compiled(" +").finditer(plain):
            start, end = gap.span()
            around = plain[start - 1 : start] + plain[end : end + 1]
            dropped.update(range(start + (len(around) == 2 and around.isascii() and around.isalnum()), end))
        offsets = [offset for offset in offsets if offset not in dropped]
        plain = "".join(plain[offset] for offset in offsets)
    return plain, offsets


class Unclear(ValueError):
    """A time expression that is too vague, impossible or contradictory to resolve."""


def spelled_digits(text: str) -> int:
    """A number read digit by digit, as years are: 二零二六."""
    return int(text.translate(str.maketrans("零一二三四五六七八九", "0123456789")))


def number(text: str) -> int:
    """Strict, because two digits in a row are an estimate: 三四天 is not 34 days."""
    if text.isdecimal():
        return int(text)
    total, digit, ceiling = 0, 0, 10_000
    for char in text.replace("两", "二").replace("廿", "二十").replace("卅", "三十"):
        if char in _UNITS and _UNITS[char] < ceiling:
            ceiling = _UNITS[char]
            total, digit = total + (digit or 1) * ceiling, 0
        elif digit or char not in "零一二三四五六七八九":
            raise Unclear
        else:
            digit = spelled_digits(char)
    # 一百二 is 120, and 一百零二 is 102.
    return total + digit * (ceiling // 10 if text[-2:-1] in _UNITS else 1)


@dataclass
class Cursor:
    text: str
    at: int = 0

    def sees(self, pattern: str) -> Match | None:
        return compiled(pattern).match(self.text, self.at)

    def take(self, pattern: str) -> Match | None:
        if match := compiled(pattern).match(self.text, self.at):
            self.at = match.end()
        return match
