"""Sentences that steer a schedule or a rule that exists: 暂停定时任务 3, 把每周一那个改到十点."""

import re
from collections.abc import Iterable
from dataclasses import replace

from nlu.grammar.provisos import EXCEPTION, LACKING, SHIFT, without_reasons
from nlu.reading import Shown, Steering, Verb
from nlu.words.cleaning import clean
from nlu.words.tagging import number_of

_NOUN = "定时(?:任务|提醒|发送|推送)?|计划任务|提醒|规则"
_NUMBERS = re.compile(
    rf"(?:{_NOUN}|编号) ?#? ?(\d{{1,9}}(?: ?[、,和] ?\d{{1,9}})*)(?![\d点:.号日月天个小分%])|(\d{{1,9}}) ?号(?:{_NOUN})"
)
_NAMED = re.compile(
    r"定时|计划任务|规则|(?:的|[这那][个条]|^)提醒(?![我一下大])|[^个设加定置]提醒$|每.{1,16}(?:[这那][个条]|的(?:任务|[日周月]报))"
)
_POINTED = re.compile(r".+[这那][个份条](?P<noun>\w{0,4})")
_TIME = "点|:\\d|(?:周|星期|礼拜)[一二三四五六日天]|号|每|[明后]天|月[初底]"
_RETIMES = re.compile(f"(?:改|换|挪|调整?|提前|推迟|延后)[到成为在][^按的]*(?:{_TIME})[^的]*|{SHIFT}.*|{EXCEPTION}.*")
_REPORT = re.compile(r"[^的天\d]{0,6}[日周月]报")
_NTH = r"第(?P<nth>\d{1,2}|[一二两三四五六七八九十]{1,3})[个条项]|(?P<last>最后[一那][个条项])"
_POINTER = re.compile(
    rf"(?:{_NTH})(?:{_NOUN})?|(?<![改换挪调][到成为])(?<![月\d])(?P<id>\d{{1,9}}) ?号(?!.?[早上下晚])"
)
_ANSWER = re.compile(rf"[就是那选 ]*(?:{_NTH}|(?:{_NOUN})? ?(?P<id>\d{{1,9}}) ?号?)[吧啊 ,.!]*")
_BARE = ("", "这个", "它")
_POLITE = r"(?:请|麻烦|帮我|帮忙|你|给我|那|先|就|把|将|好的?|[ ,]){0,6}"
_END = r"(?:一下|[掉了吧啊呀哈看 ,.!]|试试|谢谢|给?我看|几天|一阵子?|一段时间){0,8}"
_NOW = "(?:现在|马上|立即|立刻|手动)就?先?"
_DO = "(?:跑|执行|运行|触发|发|来|办|做)"
_VERBS: dict[Verb, str] = {
    "pause": "暂停|暂时?(?:停[止用掉]?|关[闭掉]|别发|不发|不要发)|先(?:停|别发|不发|关[闭掉上]?)"
    "|关了|停一停|停(?=一下|几天|一阵)",
    "resume": "恢复|继续(?:执行|发)?|接着(?:发|跑|提醒)|重新开始发?|(?:重新)?(?:启用|开启|打开|开起来)",
    "fire": f"{_NOW}{_DO}(?:一[次遍回])?|试[跑发](?:一[次遍回])?",
    "hand": "接手|接管",
    "delete": "删[除掉了]?|取消|去掉|不要了|停[止掉]|关[闭掉]",
}
_CHANGE = re.compile(
    rf"{_POLITE}(?P<which>.+?)(?:的?(?:时间|门槛|[阈阀]值|条件|标准)|的)?[ ,]*(?:给我|以后)?"
    "(?P<rest>(?:内容)?(?:改|换|挪|调整?|提前|推迟|延后)[到成为在].+|改[发按].+|抄送.+|[也再]?加上.+"
    "|(?:也|再|同时)(?:发[给到]|抄送|通知).+|(?:不用|不要|别)再?(?:发[给到]|抄送|发[^了]{2,}了,).+"
    f"|{SHIFT}.*|{EXCEPTION}.*|{LACKING}.+)"
)
_HAND = re.compile(
    rf"(?:[^,]*[^,\d],)?{_POLITE}(?P<which>.+?)[ ,]*(?:交|转交?|移交)给(?P<rest>[^ ,.!]{{1,20}}?)(?:负责)?{_END}"
)
_WITH_REST: dict[Verb, re.Pattern[str]] = {"change": _CHANGE, "hand": _HAND}
_DAY = (
    r"大?[今明后][天日早晚]|(?:[这本]|下下?)个?(?:月|(?:周|星期|礼拜)[一二三四五六日天]?)|\d{1,2}月\d{1,2}[号日]"
    "|(?:春节|国庆节?)(?:期间|假期)?"
)
_LENGTH = r"[\d一二两三四五六七八九十半]{1,3}个?(?:天|周|星期|礼拜|月)"
_FOR_A_WHILE = re.compile(f"先?(?:暂停|停发?|不发|别发)(?:(?P<length>{_LENGTH})|(?P<end>到.+?)(?:为止)?){_END}$")
_DAYS = rf"(?P<days>(?:{_DAY})(?:[到至和、](?:{_DAY}|\d{{1,2}}[号日]|[月年]底))*|[这下]一?[次回]|今天起{_LENGTH})"
_ONE = rf"(?:{_NOUN}) ?\d[\d、]* ?|[^,]{{0,8}}?(?:[日周月]报|{_NOUN})"
_WHICH_DAYS = (
    f"(?:(?P<before>{_ONE}|它|[^,]{{0,8}}[这那][个份条])[ ,的]*)?"
    f"{_DAYS}(?:[的那这一]{{1,3}}[次回份期]?)?(?P<after>{_ONE})?"
)
_SKIPS = (
    re.compile(f"{_POLITE}{_WHICH_DAYS}[就先都]*(?:(?:不用|不要|别|不)再?(?:发|跑|提醒我?)|跳过|暂停|停一次){_END}"),
    re.compile(f"{_POLITE}跳过{_WHICH_DAYS}{_END}"),
)
_MOVED = re.compile("^(?:改[到为在]|改(?=按)|换[到为在]|挪[到成为在]|调整?[到成为在]|(?:提前|推迟|延后)[到成为在])")
_HEDGED = re.compile(r"[?吗么]|谁|怎么|为什么|为啥|是不是|别(?!发)|不[要用](?![了发])|不能|没有?|已经")
_ASKS_IF_DONE = "[了过没][吗么没]有?\\??$|了\\?$|是不是|有没有"
_SPARES = re.compile("(?:别|不要|不用)(?:暂停|删|取消|停|关)")
_LISTING = re.compile(
    f"{_POLITE}(?:查看?|看看?|列出?|一下|我|现在|都|有|设了?|的|哪些|什么|所有)*规则"
    "(?:列表|有哪些|是?开着的?|在[跑用])?[ ?.吗呢]*"
    f"|.{{0,12}}(?:{_NOUN})[ \\d]*是谁[设改建定]的.?|.{{0,6}}规则都?有哪些.?"
    "|.{0,8}(?:哪些|什么).{0,4}自动(?:发|跑|推送|执行).{0,3}"
    "|.{0,8}下一?次(?:是|在)?(?:什么时候|几点|哪天)(?:发|跑|执行|提醒)[ ?.啊呢]*"
    "|.{0,16}(?:[日周月]报|定时任务 ?\\d* ?)(?:怎么|为什么|为啥)还?没有?(?:发|跑|来|执行).{0,4}"
)


