"""A message that pauses, deletes or otherwise steers a schedule, in its conversation."""

import re
from collections.abc import Callable
from dataclasses import replace

from nlu.dialogue import answers
from nlu.dialogue.context import Context
from nlu.dialogue.datasets import datasets_in
from nlu.dialogue.deciding import Decider
from nlu.dialogue.revising import may_name_its_time
from nlu.dialogue.watching import is_watch
from nlu.facts import MAIL, POST, RECIPIENTS, REMIND, TIME, TODAY, Fact, Slot, about, of, plugins_in, revised
from nlu.grammar import steering as grammar
from nlu.grammar.controls import control_in
from nlu.grammar.hearing import Heard
from nlu.grammar.provisos import without_reasons
from nlu.reading import Control, Reading, Shown, Steering
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.tagging import Token
from skills.workspace import Workspace

_ALARM = re.compile("[预告]警")
_TRIES_IT = re.compile("[那你]?(?:先|现在)+[跑发试来]一?[次遍下回](?:给?我?[看试瞧]+(?:效果)?)?[吧 .]*")
_NO_LONGER = re.compile("把?(?P<which>[^,]{2,12}?(?:那[个条]|的))就?(?:不用|不要|取消|删掉?|去掉)了?[吧 .]*")
_SWAP = re.compile(
    "(?:以后|今后)?(?:不用|不要|别)再?发[给到]?(?P<old>[^了，,]+)了?[，, ]+"
    "(?:改成?|换成)?发[给到]?(?P<new>[^，,]+?)[吧。]*"
)


def steered(
    text: str, context: Context, decider: Decider, tag: Callable[[str], list[Token]], hear: Callable[[str], Heard]
) -> Reading | None:
    shown, is_settled = context.shown, context.standing and context.state == "started"
    is_spared = grammar.spares_one(text) or (is_settled and grammar.leaves_it(text))
    if is_spared or (shown.question and answers.says_no(tag(text))):
        return decider.reading("none", context.but(shown=Shown()), text="好的，不动它。")
    if shown.offered and answers.says_yes(tag(text)):
        text = grammar.answered(shown.question, shown.offered)
    words = without_reasons(text)
    steering = _steering_in(words, context, may_point=False)
    # 预警 and 那个 mean a rule or a schedule only where no data set or plugin has a claim on them.
    if not steering and not any(token.senses and _ALARM.search(token.text) for token in tag(text)):
        named = _ALARM.sub("规则", words)
        if named != words and grammar.asks_for_the_list(named):
            return decider.reading("control", context, control="schedules")
        steering = _steering_in(named, context, may_point=bool(is_settled or not context.facts))
        steering = steering if steering and not plugins_in(hear(text).facts) else None
    if not steering and is_settled:
        steering = _retiming_another(words, context, decider.scene, tag)
    has_changed = shown.steered or (context.is_revised and context.state == "started")
    if not steering and has_changed and control_in(tag(text), after_request=False) == "undo":
        steering = Steering("undo", "", shown.steered)
    if not steering and (firing := grammar.firing_in(text)) and re.search("[日周月]报$", firing.which):
        steering = firing
    if not steering and not context.facts and grammar.calls_off_a_report(text):
        steering = Steering("delete", text, is_doubtful=True)
    # After a list, 暂停定时任务 need not mean the one that was made last.
    key = context.standing if len(shown.listed) < 2 else ""
    return _reading(replace(steering, key=key), context, decider) if steering else None


def _steering_in(text: str, context: Context, *, may_point: bool) -> Steering | None:
    return (
        _skipping(text, context)
        or grammar.pointing_in(text, context.shown)
        or grammar.steering_in(text, is_at_hand=bool(context.standing), may_point=may_point)
    )


def _retiming_another(text: str, context: Context, scene: Scene, tag: Callable[[str], list[Token]]) -> Steering | None:
    """开会的改到四点, when the one at hand is about something else."""
    steering = grammar.retiming_in(text)
    if not steering or any(steering.which in fact.words for fact in context.facts):
        return None
    tokens = [
        token for token in tag(steering.which) if not token.soft and not token.has("that", "earlier", "me", "you")
    ]
    if any(token.has("time") for token in tokens) and may_name_its_time(steering.which, context.facts, scene):
        return None
    names = any(token.has("purpose", "dataset", "ordinal", "clock") for token in tokens) or (
        tokens and f"{steering.which}的" in text
    )
    return steering if names else None


def _skipping(text: str, context: Context) -> Steering | None:
    if (steering := grammar.skipping_in(text)) is None or (context.waiting and not steering.numbers):
        return None
    if not steering.which and context.shown.steered:
        return replace(steering, numbers=context.shown.steered)
    if steering.numbers or context.standing or (steering.which and not context.facts):
        return steering
    # After other work, 今天的不用发了 is about that. With none, 今天先不发 may be about anything.
    is_likely = re.search("[明后下]|跳过" if context.facts else "的|跳过", text)
    return replace(steering, is_doubtful=True) if is_likely else None


