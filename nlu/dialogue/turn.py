"""One message in its conversation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from nlu import facts as slots
from nlu.dialogue import answers, inquiries, looking_back, rephrasing, revising, steering, watching
from nlu.dialogue.context import LIFETIME, Context
from nlu.dialogue.deciding import Decider
from nlu.dialogue.declining import NO_SIZES, declined, signs_off, size_in, unheard_in
from nlu.dialogue.followups import follows
from nlu.dialogue.misgivings import misgivings, with_care
from nlu.dialogue.relevance import is_request
from nlu.dialogue.requests import decided, requested, withdrawn
from nlu.facts import DELIVERIES, HOLD, SOURCES, TIME, Fact, about, of, plugins_in, revised
from nlu.grammar.conditions import supposing_in
from nlu.grammar.controls import control_in
from nlu.grammar.hearing import Heard, hear
from nlu.grammar.patterns import Phrase
from nlu.grammar.provisos import without_bounds, without_reasons, without_waiting
from nlu.grammar.stances import urges, verdict_in
from nlu.grammar.steering import asks_for_the_list, asks_if_done, changes
from nlu.grammar.templates import Templates
from nlu.reading import Choice, Control, Reading, Shown
from nlu.scene import Scene
from nlu.words.tagging import Token

_NO_SUCH_RULE = (
    "这条规则没有设上。聊天里能设的是盯着每天的数、到了条件发消息，比如“如果哪个渠道销售额低于一万就提醒我”；"
    "逐笔判断或者要办别的事，请管理员在控制台的“规则”里设。"
)
_CORRECTS = "^ filler/stop* (sorry | instead | no/not stop) !also/add/cc* $"
_AFTER_ALL = "^ that/earlier+ nevermind send/task/make $"


@dataclass(frozen=True)
class Turn:
    scene: Scene
    context: Context
    decider: Decider
    templates: Templates
    tag: Callable[[str], list[Token]]
    examples: Callable[[], list[str]]

    def read(self, text: str) -> Reading:
        text, ticket = answers.without_ticket(text)
        if ticket and ticket != self.context.ticket:
            return self._nothing("这个问题已经过期，或者不是问你的。请把要做的事再说一遍。")
        if verdict_in(text) == "批准" and not self.context.gap:
            return self.decider.unapproved(self.context)
        text = rephrasing.rephrased(steering.of_the_draft(text, self.context), self.context, self.tag)
        doubts = misgivings(text, self.tag(text), self.context, self._hear)
        turn = replace(self, context=self.context.but(shown=Shown()), decider=replace(self.decider, misgivings=doubts))
        steered = steering.steered(text, self.context, self.decider, self.tag, self._hear)
        return with_care(steered or turn._revision(text) or turn._read(text, ticket), text, self.context, doubts)

    def _revision(self, text: str) -> Reading | None:
        context, (rest, waits), (before, bound) = self.context, without_waiting(text), without_bounds(text)
        facts = revising.one_time_swapped(text, context.facts, self.scene)
        if not facts and (context.standing or context.state == "confirming"):
            facts = revising.revision_in(text, context.facts, self.scene)
        facts = facts or steering.swapped(text, context, self._hear)
        if waits and not rest and of(context.facts, TIME):
            facts = revised(context.facts, waits)
        elif bound and not before and (context.standing or (context.state == "confirming" and of(context.facts, TIME))):
            facts = revising.bounded(context.facts, bound, self.scene)
            if facts is None:
                return self._nothing("这个我没改成，它还是原来的样子。请把时间说完整，比如“改成每个工作日早上九点”。")
        return decided(facts, context, self.decider, set(DELIVERIES)) if facts else None

    def _read(self, text: str, ticket: str) -> Reading:
        text, waits = without_waiting(text)
        text, note = rephrasing.without_note(text, self.context, self._hear)
        tokens = self.tag(text)
        may_answer = not note and (ticket or self.context.state != "interrupted")
        if may_answer and (reading := self._answer(tokens)):
            return replace(reading, answers=True)
        if self.context.state == "started" and signs_off(text):
            return self._nothing("好的，有事再叫我。")
        if reply := self.decider.preferences.answer(tokens, self.scene):
            return self._nothing(reply)
        if reading := self._rule(text) or looking_back.looked_back(text, tokens, self.context, self.decider):
            return reading
        heard = self._bounded(text) or hear(tokens, self.templates, self.scene)
        if heard.sets_rule:
            return self._no_such_rule(text)
        if facts := steering.without_recipients(heard, self.context):
            return decided(facts, self.context, self.decider, set(DELIVERIES))
        control = "schedules" if asks_for_the_list(text) else self._control(tokens, heard)
        if control == "unschedule" and changes(text):
            control = None if self.context.standing else "schedules"
        elif control == "unschedule":
            if reading := steering.stopped(text, self.context, self.decider):
                return reading
            control = "schedules"
        if control == "status":
            return looking_back.status(text, self.context, self.decider)
        if control:
            context = self.context.cancelled() if control == "cancel" else self.context
            return self.decider.reading("control", context, control=control)
        heard.facts += waits
        is_about_it = self.context.standing and not about(heard.facts, slots.TREND)
        if is_about_it and asks_if_done(text) and follows(heard, self.context, self.scene):
            return self.decider.reading("control", self.context, control="schedules")
        if reading := self._value(tokens, heard):
            return reading
        reading = requested(heard, looking_back.revived(heard, self.context, self.scene), self.decider, note)
        if size := size_in(heard, is_request=reading is not None):
            return self._nothing(NO_SIZES.format(size), self.context.cleared())
        if reading and (unheard := unheard_in(heard, reading, self.context)):
            return declined(tokens, heard, self.context, self.decider, self.examples, unheard)
        if reading:
            return replace(reading, corrects=Phrase(tokens, with_soft=True).has(_CORRECTS))
        if reading := self._aside(tokens) or steering.as_last_resort(text, self.context, self.decider):
            return reading
        if heard.refuses and self.context.state in ("asked", "confirming", "holding"):
            return replace(withdrawn(heard, self.context, self.decider), answers=True)
        if (look := rephrasing.as_a_look(text, tokens, self.scene)) and (reading := self._look(look)):
            return reading
        if ways := inquiries.ways_to_explain(text, self.context, self.scene):
            reading = self._nothing(
                "原因我判断不了，不过可以拆开看变化出在哪里：", self.context.but(passed_over=text[:30])
            )
            return replace(reading, choices=[Choice(way, way) for way in ways])
        if inquiries.asks_how_it_went(text, self.context):
            return looking_back.status(text, self.context, self.decider)
        return declined(tokens, heard, self.context, self.decider, self.examples)

    def _look(self, order: str) -> Reading | None:
        reading = requested(self._hear(order), self.context.cleared(), self.decider)
        return replace(reading, text=f"我按“{order}”查的。") if reading and reading.decision == "run" else None

    def _hear(self, text: str) -> Heard:
        return hear(self.tag(text), self.templates, self.scene)

    def _bounded(self, text: str) -> Heard | None:
        """每天九点把……发给我，周末除外"""
        before, bound = without_bounds(text)
        heard = self._hear(before) if before and bound else None
        facts = heard and revising.bounded(heard.facts, bound, self.scene)
        return replace(heard, facts=facts) if heard and facts else None

    def _rule(self, text: str) -> Reading | None:
        context = self.context
        if facts := watching.amended(context.facts, without_reasons(text), self.tag, self._hear):
            return self.decider.decide(context.but(facts=facts, gap=None), set())
        supposing = supposing_in(text)
        facts = watching.facts_of(supposing, self.tag, self._hear) if supposing else None
        if not supposing or not facts:
            return None
        if supposing.is_of_one_row or not (of(facts, *slots.RECIPIENTS) or not of(facts, slots.UNCLEAR)):
            return self._no_such_rule(text)
        return self.decider.decide(
            context.cleared().but(facts=self.decider.preferences.applied(facts, self.scene)), set()
        )

    def _no_such_rule(self, text: str) -> Reading:
        """A 算了 that follows is about this, and not about the schedule before it."""
        return self._nothing(_NO_SUCH_RULE, self.context.but(passed_over=text[:30]) if self.context.facts else None)

    def _nothing(self, text: str, context: Context | None = None) -> Reading:
        return self.decider.reading("none", context or self.context, text=text)

    def _answer(self, tokens: list[Token]) -> Reading | None:
        context, gap = self.context, self.context.gap
        if context.state in ("idle", "started"):
            return None
        if gap and (label := answers.picked(gap, tokens)):
            if gap.options[label] is None:
                return requested(self._hear(label), context, self.decider)
            return self._filled([Fact(slot=gap.slot, options=(gap.options[label],), words=label)])
        if gap and gap.fact and gap.fact.options[1:] and gap.slot in slots.RECIPIENTS and answers.says_all(tokens):
            return self._filled([gap.fact.but(options=(name,)) for name in gap.fact.options])
        if answers.says_no(tokens):
            if context.state == "holding":
                kept = [fact for fact in context.facts if fact.slot != HOLD and fact.slot.skill not in DELIVERIES]
                return self._nothing("好的，先不发。", context.but(state="started", facts=kept, ticket=""))
            # The request stays, unasked, for a correction to work on.
            return self._nothing(
                "好的，先不做。哪里不对可以直接告诉我。", context.but(state="declined", gap=None, ticket="")
            )
        if gap or context.state == "declined" or not answers.says_yes(tokens):
            return None
        if context.adopted:
            earlier = frozenset(step.id for step in context.steps if step in context.started)
            context = self.decider.started(context.but(expires=self.scene.now + LIFETIME))
            return self.decider.reading("run", context, steps=context.steps, earlier=earlier)
        if context.state == "holding":
            if not any(token.has("send", "hand", "approves") for token in tokens):
                return None  # 好的 may only acknowledge the file.
            context = context.but(facts=[fact for fact in context.facts if fact.slot != HOLD])
        return self.decider.decide(context, None)

    def _value(self, tokens: list[Token], heard: Heard) -> Reading | None:
        """The answer to a question about a text or a plugin's parameter, unless it is a request of its own."""
        gap = self.context.gap
        if not gap or not (gap.slot == slots.TEXT or plugins_in([Fact(slot=gap.slot)])):
            return None
        own = plugins_in(heard.facts) or about(heard.facts, slots.REMIND) or of(heard.facts, *SOURCES)
        if own and is_request(heard, follows=False) and (gap.slot != slots.TEXT or about(heard.facts, slots.REMIND)):
            return None
        facts = answers.given(gap, tokens, self.scene)
        if not any(fact.options for fact in facts):
            return None
        if heard.chats and len(Phrase(tokens).tokens) > 3 and gap.slot != slots.TEXT:
            facts = [fact.but(doubt=f"我把“{fact.words}”当成了你的回答") for fact in facts]
        return replace(self._filled(facts), answers=True)

    def _aside(self, tokens: list[Token]) -> Reading | None:
        """An answer that is wrapped in talk."""
        gap = self.context.gap
        if not gap or not (label := answers.singled_out(gap, tokens)):
            return None
        fact = Fact(slot=gap.slot, options=(gap.options[label],), words=label, doubt=f"我猜你选的是{label}")
        return replace(self._filled([fact]), answers=True)

    def _filled(self, facts: list[Fact]) -> Reading:
        gap = self.context.gap
        assert gap
        facts = [fact.but(job=gap.job, mode=gap.fact.mode if gap.fact else "set") for fact in facts]
        kept = [each for fact in self.context.facts for each in (facts if fact == gap.fact else [fact])]
        return decided(
            kept if gap.fact in self.context.facts else [*kept, *facts], self.context, self.decider, {gap.slot.skill}
        )

    def _control(self, tokens: list[Token], heard: Heard) -> Control | None:
        context = self.context
        if plugins_in(heard.facts) or (of(heard.facts, slots.TEXT) and about(heard.facts, *DELIVERIES)):
            return None
        control = control_in(tokens, after_request=context.state == "started")
        reminds = about(heard.facts, slots.REMIND) and of(heard.facts, slots.TEXT) and of(heard.facts, TIME)
        if reminds and control not in ("unschedule", "schedules"):
            return None  # 好了没 and 取消 are then words of the reminder.
        stops = heard.refuses and not is_request(heard, follows=True)
        stops = (stops or answers.says_no(tokens)) and Phrase(tokens).has("dont/nevermind | no&!sorry/not $")
        stops = stops and not steering.spares_a_stranger(tokens, context, self.scene.workspace)
        stops = stops and not urges("".join(token.text for token in tokens))
        if not control and stops and context.state == "started" and not of(heard.facts, *SOURCES):
            has_effect = any(self.scene.has_effect(step.skill) for step in context.steps) or context.standing
            control = "cancel" if has_effect or Phrase(tokens).has("le $") else None
        if control in ("cancel", "undo") and context.state == "started" and context.standing:
            return "unschedule"
        again = heard.phrase.has("^ then/again* redo $ | ^ again send $") or Phrase(tokens).has(_AFTER_ALL)
        if not control and again and not context.facts:
            return "retry"
        return control
