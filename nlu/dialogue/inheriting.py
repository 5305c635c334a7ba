"""Words in a follow-up that say that part of the last request must not be carried over."""

import re
from datetime import timedelta

from nlu import facts as slots
from nlu.dialogue.bounds import bounds_in, the_other_rows
from nlu.dialogue.context import Context
from nlu.dialogue.datasets import datasets_in
from nlu.facts import ASIDE, BOUND, BY, DATASET, PERIOD, TIME, WHERE, Fact, about, of
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import said
from nlu.scene import Scene
from nlu.times import find_times
from skills.period import Period

AN_EARLIER_ONE = re.compile(
    "(?:第[一二三123]|上上?一|前一|另外?一)[个份张](?![月周季星礼])|(?:[前上][面边头]|之前|先前|最[早初先]|[最一]开始|开头|原[来先]|上次)[的那]"
)
_SEVERAL = re.compile("[这那][俩仨些]|[这那][两几三][个份张](?![月周季星礼])|一[起并块]儿?都?发")
_THE_WHOLE = re.compile(
    "(?:全国|全公司|整体|总体|全量|全部|所有)(?:的|数据)|(?:全国|全公司|整体|总体)也?[发给]|(?:^|[把要看发])总的"
)
_THE_ROWS = re.compile("(?<![这那][个份张])(?:明细|原始数据|详单)")
_THE_LATEST = re.compile("(?:最新|当前|目前|现在|实时)(?:的|数据)|最新[发给]")
_LIFTS = re.compile("筛选|过滤(?!掉)|条件|限|只")
_A_DOCUMENT = re.compile("纪要|工作(?:总结|汇报|报告|简报)")
_A_PAST_DAY = re.compile("[昨前][天晚日]")
_PINNED_DAY = re.compile(r"(\d{4})年(\d+)月(\d+)日")
_BARE_CLOCK = re.compile(r"(?:[上中下]午|[早晚]上)?[\d一二两三四五六七八九十]+[点:：][\d一二三四五十半刻分]*")
_PART_OF_A_YEAR = re.compile(r"全年|[上下]半年|第?[一二三四1-4]季度|q[1-4]|[\d一二三四五六七八九十]{1,2}月份?")
_PART_OF_A_MONTH = re.compile("[上中下]旬|[上下]半个?月")
_UP_TO = re.compile("截[至止].+|.+为止")
_LISTS = re.compile("列[一下出]|哪几[单笔条]|最.的.{1,3}[单笔条]")
_BARE_DAY = re.compile(r"(?P<since>从)?(?P<day>[\d一二三四五六七八九十]{1,3}[号日])(?(since)(?:开始|起))")


def pointing_back(heard: Heard, context: Context, *, carries_on: bool) -> list[Fact]:
    """Only the last request is remembered, so 第一份 and 销售那个 may mean one that is gone."""
    phrase = heard.phrase
    has_others = context.last_id > len(context.steps) and not context.waiting and not context.standing
    if carries_on:
        words = said(heard.orders)
        points = bool(AN_EARLIER_ONE.search(words) or _SEVERAL.search(words)) or phrase.has("^ ba? that? all send/to")
        is_unsure = has_others and points
    else:
        points = phrase.has("dataset/measure de? that | that/earlier de? value* dataset/measure")
        points = points or (has_others and phrase.has("^ ba? dataset (de | de? report) send/to"))
        is_unsure = bool(context.facts) and points and not of(heard.facts, PERIOD)
    return [Fact(slot=ASIDE, doubt="不确定你说的是之前的哪一份")] if is_unsure else []


def on_which_day(heard: Heard, context: Context, scene: Scene) -> list[Fact]:
    """十点提醒我开会, straight after something was set for tomorrow, may be for tomorrow too."""
    days = [found for fact in of(context.facts, TIME) if (found := _PINNED_DAY.match(fact.words))]
    times = [fact.words for fact in of(heard.facts, TIME) if fact.words]
    if not (context.standing and days and times and all(map(_BARE_CLOCK.fullmatch, times))):
        return []
    is_today = tuple(map(int, days[0].groups())) == (scene.now.year, scene.now.month, scene.now.day)
    return [] if is_today else [Fact(slot=ASIDE, doubt=f"不确定“{times[0]}”是不是也在{days[0][0]}")]


