"""Conditions on amounts: which column, within what bounds, and whether of each row or of each group's figure."""

import re
from collections.abc import Iterator

from nlu.facts import BOUND, BY, PER, UNCLEAR, Fact
from nlu.grammar.patterns import Match, Phrase, said
from nlu.scene import Scene
from nlu.words.amounts import ENDS, Bound, Size, sizes_in
from nlu.words.lexicon import NAMES, Column
from nlu.words.tagging import Token, number_of
from nlu.words.vocabulary import vocabulary

_WHOLE = ("text", "call", "url", "email", "trend", "key", "clock", *NAMES)
_TOTAL = re.compile("总[共计]?|[合累]计|加起来|加一起")
_FIGURE_WORD = re.compile("总?[数额量]|数量")
_TIME_UNIT = re.compile("[哪有单]?(?:几|多少|些)?个?([天日周月]|季度)[数子份]?")
_PER = {"天": "day", "日": "day", "周": "week", "月": "month", "季度": "quarter"}
_DURATION = re.compile("[龄时天期年]|分钟|月数")
_SLIPS = re.compile("([一二两三四五六七八九十]*)[笔单]|单笔")
"""Not 条, which also counts 线路."""
_COLUMN = "(?P<column> measure/noun/summarize/statistic/dataset)"
_SUBJECT = (
    f"(?P<lead> single/summarize/statistic* de?) {_COLUMN}? (?P<trail> summarize/statistic?)"
    " space/is/at/all/already* (?P<size> size (and/then/also/but/stop/space{0,2} size)?)"
)
# Bare, 至少三个 and 是5 may be about anything.
_PICKS = (
    "size (le? de/measure/dataset/dimension/ne/except/dont | is? which/amount)"
    " | only/except/instead/which/dont/not size | (^ | stop) is/fetch/then/and? size stop/space* $"
)
_OF_A_MOVE = "change/compare/rank/trend/order/share le/space* size | rank time !size{0,3} size"
_ASKS_WHETHER = "(?P<lead> asks)? (?P<size> size) le? (?P<end> ma/dont/asks stop* $)?"
_AN_END = (
    "(?P<single> single)? (?P<column> measure&!dataset)? (?P<end> order/top) (de | de? top&!then)? filler?"
    " (?P<count> number)? (?P<slips> bit? dataset/data | unknown/single)? (?! dimension/noun)"
)
_ROWS = "de? value* de? dataset/data/detail"
_LEFT_OUT = (
    f"(?P<verb> except/dont/delete/not) by/ba/is/at? that? (?P<bound> bound) ({_ROWS} | de)? (?P<more> besides)?",
    f"(?P<bound> bound) ({_ROWS} | de dimension? | (?= besides)) all/also/then*"
    " (?P<verb> except/besides/delete/nevermind | dont) (?P<more> fetch/summarize/add/send (?= le? $))?"
    " (?! others/value/bound/dimension/send/hand/cc)",
)


def settle_bounds(tokens: list[Token]) -> list[Token]:
    """With 金额不低于1万 as one word. A comparison that picks nothing out stays as it was."""
    tokens = _with_ends(tokens)
    marked = _marked(tokens)
    if marked is tokens:
        return tokens
    phrase = Phrase(marked)
    moves = {found.tokens[-1] for found in phrase.scan(_OF_A_MOVE)}
    picks = {token for found in phrase.scan(_PICKS) for token in found.tokens}
    for found in phrase.scan(_ASKS_WHETHER) if not phrase.has("which/who | size de") else ():
        if (found["lead"] or found["end"]) and phrase.has("measure/dataset .* size"):
            marked = _replaced(marked, found.tokens, {"amount": ()})  # The total answers 有没有超过10万.
    for found in Phrase(marked).scan(_SUBJECT):
        size = found["size"][0]
        is_named = any(token.has("measure", "dataset") for token in found["column"])
        is_meant = (is_named or not picks.isdisjoint(found["size"])) and size not in moves
        if is_meant and (read := _read(found)):
            marked = _replaced(marked, read[0], {"bound": read[1]})
    return _restored(marked, tokens)


def _with_ends(tokens: list[Token]) -> list[Token]:
    """货款最高的十笔 picks rows by their size too, where 最高的十个基地 ranks groups."""
    if not any(token.has("order", "top") for token in tokens):
        return tokens
    for found in Phrase(tokens, with_soft=True).scan(_AN_END):
        (end,), slips = found["end"], [*found["single"], *found["slips"]]
        (way,) = end.senses.get("order") or end.senses["top"]
        is_named = bool(found["count"]) and said(slips).endswith(("单", "记录"))
        counters = [counter for token in slips if (counter := _SLIPS.fullmatch(token.text))]
        if way in ENDS and (is_named or counters):
            count = int(number_of(said(found["count"]) or counters[-1][1] or "1") or 1)
            bound = Bound("", said(found["column"]), f"{way}={max(count, 1)}", "", "row")
            columns = [column for token in found["column"] for column in token.senses["measure"]]
            options = tuple(bound._replace(dataset=each.dataset, column=each.name) for each in columns)
            words = [token for token in found.tokens if not token.has("dataset")]
            tokens = _replaced(tokens, words, {"bound": options or (bound,)})
    return tokens


