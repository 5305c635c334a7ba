"""Questions about what the bot has done or is doing. None of them runs or sends anything."""

import re
from collections.abc import Mapping

from nlu.dialogue.context import Context
from nlu.dialogue.datasets import datasets_in
from nlu.dialogue.describing import describe
from nlu.facts import FETCH, RECIPIENTS, RECONCILE, about, of
from nlu.grammar.patterns import Phrase, said
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

MAX_LENGTH = 60

_END = "[ ,.?!啊呀呢吧哈]*$"
_FOR_APPROVERS = re.compile("(?:啥|什么|哪些|有没?有?).{0,4}(?:等着?|要|需要|待)我来?(?:处理|批|审|确认|签)")
_PROGRESS = re.compile(
    "(?:发|寄|送|抄送)(?:[给到去了]{0,2})(?:谁|哪[个里儿去]?)|发的是(?:哪|什么|啥)|(?:什么时候|几点|啥时候)发的"
    r"|(?:发|批|办|做|弄)[^,]{0,4}了\?|(?:为什么|为啥|怎么|咋)还?(?:没|不|被)(?:有|给)?(?:通?过|批|拒|驳)|通过了[没吗]|才能?[批审]"
    "|没有?收到|收到了?[没吗]|没看到邮件|说没看[到见]|[发寄]了吧\\?"
    f"|(?:[发寄办做弄搞整跑导][完好妥成定]|出去|出来)[了啦]?(?:没有?|吗|么){_END}"
    f"|谁(?:来|能|可以)?(?:审批?|批)|[批审][^,]{{0,3}}(?:没有?|吗|么){_END}|还没有?(?:人)?[批审]|(?:为什么|为啥|怎么还?)要审?批"
    f"|(?:咋|怎么)(?:回事|了)|卡(?:住|了|着|在)|(?:成功|发出去|办好|发好)了吧|(?:为什么|为啥|怎么|咋)[又会]?(?:失败|没成|发不|没发)|(?:什么|啥)(?:情况|原因|问题){_END}"
)
_OF_SENDING = re.compile("发[给到出了过没]|收到|抄送")
_WHETHER = re.compile(f"^[^,提问]*([发批办做])没\\1[^,]{{0,4}}{_END}")
_URGES = re.compile(f"^(?:帮我|你|麻烦|再|去)*催(?:一?[下催])?[^,]{{0,5}}{_END}")
_EARLIER = "刚[才刚]?|之前|先前|早上|上午|上次|前面|[今昨前]天(?=[做出发跑算那])"
_WANTS_BACK = "在哪|哪[里儿]?去了|去哪|[放发]哪|找不[到着]|没找到|打不开|再(?:给|发给?)我|找出来|翻出来|还在[吗不]"
_AN_OLD_RESULT = re.compile(
    f"(?:{_EARLIER}).{{0,20}}(?:{_WANTS_BACK})|(?:结果|文件|[报的]表|表格|那[个份张]).{{0,2}}(?:(?!再){_WANTS_BACK})"
)
_POINTS = re.compile(f"(?:{_EARLIER}).{{0,8}}那[个份张]|发[给到].{{1,8}}的是(?:哪|什么|啥|多少)")
_THAT_COPY = re.compile("^.{2,8}那(?:[份张]|个报?表)")
_COVERS = re.compile(
    f"含不含|包不包[括含]|算没算|是不是(?:包[括含]|含)|有没有(?:算|包[括含]|扣|去掉|剔)"
    f"|(?:含|包括|算[进上在]|[扣剔去][掉除]|算了).{{0,8}}(?:吗|么|没有?|的吧){_END}"
)
_BASIS = re.compile(
    "(?:怎么|咋|如何)(?:算|统计|得)(?:出来)?的|(?:什么|啥|哪个)口径|口径是|(?:数|数据)(?:是从|是|从)?哪[里儿]?来的"
    "|(?:这|用的|算的|取的).{0,4}(?:哪个?|什么)(?:时间|时候|月|段|份|天)[^最]*$"
    f"|数[据字]?(?:好像|有点|是不是)?(?:不太?对|对不上|有问题)(?:劲|得上)?(?:{_END}|[吧啊]?,我[^,]{{0,4}}(?:算|记|看)[^,发]*$)"
)
_DIFFERENCES = re.compile(
    "^[^发给]*(?:(?:差|对不上|没对上)[^发给]*(?:哪|什么|啥)|(?:为什么|为啥|怎么)会?(?:差|对不上)|(?:几|多少)[笔条单](?:没对上|对不上))"
)
_WHY_IT_MOVED = re.compile(
    f"^[^,发批]*(?:为什么|为啥|怎么|咋)[^,发批]*[少低跌降掉差多高涨](?:了|得)?(?:这么多|那么多|这么厉害)?{_END}"
)
_POLITE = re.compile("能|可以|帮|麻烦|请")


