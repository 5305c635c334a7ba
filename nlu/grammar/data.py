"""What data is meant, and what is to be done with it."""

from collections.abc import Iterator

from nlu.facts import (
    ARCHIVE,
    BOUND,
    BUILD,
    BY,
    CHART,
    CLEAN,
    COMPARE,
    CORRECTED,
    DATASET,
    DELETE,
    DIGEST,
    FEED_NAME,
    FETCH,
    KEY,
    MEASURE,
    MERGE,
    PER,
    PERSON,
    RECONCILE,
    STATISTIC,
    SUMMARIZE,
    TREND,
    URL,
    WHERE,
    Fact,
    Slot,
)
from nlu.grammar.naming import named, wanted
from nlu.grammar.patterns import Phrase, said
from nlu.scene import Scene
from nlu.words.dictionary import dictionary
from nlu.words.lexicon import Column
from nlu.words.tagging import Token

SHARE = "share"
"""The option of a wish for a summary that asks for 占比."""

_RESHAPES = ("summarize", "clean", "digest", "compare", "rank", "top", "reconcile")
_VALUES = "(?P<values> value unit? (and? value unit?){0,50})"


def sources(phrase: Phrase) -> Iterator[Fact]:
    if phrase.has("url/feed"):
        phrase.take("that/de/is unknown/foreign{1,3} | unknown/foreign (?= !ba{0,6} url)")
    for token in phrase.take_words("url"):
        yield Fact(slot=URL, options=(token.said,), words=token.said)
    for token in phrase.take_words("feed"):
        yield named(FEED_NAME, token, "feed")
    # A word that is both a data set and a column names the data set only where no other word does.
    plain = phrase.has("dataset&!value/measure/dimension")
    yield from _beside_a_dataset(phrase)
    for found in phrase.scan("dataset&!value/measure/dimension+" if plain else "(?! by/each) dataset"):
        token = found.tokens[-1]
        fact = named(DATASET, token, "dataset")
        if len({each.senses["dataset"] for each in found.tokens}) > 1:
            fact = fact.but(doubt=f"我把“{said(found.tokens)}”理解成了“{fact.options[0]}”")
        phrase.use(found.tokens)
        yield fact
    if not any(token.has("dataset", "url", "feed") for token in phrase.used) and not phrase.has("measure"):
        yield from _unknown_sources(phrase)


def _beside_a_dataset(phrase: Phrase) -> Iterator[Fact]:
    """In 货款和领料 the measure stands for the data set that has it."""
    for found in phrase.scan("measure&!dataset and dataset&!measure | dataset&!measure data? and measure&!dataset"):
        measure, dataset = (next(token for token in found.tokens if token.has(tag)) for tag in ("measure", "dataset"))
        names = {column.dataset for column in measure.senses["measure"]}
        if len(names) == 1 and names.isdisjoint(dataset.senses["dataset"]) and not phrase.has("reconcile"):
            yield Fact(slot=DATASET, options=(names.pop(),), words=measure.said)


def _unknown_sources(phrase: Phrase) -> Iterator[Fact]:
    """考勤数据 and 考勤表 name data that there is none of, so they must not be taken for the data at hand."""
    for found in phrase.scan("(?P<verb> as)? (?P<name> unknown{1,3}) (?P<noun> de? report/data/detail)?"):
        words = said(found["name"])
        if not found["verb"] and len(words) > 1 and (found["noun"] or words.endswith(("表", "单", "数据", "记录"))):
            phrase.use(found["name"])
            yield Fact(slot=DATASET, words=words)


