"""What the clauses that are no orders still mean for those that are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nlu import facts as slots
from nlu.facts import ASIDE, MENTION, PERIOD, PERSON, RECIPIENTS, SOURCES, TIME, UNCLEAR, Fact, Slot, about, of
from nlu.grammar.classes import EFFECT
from nlu.grammar.clauses import Clause
from nlu.grammar.delivery import SOMEONE
from nlu.grammar.moods import Mood
from nlu.grammar.patterns import Phrase, said

_REASON = "wants/opinion/me/them/we/purpose/via"
_WHEN = "^ then* time !me/wants* then/top/later $ | ^ then* recurring&clock !me* $"
_SECOND_THOUGHT = f"{EFFECT}/later/nevermind | dont/wait/no le? $"
_OBJECTS = re.compile("不太?(?:同意|赞成|建议|合适|妥|想发|需要)|没必要|反对")
_CONDITION = "condition/bound | unknown/number/value de $"


@dataclass
class Remarks:
    topic: list[Fact] = field(default_factory=list)
    """The data that they speak of."""
    people: list[Fact] = field(default_factory=list)
    wishers: list[tuple[str, ...]] = field(default_factory=list)
    sure: bool = False
    """The topic is a link, or someone wants it, so it is surely what the order is about."""

    def note(self, found: list[Fact], mood: Mood) -> None:
        if not of(self.topic, *SOURCES):
            named = of(found, *SOURCES, PERIOD, slots.WHERE, slots.MEASURE, slots.BY)
            named += of(found, slots.BOUND) if mood is Mood.WISH else []
            named = [fact for fact in named if fact not in of(found, PERIOD)[:-1]]
            self.topic += [*(fact for fact in named if fact.options), *of(found, Slot(slots.BUILD), Slot(slots.CLEAN))]
            self.sure = mood is Mood.WISH or bool(of(found, slots.URL, slots.FEED_NAME))
        if mood is Mood.WISH:
            self.wishers += [fact.options for fact in of(found, MENTION, PERSON, slots.ROOM)]
        if mood is not Mood.REFUSAL:
            self.people += of(found, MENTION, PERSON, slots.TO, *([slots.ROOM] if mood is Mood.WISH else []))

    def with_topic(self, facts: list[Fact]) -> list[Fact]:
        """出纳要上周的表，做一份给她: the order takes from the remark what it leaves out."""
        missing = [fact for fact in self.topic if not of(facts, fact.slot) and fact.mode != "drop"]
        if not missing:
            return facts
        if about(facts, slots.RECONCILE) and of(missing, PERIOD) and not of(missing, slots.WHERE, slots.BOUND):
            return [*of(missing, PERIOD), *facts]  # 这是12月的，和订单对一下
        if of(facts, *SOURCES, slots.MEASURE) and not (self.sure and not of(self.topic, *SOURCES)):
            spoken = {fact.options for fact in of(self.topic, *SOURCES)} - {f.options for f in of(facts, *SOURCES)}
            unused = [fact.words for fact in of(missing, PERIOD, slots.WHERE, slots.BOUND) if not spoken]
            return [*facts, *(Fact(slot=ASIDE, doubt=f"没有把“{words}”算进去") for words in unused)]
        if not (self.sure or of(missing, *SOURCES, slots.MEASURE) or about(facts, slots.ARCHIVE, slots.DELETE)):
            return facts
        return [*missing, *facts, *([] if self.sure else [Fact(slot=ASIDE, doubt="要处理的内容是从前半句推测的")])]

    def with_people(self, facts: list[Fact], *, sends_over: bool) -> list[Fact]:
        """Finds who 他 is, or who 发过去 sends to."""
        people = [fact for fact in (*self.people, *of(facts, MENTION, PERSON, slots.TO)) if fact.mode != "drop"]
        people = [fact for fact in people if fact.options != (SOMEONE,) and (fact.options or fact.slot != slots.TO)]
        facts = [fact for fact in facts if fact.slot != MENTION]
        pronouns = [fact for fact in of(facts, *RECIPIENTS) if fact.options == (SOMEONE,)]
        unaddressed = of(facts, Slot(slots.MAIL)) and not of(facts, *RECIPIENTS)
        if not people or not (pronouns or (unaddressed and (sends_over or of(facts, PERSON)))):
            return facts
        slot = pronouns[0].slot if pronouns else slots.TO
        meant = {
            fact.options: fact.but(
                slot=slots.GROUP if fact.slot == slots.ROOM else slot, doubt=f"我猜说的是{fact.words}"
            )
            for fact in people
        }
        fits = pronouns and not of(people, slots.ROOM) and (len(meant) == 1 or len(pronouns[0].words) > 1)
        if fits and all(fact.options in self.wishers and not fact.doubt for fact in people):
            meant = {
                fact.options: fact.but(slot=slot, note=f"“{pronouns[0].words}”是指{fact.words}") for fact in people
            }
        return [*(fact for fact in facts if fact not in pronouns and fact.slot != PERSON), *meant.values()]


def overheard(clause: Clause, found: list[Fact], before: list[Fact], mood: Mood) -> Iterator[Fact]:
    """A remark is passed over, unless it may change when the order is carried out, on what, or for whom."""
    phrase, words = Phrase(clause.tokens), said(clause.tokens)
    after_order = any(fact.slot.skill for fact in before)
    known = [fact.options for fact in of(before, *RECIPIENTS)]
    others = [fact for fact in of(found, MENTION, PERSON, *RECIPIENTS) if fact.options not in [*known, (SOMEONE,)]]
    narrows = of(found, slots.WHERE, slots.TOP, slots.BY) and not of(found, *SOURCES, slots.MEASURE)
    narrows = narrows and not phrase.has(f"{_REASON}/le/already/earlier")
    if phrase.has("^ condition me/we/them/contact&!value") and not narrows:
        yield Fact(slot=ASIDE, doubt=f"没有等“{words.removeprefix('等')}”")
    elif mood is Mood.WISH and of(found, slots.BOUND):
        return  # It is part of what is wanted.
    elif (
        narrows
        or phrase.has("value .* dont")
        or phrase.has("^ condition | except/besides/only | bound de")
        or (after_order and phrase.has(_CONDITION))
    ):
        yield Fact(slot=UNCLEAR, words=words)
    elif phrase.has(_WHEN) and of(found, TIME):
        yield from (fact.but(doubt=f"我把“{words}”当成了执行时间") for fact in of(found, TIME))
    elif (of(found, TIME) and (after_order or phrase.has("time"))) and not phrase.has(_REASON):
        yield Fact(slot=ASIDE, doubt=f"没有把“{words}”当成执行时间")
    elif after_order and _OBJECTS.search(words):
        yield Fact(slot=ASIDE, doubt=f"你还说了“{words}”")
    elif after_order and (not phrase.has(_REASON) or phrase.has(_SECOND_THOUGHT) or (others and phrase.has("also"))):
        yield Fact(slot=ASIDE, doubt=f"没听懂“{words}”")
