"""The facts in one clause, and the words that are left over."""

from collections.abc import Iterator

from nlu.facts import ASIDE, BY, INSTEAD, UNCLEAR, Fact
from nlu.grammar import data, delivery
from nlu.grammar.bounds import bounds, unsized
from nlu.grammar.classes import PERSON, THING, VERB, WORK
from nlu.grammar.clauses import Clause
from nlu.grammar.patterns import Phrase, said
from nlu.grammar.ranking import ranking
from nlu.grammar.when import times
from nlu.scene import Scene
from nlu.words.dictionary import dictionary
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token
from nlu.words.vocabulary import vocabulary

_NAME = f"value/measure/dimension/dataset/time/group/compare/{PERSON}"
_VALUES = "value unit/dimension? (and? value unit/dimension?){0,30}"
_NAMES = f"(?P<names> {_VALUES} | {PERSON}/group (and? {PERSON}/group){{0,30}} | {_NAME} (?! value))"
_LEFT_OUT = (
    f"except/dont by/ba? {_NAMES} besides/add?",
    f"not by/send/hand/to/is/fetch* {_NAMES}",
    f"{_NAMES} de? that? data? all/also/then? (besides | except/dont le? $)",
    f"(?P<names> {_VALUES}) de? that? data? all/also/then*"
    f" (except/nevermind | dont (?! send/hand/cc)) (?! by? {_NAME})",
    f"(?P<names> {_VALUES}) unknown/earlier{{1,4}} (except | dont add) $",
    f"(?P<names> value/contact/group) de? (?= instead {_NAME})",
)
_MISSED = NAMES | {"time", "number", "stranger", "email", "dont", "not", "no", "failed", "undo", "cancel"}


def facts_in(clause: Clause, scene: Scene) -> Iterator[Fact]:
    phrase = Phrase(clause.tokens)
    verbs = [token for token in phrase.tokens if token.has(*VERB.split("/"), "amount")]
    asked = clause.has("please", "urge", "bit", "ba")
    if phrase.has("^ !ba/me* delete le $ | yes send/hand .* le $") and not clause.has("please", "urge"):
        yield Fact(slot=ASIDE, doubt=f"“{said(clause.tokens)}”也可能只是告诉我一声")
    for found in phrase.take(f"(^ | ba) me (?= time? de {THING}) | we/me dimension"):
        yield Fact(slot=UNCLEAR, words=said(found.tokens).removeprefix("把"))  # We do not know which rows are theirs.
    for found in Phrase(clause.tokens, with_soft=True).scan("by/each (?P<name> span&!dimension)"):
        yield Fact(slot=BY, words=said(found["name"]))
    conditions = bounds(phrase, clause.tokens, scene)
    yield from unsized(phrase)
    _mark_modes(phrase, together=clause.has("together"))
    for found in phrase.scan("make/tidy as? (?P<looks> adjective/other/verb/opinion{1,2}) de report"):
        phrase.use(found["looks"])
    for call in phrase.take_words("call"):
        yield from call.senses["call"]
    yield from delivery.participles(phrase)
    yield from data.trends(phrase)
    yield from times(phrase, clause.tokens, scene)
    yield from delivery.staff(phrase, scene)
    yield from delivery.reminders(phrase, scene)
    yield from delivery.deliveries(phrase, scene)
    yield from delivery.texts(phrase)
    yield from data.sources(phrase)
    yield from data.merging(phrase)
    yield from ranking(phrase, clause.tokens)
    yield from data.filters(phrase, scene)
    yield from data.figures(phrase)
    yield from conditions  # After the groups, which one that follows them is taken to be about.
    yield from data.work(phrase)
    phrase.take("page dont $")
    _take_counts(phrase)
    yield from _left_over(
        phrase, verbs, asked=asked, replacing=clause.corrects or phrase.has("^ unknown/number+ de? ne $")
    )


def _mark_modes(phrase: Phrase, *, together: bool) -> None:
    if phrase.has("except/dont/not/besides/instead/nevermind"):
        for pattern in _LEFT_OUT:
            for found in phrase.scan(pattern):
                for token in found["names"]:
                    token.mode = "drop"
                phrase.use(
                    token for token in found.tokens if token.has("except", "dont", "not", "besides", "nevermind")
                )
        phrase.take("time/measure/dimension/dataset de? (?= instead by? time/measure/dimension/dataset)")
    phrase.take("including (?= value/contact/group .* add/send)")
    if phrase.has("add | ^ then? and | also only/is $") or (
        together and phrase.has(f"value de? also | ^ value de? {WORK} $")
    ):
        for token in phrase.tokens:
            if token.has("value", "dimension", "contact", "group") and not token.mode:
                token.mode = "add"


def _take_counts(phrase: Phrase) -> None:
    """华东、华南两块 only counts what was just listed."""
    for found in phrase.scan("(?P<last> used) (?P<count> number) (?P<unit> unknown/unit)? (?= (?P<next> .)?)"):
        listed = NAMES if any(token.has("dimension") for token in found["next"]) else (*NAMES, "time")
        if found["last"][0].has(*listed) and found["count"][0].senses["number"][0] in (2, 3, 4, 5):
            phrase.use([*found["count"], *(token for token in found["unit"] if len(token.text) == 1)])
    for last, word in (found.tokens for found in phrase.scan("used unknown")):
        if last.has("value") and len(word.text) == 2 and word.text[0] in "两俩":
            phrase.use([word])


def _left_over(phrase: Phrase, verbs: list[Token], *, asked: bool, replacing: bool) -> Iterator[Fact]:
    run: list[Token] = []
    links = {found["verb"][0] for found in phrase.scan("used (?P<verb> verb)") if found.tokens[0].has("value")}
    # In 退给绿源的苗 the verb says which rows.
    joints = {found["joint"][0] for found in phrase.scan("verb (?P<joint> to) (used and?)+ de")}
    for token in [*phrase.tokens, None]:
        if token and token not in phrase.used and _is_missed(token):
            run.append(token)
        elif run:
            words = said(run)
            # A stray verb or adverb restricts nothing, so it holds up only an effect. One character, or what
            # trails a plain request (把报表发给李总签字), is only mentioned.
            modifies = token is not None and (token in joints or token.has("de", "time", *THING.split("/")))
            stray = bool(verbs) and all(map(_is_stray, run)) and not (modifies and run[0] not in links)
            fact = Fact(slot=INSTEAD if replacing and not stray else UNCLEAR, words=words)
            slight = stray and not modifies and (len(words) == 1 or (asked and verbs[-1].start < run[0].start))
            yield fact.but(**{"note" if slight else "doubt": f"没听懂“{words}”"}) if stray else fact
            run = []


def _is_missed(token: Token) -> bool:
    return token.text != "一" and (not token.senses or token.has(*_MISSED, *vocabulary().meaningful))


def _is_stray(token: Token) -> bool:
    return not token.senses and dictionary().kind(token.text)[:1] in tuple("vdpcuyeorzlq")
