"""Everything that one message says, clause by clause."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from nlu import facts as slots
from nlu.facts import ASIDE, DATASET, PERIOD, RECIPIENTS, SOURCES, UNCLEAR, Fact, Slot, about, of, revised
from nlu.grammar.bounds import settle_bounds
from nlu.grammar.classes import FIGURES, VERB
from nlu.grammar.clauses import split
from nlu.grammar.delivery import SOMEONE
from nlu.grammar.moods import Mood, mood_of
from nlu.grammar.patterns import Phrase, said
from nlu.grammar.payloads import enclose
from nlu.grammar.phrases import facts_in
from nlu.grammar.remarks import Remarks, overheard
from nlu.grammar.says import collapse
from nlu.grammar.senses import settle_idle, settle_joints, settle_moves, settle_reconciling, settle_steps, settle_values
from nlu.grammar.templates import Templates
from nlu.scene import Scene
from nlu.words.tagging import Token

MAX_WORDS = 300
"""Of an order, with each text or link as one. Anything longer is prose."""

_WHENEVER = ("就", "的话", "时", "的时候")
_CLOCK = re.compile("[点:]")


@dataclass
class Heard:
    facts: list[Fact] = field(default_factory=list)
    orders: list[Token] = field(default_factory=list)
    """The words of the clauses that were taken as orders."""
    corrects: bool = False
    """It opens by correcting something said before."""
    refuses: bool = False
    """It says not to do something."""
    chats: bool = False
    """Part of it was passed over as a remark."""
    sets_rule: bool = False
    """It asks for something to be done whenever the figures move."""

    @cached_property
    def phrase(self) -> Phrase:
        return Phrase(self.orders)

    @property
    def acts(self) -> bool:
        """It says to do something, and does not only name things."""
        return self.phrase.has(
            f"{VERB}/{FIGURES}/preview/duplicate/corrected | to contact/them/group/me | ^ me/we? !ba{{0,3}} wants/see"
            " | de value* dataset data? all? is? which $"
        )

    @property
    def asks(self) -> bool:
        """It is worded as a request."""
        return any(token.has("please", "urge", "bit") for token in self.orders)


def hear(tokens: list[Token], templates: Templates, scene: Scene) -> Heard:
    heard, remarks = Heard(), Remarks()
    settle_values(tokens)
    settle_joints(tokens)
    if _is_a_rule(tokens):
        return Heard(sets_rule=True)
    tokens = settle_reconciling(enclose(collapse(tokens, templates, scene)))
    if len(tokens) > MAX_WORDS or Phrase(tokens).has("supposing"):
        return heard
    tokens = settle_bounds(tokens)
    settle_idle(tokens, scene.workspace)
    settle_steps(tokens)
    settle_moves(tokens)
    mood, correcting = None, False
    clauses = split(tokens)
    for clause in clauses:
        correcting |= clause.corrects
        if not clause.words:
            continue
        found = list(facts_in(clause, scene))
        mood = mood_of(clause, mood, last=clause is clauses[-1])
        if mood is Mood.ORDER and _is_noise(found, last=clause is clauses[-1]) and not clause.has("foreign"):
            mood = Mood.REMARK
        if mood is Mood.ORDER:
            heard.corrects |= correcting and not any(fact.slot != ASIDE for fact in heard.facts)
            heard.orders += clause.tokens
            heard.facts = _folded(
                heard.facts, found, correcting=correcting, joined=clause.has("and", "add", "also", "then", "each")
            )
            correcting &= not found
            continue
        remarks.note(found, mood)
        if mood is Mood.REFUSAL:
            heard.refuses = True
            heard.facts = revised(heard.facts, _refused(found))
            heard.facts += [Fact(slot=UNCLEAR, words=fact.words) for fact in of(found, slots.BOUND) if fact.options]
            if not of(found, slots.CC) or of(found, slots.TO, slots.GROUP):
                heard.facts.append(Fact(slot=ASIDE, doubt=f"你还说了“{said(clause.tokens)}”"))
        else:
            heard.chats = True
            heard.facts += list(overheard(clause, found, heard.facts, mood))
    if _is_for_someone_else(tokens, heard.facts):
        return Heard(chats=True)
    if correcting and heard.orders and not heard.corrects:
        # It ends in 算了 or 不对, and nothing takes the place of what was said.
        return Heard(refuses=True)
    heard.facts = _completed(heard, remarks)
    return heard


def _is_a_rule(tokens: list[Token]) -> bool:
    """如果货款低于一万就…, and 连续三天下降就提醒我 without its 如果."""
    phrase, acts = Phrase(tokens[:MAX_WORDS], with_soft=True), "send/hand/mail/remind/tell/nudge/fetch/make"
    if phrase.has(f"^ !remind/tell* supposing .{{0,20}} trend/condition/change .{{0,20}} {acts}"):
        return True
    found = phrase.find(f"^ !remind/tell* trend le/de/stop/time* (?P<link> filler+) !trend{{0,4}} {acts}")
    return bool(found and any(token.text in _WHENEVER for token in found["link"])) or phrase.has(
        "^ !remind/tell* trend !trend{0,4} remind/nudge"
    )


def _is_noise(found: list[Fact], *, last: bool) -> bool:
    """能听清吧 and 他们在查账 have the form of an order, but nothing in them to act on."""
    idle = (UNCLEAR, Slot(slots.FETCH), slots.PERSON, slots.MENTION, *(() if last else (PERIOD, slots.TIME)))
    return bool(of(found, UNCLEAR)) and all(fact.slot in idle for fact in found)


def _is_for_someone_else(tokens: list[Token], facts: list[Fact]) -> bool:
    """宋佳，把表发给我 is said to 宋佳."""
    if of(facts, Slot(slots.MAIL)) or not of(facts, *SOURCES, slots.MEASURE):
        return False
    addresses = Phrase(tokens, with_soft=True).has("^ filler* contact/stranger&!dataset/value filler* you")
    return addresses or Phrase(tokens).has(
        f"^ assign? contact/stranger&!dataset/value stop/colon/space !wants/sorry .* {VERB}"
    )


def _completed(heard: Heard, remarks: Remarks) -> list[Fact]:
    facts = heard.facts
    if any(fact.options for fact in of(facts, *SOURCES, slots.MEASURE)) or about(facts, slots.ARCHIVE, slots.DELETE):
        facts = [fact.but(slot=UNCLEAR) if fact.slot == DATASET and not fact.options else fact for fact in facts]
    if heard.acts and not heard.phrase.has("restart"):
        facts = remarks.with_topic(facts)
    return remarks.with_people(facts, sends_over=heard.phrase.has("away") or bool(remarks.wishers))


def _folded(facts: list[Fact], found: list[Fact], *, correcting: bool, joined: bool) -> list[Fact]:
    job = max((fact.job for fact in facts), default=0)
    current = [fact for fact in facts if fact.job == job]
    if correcting:
        return [fact for fact in facts if fact.job != job] + revised(current, [fact.but(job=job) for fact in found])
    if not _is_another_job(current, found):
        return _continued(facts, [fact.but(job=job) for fact in found], joined=joined)
    shared = [] if of(found, *SOURCES) else [fact for fact in of(current, DATASET, PERIOD) if not of(found, fact.slot)]
    return facts + [fact.but(job=job + 1) for fact in (*shared, *found)]


def _continued(facts: list[Fact], found: list[Fact], *, joined: bool) -> list[Fact]:
    """Someone who gives a second period, clock time or recipient without 和 or 也 has changed their mind."""
    drops = [fact for fact in found if fact.mode == "drop"]
    added = []
    for fact in [fact for fact in found if fact not in drops]:
        repeated = any(old.options == fact.options for old in of(facts, fact.slot)) and fact.options
        clashes = [old for old in of(facts, fact.slot) if _clash(old, fact) and not joined and not repeated]
        if clashes and fact.slot != slots.TIME:
            facts = [old for old in facts if old not in clashes]
        if clashes:
            fact = fact.but(doubt=f"我用的是后说的“{fact.words}”，不是“{clashes[-1].words}”")
        added.append(fact.but(mode="add") if fact.slot == slots.TIME and not clashes else fact)
    return revised(facts + added, drops) if drops else facts + added


def _clash(old: Fact, new: Fact) -> bool:
    if old.job != new.job or "drop" in (old.mode, new.mode) or new.options == (SOMEONE,):
        return False
    if new.slot == slots.TIME:
        return all(_CLOCK.search(fact.words) for fact in (old, new)) and old.words != new.words
    return new.slot in (PERIOD, slots.TO, slots.GROUP) and old.options != new.options


def _is_another_job(current: list[Fact], found: list[Fact]) -> bool:
    old, new = (
        {fact.options for fact in of(each, *SOURCES) if fact.mode != "drop" and fact.options}
        for each in (current, found)
    )
    if old and new and not new <= old:
        return not (about([*current, *found], slots.RECONCILE) and len(old | new) == 2)
    calls = [fact.slot for fact in found if not fact.slot.param and fact.slot.skill not in slots.BUILT_IN]
    if of(current, *calls):
        return True
    if about([*current, *found], slots.ARCHIVE, slots.DELETE) and of(current, PERIOD) and of(found, PERIOD):
        return True
    both_sent = all(of(each, slots.TO, slots.GROUP) for each in (current, found))
    return both_sent and bool(old) and bool(of(found, PERIOD, slots.WHERE, slots.BOUND))


def _refused(found: list[Fact]) -> list[Fact]:
    """不用抄送张总 takes back one name, and 别发了 every delivery."""
    refused = of(found, *RECIPIENTS) or [fact for fact in found if fact.slot.skill and not fact.slot.param]
    if of(refused, Slot(slots.MAIL)):
        refused.append(Fact(slot=Slot(slots.POST)))
    return [fact.but(mode="drop") for fact in refused]
