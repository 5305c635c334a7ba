"""Words that take a stand on something under way: they hold it back, doubt it, or pass a verdict on it."""

import re
from typing import Literal

from nlu.words.cleaning import clean

MAX_LENGTH = 60

_END = "(?=[吧啊哈呀呗了先]*(?:[ ,.!~]|$))"
_GO = "(?:急着|着急|忙着?|用|要|能)?(?:往外)?(?:[发寄送推]|重?试|出去)"
_POSTPONES = re.compile(
    f"暂缓|且慢|慢着|(?<![a-z])hold|(?:缓一?缓|[缓压搁停等][一两]?[缓压搁停等下会天]儿?|放一?放|先[缓压搁放停撂扣留]着?){_END}"
    "|[压拦摁扣挡刹][住下]|[按截]住|[拦截追]回"
    f"|(?:先|暂时?|暂且|还)(?:别|不|甭)(?:{_GO}|[要用]?{_END})|(?:别|不要|不能|不该|不许)(?:让[它他这那][^,]{{0,4}})?{_GO}"
    "|(?:等|待|让)(?:我|数|核|确认|改)[^,]{0,10},?再[说发寄送]|等我的?(?:消息|通知|信儿?)"
    "|(?:[核对改查看审认][完好过]了?|回头|改天|晚[点些]|迟[点些]|过会儿?|待会儿?)再[说发寄送]"
    "|(?:[明后][天早]|[上下]午|晚上|[点周号][半一二三四五]?)再[发寄]"
)
# A question, or a plea to go on: 怎么还不发, 先别停.
_IS_NO_STOP = re.compile("[吗么?]|怎|咋|为啥|多久|(?:别|不[用要必]?|甭)再?(?:[停等缓压拦]|取消)|快点|赶紧[发寄]")
_URGES = re.compile(
    "(?:别|不要|不能)[发寄送](?:[错漏重]|得?太[晚迟])|(?:^|[你了])还不[发寄]|不[用必](?:暂缓|缓|等(?:[^,]{0,10}再[说发寄送])?)"
)
_HESITATES = re.compile("[别甭勿缓停撤慢]|不(?!错|好意思|客气)|[等待]|再[说发寄]|[错误]了|有[误错]|(?<!没)有问题|算了")

_POLITE = "(?:好的?|行|可以|没问题|ok|嗯+|看过了|那就?|我这?边?|已经?|都|全部|这[个条]|刚才那个|[ ,.!])*"
_VERDICT = re.compile(
    f"{_POLITE}(?:(?P<no>不同意|不批准?|拒绝|驳回)|同意|批准?|准予?|(?:审[批核])?通过|放行)"
    f"(?:[发寄]送?|出去|执行|[了吧啊 ,.!]|可以|你|[他她]们?|{_POLITE}$)+"
)


def postpones(text: str) -> bool:
    """那封先压一压, 等我核完再说. It is for words that are no request."""
    words = clean(text[: MAX_LENGTH + 1])
    return (
        len(words) <= MAX_LENGTH and bool(_POSTPONES.search(words)) and not (_IS_NO_STOP.search(words) or urges(words))
    )


def urges(text: str) -> bool:
    """别发漏了 and 你还不发 want it sent, unless other words hold it back."""
    rest, found = _URGES.subn("", clean(text))
    return bool(found) and not re.search("[别甭不停撤]|算了|取消", rest) and not _POSTPONES.search(rest)


def hesitates(text: str) -> bool:
    """Anything negative. That is too little to act on, and enough to ask."""
    return postpones(text) or bool(_HESITATES.search(clean(text)))


def verdict_in(text: str) -> Literal["批准", "拒绝"] | None:
    """What an approver says to a card."""
    found = _VERDICT.fullmatch(clean(text)) if len(text) <= 20 else None
    return None if not found else "拒绝" if found["no"] else "批准"
