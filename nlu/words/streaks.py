"""The parts of 连续三天下降超过20%. They count only in a message that speaks of a run of rises or falls."""

import re
from collections.abc import Callable, Iterator
from typing import Any

_NUMBER = r"(?:\d{1,3}(?:\.\d+)?|[一二两三四五六七八九十百]{1,4})"
_DOWN = "下[降跌滑行]|[跌降]幅|降低|减少|走低|回落|缩水|往下[掉走]|负增长|[跌降掉]"
_UP = "上[涨升]|[涨增]幅|增[长加]|走高|攀升|提[高升]|往上[涨走]|[涨升]"
_RUN = f"连续|连着|接连|持续|一连|连(?=[跌降涨升])|一直(?=在?(?:{_DOWN}|{_UP}))"
_MOVE = f"(?:{_DOWN}|{_UP})"
_STREAK = re.compile(f"(?:{_RUN})[^,.;?!]{{0,20}}?{_MOVE}")
_OVER = "(?:都|均)?(?:超过|超出|大于|高于|多于|超|>)?了?"

_DAYS = re.compile(f"(?<![\\d月])({_NUMBER})(?:个?[天日](?:及?以上)?|(?=连[跌降涨升]))")
_PERCENT = re.compile(f"{_OVER}(?:百分之({_NUMBER})|({_NUMBER}) ?(%|个点|个百分点|成))(?:以上)?")
_WORDS = {
    ("", None): re.compile(f"(?:{_RUN})(?:好?几天|多[天日])?"),
    ("direction", "down"): re.compile(_DOWN),
    ("direction", "up"): re.compile(_UP),
    ("against", "day"): re.compile(f"(?:比|较)(?:前|头|上)一[天日]|日?环比|(?:每天|天天|逐日)(?=都?在?{_MOVE})"),
    ("against", "week"): re.compile("(?:比|较)上周(?:同期|同一天|同日)?|周同比"),
}


def streak_parts(text: str, number_of: Callable[[str], float | None]) -> Iterator[tuple[int, int, str, Any]]:
    """Each part's place, and the parameter of `data.trend` that it gives a value."""
    if not _STREAK.search(text):
        return
    for (param, value), words in _WORDS.items():
        yield from ((*found.span(), param, value) for found in words.finditer(text))
    for found in _DAYS.finditer(text):
        if (days := number_of(found[1])) and days.is_integer():
            yield *found.span(), "days", int(days)
    for found in _PERCENT.finditer(text):
        if (size := number_of(found[1] or found[2])) is not None:
            size *= 10 if found[3] == "成" else 1
            yield *found.span(), "percent", int(size) if size.is_integer() else size
