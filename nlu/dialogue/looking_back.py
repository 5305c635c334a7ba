"""A message about the request before it that changes nothing: a question, or a second thought after a cancel."""

import re

from nlu.dialogue import inquiries
from nlu.dialogue.context import Context
from nlu.dialogue.deciding import Decider
from nlu.dialogue.declining import finds_fault
from nlu.dialogue.describing import describe
from nlu.dialogue.followups import follows
from nlu.facts import ASIDE, MEASURE, SOURCES, TEXT, TIME, Fact, of
from nlu.grammar.hearing import Heard
from nlu.reading import Reading
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

_AFTER_ALL = re.compile(
    "(?:[^,]{0,10}(?:好|恢复|可以|没事)了,)?(?:算了,?|那|刚才|[那这]个|的|你)*"
    "(?:(?:还是|重新|再|继续|接着|可以|现在就?)+[发办做跑来]|重[发来]|(?:现在)?再试试?)"
    "(?:出去|一?[下次遍]|[了吧啊 .!])*"
)
_LEAVE_IT = re.compile("算了[ ,]*(?:就|还是|先)+(?:这样|照旧|按原来的|不改了)[吧 .]*")
_NOW_INSTEAD = re.compile("(?:不用?等了,|别等了,|算了,)(?:还是|那|就)*现在就?发吧?|(?:还是|改成)现在就?发吧?")


def looked_back(text: str, tokens: list[Token], context: Context, decider: Decider) -> Reading | None:
    """For words that would otherwise be read as a request."""
    if context.gap and context.gap.slot == TEXT:
        return None
    is_for_a_result = inquiries.asks_for_a_result(text) or inquiries.points_at_anothers(tokens, context)
    if is_for_a_result or inquiries.urges(text, context):
        return status(text, context, decider)
    if reply := inquiries.differences(text, context) or inquiries.basis(text, tokens, context, decider.scene):
        context = context.but(passed_over=text[:30]) if finds_fault(text) else context
        return decider.reading("none", context, text=reply)
    if context.standing and context.state == "started" and _NOW_INSTEAD.fullmatch(clean(text)):
        reply = "它已经定了时间，现在再发就是两份。要改成现在，请先说“取消”，再说“现在发”。"
        return decider.reading("none", context, text=reply)
    if context.standing and context.state == "started" and _LEAVE_IT.fullmatch(clean(text)):
        return decider.reading("none", context, text="好的，不动它。")
    if context.called_off and _AFTER_ALL.fullmatch(clean(text)):
        context = _called_off(context)
        facts = [fact for fact in context.facts if fact.slot != TIME or "现在" not in text]
        return decider.decide(context.but(facts=facts), set())
    return None


def status(text: str, context: Context, decider: Decider) -> Reading:
    if context.state in ("asked", "confirming") and inquiries.asks_if_sent(text):
        question = context.gap.question if context.gap else f"要{describe(context.steps, decider.scene.skills)}吗？"
        if context.gap or not of(context.facts, TIME):
            return decider.reading("none", context, text=f"还没有办，我在等你回答：{question}")
    if context.state == "confirming":  # A 好的 would now be to the answer.
        context = context.but(state="interrupted")
    elif context.state == "started" and inquiries.points_at_a_result(text):
        context = context.but(passed_over=text[:30])
    elif context.state == "started" and context.standing and re.search("[设定改]好|会发", text):
        return decider.reading("control", context, control="schedules")
    return decider.reading("control", context, control="status")


def revived(heard: Heard, context: Context, scene: Scene) -> Context:
    """是12月的, just after a cancel, corrects what was cancelled."""
    if not context.called_off or of(context.called_off, TIME) or of(heard.facts, *SOURCES, MEASURE):
        return context
    return earlier if follows(heard, earlier := _called_off(context), scene) else context


def _called_off(context: Context) -> Context:
    """The cancel may have come too late, so whatever is made of the request needs a yes."""
    doubt = Fact(slot=ASIDE, doubt="这件事刚才取消过", job=context.called_off[-1].job)
    return context.cleared().but(facts=[*context.called_off, doubt], state="declined")
