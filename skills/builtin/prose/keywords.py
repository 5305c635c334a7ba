"""Judges by keywords. The confidences are fixed steps that say how much such evidence is worth, not measured rates."""

import re
import unicodedata
from typing import NamedTuple

Keywords = list[str] | dict[str, list[str]]

SEVERAL, ONE, ABSENT, GUESS, NOTHING = 0.9, 0.8, 0.6, 0.4, 0.0

_FRAME = re.compile(
    r"是不是|有没有|是否|请问|请|判断|[这该本此][一]?[篇条段个封]?(?:文章|消息|内容|文字|邮件|新闻|评论|话|文)?|文章|内容|"
    r"提到|提及|涉及|关于|有关|相关|属于|包含|讲的?|或者|[是在和与或跟的了吗呢]|[^\w]|"
    r"\b(?:is|it|this|the|an?|about|does|or|and|of|to)\b"
)
_DENIAL = re.compile(
    r"(?:不(?![错少断仅但过然得])|没|无(?!论)|未(?!来)|非(?!常)|(?<![特分区类级个告])别|\b(?:not|no|never)\b|n't)"
    r"[^，。！？；,.!?;\n]{0,6}$"
)


class Finding(NamedTuple):
    verdict: bool | str
    confidence: float
    reason: str


def words_in(question: str) -> list[str]:
    """What a question is about, for want of keywords."""
    return [word for word in _FRAME.split(_plain(question)) if len(word) > 1]


def yes_or_no(text: str, question: str, keywords: list[str]) -> Finding:
    words = keywords or words_in(question)
    said, denied = _found(_plain(text), words)
    if not words:
        return Finding(False, NOTHING, "没有关键词可以用")
    if said:
        reason = f"提到了{_listed(said)}" + (f"，但{_listed(denied)}像是被否定了" if denied else "")
        confidence = GUESS if denied else SEVERAL if len(said) > 1 else ONE
    elif denied:
        reason, confidence = f"{_listed(denied)}像是被否定了", GUESS
    else:
        reason, confidence = f"没有提到{_listed(words)}", ABSENT
    # That a question's own words occur says little about its answer.
    return Finding(bool(said), confidence if keywords else GUESS, reason)


def label_of(text: str, labels: list[str], keywords: dict[str, list[str]]) -> Finding:
    """Without any evidence it is the last label, which is where 其他 is usually written."""
    plain = _plain(text)
    found = {label: _found(plain, keywords.get(label) or [label]) for label in labels}
    best = max(labels, key=lambda label: len(found[label][0]))
    said, denied = found[best]
    if not said:
        return Finding(labels[-1], NOTHING, "哪一类的关键词都没有提到")
    rivals = [label for label in labels if label != best and found[label][0]]
    confidence = GUESS if rivals or denied else ABSENT if best not in keywords else SEVERAL if len(said) > 1 else ONE
    return Finding(best, confidence, f"提到了{_listed(said)}" + (f"，但也像{_listed(rivals)}" if rivals else ""))


def _found(text: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The words that are said, and those that follow a denial. 退款 within 申请退款 is not a second word."""
    said: dict[str, bool] = {}
    denied: dict[str, bool] = {}
    for word in sorted({word.strip() for word in words} - {""}, key=lambda word: (-len(word), word)):
        # AI is not in "email".
        pattern = re.sub(r"^(?=[a-z])", "(?<![a-z])", re.sub(r"(?<=[a-z])$", "(?![a-z])", re.escape(_plain(word))))
        for match in re.finditer(pattern, text):
            (denied if _DENIAL.search(text, max(0, match.start() - 12), match.start()) else said)[word] = True
        text = re.sub(pattern, "□", text)
    return list(said), list(denied)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _listed(words: list[str]) -> str:
    return "".join(f"「{word}」" for word in words[:5])
