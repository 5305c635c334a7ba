"""How characters sound, as loosely as a speech recogniser or a pinyin keyboard confuses them."""

import os
import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice, product

Sound = tuple[str, ...]

# pypinyin's own list of second readings is mostly archaic, and would make too many words sound alike.
_READINGS = {
    "还": "hai huan", "重": "zhong chong", "长": "chang zhang", "行": "xing hang", "调": "diao tiao",
    "曾": "ceng zeng", "单": "dan shan", "解": "jie xie", "会": "hui kuai", "乐": "le yue", "差": "cha chai",
    "地": "di de", "都": "dou du", "率": "lv shuai", "仇": "chou qiu", "区": "qu ou", "查": "cha zha",
    "朴": "pu piao", "传": "chuan zhuan", "藏": "cang zang", "便": "bian pian", "给": "gei ji", "厦": "xia sha",
    "省": "sheng xing", "校": "xiao jiao", "弹": "dan tan", "模": "mo mu", "系": "xi ji", "盛": "sheng cheng",
    "降": "jiang xiang", "参": "can shen", "宿": "su xiu", "朝": "chao zhao", "薄": "bo bao", "角": "jiao jue",
    "伽": "jia ga", "茄": "qie jia", "壳": "ke qiao", "血": "xue xie", "卡": "ka qia", "奇": "qi ji",
}  # fmt: skip
_ACCENT = re.compile(r"(?<=[zcs])h|(?<=[ie]n)g$")


@cache
def _pinyin() -> Callable[..., list[str]]:
    """Without the readings of phrases, which take 45 MB. Child processes may need them."""
    os.environ["PYPINYIN_NO_PHRASES"] = "1"
    from pypinyin import lazy_pinyin

    os.environ.pop("PYPINYIN_NO_PHRASES", None)
    return lazy_pinyin


@lru_cache(maxsize=20_000)
def syllables(char: str) -> tuple[str, ...]:
    """Without tones, and with zh, ch, sh, ing and eng folded into z, c, s, in and en."""
    readings = _READINGS[char].split() if char in _READINGS else _pinyin()(char, errors="ignore") or [char]
    return tuple(_ACCENT.sub("", reading) for reading in readings)


def sounds(word: str) -> list[Sound]:
    return list(islice(product(*map(syllables, word)), 8))