def _has(pattern: re.Pattern[str], text: str) -> bool:
    return len(text) <= MAX_LENGTH and pattern.search(clean(text)) is not None


def asks_for_a_result(text: str) -> bool:
    """早上那份对账的表在哪"""
    return _has(_AN_OLD_RESULT, text) and not re.search("提醒|[:：]", text)


def points_at_a_result(text: str) -> bool:
    """For words that are no request. They may also say what to do with it: 晓东刚才那个表发我一份."""
    return asks_for_a_result(text) or _has(_POINTS, text) or _has(_THAT_COPY, text)


def points_at_anothers(tokens: list[Token], context: Context) -> bool:
    """李总那份 is not the result at hand, unless that went to him."""
    found = Phrase(tokens).find("^ (?P<name> contact&!dataset/value) earlier? de? that (?! room/group/mailbox/contact)")
    told = {name for fact in of(context.facts, *RECIPIENTS) for name in fact.options}
    return bool(found and told.isdisjoint(found["name"][0].senses["contact"]) and _has(_THAT_COPY, said(tokens)))


def urges(text: str, context: Context) -> bool:
    """催一下李总 and 邮件到底发没发 mail nothing."""
    hurries = _has(_URGES, text) and not re.search("[点天号周发]", text)
    return context.state == "started" and (hurries or _has(_WHETHER, text))


def asks_for_approvals(text: str) -> bool:
    return _has(_FOR_APPROVERS, text)


def asks_if_sent(text: str) -> bool:
    return _has(_OF_SENDING, text) and not points_at_a_result(text)


def asks_how_it_went(text: str, context: Context) -> bool:
    """For words that are no request. Most say too little, unless this person has asked for something here."""
    return asks_for_approvals(text) or (
        bool(context.last_id or context.facts) and (_has(_PROGRESS, text) or _has(_POINTS, text))
    )


def differences(text: str, context: Context) -> str | None:
    """The answer to 差的那几笔是哪些, after a reconciliation."""
    if context.state != "started" or not about(context.facts, RECONCILE) or not _has(_DIFFERENCES, text):
        return None
    return "对不上的每一笔都列在刚才的表格里，写着是哪边没有、差多少。要再看一遍可以说“刚才的表在哪”。"


def ways_to_explain(text: str, context: Context, scene: Scene) -> list[str]:
    """为什么比上个月少 has no answer here, but these sentences show where the change lies."""
    names = [name for name in datasets_in(context.facts) if name in scene.visible_datasets]
    if context.state != "started" or len(names) != 1 or context.standing or not _has(_WHY_IT_MOVED, text):
        return []
    if any(scene.has_effect(step.skill) for step in context.steps):
        return []  # They would offer to send again.
    way = "跌" if re.search("[少低跌降掉差]", text) else "涨"
    return [f"哪个{name}{way}得最多" for name in list(scene.workspace.datasets[names[0]].dimensions)[:3]]


def basis(text: str, tokens: list[Token], context: Context, scene: Scene) -> str | None:
    """The answer to 这个数含退款的吗 or 怎么算的, which must not be taken for a filter."""
    work = [step for step in context.steps if not scene.has_effect(step.skill)]
    fetches = [step.params for step in work if step.skill == FETCH]
    asks_if_covered = _has(_COVERS, text) and not _POLITE.search(text)
    if context.state not in ("started", "holding") or not fetches or not (asks_if_covered or _has(_BASIS, text)):
        return None
    if any(token.has("send", "cc", "remind") and not text.startswith("的是", token.end) for token in tokens):
        return None
    named = {
        (column, value)
        for token in tokens
        for dataset, column, value in token.senses.get("value", ())
        if asks_if_covered and dataset in datasets_in(context.facts)
    }
    verdicts, advice = [], "要换时间或者条件，直接告诉我。"
    formulas = [each for name in datasets_in(context.facts) for each in scene.workspace.datasets[name].formulas.items()]
    verdicts += [f"{name} = {formula}。" for name, formula in formulas if name in text]
    for column, value in sorted(named):
        is_in = any(
            value in _listed(each, "where", column, [value]) and value not in _listed(each, "exclude", column, [])
            for each in fetches
        )
        verdicts.append(f"{'含' if is_in else '不含'}{value}的。")
        advice = f"要去掉就说“不要{value}的”。" if is_in else f"要算进去就说“把{value}也加上”。"
    return f"{''.join(verdicts)}是这样算的：{describe(work, scene.skills)}。没有另加别的条件。\n{advice}"


def _listed(params: Mapping[str, object], name: str, column: str, default: list[str]) -> list[str]:
    filters = params.get(name)
    return list(filters.get(column, default)) if isinstance(filters, dict) else default