def steering_in(text: str, *, is_at_hand: bool, may_point: bool = False) -> Steering | None:
    """With one `is_at_hand` the verb alone is enough. Words that `may_point` at nothing else need say only 周一那个."""
    written, text = text, clean(text)
    if len(text) > 100 or asks_if_done(text) or re.search("会?怎么?样|怎么办", text):
        return None
    for verb, pattern in _WITH_REST.items():
        found = pattern.fullmatch(text)
        if not found or _HEDGED.search(found["which"]):
            continue
        steering = _steering(verb, found["which"], _MOVED.sub("改成", written[slice(*found.span("rest"))]))
        if _names_one(found["which"]) or _names_a_report(found):
            return steering
        if may_point and verb == "change" and (steering_it := _pointed_change(steering, found["rest"], is_at_hand)):
            return steering_it
    if found := re.fullmatch(f"{_POLITE}(?P<before>[^,]*?)(?:不用|不要|别)再?盯着?(?P<after>[^,]*?)了{_END}", text):
        what = found["before"] + found["after"]
        steering = _steering("pause" if re.search("先|暂时", text) else "delete", f"{what}规则")
        return None if "我" in what else replace(steering, is_doubtful=steering.is_doubtful or not (what or is_at_hand))
    if _HEDGED.search(text):
        return None
    for verb, words in _VERBS.items():
        forms = [
            f"{_POLITE}(?:{words})(?:一下)?(?P<which>.*?){_END}",
            f"{_POLITE}(?P<which>.*?)[就先]*?(?:{words}){_END}",
        ]
        if verb == "fire":
            forms.append(f"{_POLITE}{_NOW}[把将](?P<which>.+?){_DO}一[次遍回下]{_END}")
        for form in forms:
            found = re.fullmatch(form, text)
            is_bare = found and is_at_hand and verb != "delete" and found["which"] in _BARE
            is_report = found and verb in ("pause", "resume") and re.fullmatch(r"\w{0,10}[日周月]报", found["which"])
            is_report = None if re.search("(?<!重新)打开", text) else is_report  # 打开销售日报 asks to see it.
            if found and (is_bare or is_report or _names_one(found["which"], by_number=verb == "delete")):
                return _steering(verb, found["which"])
            pointed = found and may_point and verb in ("pause", "resume", "fire") and _POINTED.fullmatch(found["which"])
            if found and pointed and not pointed["noun"] and (verb != "fire" or re.search(_TIME, found["which"])):
                return replace(_steering(verb, found["which"]), is_doubtful=verb == "fire" and not is_at_hand)
    return None


