"""Whether a time says which rows are meant or when to act."""

import re
from collections.abc import Iterator

from nlu.facts import COMPARE, HABIT, PER, PERIOD, TIME, TODAY, Fact
from nlu.grammar.classes import EFFECT, THING
from nlu.grammar.patterns import Phrase
from nlu.scene import Scene
from nlu.times import find_times
from nlu.words.tagging import Token
from skills.period import Period

_PER = {"每天": "day", "每日": "day", "每周": "week", "每月": "month", "每季度": "quarter", "每年": "year"}
_ADVERBIAL = "(?P<time> time) (?= time/then/also/all/at* (ba/to/assign/send/hand/remind/tell/mail/text | at group))"
_EACH_ONES = (
    "(?P<unit> recurring) (?= de (value/de)* measure | (value/de)* measure/dataset is? amount | de dataset data? $)"
)
_KIND_OF_DAY = re.compile("工作日|休息日|节假日|节日|假[日期]|周末|双休日?")
_EDGE = re.compile("(?P<whole>.+?(?P<unit>[月年]))份?(?P=unit)?(?P<edge>[底末初])(?:(?P<day>那一?天)|那几天|那阵子?)?")
_EDGES = {"月底": "最后7天", "月初": "前7天", "年底": "12月", "年初": "1月"}
_HAS_A_BASELINE = "compare | value rank value"
_PREVIOUS = Fact(slot=COMPARE, options=("previous",), note="是和上一期比的")
_SIDE_BY_SIDE = f"(?P<one> time&!recurring) and (?P<other> time&!recurring) (?= de/{THING}* (?P<verb> rank/change))"
_BASELINE = "and/rank (?P<time> time) (?= de? measure/dataset/data* rank/change/how/amount/ne) | rank (?P<other> time)"


def times(phrase: Phrase, clause: list[Token], scene: Scene) -> Iterator[Fact]:
    for token in phrase.take_words("later/wait"):
        yield Fact(slot=TIME, words=token.text)
    yield from _kinds_of_day(phrase)
    phrase.use(found.tokens[-1] for found in phrase.scan("change dont $"))  # 涨了没
    if phrase.take("schedule/sometime"):
        yield Fact(slot=TIME, mode="add")
    if phrase.take("habit | per (?= send/hand/to/ba) | ^ then (?= clock all)"):
        yield Fact(slot=TIME, options=(HABIT,), mode="add")
    if phrase.has("recurring") and not phrase.has(f"{EFFECT}/clock | to (?! me fetch/summarize)"):
        # 上个月每天的货款 groups the rows, and sets no schedule.
        within = phrase.scan(f"time&!recurring (de/{THING})* (?P<unit> recurring) (?= de? {THING}/statistic/amount)")
        for found in within or phrase.scan(_EACH_ONES):
            if per := _PER.get(found["unit"][0].text.replace("个", "")):
                phrase.use(found["unit"])
                words = found["unit"][0].said
                yield Fact(
                    slot=PER, options=(per,), words=words, doubt="" if within else f"“{words}”是分开算的，没有设定时"
                )
    if not phrase.has("time"):
        if phrase.take("change nevermind change | change (?= amount)") and not phrase.has(_HAS_A_BASELINE):
            yield _PREVIOUS
        phrase.take("change")
        return
    yield from _comparison(phrase)
    adverbial = {found["time"][0] for found in phrase.scan(_ADVERBIAL)}
    adverbial |= {found.tokens[0] for found in Phrase(clause, with_soft=True).scan("time please (?! $)")}
    attributive = {found.tokens[0] for found in phrase.scan(f"time (?= de | {THING})")}
    adverbial |= {found.tokens[0] for found in phrase.scan("time and? clock")}
    reminds = phrase.has("remind/text")
    # In 今天补一下上周的报表 and 今天也麻烦你, 今天 names no rows.
    if phrase.has(f"time .* time de? {THING}"):
        adverbial |= {found.tokens[0] for found in phrase.scan("^ time") if found.tokens[0].text == "今天"}
    adverbial |= {found.tokens[0] for found in phrase.scan("^ time also/then is? $") if found.tokens[0].text == "今天"}
    for token in [token for token in phrase.tokens if token.has("time") and token not in phrase.used]:
        if fact := _role(token, scene, reminds or token in adverbial, token in attributive and not reminds):
            yield fact.but(mode=token.mode or "set")
        phrase.use([token])


