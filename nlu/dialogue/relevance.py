"""Whether words that sound like an order are a request for anything that the bot does."""

from nlu import facts as slots
from nlu.dialogue.drafting import plugins_in
from nlu.facts import MEASURE, PERIOD, UNCLEAR, Fact, Slot, about, of
from nlu.grammar.classes import VERB
from nlu.grammar.hearing import SOURCES, Heard


def is_request(heard: Heard, *, follows: bool) -> bool:
    facts, phrase = [fact for fact in heard.facts if fact.mode != "drop" or fact.slot == slots.WHERE], heard.phrase
    unclear = sum(len(fact.words) for fact in of(facts, UNCLEAR))
    acts = phrase.has(f"{VERB}/amount/order/top/compare/by/each/rank/how/preview")
    if plugins_in(facts):
        return True
    if any(token.has("foreign") and token.said in fact.words for fact in of(facts, UNCLEAR) for token in phrase.tokens):
        return False
    if about(facts, slots.REMIND) or (of(facts, slots.TEXT) and about(facts, *slots.DELIVERIES)):
        return True
    if about(facts, slots.ARCHIVE, slots.DELETE):
        of_reports = bool(about(facts, slots.BUILD)) or (phrase.has("that/data&!detail") and not of(facts, *SOURCES))
        return (of_reports or follows or (bool(of(facts, PERIOD)) and not of(facts, *SOURCES))) and unclear <= 2
    if not acts and (heard.refuses or (heard.chats and not follows and not _is_asked(heard))) and not heard.corrects:
        return follows and bool(of(facts, slots.WHERE))
    if follows:
        meant = [
            fact for fact in facts if fact.slot not in (UNCLEAR, slots.ASIDE, Slot(slots.FETCH), Slot(slots.BUILD))
        ]
        return unclear <= 6 and bool(meant) if unclear else bool(facts) or phrase.has("redo/send/hand")
    if any(fact.options for fact in of(facts, *SOURCES, MEASURE)):
        return _is_about_the_source(heard, facts, acts, unclear)
    return _wants_some_data(heard, facts, acts, unclear)


def _is_asked(heard: Heard) -> bool:
    return any(token.has("please", "bit") for token in heard.orders)


def _is_about_the_source(heard: Heard, facts: list[Fact], acts: bool, unclear: int) -> bool:
    if of(facts, slots.URL):
        return acts and unclear <= 8
    if not acts:
        return not unclear and (len(facts) > 1 or _is_asked(heard) or heard.phrase.has("data/detail"))
    sure = [fact for fact in facts if fact.slot != UNCLEAR and not fact.doubt and fact.words]
    return unclear <= sum(len(fact.words) for fact in sure) * (1 if of(sure, *SOURCES, MEASURE) or len(sure) > 1 else 0)


def _wants_some_data(heard: Heard, facts: list[Fact], acts: bool, unclear: int) -> bool:
    """No data set is named, so it is worth a question only if the rest is plainly office work."""
    signs = [
        heard.phrase.has("report/data/detail"),
        heard.phrase.has("tidy/clean/summarize/compare/report"),
        any(fact.options for fact in of(facts, PERIOD)),
        any(fact.options for fact in of(facts, slots.TO, slots.GROUP)),
        any(fact.options for fact in of(facts, slots.BY, slots.WHERE)),
    ]
    if unclear or of(facts, slots.DATASET):
        return acts and unclear <= 4 and (signs[0] or signs[1]) and sum(signs) >= 2
    return acts and (
        sum(signs) >= 2
        or signs[3]
        or (signs[1] and _is_asked(heard))
        or (signs[0] and heard.phrase.has("fetch bit? data"))
    )