def _pointed_change(steering: Steering, change: str, is_at_hand: bool) -> Steering | None:
    """周一那个改成按地区, 周报改到十点. Out of the blue, anything but a new time may be meant for one old result."""
    which, retimes = steering.which, _RETIMES.fullmatch(change)
    if re.search("提醒我|提醒大家|[把让说]|告诉|通知", which) or (retimes and change.endswith("了")):
        return None  # 提醒我把周报改到周二, 周报改到周二交了
    if found := _POINTED.fullmatch(which):
        is_meant = retimes or (re.search(_TIME, which) and not found["noun"])
    else:
        is_meant = _REPORT.fullmatch(which) and (retimes or re.match("[改换]|别|不[用要]", change))
    return replace(steering, is_doubtful=not (retimes or is_at_hand)) if is_meant else None


def retiming_in(text: str) -> Steering | None:
    """Any words before a new time, which may or may not name a schedule."""
    found = _CHANGE.fullmatch(clean(text)) if len(text) <= 100 else None
    if not found or not _RETIMES.fullmatch(found["rest"]) or found["rest"].endswith("了") or _HEDGED.search(found[0]):
        return None
    is_more_than_a_name = re.search("[,把]|提醒我", found["which"])
    return None if is_more_than_a_name else _steering("change", found["which"], _MOVED.sub("改成", found["rest"]))


def skipping_in(text: str) -> Steering | None:
    """明天的日报不用发了, 跳过下一次, 停两周"""
    text = _FOR_A_WHILE.sub(lambda found: f"今天{found['end'] or '起' + found['length']}的跳过", clean(text))
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _SKIPS)), None)
    return found and _steering("skip", (found["before"] or "") + (found["after"] or ""), found["days"])


def firing_in(text: str) -> Steering | None:
    """现在执行库存巡检, where the words may be a schedule's name."""
    found = re.fullmatch(
        rf"{_POLITE}{_NOW}(?:执行|触发)(?:一[下次遍])?(?P<which>[^\W的给]{{2,12}}?){_END}", clean(text)
    )
    return found and _steering("fire", found["which"])


def stopping_in(text: str) -> Steering | None:
    """For words that the grammar has taken to be about stopping one. A question about that stops nothing."""
    text = clean(text)
    if asks_if_done(text) or _SPARES.search(text) or re.search("谁|怎么|怎样|为什么|为啥", text):
        return None
    verb: Verb = "pause" if re.search(_VERBS["pause"], text) else "delete"
    which = text if re.search("[都全]|其[他它余]|别的", text) else clean(without_reasons(text))
    return _steering(verb, re.sub("撤(?=[了掉])", "删", which))


