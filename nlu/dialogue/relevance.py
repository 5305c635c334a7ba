"""Whether words that sound like an order are a request for anything that the bot does."""

from nlu import facts as slots
from nlu.dialogue.bounds import measures_in
from nlu.facts import MEASURE, PERIOD, SOURCES, UNCLEAR, Fact, Slot, about, of, plugins_in
from nlu.grammar.hearing import Heard

_RESHAPING = (slots.FETCH, slots.SUMMARIZE, slots.CLEAN, slots.FILTER)
_ENDS_IN_SENDING = "send/hand to? contact/group"
_SAYS_LITTLE = (UNCLEAR, slots.ASIDE, Slot(slots.FETCH), Slot(slots.BUILD))


def is_request(heard: Heard, *, follows: bool) -> bool:
    facts = [fact for fact in heard.facts if fact.mode != "drop" or fact.slot.skill in _RESHAPING]
    unclear = sum(len(fact.words) for fact in of(facts, UNCLEAR))
    if not of(facts, *SOURCES, PERIOD) and not follows:
        unclear += sum(len(fact.words) for fact in of(facts, slots.WHERE) if not fact.options)
    if not heard.orders:
        return False
    if plugins_in(facts):
        return True
    if _wants_something_foreign(heard):
        return False
    if about(facts, slots.REMIND):
        return bool(heard.asks or follows or any(fact.slot in (slots.WHO, slots.TIME, slots.TEXT) for fact in facts))
    if of(facts, slots.TEXT) and about(facts, *slots.DELIVERIES):
        return True
    if about(facts, slots.ARCHIVE, slots.DELETE):
        unnamed = heard.phrase.has("that/data") or of(facts, PERIOD)
        return bool(about(facts, slots.BUILD) or follows or (unnamed and not of(facts, *SOURCES))) and unclear <= 4
    if not (heard.acts or heard.corrects) and (heard.refuses or (heard.chats and not follows and not heard.asks)):
        return follows and bool(of(facts, slots.WHERE) or heard.phrase.has("detail/data"))
    if follows:
        if unclear and heard.phrase.has("^ me time"):
            return False  # 我每天五点半要接孩子
        if unclear:
            return unclear <= 6 and any(fact.slot not in _SAYS_LITTLE for fact in facts)
        if heard.phrase.has("^ time .* all task/make done le? $"):
            return False  # 这个月的活儿都干完了
        if heard.phrase.has("^ time then fetch $") and not heard.phrase.has("clock"):
            return False  # 下周再看
        meant = any(fact.slot not in (slots.ASIDE, Slot(slots.FETCH)) for fact in facts)
        again = heard.phrase.has("fetch") and (heard.asks or heard.phrase.has("that"))
        return meant or again or heard.phrase.has("redo/refresh/again/send/hand/detail")
    if any(fact.options for fact in of(facts, *SOURCES, MEASURE)) or measures_in(facts):
        return _is_about_the_source(heard, facts, unclear)
    return heard.acts and _wants_some_data(heard, facts, unclear)


def _wants_something_foreign(heard: Heard) -> bool:
    unexplained = "".join(fact.words for fact in of(heard.facts, UNCLEAR))
    # In 月季的合同，货款多少 the word only says what the rows are.
    rows = [found.tokens[-1] for found in heard.phrase.scan("value de foreign (?= .* measure)")]
    foreign = any(token.has("foreign") and token.said in unexplained and token not in rows for token in heard.orders)
    return foreign and not of(heard.facts, slots.URL)


def _is_about_the_source(heard: Heard, facts: list[Fact], unclear: int) -> bool:
    if of(facts, slots.URL, slots.FEED_NAME):
        return heard.acts or not unclear
    if not heard.acts:
        named = heard.phrase.has("data/detail/report/time/measure | to me | value de/dataset | dataset value")
        return named and (not unclear or bool(of(facts, PERIOD)))
    if heard.phrase.has("dataset noun") and not heard.phrase.has(
        "time/report/data/detail/contact/group/value/by/reconcile"
    ):
        return False  # 报销标准 is not the data set.
    if (
        unclear > 3
        and not (heard.asks or heard.phrase.has("ba/amount/assign"))
        and not heard.phrase.has(_ENDS_IN_SENDING)
    ):
        return False
    sure = [fact for fact in facts if fact.slot not in (UNCLEAR, slots.WHERE) or fact.options]
    sure = [fact for fact in sure if fact.words and not (fact.doubt or fact.note)]
    anchored = of(sure, *SOURCES, MEASURE) or len(sure) > 1
    return unclear <= (sum(len(fact.words) for fact in sure) if anchored else 0)


def _wants_some_data(heard: Heard, facts: list[Fact], unclear: int) -> bool:
    """No data set is named, so it is worth a question only if the rest is plainly office work."""
    speaks_of_data = heard.phrase.has("report/data/detail") or bool(of(facts, slots.DATASET))
    office_verb = heard.phrase.has("tidy/clean/summarize/compare/report/reconcile/trend") or bool(
        of(facts, slots.COMPARE)
    )
    period, recipient, column = (
        any(fact.options for fact in of(facts, *each))
        for each in ((PERIOD,), (slots.TO, slots.GROUP), (slots.BY, slots.WHERE))
    )
    recipient &= heard.phrase.has("send/hand/mail/cc/report/data")
    signs = speaks_of_data + office_verb + period + recipient + column
    if heard.chats and not (heard.asks or period or recipient or column):
        return False
    if unclear or of(facts, slots.DATASET):
        return unclear <= 4 and (speaks_of_data or office_verb) and signs >= 2
    bare = office_verb and not heard.phrase.has("!clean/compare/summarize/reconcile/fetch/then/done")
    if recipient or bare or (office_verb and heard.asks) or ((speaks_of_data or period) and heard.phrase.has("fetch")):
        return True
    ranks = of(facts, slots.TOP, slots.PER, slots.BY) and of(facts, slots.ORDER)
    return signs + (heard.phrase.has("amount/statistic/bound") or bool(ranks)) >= 2
