"""数据没到就等到十点: how long a schedule waits for a late export."""

import re

from nlu.facts import WAIT, Fact

_LACKING = (
    "(?:如果|要是|若)?(?:数据|文件|表格?|导出)(?:要是|如果)?还?"
    "(?:没有?(?:到|来|出来?|导出来?|更新|准备好|好)|晚了|不全)(?:的话)?[，, ]*"
)
_WAITING = re.compile(
    rf"[，,；; ]*(?:{_LACKING}(?:就|可以|先|最多|最晚|再)*|最多|最晚)(?:一直)?等(?:数据)?(?P<until>到)?"
    r"(?P<words>[\d零一二两三四五六七八九十半个小时分钟头天点:：上中下午早晚 ]*)(?:为止|再发|一[下等会]儿?|着|等)?"
)


def without_waiting(text: str) -> tuple[str, list[Fact]]:
    found = _WAITING.search(text)
    if not found or "提醒" in text[: found.start()]:
        return text, []
    words = found["words"].strip().removesuffix("一下")
    fact = Fact(slot=WAIT, options=("until" if found["until"] else "for",), words=words if len(words) > 1 else "")
    return (text[: found.start()] + text[found.end() :]).strip("，,。 "), [fact]
