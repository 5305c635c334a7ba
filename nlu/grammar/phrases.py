"""The facts in one clause, and the words that are left over."""

from collections.abc import Iterator

from nlu.facts import INSTEAD, UNCLEAR, Fact
from nlu.grammar import data, delivery
from nlu.grammar.classes import PERSON, THING, VERB
from nlu.grammar.clauses import Clause
from nlu.grammar.patterns import Phrase, said
from nlu.grammar.when import times
from nlu.scene import Scene
from nlu.words.dictionary import dictionary
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token
from nlu.words.vocabulary import vocabulary

_NAME = f"value/measure/dimension/dataset/time/group/compare/{PERSON}"
_NAMES = f"(?P<names> {_NAME} unit/dimension? (and? {_NAME}&!time/dataset/measure unit/dimension?){{0,30}})"
_LEFT_OUT = (
    f"except/dont by? {_NAMES} besides?",
    f"not by/send/hand/to* {_NAMES}",
    f"{_NAMES} de? data? all/also/then? (besides | except/dont le? $)",
    f"(?P<names> value/contact/group) de? (?= instead {_NAME})",
)
_MISSED = NAMES | {"time", "number", "stranger", "email", "dont", "not", "failed", "undo", "cancel"}


def facts_in(clause: Clause, scene: Scene) -> Iterator[Fact]:
    phrase = Phrase(clause.tokens)
    acts = phrase.has(f"{VERB}/amount")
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
    yield from _left_over(phrase, acts=acts, replacing=clause.corrects or phrase.has("^ unknown/number+ de? ne $"))


def _mark_modes(phrase: Phrase) -> None:
    if phrase.has("except/dont/not/besides/instead"):
        for pattern in _LEFT_OUT:
            for found in phrase.scan(pattern):
                for token in found["names"]:
                    token.mode = "drop"
                phrase.use(token for token in found.tokens if token.has("except", "dont", "not", "besides"))
        phrase.take("time/measure/dimension/dataset de? (?= instead by? time/measure/dimension/dataset)")
    if phrase.has("add | ^ then? and | also only/is/fetch $"):
        for token in phrase.tokens:
            if token.has("value", "dimension", "contact", "group") and not token.mode:
                token.mode = "add"


def _left_over(phrase: Phrase, *, acts: bool, replacing: bool) -> Iterator[Fact]:
    run: list[Token] = []
    for token in [*phrase.tokens, None]:
        if token and token not in phrase.used and _is_missed(token):
            run.append(token)
        elif run:
            words = said(run)
            # A stray verb or adverb restricts nothing, so it holds up only an effect.
            stray = acts and all(map(_is_stray, run)) and not (token and token.has("de", "time", *THING.split("/")))
            yield Fact(slot=INSTEAD if replacing else UNCLEAR, words=words, doubt=f"没听懂“{words}”" if stray else "")
            run = []


def _is_missed(token: Token) -> bool:
    return token.text != "一" and (not token.senses or token.has(*_MISSED, *vocabulary().meaningful))


def _is_stray(token: Token) -> bool:
    return not token.senses and dictionary().kind(token.text)[:1] in tuple("vdpcuyeorzlq")