def filters(phrase: Phrase, scene: Scene) -> Iterator[Fact]:
    for found in phrase.take("ungrouped (?P<dimension> dimension)"):
        yield from (named(slot, found["dimension"][0], "dimension", mode="drop") for slot in (BY, WHERE))
    if phrase.take("dont only dimension/value*"):
        yield Fact(slot=WHERE, mode="drop")
    phrase.take("others dimension? de? all? dont")
    for found in (
        phrase.take("any (?P<dimension> dimension)")
        + phrase.take("(?P<dimension> dimension) any")
        + phrase.take("all de? (?P<dimension> dimension) (?! rank)")
    ):
        yield named(WHERE, found["dimension"][0], "dimension", mode="drop")
    if phrase.take("any value* | ^ fetch/is/instead? all de? data? all? is/fetch? ne? $"):
        yield from (Fact(slot=slot, mode="drop") for slot in (WHERE, BOUND))
    if not phrase.has("value/unknown/number/stranger"):
        return
    for found in phrase.scan("number unit? (?P<dimension> dimension)"):
        if _counts_all(found.tokens[0], found["dimension"][0], scene):
            phrase.use(found.tokens[:-1])
    for found in phrase.scan("value rank value"):  # In 月季比桂花多多少, 比 joins the two.
        yield from _compared([found.tokens[0], found.tokens[-1]], phrase)
    wholes = {found["value"][0] for found in phrase.scan("value !value{0,2} at (?P<value> value) (?= .* share)")}
    for token in sorted(wholes, key=lambda token: token.start):  # The part comes last, also in 月季在一号棚的占比.
        phrase.use([token])
        yield named(WHERE, token, "value")
    for found in phrase.scan(f"(?P<before> dimension is/only?)? {_VALUES} (?P<after> number? unit? dimension)?"):
        values = [token for token in found["values"] if token.has("value")]
        labels = [label for label in (found["before"], found["after"]) if _labels(label, values)]
        phrase.use([*found["values"], *(token for label in labels for token in label)])
        yield from _compared(values, phrase)
        for token in values:
            fact = named(WHERE, token, "value")
            bare = token.has("contact") and phrase.has("^ is/instead/not* used ne? $")
            person = named(PERSON, token, "contact") if bare else None
            yield fact.but(options=_labelled(fact.options, labels) or fact.options, as_person=person)
    for found in phrase.scan("(?P<value> used) (?P<word> unknown)"):
        columns = found["value"][0].senses.get("value", ())
        if any(found["word"][0].text in name for column in columns for name in _names_of(column, scene)):
            phrase.use(found["word"])
    for found in phrase.scan("(?P<name> unknown/stranger/number{1,3}) (?P<dimension> dimension)"):
        if _is_name(found["name"]) and found["name"][-1].end == found["dimension"][0].start:
            phrase.use(found.tokens)
            yield _unlisted(found["name"], found["dimension"][0], scene)
    for found in phrase.take("(?P<dimension> dimension) is (?P<name> unknown/stranger/contact/number{1,3})"):
        yield _unlisted(found["name"], found["dimension"][0], scene)
    for found in phrase.scan("(?P<name> unknown{1,4}) unit? de? (?P<next> used/measure)"):
        # 拼多多的销售额 has a filter, though on nothing that we know.
        if found["next"][0].has("time", "dataset", "measure") and _is_proper(found["name"]):
            phrase.use(found["name"])
            yield Fact(slot=WHERE, words=said(found["name"]))


def _compared(values: list[Token], phrase: Phrase) -> Iterator[Fact]:
    """月季和桂花差多少 wants a figure for each, and not their sum."""
    compares = any(token.has("rank", "change") for token in phrase.tokens if token.start > values[-1].start)
    is_over_time = any(token.has("compare") for token in phrase.tokens) or sum(t.has("time") for t in phrase.tokens) > 1
    if values[1:] and compares and not is_over_time and not phrase.has("dimension") and not values[0].mode:
        columns = [{column._replace(value="") for column in token.senses["value"]} for token in values]
        if shared := sorted(set.intersection(*columns)):
            yield Fact(slot=BY, options=tuple(shared), words=shared[0].name)


def _names_of(column: Column, scene: Scene) -> list[str]:
    return [column.name, *scene.workspace.datasets[column.dataset].synonyms.get(column.name, ())]


