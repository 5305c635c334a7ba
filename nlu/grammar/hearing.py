"""Everything that one message says, clause by clause."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from nlu import facts as slots
from nlu.facts import ASIDE, DATASET, UNCLEAR, Fact, Slot, about, of, revised
from nlu.grammar import data, delivery
from nlu.grammar.classes import PERSON, VERB
from nlu.grammar.clauses import Clause, split
from nlu.grammar.moods import Mood, mood_of
from nlu.grammar.patterns import Phrase, said
from nlu.grammar.payloads import enclose
from nlu.grammar.says import collapse
from nlu.grammar.templates import Templates
from nlu.grammar.when import times
from nlu.scene import Scene
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token
from nlu.words.vocabulary import vocabulary

SOURCES = (DATASET, slots.URL, slots.FEED_NAME)
RECIPIENTS = (slots.TO, slots.CC, slots.GROUP, slots.WHO)

_NAME = f"value/measure/dimension/dataset/time/group/compare/{PERSON}"
_NAMES = f"(?P<names> {_NAME} unit/dimension? (and? {_NAME}&!time/dataset/measure unit/dimension?){{0,30}})"
_LEFT_OUT = (
    f"except/dont by? {_NAMES} besides?",
    f"not by/send/hand/to* {_NAMES}",
    f"{_NAMES} de? data? all/also? (besides | except/dont le? $)",
)
_MISSED = {*NAMES, "time", "number", "stranger", "email", "dont", "not", "failed", "undo", "cancel"}
_HARMLESS = {"hand", "tell", "nudge", "by", "each", "which", "only", "any", "add", "instead", "redo", "top", "others"}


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

    @cached_property
    def phrase(self) -> Phrase:
        return Phrase(self.orders)


def hear(tokens: list[Token], templates: Templates, scene: Scene) -> Heard:
    heard = Heard()
    mentioned: list[Fact] = []
    mood = None
    correcting = False
    for clause in split(enclose(collapse(tokens, templates, scene))):
        correcting |= clause.corrects
        if not clause.words:
            continue
        mood = mood_of(clause, mood)
        found = list(_facts(clause, scene))
        if mood is Mood.ORDER:
            heard.corrects |= correcting and not heard.facts
            heard.orders += clause.tokens
            heard.facts = _folded(heard.facts, found, correcting)
            correcting &= not found
        elif mood is Mood.REFUSAL:
            heard.refuses = True
            heard.facts = revised(heard.facts, _refused(found)) if heard.facts else _refused(found)
            heard.facts.append(Fact(slot=ASIDE, doubt=f"你还说了“{said(clause.tokens)}”"))
            mentioned = found if of(found, *SOURCES) else mentioned
        else:
            heard.chats = True
            heard.facts += _overheard(clause, mood, after_order=bool(heard.orders))
            mentioned = found if of(found, *SOURCES, slots.PERIOD) and not of(mentioned, *SOURCES) else mentioned
            mentioned += [fact.but(slot=slots.PERSON) for fact in of(found, slots.PERSON, slots.TO)]
    if correcting and heard.facts and not heard.corrects:
        # It ends in 算了 or 不对, and nothing takes the place of what was said.
        return Heard(refuses=True)
    heard.facts = _completed(heard, mentioned)
    return heard


def _facts(clause: Clause, scene: Scene) -> Iterator[Fact]:
    phrase = Phrase(clause.tokens)
    _mark_modes(phrase)
    for call in phrase.take_words("call"):
        yield from call.senses["call"]
    yield from times(phrase, clause.tokens, scene)
    yield from delivery.staff(phrase, scene)
    yield from delivery.reminders(phrase, scene)
    yield from delivery.deliveries(phrase, scene)
    yield from delivery.texts(phrase)
    yield from data.sources(phrase)
    yield from data.filters(phrase, scene)
    yield from data.figures(phrase)
    yield from data.work(phrase)
    for missed, run in groupby(phrase.tokens, lambda token: token not in phrase.used and _is_missed(token)):
        if missed:
            tokens = list(run)
            yield Fact(slot=UNCLEAR, options=tokens[0].senses.get("number", ()), words=said(tokens))


def _mark_modes(phrase: Phrase) -> None:
    if phrase.has("except/dont/not/besides"):
        for pattern in _LEFT_OUT:
            for found in phrase.scan(pattern):
                for token in found["names"]:
                    token.mode = "drop"
                phrase.use(t for t in found.tokens if t.has("except", "dont", "not", "besides"))
    if phrase.has("add | ^ then? and | also only/is/fetch $"):
        for token in phrase.tokens:
            if token.has("value", "dimension", "contact", "group") and not token.mode:
                token.mode = "add"


def _is_missed(token: Token) -> bool:
    if token.text == "一":
        return False
    return not token.senses or not (_MISSED | vocabulary().meaningful - _HARMLESS).isdisjoint(token.senses)


def _folded(facts: list[Fact], found: list[Fact], correcting: bool) -> list[Fact]:
    job = max((fact.job for fact in facts), default=0)
    current = [fact for fact in facts if fact.job == job]
    earlier = [fact for fact in facts if fact.job != job]
    if correcting:
        return earlier + revised(current, [fact.but(job=job) for fact in found])
    if not _is_another_job(current, found):
        return facts + [fact.but(job=job, mode="add" if fact.slot == slots.TIME else fact.mode) for fact in found]
    shared = [] if of(found, *SOURCES) else [f for f in of(current, DATASET, slots.PERIOD) if not of(found, f.slot)]
    return facts + [fact.but(job=job + 1) for fact in (*shared, *found)]


def _is_another_job(current: list[Fact], found: list[Fact]) -> bool:
    old, new = ({fact.options for fact in of(each, *SOURCES) if fact.mode != "drop"} for each in (current, found))
    if old and new and not new <= old:
        return True
    calls = [fact for fact in found if not fact.slot.param and fact.slot.skill not in slots.BUILT_IN]
    if of(current, *(call.slot for call in calls)):
        return True
    files = about(current, slots.ARCHIVE, slots.DELETE), about(found, slots.ARCHIVE, slots.DELETE)
    if any(files) and of(current, slots.PERIOD) and of(found, slots.PERIOD):
        return True
    both_sent = all(of(each, slots.TO, slots.GROUP) for each in (current, found))
    return both_sent and bool(old) and bool(of(found, slots.PERIOD, slots.WHERE))


def _refused(found: list[Fact]) -> list[Fact]:
    """不用抄送张总 takes back one name, and 别发了 every delivery."""
    refused = of(found, *RECIPIENTS) or [fact for fact in found if fact.slot.skill and not fact.slot.param]
    if of(refused, Slot(slots.MAIL)):
        refused.append(Fact(slot=Slot(slots.POST)))
    return [fact.but(mode="drop") for fact in refused]


def _overheard(clause: Clause, mood: Mood, *, after_order: bool) -> Iterator[Fact]:
    """A remark is passed over, unless it may be a condition on the order."""
    phrase = Phrase(clause.tokens)
    words = said(clause.tokens)
    if phrase.has("^ condition | except/besides/only") or (
        after_order and phrase.has("condition | unknown/number/value de $")
    ):
        yield Fact(slot=UNCLEAR, words=words)
    elif after_order and mood is Mood.REMARK and not phrase.has("wants/opinion/me/them/we is? !later* $"):
        yield Fact(slot=ASIDE, doubt=f"没听懂“{words}”")


def _completed(heard: Heard, mentioned: list[Fact]) -> list[Fact]:
    """Takes what the order leaves out from the remark before it: 王芳要上个月的订单，导一份发给她."""
    facts = heard.facts
    acts = any(token.has(*VERB.split("/")) for token in heard.orders)
    if acts and mentioned and not of(facts, *SOURCES) and not any(token.has("restart") for token in heard.orders):
        topic = of(mentioned, *SOURCES, slots.PERIOD, slots.WHERE, slots.MEASURE, slots.BY, Slot(slots.BUILD))
        if of(topic, *SOURCES) or about(facts, slots.ARCHIVE, slots.DELETE):
            borrowed = [fact for fact in topic if not of(facts, fact.slot) and fact.mode != "drop"]
            facts = [*borrowed, *facts, Fact(slot=ASIDE, doubt="要处理的内容是从前半句推测的")]
    people = [fact for fact in of([*mentioned, *facts], slots.PERSON) if fact.mode != "drop"]
    pronouns = [fact for fact in of(facts, *RECIPIENTS) if fact.options == (delivery.SOMEONE,)]
    unaddressed = of(facts, Slot(slots.MAIL)) and not of(facts, *RECIPIENTS)
    if people and (pronouns or (unaddressed and any(token.has("away") for token in heard.orders))):
        slot = pronouns[0].slot if pronouns else slots.TO
        meant = {fact.options: fact.but(slot=slot, doubt=f"我猜说的是{fact.words}") for fact in people}
        facts = [*(fact for fact in facts if fact not in pronouns and fact.slot != slots.PERSON), *meant.values()]
    return facts