def _kinds_of_day(phrase: Phrase) -> Iterator[Fact]:
    """剔除节假日 and 只看工作日 would leave holes in the period."""
    if not phrase.has("except/only/besides/recurring") or phrase.has(f"clock/{EFFECT}"):
        return
    for found in phrase.scan("time&!recurring de? (?P<days> recurring) de measure/dataset"):
        if _KIND_OF_DAY.fullmatch(words := found["days"][0].text):
            phrase.use(found["days"])
            yield Fact(slot=PERIOD, words=f"{words}以外的日子", mode="drop")
    pattern = "(?P<how> except/only) (?P<days> time/unknown) | (?P<gone> time/unknown) de? all? except/besides"
    for found in phrase.scan(pattern):
        (days,) = found["days"] or found["gone"]
        is_kept = any(token.has("only") for token in found["how"])
        if _KIND_OF_DAY.fullmatch(days.text) and not (is_kept and days.text == "周末"):
            phrase.use(found.tokens)
            yield Fact(slot=PERIOD, words=days.said + "以外的日子" * is_kept, mode="drop")


def _comparison(phrase: Phrase) -> Iterator[Fact]:
    """跟前一周比 names no rows of its own."""
    if not phrase.has("rank/change"):
        return
    for found in phrase.scan(_SIDE_BY_SIDE):
        pair = [*found["one"], *found["other"]]
        if found["verb"][0].text.startswith("排") or not all(token.senses["time"][0].period for token in pair):
            continue
        earlier = min(pair, key=lambda token: token.senses["time"][0].period.start)
        phrase.use([earlier])
        yield _against(earlier)
        break
    else:
        baselines = [_against((found["time"] or found["other"])[0]) for found in phrase.take(_BASELINE)]
        moves = any(found.tokens[0].text[0] in "涨跌增降减下上" for found in phrase.scan("change amount"))
        yield from baselines or ([_PREVIOUS] if moves and not phrase.has("compare") else [])
    phrase.take("change")


def _against(baseline: Token) -> Fact:
    period = baseline.senses["time"][0].period
    kind = str(period) if period else "year" if "去年" in baseline.text else "previous"
    return Fact(slot=COMPARE, options=(kind,), words=baseline.text)


def _role(token: Token, scene: Scene, adverbial: bool, attributive: bool) -> Fact | None:
    span = token.senses["time"][0]
    schedule = Fact(slot=TIME, words=token.text)
    if token.has("clock", "recurring"):
        return schedule
    if span.period is None:
        return schedule if adverbial else _edge(token, scene) or Fact(slot=PERIOD, words=token.text)
    if not attributive:
        ahead = _ahead(token, scene) if adverbial else span.period
        if ahead.start > scene.now or (not ahead.whole_days and ahead.end > scene.now and adverbial):
            return schedule
        today = Period.of_days(scene.now.date(), scene.now.date())
        if adverbial and ahead == today:
            return schedule.but(options=(TODAY,))
    return Fact(slot=PERIOD, options=(str(span.period),), words=token.text)


def _edge(token: Token, scene: Scene) -> Fact | None:
    """上个月底 has no exact first day, so the reply says which days were taken."""
    if not (found := _EDGE.fullmatch(token.text)):
        return None
    edge = found["edge"].replace("末", "底")
    days = _EDGES[found["unit"] + edge] if not found["day"] else "最后一天" if edge == "底" else "第一天"
    spans = find_times(words := found["whole"] + days, scene.now, scene.calendar)
    if len(spans) != 1 or not spans[0].period or spans[0].period.start > scene.now:
        return None
    doubt = "" if found["day"] else f"“{token.said}”是按{words}算的"
    return Fact(slot=PERIOD, options=(str(spans[0].period),), words=words, doubt=doubt)


def _ahead(token: Token, scene: Scene) -> Period:
    spans = find_times(token.text, scene.now, scene.calendar, prefer="future")
    period: Period = (spans[0].period if spans else None) or token.senses["time"][0].period
    return period