def _marked(tokens: list[Token]) -> list[Token]:
    """With each comparison as a `size`, whichever way the words in and around it had been cut."""
    text = "".join("□" * len(t.text) if t.has(*_WHOLE) and not t.guessed else t.text for t in tokens)
    offset, marked = tokens[0].start if tokens else 0, []
    if not (sizes := [size for size in sizes_in(text) if not _is_a_date(size, text, tokens)]):
        return tokens
    cuts = {offset + at for size in sizes for at in (size.start, size.end)}
    pieces = [piece for token in tokens for piece in _cut(token, cuts)]
    for piece in pieces:
        size = next((each for each in sizes if each.start <= piece.start - offset < each.end), None)
        if size is None:
            marked.append(piece)
        elif piece.start - offset == size.start:
            marked.append(Token(piece.text, piece.said, piece.start, {"size": (size,)}))
        else:
            marked[-1].text, marked[-1].said = marked[-1].text + piece.text, marked[-1].said + piece.said
    return marked


def _is_a_date(size: Size, text: str, tokens: list[Token]) -> bool:
    """货款12.1-12.5 and 是3月的, but not 株数10-20的."""
    words, end = text[size.start : size.end], tokens[0].start + size.end
    times = [token for token in tokens if token.has("time") and token.start < end <= token.end]
    if not times or (
        re.fullmatch(r"\d+[-~到至]\d+", words) and re.fullmatch("□.*的", text[size.start - 1 : size.end + 1])
    ):
        return False
    return size.tests.keys() <= {"equals", "other_than"} or times[0].start <= end - len(words)


def _cut(token: Token, cuts: set[int]) -> Iterator[Token]:
    inside = sorted(at - token.start for at in cuts if token.start < at < token.end)
    if not inside:
        yield token
        return
    for start, end in zip([0, *inside], [*inside, len(token.text)], strict=True):
        word = token.text[start:end]
        yield Token(word, token.said[start:end], token.start + start, dict(vocabulary().words.get(word, {})))


def _replaced(tokens: list[Token], run: list[Token], senses: dict[str, tuple[Bound, ...]]) -> list[Token]:
    first, last = tokens.index(run[0]), tokens.index(run[-1]) + 1
    words = tokens[first:last]
    word = Token("".join(each.text for each in words), "".join(each.said for each in words), run[0].start, dict(senses))
    return [*tokens[:first], word, *tokens[last:]]


def _restored(marked: list[Token], tokens: list[Token]) -> list[Token]:
    """The words as they were first cut, wherever nothing was made of a comparison."""
    made = [token for token in marked if token.has("bound", "amount") and token not in tokens]
    cuts = {at for token in made for at in (token.start, token.end)}
    pieces = (piece for token in tokens for piece in _cut(token, cuts))
    kept = [piece for piece in pieces if not any(each.start <= piece.start < each.end for each in made)]
    return sorted([*kept, *made], key=lambda token: token.start)


def _read(found: Match) -> tuple[list[Token], tuple[Bound, ...]] | None:
    """The words that belong to the condition, and a bound for each measure that it may be about."""
    sizes: list[Size] = [token.senses["size"][0] for token in found["size"] if token.has("size")]
    tests = {name: amount for size in sizes for name, amount in size.tests.items()}
    if len(tests) < sum(len(size.tests) for size in sizes) or "或" in said(found["size"][1:-1]):
        return None
    bound = Bound("", "", "", sizes[-1].unit or sizes[0].unit).testing(tests)
    words = list(found["size"])
    columns: list[Column] = []
    for token in reversed([*found["lead"], *found["column"], *found["trail"]]):
        if token.has("dataset"):  # It still names the data.
            columns = columns or list(token.senses.get("measure", ()))
            break
        if token.has("single"):
            bound = bound._replace(scope="row")
        elif token.has("statistic") and not token.has("measure"):
            bound = bound._replace(scope="group", how=token.senses["statistic"][0].replace("per_order", "average"))
        elif _TOTAL.fullmatch(token.text):
            bound = bound._replace(scope="group")
        elif not bound.column and (token.has("measure") or token.kind == "noun" or _FIGURE_WORD.fullmatch(token.text)):
            if token.text in vocabulary().idle["goods"] or _TIME_UNIT.fullmatch(token.text):
                break
            bound, columns = bound._replace(column=token.said), list(token.senses.get("measure", ()))
        else:
            break
        words.insert(0, token)
    if bound.unit == "time" and not any(_DURATION.search(column.name) for column in columns):
        return None
    if not bound.column and not columns and _is_vague(found["size"][0]):
        return None
    return words, tuple(bound._replace(dataset=each.dataset, column=each.name) for each in columns) or (bound,)


def _is_vague(size: Token) -> bool:
    """是5的 and 不是一万 need a column to be conditions."""
    return size.text.startswith(("是", "不是"))


