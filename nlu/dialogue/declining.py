"""The reply to a message that asks for nothing, or for nothing that can be done."""

import re
from collections.abc import Callable
from dataclasses import replace

from nlu.dialogue import answers
from nlu.dialogue.context import Context
from nlu.dialogue.deciding import Decider
from nlu.dialogue.suggestions import nearest
from nlu.facts import ASIDE, SOURCES, UNCLEAR, Fact, of
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import Phrase, said
from nlu.reading import Reading
from nlu.words.tagging import Token

MAX_FACTS = 200
NO_SIZES = "我还不会按数值大小筛选（“{}”），这件事没有办。可以去掉这个条件，让我导出明细，再在表格里筛。"

_SIZE = re.compile(
    r"(?:[大小高低多少]于|超过|不[到足满]|[<>≥≤])\D{0,2}[\d一二两三四五六七八九十]|[\d十百千万][元块件]?以[上下]"
)
_FAULTS = re.compile("(?<!没)有(?:问题|误|错)|对不上|糟糕|难看")
_WHICH_BY_SIZE = "dataset/measure (?P<size> condition number) unknown/unit? de .* which/amount/fetch"
_PLAINLY_ORDERS = "(^ | stop/space) filler/you/then/time* (please/ba/to) !already/earlier/self/le/guo/stop+ ($ | stop)"
_MAY_CHANGE = "value/dimension/measure/time/number/top/order/only/except/by/instead/compare/duplicate/sorry"
_MAY_ASK = "amount/fetch/make/which/report/data/detail/dataset | ne $"
_AN_OLD_RESULT = "earlier .* that/report/data .* (to me | send/fetch) $"


def size_in(tokens: list[Token], heard: Heard, *, is_request: bool) -> str | None:
    """The words of a condition on an amount, in a message that asks for rows."""
    size = next((fact.words for fact in of(heard.facts, UNCLEAR) if _SIZE.search(fact.words)), None)
    if size and (is_request or (heard.acts and of(heard.facts, *SOURCES))):
        return size
    found = None if is_request else Phrase(tokens).find(_WHICH_BY_SIZE)
    return said(found["size"]) if found else None


def declined(
    tokens: list[Token], heard: Heard, context: Context, decider: Decider, examples: Callable[[], list[str]]
) -> Reading:
    phrase = Phrase(tokens)
    is_empty = not phrase.has("!yes/stop/space/le/de/opinion")
    if context.state == "started" and (not is_empty or _FAULTS.search(said(tokens))):
        context = context.but(passed_over=said(tokens)[:30])
    if heard.refuses:
        standing = "定时任务还是照常，要停请说“暂停定时任务”。" if phrase.has("time") else ""
        return decider.reading("none", context, text="好的，我不会去做。" + standing)
    if answers.says_no(tokens):
        return decider.reading("none", context, text="好的，有事再叫我。")
    if is_empty and context.state == "asked":
        return replace(decider.decide(context, set()), answers=True)  # 好的 settles nothing, so it is asked again.
    if is_empty:
        text = "好的，有事再叫我。" if context.facts else "我在，要办什么直接说。不清楚可以说“帮助”。"
        # 你好 and 谢谢 are no request. 老规矩 may be one that can be taught.
        missed = any(token.soft and len(token.text) > 2 for token in tokens)
        return decider.reading("none", context, text=text, missed=missed)
    choices = nearest(tokens, examples())
    unsure = not heard.chats or bool(heard.orders) or Phrase(tokens, with_soft=True).has(_PLAINLY_ORDERS)
    text = "这件事我还不会做，或者没听懂。" if unsure else "这句话我没有当成要办的事。"
    text += "我可以做这些：" if choices else "说“帮助”可以看我会做什么。"
    if phrase.has(_AN_OLD_RESULT):
        text, choices = "我不确定是哪一份。请引用我当时发的那条消息再说一次，或者告诉我要什么数据。", []
    if context.facts and (phrase.has(_MAY_CHANGE) or (phrase.has(_MAY_ASK) and not phrase.has("opinion"))):
        # It may have been meant to change or replace the request, so what is sent next must be seen first.
        doubt = Fact(slot=ASIDE, doubt=f"刚才的“{said(tokens)[:30]}”我没有照做", job=context.facts[-1].job)
        context = context.but(facts=[*context.facts[:MAX_FACTS], doubt])
    if context.state == "confirming":
        # A 好的 after some other talk need not mean this request. Its buttons still work.
        context = context.but(state="interrupted")
    return decider.reading("none", context, text=text, choices=choices, unsure=unsure, missed=True)
