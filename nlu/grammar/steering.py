"""Sentences that steer a schedule or a rule that exists: 暂停定时任务 3, 把每周一那个改到十点."""

import re

from nlu.reading import Steering, Verb
from nlu.words.cleaning import clean

_NOUN = "定时(?:任务|提醒|发送|推送)?|计划任务|提醒|规则"
_NUMBERS = re.compile(
    rf"(?:{_NOUN}|编号) ?#? ?(\d{{1,9}}(?: ?[、,和] ?\d{{1,9}})*)(?![\d点:.号日月天个小分%])|(\d{{1,9}}) ?号(?:{_NOUN})"
)
_NAMED = re.compile(
    r"定时|计划任务|规则|(?:的|[这那][个条]|^)提醒(?![我一下大])|每.{1,16}(?:[这那][个条]|的(?:任务|[日周月]报))"
)
_POLITE = r"(?:请|麻烦|帮我|帮忙|你|给我|那|先|就|把|将|好的?|[ ,]){0,6}"
_END = r"(?:一下|[掉了吧啊呀哈看 ,.!]|试试|谢谢|几天|一阵子?|一段时间){0,8}"
_NOW = "(?:现在|马上|立即|立刻|手动)就?先?"
_DO = "(?:跑|执行|运行|触发|发|来|办|做)"
_VERBS: dict[Verb, str] = {
    "pause": "暂停|暂时?(?:停[止用掉]?|关[闭掉]|别发|不发|不要发)|先(?:停|别发|不发)|停一停|停(?=一下|几天|一阵)",
    "resume": "恢复|继续(?:执行|发)?|(?:重新)?(?:启用|开启|打开|开起来)",
    "fire": f"{_NOW}{_DO}(?:一[次遍回])?|试[跑发](?:一[次遍回])?",
    "hand": "接手|接管",
    "delete": "删[除掉了]?|取消|去掉|不要了|停[止掉]|关[闭掉]",
}
_CHANGE = re.compile(
    rf"{_POLITE}(?P<which>.+?)(?:的?时间)?[ ,]*(?:给我)?"
    "(?P<rest>(?:改|换|挪|调整?|提前|推迟|延后)[到成为在].+|也发[给到].+)"
)
_HAND = re.compile(rf"{_POLITE}(?P<which>.+?)[ ,]*(?:交|转交?|移交)给(?P<rest>[^ ,.!]{{1,20}}?)(?:负责)?{_END}")
_WITH_REST: dict[Verb, re.Pattern[str]] = {"change": _CHANGE, "hand": _HAND}
_MOVED = re.compile("^(?:改[到为在]|换[到为在]|挪[到成为在]|调整?[到成为在]|(?:提前|推迟|延后)[到成为在])")
_HEDGED = re.compile(r"[?吗么]|怎么|为什么|为啥|是不是|别(?!发)|不[要用](?![了发])|不能|没有?|已经")


def steering_in(text: str, *, is_at_hand: bool) -> Steering | None:
    """With one `is_at_hand`, as just after making it, the verb alone is enough."""
    text = clean(text)
    if len(text) > 100 or _HEDGED.search(text.partition("改")[0]):
        return None
    for verb, pattern in _WITH_REST.items():
        if (found := pattern.fullmatch(text)) and _names_one(found["which"]):
            return _steering(verb, found["which"], _MOVED.sub("改成", found["rest"]))
    for verb, words in _VERBS.items():
        forms = [f"{_POLITE}(?:{words})(?:一下)?(?P<which>.*?){_END}", f"{_POLITE}(?P<which>.*?)(?:{words}){_END}"]
        if verb == "fire":
            forms.append(f"{_POLITE}{_NOW}[把将](?P<which>.+?){_DO}一[次遍回下]{_END}")
        for form in forms:
            found = re.fullmatch(form, text)
            is_bare = found and is_at_hand and verb != "delete" and found["which"] in ("", "这个", "它")
            is_report = found and verb in ("pause", "resume") and re.fullmatch(r"\w{0,10}[日周月]报", found["which"])
            if found and (is_bare or is_report or _names_one(found["which"], by_number=verb == "delete")):
                return _steering(verb, found["which"])
    return None


def stopping_in(text: str) -> Steering | None:
    """For words that the grammar has taken to be about stopping one. A question about that stops nothing."""
    text = clean(text)
    if re.search(r"(了|没)[吗么没]\??$|了\?$|是不是|有没有|怎么|为什么|为啥|(别|不要|不用)(暂停|删|取消|停|关)", text):
        return None
    return _steering("pause" if re.search(_VERBS["pause"], text) else "delete", text)


def asks_for_rules(text: str) -> bool:
    return bool(
        re.fullmatch(
            f"{_POLITE}(?:查看?|看看?|列出?|一下|我|现在|都|有|设了?|的|哪些|什么|所有)*规则(?:列表|有哪些)?[ ?.吗呢]*",
            clean(text),
        )
    )


def _names_one(words: str, *, by_number: bool = False) -> bool:
    if re.search("提醒(?:我|大家)(?!.*[的个条])", words):
        return False  # 提醒我把会议改到三点 sets a reminder.
    return bool(_NUMBERS.search(words) or (not by_number and _NAMED.search(words)))


def _steering(verb: Verb, which: str, rest: str = "") -> Steering:
    found = _NUMBERS.search(which)
    numbers = tuple(map(int, re.findall(r"\d+", found[1] or found[2]))) if found else ()
    return Steering(verb, which, numbers, rest)
