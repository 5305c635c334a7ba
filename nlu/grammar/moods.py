"""Tells an order from a refusal, a remark, a report of the past and a question about what someone did."""

from enum import Enum, auto

from nlu.grammar.classes import EFFECT, PERSON, PLACE, SOURCE, THING, VERB, WORK
from nlu.grammar.clauses import Clause
from nlu.grammar.patterns import Phrase


class Mood(Enum):
    ORDER = auto()
    """An order, or a part of one such as 只要抖音的."""
    REFUSAL = auto()
    """Says what not to do."""
    WISH = auto()
    """Someone else wants something: it may name the data and the recipient of the order that follows."""
    REMARK = auto()


_SOMEONE = "contact/stranger/them/we/me/everyone&!dataset/value/measure/dimension"
_SUBJECT = f"^ time/then/also/restart/earlier/and/yes* {_SOMEONE} (and? {_SOMEONE}){{0,9}}"
_WANTS = f"^ time/then* {PERSON}&!me !{VERB}/dont{{0,3}} wants"
_RELAYS = f"{_SUBJECT} (assign | says assign?) me? (?= ba/to/{VERB})"
_IS_RECIPIENT = f"^ then/also/and/yes* ({PERSON}/{PLACE} and?){{1,20}} mailbox? also/all/each/then/and* (is? send/cc/hand/add | fetch/is? $ | ne $)"
_DELEGATES = f"^ time/then* assign {PERSON}&!me/employee"
_REFUSES = f"dont to {PERSON}/{PLACE} | dont !{VERB}{{0,30}} {VERB}/report | {VERB}/report !dont{{0,30}} dont le? $"
_REMARKS = (
    "asks",
    "self",
    f"{VERB} to? who",
    "already (?! de)",
    f"earlier !de/that{{0,12}} {VERB} !de* $",
    f"{VERB} guo (?! de)",
    f"is .{{0,9}} {VERB} !de{{0,3}} de $",
    f"^ {PERSON} says (?! assign/ba)",
    "^ contact&!dataset time* ba/to",
    "supposing",
)
_DONE = (
    f"({EFFECT}&!delete/archive/call/tell/remind | make/tidy) !then/delete/archive{{0,6}} le $ | {VERB} done&!yes le? $"
)


def mood_of(clause: Clause, before: Mood | None) -> Mood:
    phrase = Phrase(clause.tokens)
    asked = clause.has("please") or Phrase(clause.tokens, with_soft=True).has(f"to me {VERB}")
    if phrase.has(_WANTS) and not phrase.has(f"wants de .* {VERB} | wants/fetch cc | also wants/fetch $"):
        return Mood.WISH
    if phrase.has(f"^ {PERSON} wants de") and not phrase.has("dont/already/asks | le $"):
        return Mood.ORDER
    if phrase.has(_REFUSES) and not phrase.has(f"dont {THING}&!report/data de? !dont{{0,9}} {VERB}"):
        return Mood.REFUSAL
    if any(phrase.has(pattern) for pattern in _REMARKS) or phrase.has(_DELEGATES):
        return Mood.REMARK
    if phrase.has(_SUBJECT) and not (phrase.has(_IS_RECIPIENT) or phrase.has(_RELAYS) or clause.corrects):
        return Mood.REMARK
    if not asked and (phrase.has(_DONE) or _comments(phrase, clause)):
        return Mood.REMARK
    return (
        Mood.ORDER
        if asked or before is None or not phrase.has(f"^ then/and !ba* {VERB}") or clause.has("bit")
        else before
    )


def _comments(phrase: Phrase, clause: Clause) -> bool:
    if phrase.has("^ time le $") or (phrase.has("purpose") and not phrase.has(f"{VERB}/{THING}/text")):
        return True
    if phrase.has(f"who .{{0,9}} {VERB} | ^ !ba* {WORK} !delete/archive/de* le $"):
        return True
    if phrase.has("opinion") and not (phrase.has(f"ba .* {VERB}") or phrase.has(f"opinion .* {VERB} (?! de)")):
        return True
    if phrase.has(f"{EFFECT}/make/tidy .* ma $") and not clause.has("bit"):
        return True
    asks_for_figures = phrase.has("amount/order/compare/top/by/each/change/how/rank") and phrase.has(SOURCE + "/by")
    verb = phrase.has(f"{VERB} (?! de)") or phrase.has("instead/only/except/text/preview")
    if clause.corrects or phrase.has(f"^ unknown/number+ de? ne $ | ^ !later/says* de {SOURCE} report/data/detail? $"):
        return False
    return phrase.has("unknown/later/says") and not verb and not asks_for_figures
