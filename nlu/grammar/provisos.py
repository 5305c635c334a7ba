"""Clauses that qualify a schedule or a change to one: 数据没到就等到十点, 节假日不发, 推迟半小时, 我要休假."""

import re

from nlu.facts import WAIT, Fact
from nlu.words.cleaning import clean

EXCEPTION = (
    "(?:逢|遇到?)?(?P<days>(?:法定)?节?假日|休息日|周末|双休日?|周六日|(?:周|星期|礼拜)[一二三四五六日天])就?"
    "(?:除外|跳过|(?:不用?|不要|别)再?(?:发|提醒我?|跑)|不用|不要)了?"
)
SHIFT = (
    "(?:(?P<earlier>提前|提早|往前[提挪调]|早)|推迟|延后|延迟|推后|往后[推挪延调]|晚)了?"
    r"(?P<length>[\d一二两三四五六七八九十半]+个?半?(?:小时|钟头|分钟|刻钟|天))"
)
LACKING = (
    "(?:如果|要是|若)?(?:数据|文件|表格?|导出)(?:要是|如果)?还?"
    "(?:没有?(?:到|来|出来?|导出来?|更新|准备好|好)|晚了|不全)(?:的话)?[，, ]*"
)
_WAITING = re.compile(
    rf"[，,；; ]*(?:{LACKING}(?:就|可以|先|最多|最晚|再)*|最多|最晚)(?:一直)?等(?:数据)?(?P<until>到)?"
    r"(?P<words>[\d零一二两三四五六七八九十半个小时分钟头天点:：上中下午早晚 ]*)(?:为止|再发|一[下等会]儿?|着|等)?"
)
_COMPLAINT = re.compile("(?P<what>.*?)(?:(?:太|有点)(?P<hour>[早晚])?|没人看|没什么用|用不[上着]|已经(?:手动)?发过)")
_REASON = re.compile("本来|反正|因为|[休请]假|出差|照[常旧]|不变|留着|保留|[吵烦忙]")
_MATTERS = re.compile(
    "如果|要是|[等除但问吗改换删停?]|(?<!再)说|不过|别[^的]|不对|(?<!用)不[用要]|算了|取消|恢复|提醒我"
)


def without_reasons(text: str) -> str:
    """我要休假，先暂停 is 先暂停. A complaint may say which is meant, so 周报太吵了，先暂停 is 周报先暂停."""
    kept, complaints = [], []
    text = re.sub("[，, ]*等我?的?(?:通知|消息)。?$", "", text) if re.search("先停|暂停", text) else text
    for clause in (clauses := re.split(r"[，；。;]|,(?!\d{3})", text)):
        words = clean(clause)
        if _MATTERS.search(words) or not (_COMPLAINT.match(words) or _REASON.search(words) or words.endswith("再说")):
            kept.append(clause)
        elif found := _COMPLAINT.match(words):
            complaints.append(found)
    if not any(kept) or kept == clauses:
        return text
    order = "，".join(filter(None, kept))
    what = next((found["what"] for found in complaints if not re.match("我|最近|这[几两]天|$", found["what"])), "")
    if any(found["hour"] for found in complaints) and (
        hour := re.fullmatch("([^改换挪]+?)再(?:叫我|提醒我?|发)吧?", order)
    ):
        order = f"改到{hour[1]}"
    return order if re.search("定时|规则|[预告]警|[日周月]报", order) else what + order


def without_waiting(text: str) -> tuple[str, list[Fact]]:
    found = _WAITING.search(text)
    if not found or "提醒" in text[: found.start()]:
        return text, []
    words = found["words"].strip().removesuffix("一下")
    fact = Fact(slot=WAIT, options=("until" if found["until"] else "for",), words=words if len(words) > 1 else "")
    return (text[: found.start()] + text[found.end() :]).strip("，,。 "), [fact]


def without_bounds(text: str) -> tuple[str, str]:
    """The last clause, if it takes days away from a schedule, in the words that may follow a time."""
    found = re.search(
        f"(?:^|[,; (])[但那]?是?(?:{EXCEPTION}|(?:一直)?发?(?P<end>到[^,]{{2,10}}为止))[吧啊哈). ]*$", clean(text)
    )
    if not found:
        return text, ""
    return text[: found.start()], found["end"] or f"{found['days'].replace('周六日', '周末')}除外"
