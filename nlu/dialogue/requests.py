"""An order, merged into the request at hand or begun as a new one, and then decided."""

from collections.abc import Sequence
from dataclasses import replace

from nlu import facts as slots
from nlu.dialogue import steering, watching
from nlu.dialogue.carrying import carried_on, started_afresh
from nlu.dialogue.context import Context
from nlu.dialogue.datasets import of_the_data_at_hand
from nlu.dialogue.deciding import Decider
from nlu.dialogue.followups import follows
from nlu.dialogue.relevance import is_request
from nlu.facts import DELIVERIES, HOLD, SOURCES, TIME, Fact, about, of, plugins_in, revised
from nlu.grammar.hearing import Heard
from nlu.reading import Reading

_RESENDS = "again/then send $ | send corrected $"
_AMENDS = "instead/also/add/cc"
_FIGURES = (slots.PERIOD, slots.WHERE, slots.BY, slots.MEASURE, *SOURCES)


def requested(heard: Heard, context: Context, decider: Decider, note: Sequence[Fact] = ()) -> Reading | None:
    scene, preferences = decider.scene, decider.preferences
    if watching.is_watch(context.facts) and (reading := _rule_change(heard, context, decider)):
        return reading
    context = context.cleared() if watching.is_watch(context.facts) else context
    heard = replace(heard, facts=of_the_data_at_hand(heard.facts, context.facts, scene))
    carries_on = follows(heard, context, scene)
    if not is_request(heard, follows=carries_on):
        return None
    if all(fact.slot == HOLD for fact in heard.facts) and heard.facts and not context.waiting:
        return None  # 我先看看, when nothing is about to be sent
    asked_for = {fact.slot.skill for fact in heard.facts if fact.slot != slots.CC and fact.mode != "drop"}
    heard = replace(heard, facts=[*heard.facts, *(fact.but(job=heard.facts[-1].job) for fact in note)])
    if carries_on and steering.adds_another(heard, context):
        context = context.but(standing="", state="idle")
        heard = replace(heard, facts=[fact.but(mode="set") if fact.slot == TIME else fact for fact in heard.facts])
    if not carries_on:
        fresh = context.cleared().but(standing=context.standing if steering.restates(heard, context) else "")
        return decided(preferences.applied(started_afresh(heard, context, scene), scene), fresh, decider, asked_for)
    facts = carried_on(replace(heard, facts=preferences.applied(heard.facts, scene)), context, scene)
    if heard.corrects:
        preferences.learn_correction(context.facts, facts, scene)
    if heard.phrase.has("redo/refresh/corrected | again make/fetch/tidy/summarize"):
        context = context.but(started=[])
    if of(heard.facts, TIME) and of(heard.facts, slots.Slot(slots.MAIL)) and not of(context.facts, TIME):
        asked_for |= set(DELIVERIES)  # 以后每周一都这样发
    elif (heard.corrects or of(heard.facts, slots.WHERE)) and heard.phrase.has(_RESENDS):
        asked_for |= set(DELIVERIES)  # 不对，是按品类，重新发一份
    elif not of(heard.facts, slots.TO, slots.GROUP):
        asked_for -= set(DELIVERIES)
    if of(heard.facts, TIME) and not about(context.facts, *DELIVERIES) and not of(facts, *slots.RECIPIENTS):
        repeats = heard.phrase.has("recurring") or context.standing  # To this chat, as before.
        facts = [fact for fact in facts if fact.slot != slots.Slot(slots.MAIL) or not repeats]
    if context.standing and context.state == "started" and not _plainly_amends(heard):
        facts = [*facts, Fact(slot=slots.ASIDE, doubt="这会改掉刚才定好的那件事", job=facts[-1].job)]
    if context.state == "holding" and about(heard.facts, *DELIVERIES):
        facts = [fact for fact in facts if fact.slot != HOLD or fact in heard.facts]
    reading = decided(facts, context, decider, asked_for)
    return replace(reading, answers=context.waiting and (heard.corrects or context.state == "asked"))


def _rule_change(heard: Heard, context: Context, decider: Decider) -> Reading | None:
    """发给李总 or 只看天猫, said of a rule. A question, or a request with a period or a text, is its own."""
    if about(heard.facts, slots.REMIND) and not of(heard.facts, slots.WHO):
        return None
    if plugins_in(heard.facts) or heard.phrase.has("url/feed/amount/order/reconcile/who"):
        return None
    is_about_it = context.waiting or heard.corrects or heard.phrase.has(f"{_AMENDS}/only/except")
    if not is_about_it or of(heard.facts, slots.PERIOD, slots.TEXT) or not is_request(heard, follows=True):
        return None
    kept = context.facts
    if of(heard.facts, *slots.RECIPIENTS) and not context.gap and not heard.phrase.has("also/add"):
        kept = [fact for fact in kept if fact.slot not in slots.RECIPIENTS or heard.refuses]
    if of(heard.facts, TIME) and not of(kept, TIME):
        kept = [*kept, Fact(slot=TIME, words="每天")]
    return decider.decide(context.but(facts=carried_on(heard, context.but(facts=kept), decider.scene)), set())


def decided(facts: list[Fact], context: Context, decider: Decider, asked_for: set[str]) -> Reading:
    if context.gap:
        decider.preferences.learn_name(context.gap, facts)
    if _is_unconfirmed(facts, context):
        facts = [*facts, Fact(slot=slots.ASIDE, doubt="其余照刚才说的", job=facts[-1].job)]
    return decider.decide(context.but(facts=facts), asked_for)


def withdrawn(heard: Heard, context: Context, decider: Decider) -> Reading:
    """不用抄送了 changes an open request, and 别发了 ends it."""
    drops = [fact for fact in heard.facts if fact.mode == "drop" and fact.slot.skill]
    minor = all(fact.slot == slots.CC or fact.slot.skill in (slots.CLEAN, slots.SUMMARIZE) for fact in drops)
    if not drops or not minor:
        return decider.reading("none", context.cleared(), text="好的，不做了。")
    return decided([fact for fact in revised(context.facts, drops) if fact not in drops], context, decider, set())


def _plainly_amends(heard: Heard) -> bool:
    """也发给李总 does. 京东的也看下 may be wanted only now."""
    if all(fact.slot == slots.PERIOD for fact in heard.facts):
        return False  # 改成月底 may say when, or which rows.
    adds = heard.phrase.has(_AMENDS) and not of(heard.facts, *_FIGURES)
    return heard.corrects or adds or heard.phrase.has("instead")


def _is_unconfirmed(facts: list[Fact], context: Context) -> bool:
    """A correction settles the doubt about what it corrects. It is no yes to the rest."""
    if context.state != "confirming":
        return context.state in ("interrupted", "declined")
    return context.adopted or any(fact not in facts for fact in of(context.facts, slots.UNCLEAR, slots.ASIDE))