def changes(text: str) -> bool:
    """别发运营群了，改发管理群 stops nothing."""
    return bool(re.search("[改换挪][到成为发按]|(?:提前|推迟)到", clean(text)))


def leaves_it(text: str) -> bool:
    """先不用改时间"""
    return bool(re.fullmatch("[^,]*(?:不用|不要|不必|别)[改动调][^,成到为]{0,4}", clean(text)))


def is_about_the_one_at_hand(steering: Steering) -> bool:
    return steering.which in _BARE and not steering.numbers


def pointing_in(text: str, shown: Shown) -> Steering | None:
    """第二个 after a list or a question, and 恢复 just after a pause."""

    def meant(found: re.Match[str]) -> int | None:
        if found["id"] and (int(found["id"]) in shown.listed or found[0].rstrip().endswith("号")):
            return int(found["id"]) if int(found["id"]) in shown.listed else None
        place = len(shown.listed) if found["last"] else int(number_of(found["nth"] or found["id"]) or 0)
        return shown.listed[place - 1] if 1 <= place <= len(shown.listed) else None

    if shown.question and (found := _ANSWER.fullmatch(clean(text))) and (number := meant(found)):
        return steering_in(answered(shown.question, [number]), is_at_hand=False)
    named = _POINTER.sub(lambda found: f"定时任务 {number} " if (number := meant(found)) else found[0], text)
    if named != text:
        return steering_in(named, is_at_hand=False)
    if not shown.steered:
        return None
    if (steering := steering_in(text, is_at_hand=True)) and is_about_the_one_at_hand(steering):
        return replace(steering, numbers=shown.steered)
    if re.match("也|再发|同时|抄送|加上", text):
        return None  # It may be meant for the result that has just come.
    steering = steering_in(answered("把定时任务 {} ", shown.steered) + text, is_at_hand=False)
    is_change = steering and steering.verb == "change" and re.fullmatch(r"定时任务[ \d、]+", steering.which)
    return steering if is_change else None


def answered(question: str, numbers: Iterable[int]) -> str:
    return question.replace("{}", "、".join(map(str, numbers)), 1)


def asks_if_done(text: str) -> bool:
    return bool(re.search(_ASKS_IF_DONE, clean(text)))


def asks_for_the_list(text: str) -> bool:
    return bool(_LISTING.fullmatch(clean(text)))


def spares_one(text: str) -> bool:
    """周报提醒不要暂停"""
    text = clean(text)
    found = _SPARES.search(text)
    return bool(found and len(text) - found.end() <= 2 and _names_one(text[: found.start()]))


def calls_off_a_report(text: str) -> bool:
    """明天的销售日报不用发了"""
    report = "[^,]{0,16}[日周月]报"
    return bool(re.fullmatch(f"(?:{report}就?先?(?:不用|不要|别|不)再?发了|(?:取消|停掉){report}){_END}", clean(text)))


def _names_a_report(found: re.Match[str]) -> bool:
    """给财务的月报以后也抄送李总. Without 以后, it may be the one just sent."""
    return bool(
        re.search("(?:[日周月]报|的[这那][个份])$", found["which"]) and "以后" in found.string[: found.start("rest")]
    )


def _names_one(words: str, *, by_number: bool = False) -> bool:
    if re.search("提醒(?:我|大家)(?!.*[的个条])", words):
        return False  # 提醒我把会议改到三点 sets a reminder.
    return bool(_NUMBERS.search(words) or words.endswith("规则") or (not by_number and _NAMED.search(words)))


def _steering(verb: Verb, which: str, rest: str = "") -> Steering:
    numbers = tuple(int(each) for found in _NUMBERS.finditer(which) for each in re.findall(r"\d+", found[0]))
    is_for_later = bool(re.search("如果|要是|万一|假如|(?:^|,)等(?!一?[下等])", which))
    return Steering(
        verb, re.sub("(?<=[这那])份", "个", which).replace("群里", "群"), numbers, rest, is_doubtful=is_for_later
    )