def left_behind(heard: Heard, old: list[Fact], new: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    """Both sets of facts, once 其他部门的, 整体的 and 明细 have had their say."""
    words, job = said(heard.orders), old[0].job if old else 0
    picked = [] if of(new, WHERE) else [fact for fact in of(old, WHERE) if fact.mode != "drop"]
    doubt = ""
    if picked and heard.phrase.has("others"):
        named = {option[:2] for fact in of(new, BY) for option in fact.options}
        turned = [fact for fact in picked if not named or any(option[:2] in named for option in fact.options)]
        if turned and heard.phrase.has("others dimension? de? also") and not about(new, *slots.DELIVERIES):
            old = [fact for fact in old if fact not in turned]
        elif (
            turned
            and heard.phrase.has("others dimension? (de/ne/send/to/merge/amount | $)")
            and not heard.phrase.has("dont")
        ):
            old = [fact.but(mode="drop") if fact in turned else fact for fact in old]
            new = [fact for fact in new if fact.slot != BY or heard.phrase.has("by/each")]
            doubt = "" if named else f"我把“其他”理解成了{_listed(turned)}以外的"
    elif (
        bounds_in(old) and not of(new, BOUND, WHERE, BY) and heard.phrase.has("others") and not heard.phrase.has("dont")
    ):
        old = the_other_rows(old)
    elif _THE_WHOLE.search(words) and (picked := picked + ([] if of(new, BOUND) else of(old, BOUND))):
        old = [fact for fact in old if fact not in picked]
        doubt = f"没有沿用刚才的{_listed(picked)}"
    elif heard.phrase.has("except") and not _LIFTS.search(words) and _drops_all_that_was_picked(old, new):
        # With the filter only lifted, the figure would hold the very rows that were to go.
        gone = [fact.options for fact in of(new, WHERE)]
        old = [fact for fact in old if fact.slot != WHERE or fact.options not in gone]
        doubt = f"不再只看{_listed(of(new, WHERE))}，改成了把它排除"
    if of(new, PERIOD) and heard.phrase.has("^ time send/hand") and _A_PAST_DAY.match(words):
        doubt = f"我把{_listed(of(new, PERIOD))}当成了数据的日期"
    summary = about(old, slots.SUMMARIZE, slots.TREND)
    wants_rows = heard.phrase.has("detail") and _THE_ROWS.search(words) and not heard.phrase.has("dont/except/not")
    wants_rows = wants_rows or (bool(of(new, BOUND) and _LISTS.search(words)) and not heard.phrase.has("dimension"))
    wants_rows = wants_rows or (bool(of(new, WHERE)) and heard.phrase.has("value de all? is which $"))
    if summary and wants_rows and datasets_in(old) and not about(new, slots.SUMMARIZE, slots.TREND):
        sources = [] if of(old, DATASET) else [Fact(slot=DATASET, options=(datasets_in(old)[0],), job=job)]
        old = [*sources, *(fact for fact in old if fact not in summary)]
        doubt = "只有明细，没有汇总" if heard.phrase.has("and/add/together/including") else doubt
    if heard.phrase.has("^ ba? compare de send/to/hand") and "同期" in words:
        doubt = "我把“同期”理解成了两期对比"
    doubt = doubt or _maybe_other_content(heard, old, new)
    return old, [*new, *([Fact(slot=ASIDE, doubt=doubt, job=job)] if doubt else [])]


def _maybe_other_content(heard: Heard, old: list[Fact], new: list[Fact]) -> str:
    """The doubt, if what is to be sent is called by words that need not mean the result at hand."""
    if not about(new, *slots.DELIVERIES) or not datasets_in(old):
        return ""
    is_a_document = heard.phrase.has("purpose digest/report/data") or _A_DOCUMENT.search(said(heard.orders))
    if is_a_document and not of(new, *slots.SOURCES):
        return "不确定你要发的是不是刚才那份数据"
    if of(old, PERIOD) and not of(new, PERIOD, TIME, slots.CORRECTED) and _THE_LATEST.search(said(heard.orders)):
        return "数据的日期还是刚才的"
    if not of([*old, *new], slots.TOP) and heard.phrase.has("^ ba? measure? order de? that? dimension? send/to/hand"):
        return "发的是整个排名，不只是其中一个"
    if _drops_all_that_was_picked(old, new):
        return f"不确定是不再只看{_listed(of(new, WHERE))}，还是要把它排除"
    return ""


def _drops_all_that_was_picked(old: list[Fact], new: list[Fact]) -> bool:
    dropped = [fact for fact in of(new, WHERE) if fact.mode == "drop"]
    picked = {fact.options for fact in of(old, WHERE) if fact.mode != "drop"}
    columns = {option[:2] for fact in dropped for option in fact.options}
    alike = {options for options in picked if any(option[:2] in columns for option in options)}
    return bool(alike) and dropped == of(new, WHERE) and alike <= {fact.options for fact in dropped}


def _listed(facts: list[Fact]) -> str:
    return "".join(f"“{fact.words}”" for fact in facts)


def in_the_year_at_hand(fact: Fact, old: list[Fact], scene: Scene) -> Fact:
    """全年 and 一季度, in a talk about last year, are not of this one."""
    current = [Period.parse(each.options[0]) for each in of(old, PERIOD) if each.options and each.mode != "drop"]
    if fact.slot != PERIOD or not _PART_OF_A_YEAR.fullmatch(fact.words) or len(current) != 1 or of(old, TIME):
        return fact
    start, end = current[0].start, current[0].end
    if (end - start).days < 89 or (end - timedelta(days=1)).year != start.year:
        return fact
    spans = find_times(words := f"{start.year}年{fact.words}", scene.now, scene.calendar)
    period = spans[0].period if len(spans) == 1 else None
    if period is None or period.start > scene.now or (str(period),) == fact.options:
        return fact
    return fact.but(options=(str(period),), words=words, doubt=f"“{fact.words}”是按 {start.year} 年算的")


def counted_from(fact: Fact, old: list[Fact], scene: Scene) -> Fact:
    """前一周呢 counts from the period at hand, not from today, and 5号呢 stays in its month."""
    current = [each for each in of(old, PERIOD) if each.options]
    if fact.slot != PERIOD or not current or of(old, TIME):
        return fact
    at_hand = Period.parse(current[0].options[0])
    if _PART_OF_A_YEAR.fullmatch(fact.words):
        return in_the_year_at_hand(fact, old, scene)
    if fact.options and _UP_TO.fullmatch(fact.words) and (end := Period.parse(fact.options[0]).end) > at_hand.start:
        return fact.but(options=(str(Period(at_hand.start, end)),), words="")
    if _PART_OF_A_MONTH.fullmatch(fact.words) and (at_hand.end - at_hand.start).days <= 31:
        spans = find_times(
            words := f"{at_hand.start.year}年{at_hand.start.month}月{fact.words}", scene.now, scene.calendar
        )
        return fact.but(options=(str(spans[0].period),), words=words) if spans and spans[0].period else fact
    if fact.words.startswith("前一"):
        spans = find_times(fact.words, at_hand.start, scene.calendar)
        return fact.but(options=(str(spans[0].period),)) if spans and spans[0].period else fact
    if not (found := _BARE_DAY.fullmatch(fact.words)) or "月" not in current[0].words:
        return fact
    words = f"{at_hand.start.year}年{at_hand.start.month}月{found['day']}"
    day = next((span.period for span in find_times(words, scene.now, scene.calendar)), None)
    if day is None or day.start > scene.now:
        return fact.but(options=())
    period = Period(day.start, max(day.end, at_hand.end)) if found["since"] else day
    is_in_one_month = (at_hand.end - at_hand.start).days <= 31 and day.start < at_hand.end
    doubt = "" if is_in_one_month else f"我把“{found['day']}”当成了{words}"
    return fact.but(options=(str(period),), words=period.spelled() if found["since"] else words, doubt=doubt)