def bounds(phrase: Phrase, clause: list[Token], scene: Scene) -> list[Fact]:
    lifted = phrase.take(
        "any measure | measure any (?! value/dimension)"
        " | except measure/dataset? de? limit | measure de? limit any/except"
    )
    if not phrase.has("bound"):
        return [Fact(slot=BOUND, mode="drop")] if lifted else []
    groups = list(_unlisted_groups(phrase, scene))
    # 哪几天, 单日, 的月份
    units = {token: unit[1] for token in clause if (unit := _TIME_UNIT.fullmatch(token.text)) and not token.has(*NAMES)}
    phrase.use(units)
    scopes = _scopes(phrase, groups, is_timed=bool(units))
    turned, notes = set(), {}
    phrase.take("not bound de? (?= is bound)")
    for pattern in _LEFT_OUT if not phrase.has("report") or not phrase.has("delete") else ():
        for found in phrase.scan(pattern):
            turned.add(found["bound"][0])
            notes[found["bound"][0]] = "只是不算这些行，源数据没有删" if found["verb"][0].has("delete") else ""
            phrase.use([*found["verb"], *found["more"]])
    # Rows that meet one condition or another are two requests.
    either = phrase.find("bound (?P<de> de)? !bound{0,4} (?P<joint> and) !bound{0,4} bound")
    is_either = bool(either and (either["de"] or said(either["joint"]).startswith("或")))
    phrase.take("but/and (?= bound)")
    adds, facts = phrase.has("^ used/then/also/and") and not phrase.has("instead"), []
    for token in phrase.take_words("bound"):
        options = [Bound(*each)._replace(**scopes.get(token, {})) for each in token.senses["bound"]]
        is_of_each = options[0].is_an_end and phrase.has("each/by dimension")  # The largest of each is not picked.
        if is_either or is_of_each or (token in turned and not options[0].opposite):
            facts.append(Fact(slot=UNCLEAR, words=token.said))
            continue
        if token in turned:
            options = [each._replace(tests=each.opposite) for each in options]
        mode = "add" if token in turned or adds or options[0].is_an_end else "set"
        facts.append(Fact(slot=BOUND, options=tuple(options), words=token.said, mode=mode, note=notes.get(token, "")))
    per = [Fact(slot=PER, options=(_PER[unit],), words=token.said) for token, unit in units.items()]
    return [*(Fact(slot=BY, words=token.said) for token in groups), *per, *facts]


def unsized(phrase: Phrase) -> Iterator[Fact]:
    """货款高的 and 没有货款的 are conditions too, though they name no amount."""
    for found in phrase.scan(
        "measure (rank measure?)? (?P<word> change) (?= de) | (?P<verb> is/dont) measure (?= de $)"
    ):
        (word,) = found["word"] or found["verb"]
        if word.text in ("高", "低", "多", "少", "有", "没", "没有"):
            phrase.use([word])
            yield Fact(slot=UNCLEAR, words=said(found.tokens))


def _unlisted_groups(phrase: Phrase, scene: Scene) -> Iterator[Token]:
    """库存低于20的商品 means rows, unless a column tells goods apart. Any other noun must be a column."""
    names = [name for dataset in scene.workspace.datasets.values() for name in dataset.dimensions]
    for found in phrase.scan(
        "bound de (?P<noun> noun) (?! dimension) | which (?P<asked> noun) de? (?= dataset? bound)"
    ):
        (noun,) = found["noun"] or found["asked"]
        if not _TIME_UNIT.fullmatch(noun.text):
            phrase.use([noun])
            if noun.text not in vocabulary().idle["goods"] or any(noun.text in name for name in names):
                yield noun


def _scopes(phrase: Phrase, unlisted: list[Token], *, is_timed: bool) -> dict[Token, dict[str, str]]:
    """What the words around each condition say that it is of. The first pattern that fits decides."""
    scopes: dict[Token, dict[str, str]] = {}
    words = Phrase(phrase.tokens)
    others = "(and/then/also/but* bound)* le?"
    if is_timed and not words.has(f"bound {_ROWS}"):
        return {token: {"scope": token.senses["bound"][0].scope or "group"} for token in words.take_words("bound")}
    patterns = {
        f"(?P<bound> bound) (?= {others} de number? unit? (?P<by> dimension/noun) (?! dataset))": "group",
        f"(?P<bound> bound) (?= {others} {_ROWS}) (?P<by>)": "row",
        "which/amount number? unit? (?P<by> dimension/noun) (?= !bound/is{0,6} (?P<bound> bound))": "group",
        "which/amount dataset/data (?P<by>) (?= !bound{0,3} (?P<bound> bound))": "row",
        f"(?P<bound> bound) (?= {others} de? is/all* which (?P<by> dimension))": "group",
        "(?P<bound> bound) (?P<by>) (?= .* by/each/per)": "row",
    }
    for pattern, scope in patterns.items():
        for found in words.scan(pattern):
            (token,), by = found["bound"], [each for each in found["by"] if each.has("dimension") or each in unlisted]
            if token.senses["bound"][0].scope != "row" and (by or scope == "row") and token not in scopes:
                name = by[0].senses["dimension"][0].name if by and by[0].has("dimension") else said(by)
                scopes[token] = {"scope": token.senses["bound"][0].scope or scope, "by": name}
    return scopes
