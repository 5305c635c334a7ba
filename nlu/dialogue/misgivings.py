"""Why a message that reads as an order may not be one. Whatever it would send or change then waits for a yes."""

import re
from collections.abc import Callable
from dataclasses import replace

from nlu.dialogue.context import Context
from nlu.dialogue.inheriting import AN_EARLIER_ONE
from nlu.facts import BY, MEASURE, PERIOD, SOURCES, TEXT, WHERE, of, plugins_in
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import Phrase
from nlu.reading import Reading
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

_QUESTION = re.compile(r"(?:\?|[是对]吧|是不)[ ?!.]*$")
_POLITE = re.compile("(?:好|行|可以|成)(?:吗|么|嘛|不|不[好行])[ ?!.]*$|谢")
_SUGGESTS = re.compile("要不|不如")
_PROVIDED = re.compile("(?:没问题|没错|无误|同意|对|行|合适|有必要|需要)了?的话(?!再)")
_FAULTED = re.compile("(?:数[据字]?|表格?|结果)(?:好像|有点|还是?|也|都)?(?:不太?[对准全]|有误|有问题|错了)")
_APPROVES = re.compile("(?:好的?|我|[ ,])*(?:同意|批准|批了|审批通过|通过了?[ ,])")
_DEFERRED = re.compile("再(?:暂停|停|删|取消|关|恢复)(?!一[次遍])")
_OPTION = "contact/group/time/value/dataset"
_EITHER = f"{_OPTION} de? nevermind send/to* {_OPTION}"
_RELAYED = "^ contact&!dataset/value says"
_NAMES_ONE = re.compile("定时|任务|提醒|规则|[日周月]报|[预告]警")


def misgivings(text: str, tokens: list[Token], context: Context, hear: Callable[[str], Heard]) -> tuple[str, ...]:
    words, phrase = clean(text), Phrase(tokens)
    is_polite = _POLITE.search(words) or (any(token.has("please") for token in tokens) and not _SUGGESTS.search(words))
    signs = {
        "不确定你是在问，还是要我去办": _QUESTION.search(words) and not is_polite,
        "不确定你选的是哪一个": "还是" in words and "吧" not in words and phrase.has(_EITHER),
        "你说的前提我判断不了": _PROVIDED.search(words),
        "你说数据不对，这份还没有改过": context.facts and _FAULTED.search(words) and not _mends(hear(text)),
        "这像是在批别人的申请，而这件是你自己的事": context.facts and _APPROVES.match(words),
        "这像是在转述别人的话": context.facts and phrase.has(_RELAYED) and not of(hear(text).facts, *SOURCES),
    }
    found = tuple(doubt for doubt, applies in signs.items() if applies)
    return () if found and _carries_a_text(context, hear(text)) else found


def _mends(heard: Heard) -> bool:
    """数不对，换成上周的 and 数不对，重新跑 do not send the same figures."""
    changes = of(heard.facts, *SOURCES, PERIOD, WHERE, BY, MEASURE)
    return bool(changes) or heard.phrase.has("redo/refresh/corrected/again")


def _carries_a_text(context: Context, heard: Heard) -> bool:
    """The question in 提醒我问问货到了没？ belongs to the reminder."""
    return bool(of(heard.facts, TEXT) or plugins_in(heard.facts) or (context.gap and context.gap.slot == TEXT))


def with_care(reading: Reading, text: str, context: Context, doubts: tuple[str, ...]) -> Reading:
    """The same for steering a schedule. After other talk, 取消吧 need not mean the one at hand."""
    if (steering := reading.steering) is None:
        return reading
    has_moved_on = context.passed_over and not _NAMES_ONE.search(text)
    may_be_another = steering.key and not steering.numbers and (has_moved_on or AN_EARLIER_ONE.search(text))
    is_for_later = not steering.rest and _DEFERRED.search(text) and not re.match("[那请你]?再", text)  # 以后再停
    if not (doubts or may_be_another or is_for_later):
        return reading
    # The button says `rest` again, and must not be a question too.
    rest = re.sub("(?:[?？!！。，, ]|[是对]吧|是不)+$", "", steering.rest)
    key = "" if may_be_another else steering.key
    return replace(reading, steering=replace(steering, key=key, rest=rest, is_doubtful=True))