def as_last_resort(text: str, context: Context, decider: Decider) -> Reading | None:
    """For words that are no request of their own."""
    steering, words = grammar.firing_in(text), clean(text)
    if not steering and context.standing and _TRIES_IT.fullmatch(words):
        return _reading(Steering("fire", "", key=context.standing, is_doubtful=True), context, decider)
    if not steering and of(context.facts, TIME) and (found := _NO_LONGER.fullmatch(words)):
        steering = Steering("delete", found["which"])
    return _reading(steering, context, decider) if steering else None


def of_the_draft(text: str, context: Context) -> str:
    """把刚才那条规则改成20%, said of one that still waits for its yes, is 改成20%."""
    steering = grammar.steering_in(text, is_at_hand=True) if context.waiting and is_watch(context.facts) else None
    is_meant = steering and steering.verb == "change" and re.fullmatch("(刚[才刚])?[的这那个条]*规则", steering.which)
    return steering.rest if steering and is_meant else text


def stopped(text: str, context: Context, decider: Decider) -> Reading | None:
    """For 算了 and the like, which after a change may take back only that."""
    if (steering := grammar.stopping_in(text)) is None:
        return None
    is_doubtful = steering.is_doubtful or (context.is_revised and not re.search("删|停|定时|提醒", text))
    key = "" if re.search("留着|保留", text) else context.standing  # The one at hand may be what is kept.
    return _reading(replace(steering, key=key, is_doubtful=is_doubtful), context, decider)


def adds_another(heard: Heard, context: Context) -> bool:
    """下午三点也提醒一下, said of one that happens once, whose time is pinned with its year."""
    is_once = any(re.match(r"\d{4}年", fact.words) for fact in of(context.facts, TIME))
    adds = heard.phrase.has("also | time then remind") and not heard.phrase.has("instead")
    return bool(context.standing and is_once and adds and of(heard.facts, TIME))


def restates(heard: Heard, context: Context) -> bool:
    """不对，明天十点提醒我开会 takes the place of the one just made."""
    corrects = heard.corrects or heard.phrase.has("^ instead")
    is_timed = any(fact.words and TODAY not in fact.options for fact in of(heard.facts, TIME))
    is_alike = bool(about(heard.facts, REMIND)) == bool(about(context.facts, REMIND))
    return bool(context.standing) and corrects and is_timed and is_alike


def swapped(text: str, context: Context, hear: Callable[[str], Heard]) -> list[Fact] | None:
    """别发运营群了，改发管理群 leaves any other recipient as it is."""
    if not context.standing or not (found := _SWAP.fullmatch(text)):
        return None
    old, new = (hear(f"发给{found[part]}").facts for part in ("old", "new"))
    gone = [fact.options for fact in old]
    kept = [fact for fact in context.facts if fact.slot not in RECIPIENTS or fact.options not in gone]
    is_plain = new and of([*old, *new], *RECIPIENTS) == [*old, *new]
    if not is_plain or len(kept) + len(old) != len(context.facts):
        return None
    return [*(fact for fact in kept if fact.slot not in (Slot(MAIL), Slot(POST))), *new]


def without_recipients(heard: Heard, context: Context) -> list[Fact] | None:
    """不用发给李总了 ends nothing while someone else still gets it."""
    named = of(heard.facts, *RECIPIENTS)
    if not context.standing or not named or any(fact.mode != "drop" for fact in named):
        return None
    facts = revised(context.facts, named)
    left = [fact for fact in of(facts, *RECIPIENTS) if fact.mode != "drop"]
    return facts if left and len(left) < len(of(context.facts, *RECIPIENTS)) else None


def spares_a_stranger(tokens: list[Token], context: Context, workspace: Workspace) -> bool:
    """管理群就别发了 calls nothing off if it went to another group, nor 领料就别发了 if other data went."""
    data = {name for token in tokens for name in token.senses.get("dataset", ())}
    if data and (at_hand := datasets_in(context.facts)) and data.isdisjoint(at_hand):
        return True
    named = [name for token in tokens for tag in ("contact", "group") for name in token.senses.get(tag, ())]
    known = [name for fact in of(context.facts, *RECIPIENTS) for name in fact.options]
    return bool(named and known) and {*named, *workspace.receivers(named)}.isdisjoint(workspace.receivers(known))


def _reading(steering: Steering, context: Context, decider: Decider) -> Reading:
    control: Control = "unschedule" if steering.verb in ("delete", "pause", "skip") else "schedules"
    # Once the talk has turned to another, 算了 and 改成十点 must not reach the one before.
    has_turned = context.standing and not grammar.is_about_the_one_at_hand(steering)
    kept = context.cleared() if steering.verb in ("delete", "undo") or has_turned else context
    if (
        steering.verb == "delete"
        and context.standing
        and not steering.numbers
        and re.fullmatch("取消|算了", steering.which)
    ):
        kept = context.cancelled()
    kept = kept.but(shown=Shown(context.shown.listed), expires=context.expires)
    return decider.reading("control", kept, control=control, steering=steering)