def _counts_all(number: Token, dimension: Token, scene: Scene) -> bool:
    """两个基地 leaves none out where there are two, while 二基地 names one."""
    datasets = scene.workspace.datasets
    sizes = {len(datasets[column.dataset].dimensions[column.name]) for column in dimension.senses["dimension"]}
    return number.end < dimension.start and number.senses["number"][0] in sizes


def _is_proper(tokens: list[Token]) -> bool:
    kinds = {dictionary().kind(token.text) for token in tokens}
    coined = len(tokens) > 1 and len(said(tokens)) > 2
    return coined or (len(said(tokens)) > 1 and not kinds.isdisjoint({"ns", "nz", "nr", "nrt", "nt"}))


def _columns(label: list[Token]) -> set[tuple[str, str]]:
    return {column[:2] for token in label for column in token.senses.get("dimension", ())}


def _labels(label: list[Token], values: list[Token]) -> bool:
    """Whether a dimension beside some values only says what they are, as 渠道 does in 门店渠道."""
    return any(column[:2] in _columns(label) for token in values for column in token.senses["value"])


def _labelled(options: tuple[Column, ...], labels: list[list[Token]]) -> tuple[Column, ...]:
    return tuple(column for column in options if any(column[:2] in _columns(label) for label in labels))


def _is_name(tokens: list[Token]) -> bool:
    noun = len(said(tokens)) > 1 and dictionary().kind(tokens[-1].text)[:1] in ("", "n", "j", "f", "s")
    return noun or (tokens[-1].has("number") and tokens[-1].text not in "两俩仨")


def _unlisted(name: list[Token], dimension: Token, scene: Scene) -> Fact:
    """A value that the workspace does not list. It is taken on trust only where no values are listed at all."""
    words = said(name)
    options = tuple(
        column._replace(value=words)
        for column in dimension.senses["dimension"]
        if not scene.workspace.datasets[column.dataset].dimensions[column.name]
    )
    return Fact(slot=WHERE, options=options, words=words, doubt=f"我把“{words}”当成了一个{dimension.said}")


def figures(phrase: Phrase) -> Iterator[Fact]:
    for found in phrase.take("by (?P<name> unknown/unit/time&!dimension{1,2}) (?= summarize/rank/fetch/by/and | $)"):
        yield Fact(slot=BY, words=said(found["name"]))
    for found in phrase.take("each/which (?P<name> noun/unit&!dimension) (?! dimension/order)"):
        yield Fact(slot=BY, words=said(found["name"]))
    if any(token.has("order", "top") for token in phrase.used) and not phrase.has("dimension"):
        yield from (Fact(slot=BY, words=token.said, mode="add") for token in phrase.take_words("who"))
    for found in phrase.take("by/each/which* (?P<names> dimension (and? by? dimension)*) (number (?! unknown))?"):
        yield from (named(BY, token, "dimension") for token in found["names"] if token.has("dimension"))
    for found in phrase.scan("used de (?P<word> unknown) (?= amount/ne/is | $)"):
        if (word := found["word"][0]).text == "量":  # Whichever measure counts things.
            phrase.use([word])
            yield Fact(slot=MEASURE, words=word.said)
    for found in phrase.take("number (?P<name> unit&!dimension) de (?= rank)"):
        yield Fact(slot=BY, words=said(found["name"]))
    if not phrase.has("measure"):
        counts = [token for token in phrase.tokens if token.has("amount", "order") and _counts_rows(token, phrase)]
        yield from (Fact(slot=STATISTIC, options=("count",), words=token.said) for token in counts)
    for token in phrase.take_words("measure"):
        yield named(MEASURE, token, "measure")
    for slot, tag in ((COMPARE, "compare"), (PER, "per"), (STATISTIC, "statistic")):
        for fact in (named(slot, token, tag) for token in phrase.take_words(tag)):
            yield fact.but(mode="add") if fact.options == (CHART,) else fact
    for token in phrase.take_words("summarize/amount/rank"):
        yield wanted(SUMMARIZE, token).but(options=(SHARE,) if token.has("share") else ())


