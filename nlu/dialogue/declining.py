"""The reply to a message that asks for nothing, or for nothing that can be done."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from nlu.dialogue import answers
from nlu.dialogue.context import Context
from nlu.dialogue.deciding import Decider
from nlu.dialogue.draft import LEFT_OUT
from nlu.dialogue.suggestions import nearest
from nlu.facts import ASIDE, MEASURE, RECIPIENTS, SOURCES, TIME, UNCLEAR, Fact, of
from nlu.grammar.formats import unmade_format
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import Phrase, said
from nlu.reading import Choice, Reading
from nlu.words.amounts import sizes_in
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

MAX_FACTS = 200
MAX_NAMED = 20
MAX_DOUBTS = 2
WONT = "好的，我不会去做。"
NO_SIZES = "“{}”这个条件我不会筛，这件事没有办。我会按一列的大小筛，比如“金额大于1万的”“1万到5万之间的”。"

_SIGNS_OFF = re.compile(
    "(?:(?:好[的了]?|行了?|那|ok),?)*(?:暂时|今天)?(?:没有?(?:别的|其他的?)?事?了|就这些|[先就]+到这[儿里]?|先这样|(?<=今天)就这样)"
    "(?:[吧了啦 ,.!]|谢谢|辛苦|下班|明天见)*"
)
_FAULTS = re.compile("(?<!没)有(?:问题|误|错)|对不上|不太?对|糟糕|难看")
_PLAINLY_ORDERS = "(^ | stop/space) filler/you/then/time* (please/ba/to) !already/earlier/self/le/guo/stop+ ($ | stop)"
_MAY_CHANGE = "value/dimension/measure/time/number/top/order/only/except/by/instead/compare/duplicate/sorry"
_MAY_ASK = "amount/fetch/make/which/report/data/detail/dataset | ne $"


def size_in(heard: Heard, *, is_request: bool) -> str | None:
    """The words of a condition on an amount that could not be read, in a message that asks for rows."""
    size = next((fact.words for fact in of(heard.facts, UNCLEAR) if sizes_in(clean(fact.words))), None)
    return size if is_request or (heard.acts and of(heard.facts, *SOURCES, MEASURE)) else None


def signs_off(text: str) -> bool:
    return _SIGNS_OFF.fullmatch(clean(text)) is not None


def finds_fault(text: str) -> bool:
    return _FAULTS.search(text) is not None


def unheard_in(heard: Heard, reading: Reading, before: Context) -> list[str]:
    """The words that were not understood, if the plan without them is plainly not what was said."""
    left_out = "".join(each for each in reading.text.split("。") if each.endswith(LEFT_OUT))
    words = [each for each in dict.fromkeys(fact.words for fact in heard.facts) if f"“{each}”" in left_out]
    if reading.decision != "confirm" or reading.watch or not words:
        return []
    is_same = [(s.skill, s.params) for s in reading.steps] == [(s.skill, s.params) for s in before.steps]
    changes_nothing = is_same and not of(heard.facts, TIME, *RECIPIENTS)
    return words if changes_nothing or reading.text.partition("你是想")[0].count("。") > MAX_DOUBTS else []


def declined(
    tokens: list[Token],
    heard: Heard,
    context: Context,
    decider: Decider,
    examples: Callable[[], list[str]],
    unheard: Sequence[str] = (),
) -> Reading:
    phrase = Phrase(tokens)
    is_empty = not phrase.has("!yes/stop/space/le/de/opinion")
    if context.state == "started" and (not is_empty or finds_fault(said(tokens))):
        context = context.but(passed_over=said(tokens)[:30])
    if heard.refuses and not unheard:
        standing = "定时任务还是照常，要停请说“暂停定时任务”。" if phrase.has("time") else ""
        return decider.reading("none", context, text=WONT + standing)
    if wanted := unmade_format(tokens):
        text = f"我做不了 {wanted[0]}，这件事没有办。我能把数据做成 Excel 报表（带图表），可以再用 WPS 或 Excel 另存。"
        has_data = context.facts or of(heard.facts, *SOURCES, MEASURE)
        return decider.reading(
            "none", context, text=text, choices=[Choice("做成 Excel", wanted[1])] if has_data else []
        )
    if answers.says_no(tokens):
        return decider.reading("none", context, text="好的，有事再叫我。")
    if is_empty and context.state == "asked":
        return replace(decider.decide(context, set()), answers=True)  # 好的 settles nothing, so it is asked again.
    if is_empty or signs_off(said(tokens)):
        text = "好的，有事再叫我。" if context.facts else "我在，要办什么直接说。不清楚可以说“帮助”。"
        # 你好 and 谢谢 are no request. 老规矩 may be one that can be taught.
        missed = any(token.soft and len(token.text) > 2 for token in tokens)
        return decider.reading("none", context, text=text, missed=missed)
    choices = nearest(tokens, examples())
    unsure = not heard.chats or bool(heard.orders) or Phrase(tokens, with_soft=True).has(_PLAINLY_ORDERS)
    text = "这件事我还不会做，或者没听懂。" if unsure else "这句话我没有当成要办的事。"
    text += "我可以做这些：" if choices else "说“帮助”可以看我会做什么。"
    if (
        phrase.has("^ time .* amount ne? stop? $")
        and not phrase.has("dataset/measure")
        and decider.scene.visible_datasets
    ):
        text = f"不知道这个数在哪份数据里。我在这里能查的有：{'、'.join(decider.scene.visible_datasets[:MAX_NAMED])}。"
    if unheard:
        text, choices, unsure = f"没听懂“{'”“'.join(unheard)}”，所以这句话我没有办。请换个说法。", [], True
    if context.facts and (phrase.has(_MAY_CHANGE) or (phrase.has(_MAY_ASK) and not phrase.has("opinion"))):
        # It may have been meant to change or replace the request, so what is sent next must be seen first.
        doubt = Fact(slot=ASIDE, doubt=f"刚才的“{said(tokens)[:30]}”我没有照做", job=context.facts[-1].job)
        context = context.but(facts=[*context.facts[:MAX_FACTS], doubt])
    if context.state == "confirming":
        # A 好的 after some other talk need not mean this request. Its buttons still work.
        context = context.but(state="interrupted")
    return decider.reading("none", context, text=text, choices=choices, unsure=unsure, missed=True)
