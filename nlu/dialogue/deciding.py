"""Decides between running a request, confirming it and asking about it, and words the reply."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

from nlu.dialogue.context import LIFETIME, Context, Gap
from nlu.dialogue.describing import describe, describe_watch
from nlu.dialogue.draft import Draft
from nlu.dialogue.drafting import drafted
from nlu.dialogue.preferences import Preferences
from nlu.dialogue.schedule import spoken
from nlu.dialogue.watching import is_watch, watch_of
from nlu.dialogue.wiring import Chain, wire, with_words
from nlu.facts import ASIDE, DELIVERIES, HOLD, INSTEAD, PERSON, ROOM, TIME, TODAY, UNCLEAR, WRITE, Fact, about
from nlu.reading import Choice, Decision, Memory, Reading, Standing
from nlu.scene import Scene
from skills.recurrence import Recurrence

MAX_BUTTONS = 8
_AGAIN = "刚才那次要是办成了，这会再办一次"
_NO_WRITING = "起草文字要用大模型，这里还没有配置，所以没有办。可以请管理员配置，或者把写好的话告诉我来发。"
YES, NO, SEND = "对", "不是", "发吧"


@dataclass(frozen=True)
class Decider:
    scene: Scene
    preferences: Preferences
    misgivings: tuple[str, ...] = ()
    """About the message as a whole. Each needs a yes if it has an effect."""

    def reading(self, decision: Decision, context: Context, **fields: Any) -> Reading:
        memory = Memory(
            context.model_dump(mode="json", exclude_defaults=True),
            self.preferences.model_dump(mode="json", exclude_defaults=True),
        )
        return Reading(decision, memory, **fields)

    def decide(self, context: Context, asked_for: set[str] | None) -> Reading:
        """`asked_for` is the skills whose effects this message asked for itself; None after a yes, which covers all."""
        context = context.but(expires=self.scene.now + LIFETIME, gap=None, adopted=False)
        if is_watch(context.facts):
            return self._watch(context, is_agreed=asked_for is None)
        if about(context.facts, WRITE) and not self.scene.has_llm:
            return self.reading("none", context.cleared(), text=_NO_WRITING)
        draft = drafted(context.facts, self.scene)
        if draft.refusals:
            return self._no_holes(context, draft.refusals)
        if draft.gaps:
            return self._ask(context, draft.gaps)
        chain = self._wired(draft, context)
        holds = any(fact.slot == HOLD for fact in context.facts) and not draft.fires
        held = [step for step in chain.steps if holds and step.skill in DELIVERIES and step.after]
        steps = [step for step in chain.steps if step not in held]
        effects = [step for step in chain.steps if self.scene.has_effect(step.skill) and step.id not in chain.earlier]
        skipped = [f"刚才的“{context.passed_over}”我没有照做"] if context.passed_over else []
        doubts = [*draft.objections, *((*draft.guesses, *skipped, *self.misgivings) if effects or draft.fires else ())]
        is_habit = context.standing or isinstance(draft.when, Recurrence)
        repeated = {*context.done} - asked_for if asked_for is not None and not is_habit else set()
        if any(step.skill in repeated for step in effects if step not in held):
            doubts.append(_AGAIN)
        if holds and not held and (effects or draft.fires):
            doubts.append("这件事没有可以先看的结果")
        context = context.but(last_id=chain.last_id, steps=steps)
        common: dict[str, Any] = {"steps": steps, "earlier": frozenset(chain.earlier), "fires": draft.fires}
        if doubts and asked_for is not None:
            what = describe(with_words(chain.steps, draft.periods), self.scene.skills)
            what = f"在{draft.schedule} {what}" if draft.schedule else what
            return replace(self.confirm(context, what, doubts, **common), unsure=bool(draft.objections))
        notes = [*(draft.guesses if asked_for is not None else ()), *draft.notes]
        context = self.started(context)
        if draft.when:
            # A one-off is pinned, since 明天 will mean another day when it is next spoken of.
            words = draft.time_words if isinstance(draft.when, Recurrence) else spoken(draft.when)
            facts = [fact for fact in context.facts if fact.slot != TIME or not fact.words]
            context = self._standing(context).but(facts=[*facts, Fact(slot=TIME, words=words)])
            common["standing"] = Standing(draft.when, context.standing, draft.periods, draft.wait_minutes)
        if held:
            context = self._ticketed(context.but(state="holding"))
            label = describe(held, self.scene.skills)
            common["choices"] = self._choices(context, {label: SEND, "先不发": "先不发"})
            notes.append("先给你看，确认后再发")
        return self.reading("run", context, text=_sentences(notes), **common)

    def _no_holes(self, context: Context, days: list[Fact]) -> Reading:
        """The rest stays for 按天看 to work on, and nothing of it is sent without a yes."""
        words = "、".join(fact.words for fact in days)
        doubt = Fact(slot=ASIDE, doubt=f"没有去掉“{words}”", job=days[0].job)
        facts = [*(fact for fact in context.facts if fact not in days), doubt]
        text = f"我只能取连续的一段时间，去不掉“{words}”，所以没有办。可以按天看每天的数，或者分成两段来查。"
        return self.reading("none", context.but(state="declined", facts=facts, ticket=""), text=text)

    def _standing(self, context: Context) -> Context:
        key = context.standing or f"{self.scene.now}/{self._ticketed(context).ticket}"
        return context.but(started=[], standing=key, is_revised=bool(context.standing))

    def _watch(self, context: Context, *, is_agreed: bool) -> Reading:
        """A rule always waits for a yes."""
        draft, context = Draft(), self._standing(context).but(steps=[])
        watch = watch_of(context.facts, draft, self.scene, context.standing)
        if watch is None:
            return self._ask(context, draft.gaps)
        if is_agreed:
            return self.reading("run", self.started(context), watch=watch)
        context = self._ticketed(context.but(state="confirming"))
        doubts = _sentences([*draft.objections, *draft.guesses, *filter(None, (fact.doubt for fact in context.facts))])
        text = f"{doubts}我的理解：{watch.when.spelled()} 看一次，{describe_watch(watch)}。"
        return self.reading(
            "confirm", context, text=text, choices=self._choices(context, {YES: YES, NO: NO}), watch=watch
        )

    def _wired(self, draft: Draft, context: Context) -> Chain:
        chain = Chain(context.last_id, [] if draft.fires else context.started)
        wire(draft.calls, self.scene.skills, chain)
        if len(chain.earlier) == len(chain.steps):
            # Nothing has changed, so the last step is wanted again.
            last = chain.steps[-1]
            draft.guesses += [_AGAIN] if self.scene.has_effect(last.skill) else []
            chain = Chain(context.last_id, [step for step in context.started if step.id != last.id])
            wire(draft.calls, self.scene.skills, chain)
        return chain

    def started(self, context: Context) -> Context:
        """The context once its steps run: its doubts are settled, and its outputs can be built on."""
        facts = [_settled(fact) for fact in context.facts if fact.slot not in (UNCLEAR, INSTEAD, ASIDE, PERSON, ROOM)]
        facts = [fact for fact in facts if not (fact.slot == TIME and TODAY in fact.options)]
        fresh = [step for step in context.steps if step not in context.started]
        done = sorted({*context.done, *(step.skill for step in context.steps)})
        context = context.but(passed_over="", ticket="")
        return context.but(state="started", facts=facts, done=done, started=[*fresh, *context.started][:50])

    def confirm(self, context: Context, what: str, doubts: list[str], **fields: Any) -> Reading:
        context = self._ticketed(context.but(state="confirming"))
        text = f"{_sentences(doubts)}你是想{what.strip()}吗？"
        return self.reading("confirm", context, text=text, choices=self._choices(context, {YES: YES, NO: NO}), **fields)

    def unapproved(self, context: Context) -> Reading:
        """同意 is said to someone's card, so it is no yes to the speaker's own question. That is put again."""
        opening = "现在没有等你批准的事。"
        if context.state in ("confirming", "interrupted") and context.steps:
            text = f"{opening}你自己这件还没有办：{describe(context.steps, self.scene.skills)}。要办吗？"
            choices = self._choices(context, {YES: YES, NO: NO})
            return self.reading("none", context, text=text, choices=choices, answers=True)
        if context.state == "holding":
            text = f"{opening}你自己那份还没有发，要发请说“{SEND}”。"
            return self.reading("none", context, text=text, answers=True)
        return self.reading("none", context, text=opening)

    def _ask(self, context: Context, gaps: list[Gap]) -> Reading:
        gap = gaps[0].model_copy(update={"options": dict(list(gaps[0].options.items())[:MAX_BUTTONS])})
        context = self._ticketed(context.but(state="asked", gap=gap, steps=[]))
        return self.reading(
            "ask",
            context,
            text=gap.question,
            choices=self._choices(context, {label: label for label in gap.options} | {"算了": "算了"}),
            missing=list(dict.fromkeys(each.slot.param for each in gaps)),
            unsure=any(fact.slot == UNCLEAR for fact in context.facts),
        )

    def _ticketed(self, context: Context) -> Context:
        seed = f"{self.scene.speaker.name}{context.model_dump_json()}"
        return context.but(ticket=hashlib.sha256(seed.encode()).hexdigest()[:6])

    @staticmethod
    def _choices(context: Context, buttons: dict[str, str]) -> list[Choice]:
        return [Choice(label, f"{says} #{context.ticket}") for label, says in buttons.items()]


def _settled(fact: Fact) -> Fact:
    return fact.but(doubt="", note="")


def _sentences(parts: list[str]) -> str:
    return "".join(f"{part}。" for part in dict.fromkeys(parts))