def _counts_rows(amount: Token, phrase: Phrase) -> bool:
    """多少笔 does. So do 多少个 and 最多 of what comes in slips, though not of stock."""
    slips = [token for token in phrase.tokens if token.has("dataset") and token.text.endswith(("单", "记录", "票"))]
    if amount.has("order"):
        return amount.text in ("最多", "最少") and any(
            token.end == amount.start and token.text.endswith("订单") for token in slips
        )
    is_before = any(token.start == amount.end for token in slips) and amount.text.endswith("多少")
    return is_before or amount.text.endswith(("笔", "条", "单", *("个张" if slips else "")))


def trends(phrase: Phrase) -> Iterator[Fact]:
    for token in phrase.take_words("trend"):
        param, value = token.senses["trend"]
        yield Fact(slot=Slot(TREND, param), options=(value,) if param else (), words=token.said)
    if any(token.has("trend") for token in phrase.used):
        phrase.take("dont $")


def merging(phrase: Phrase) -> Iterator[Fact]:
    """这两类合在一起. In 合并重复的 and 合在一起发 nothing is added up."""
    if not phrase.has("merge") or phrase.has("duplicate") or any(t.has("send", "hand") for t in phrase.tokens):
        return
    for found in phrase.take("((?P<count> number/them) unit/dimension? de? all?)? merge"):
        counts = [int(each.senses["number"][0]) if each.has("number") else 0 for each in found["count"]]
        yield Fact(slot=MERGE, options=(sum(counts),), words=said(found.tokens))


def work(phrase: Phrase) -> Iterator[Fact]:
    yield from (wanted(RECONCILE, token) for token in phrase.take_words("reconcile"))
    yield from (Fact(slot=KEY, options=(token.said,), words=token.said) for token in phrase.take_words("key"))
    yield from (Fact(slot=CORRECTED, words=token.said) for token in phrase.take_words("corrected"))
    if phrase.has("duplicate"):
        phrase.take("delete/except/clean/verb")
        yield from (wanted(CLEAN, token) for token in phrase.take_words("duplicate"))
    # 清理 cleans a data set, but it clears reports away.
    if not phrase.has("report") or any(token.has("dataset") for token in phrase.used):
        yield from (wanted(CLEAN, token) for token in phrase.take_words("clean"))
    for token in phrase.take_words("clean&delete"):
        yield wanted(DELETE, token).but(doubt=f"我把“{token.said}”理解成了删除")
    for skill, tag in ((ARCHIVE, "archive"), (DELETE, "delete"), (CLEAN, "clean"), (DIGEST, "digest")):
        yield from (wanted(skill, token) for token in phrase.take_words(f"{tag} (?! de report/that)"))
    # 做 and 出 ask for a report, unless they only carry another verb, as in 做个汇总.
    light = any(token.has(*_RESHAPES) for token in phrase.used)
    if light or any(token.has("amount", "measure", "dimension", "order", "per", "trend") for token in phrase.used):
        # In 把这个表按品种汇总 the table is what is worked on, and not what is asked for.
        phrase.use(
            found["table"][0] for found in phrase.scan("(^ | ba | (^ | !make/as/tidy) that) (?P<table> report) (?! $)")
        )
    yield from (wanted(BUILD, token) for token in phrase.take_words("report/tidy" if light else "report/tidy/make"))
    # Rows come as a workbook anyway. Figures, and whatever is at hand, do so only if that is asked for.
    names_rows = any(token.has("dataset", "time", "value", "bound", "url", "feed") for token in phrase.tokens)
    has_figures = any(token.has("summarize", "amount", "measure", "order", "by", "each") for token in phrase.used)
    for token in phrase.take_words("fetch/make/refresh"):
        yield wanted(FETCH, token)
        if token.text.startswith(("导", "下载")) and (has_figures or not names_rows):
            yield wanted(BUILD, token)
