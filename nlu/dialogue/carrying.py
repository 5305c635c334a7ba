"""What a request is once a message has carried it on, or has started afresh."""

import re

from nlu import facts as slots
from nlu.dialogue.bounds import of_each_row, with_new_amount, without_picked_groups
from nlu.dialogue.context import Context, Gap
from nlu.dialogue.datasets import datasets_in, fitting
from nlu.dialogue.followups import WHOLE_ORDER, WHOLE_QUESTION, WHOLE_RANKING, names_the_other_side, sold_in
from nlu.dialogue.inheriting import counted_from, in_the_year_at_hand, left_behind, on_which_day, pointing_back
from nlu.dialogue.merging import merged
from nlu.dialogue.plugins import bound
from nlu.facts import (
    DATASET,
    DELIVERIES,
    MEASURE,
    PERIOD,
    PERSON,
    RECIPIENTS,
    ROOM,
    SOURCES,
    TIME,
    Fact,
    Slot,
    about,
    of,
    placed,
    plugins_in,
    revised,
)
from nlu.grammar.data import SHARE
from nlu.grammar.delivery import ME, SOMEONE
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import said
from nlu.scene import Scene

_COLUMN_SLOTS = (slots.WHERE, slots.BY, MEASURE)
_OF_THE_OPEN_QUESTION = (TIME, PERSON, ROOM, slots.TEXT, slots.HOLD, slots.ASIDE)
_ACROSS = "which/each dimension | number unit? dimension all/summarize/merge | all de? dimension"


def started_afresh(heard: Heard, context: Context, scene: Scene) -> list[Fact]:
    """各渠道卖了多少 needs no question if only one data set has a 渠道."""
    facts = [*_with_inherited(heard, context), *pointing_back(heard, context, carries_on=False)]
    facts = [in_the_year_at_hand(fact, context.facts, scene) for fact in facts] + on_which_day(heard, context, scene)
    if of(facts, *SOURCES, MEASURE) or plugins_in(facts):
        return facts
    filtered = {fact.options[0][1] for fact in of(facts, slots.WHERE) if fact.options}
    has_two_columns = max(len(of(facts, slots.BY)), len(filtered)) > 1
    if not heard.phrase.has("amount/order/trend/statistic/bound | rank .* compare") and not has_two_columns:
        return facts
    names = fitting(facts, slots.BY, slots.WHERE)
    if names is None or names[1:]:
        names = [name for name in sold_in(heard.orders, scene) if name in (names or [name])]
    if len(names) != 1 or names[0] not in scene.visible_datasets:
        return facts
    return [Fact(slot=DATASET, options=(names[0],), doubt=f"用的是{names[0]}数据"), *facts]


def _with_inherited(heard: Heard, context: Context) -> list[Fact]:
    """A new request inherits nothing, except the data set that was being worked on if it names none."""
    facts = _with_pronouns(heard.facts, context.facts)
    speaks_of_data = heard.phrase.has(f"measure/data/report | {WHOLE_QUESTION} | {WHOLE_ORDER} | time rank time")
    speaks_of_data = speaks_of_data or heard.phrase.has(WHOLE_RANKING) or bool(of(facts, MEASURE))
    finished = about(context.facts, *DELIVERIES) and heard.phrase.has("data")
    if of(facts, *SOURCES) or datasets_in(facts) or finished or not speaks_of_data:
        return facts
    if plugins_in(facts) or about(facts, slots.ARCHIVE, slots.DELETE, slots.REMIND):
        return facts
    columns = [fact for fact in of(facts, *_COLUMN_SLOTS) if fact.options or fact.slot == slots.WHERE]
    kept = [name for name in datasets_in(context.facts) if all(_has(name, fact) for fact in columns)]
    return [*(Fact(slot=DATASET, options=(name,), doubt=f"沿用刚才的{name}数据") for name in kept), *facts]


def _has(dataset: str, fact: Fact) -> bool:
    return any(option[0] == dataset for option in fact.options)


def _with_pronouns(facts: list[Fact], before: list[Fact]) -> list[Fact]:
    earlier = [fact for fact in of(before, slots.TO, slots.WHO) if len(fact.options) == 1]
    found = []
    for fact in facts:
        pronoun = fact.options == (SOMEONE,) and earlier
        meant = [fact.but(options=each.options, doubt=f"我猜“{fact.words}”是{each.options[0]}") for each in earlier]
        found += meant if pronoun else [fact]
    return found


def _for_the_same_people(heard: Heard, before: list[Fact]) -> list[Fact]:
    """给他们补发更正版 goes to all who got the first, and a copy stays a copy."""
    them = of(heard.facts, *RECIPIENTS)
    if (
        [fact.options for fact in them] != [(SOMEONE,)]
        or not of(heard.facts, slots.CORRECTED)
        or not of(before, slots.TO)
    ):
        return heard.facts
    is_everyone = "们" in them[0].words or len(of(before, *RECIPIENTS)) == 1
    return [Fact(slot=Slot(slots.MAIL)) if fact in them and is_everyone else fact for fact in heard.facts]


def carried_on(heard: Heard, context: Context, scene: Scene) -> list[Fact]:
    job = context.gap.job if context.gap else max(fact.job for fact in context.facts)
    old = [fact for fact in context.facts if fact.job == job]
    others = [fact for fact in context.facts if fact.job != job and context.waiting]
    new = [fact.but(job=job) for fact in _with_pronouns(_for_the_same_people(heard, old), old)]
    if _moves_on(heard, context):
        old = [fact for fact in old if fact.slot.skill not in DELIVERIES and fact.slot not in _OF_THE_OPEN_QUESTION]
        new.append(Fact(slot=slots.ASIDE, doubt="刚才问你的那件事没有办", job=job))
    elif context.gap:
        old, new = _answered(context.gap, old, new)
    pairs_up = _pairs_up(context) or names_the_other_side(heard, context)
    if pairs_up:
        new = [fact.but(mode="add") if fact.slot == DATASET else fact for fact in new]
    if heard.phrase.has("bound de? is? amount") and re.search("(?:几|多少)[笔单条]", said(heard.orders)):
        new = [of_each_row(fact) for fact in new]
    new = [counted_from(fact, old, scene) for fact in merged(with_new_amount(new, old), old, context)]
    new = [placed(fact, old) for fact in _for_plugins(new, old, scene)]
    if heard.corrects:
        old = [fact for fact in old if fact.slot not in (slots.UNCLEAR, slots.ASIDE)]
    elif context.state == "confirming" and not any(scene.has_effect(step.skill) for step in context.steps):
        # To carry on from a plan that was spelled out is to accept it, for as long as it only looks.
        # Not so with a 不要 that was left over, since the plan may then be the opposite of what was said.
        minor = [fact for fact in of(old, slots.UNCLEAR) if not re.search("[不别没非除]", fact.words)]
        old = [fact.but(doubt=f"没有把“{fact.words}”算进去") if fact in minor else fact for fact in old]
    old, new = left_behind(heard, old, new)
    new += [fact.but(job=job) for fact in pointing_back(heard, context, carries_on=True)]
    if context.state == "started" and not context.standing:
        old = _after_running(old, new, heard)
    if (context.state != "started" or context.standing) and heard.phrase.has("also/add/and"):
        new = [fact.but(mode="add") if fact.slot in RECIPIENTS and fact.mode == "set" else fact for fact in new]
        if of(new, slots.WHO) and about(old, slots.REMIND) and not of(old, slots.WHO):
            old = [*old, Fact(slot=slots.WHO, options=(ME,), job=job)]  # With nobody named, it was for the speaker.
    if (
        of(new, DATASET)
        and not (pairs_up and not of(old, PERIOD, slots.WHERE))
        and not context.waiting
        and not heard.corrects
        and not heard.phrase.has("that/earlier/instead/ne")
    ):
        new.append(Fact(slot=slots.ASIDE, doubt="沿用了刚才的条件", job=job))
    elif of(new, PERIOD) and of(new, slots.BY, MEASURE) and of(new, *RECIPIENTS) and not context.waiting:
        unsaid = [fact for fact in of(old, slots.WHERE) if fact in revised(old, new)]
        new += [Fact(slot=slots.ASIDE, doubt="沿用了刚才的条件", job=job)] if unsaid else []
    facts = revised(old, new)
    if (named := datasets_in(new)) and named != datasets_in(old) and datasets_in(old) and not pairs_up:
        facts = _moved_to(named[0], facts, new)
    return others + facts


def _moves_on(heard: Heard, context: Context) -> bool:
    """哪天最低 leaves 要发吗 and 几点发 unanswered, and is not asked them again."""
    is_about_sending = context.gap.slot in (TIME, *RECIPIENTS) if context.gap else context.state == "confirming"
    if not is_about_sending or heard.corrects or not datasets_in(context.facts) or plugins_in(context.facts):
        return False
    has_other_effects = about([*context.facts, *heard.facts], slots.REMIND, slots.ARCHIVE, slots.DELETE)
    if context.standing or has_other_effects or about(heard.facts, *DELIVERIES):
        return False
    asks = heard.phrase.has("amount&!rank | which .* order") and not of(heard.facts, TIME, PERSON, ROOM)
    return asks and bool(about(context.facts, *DELIVERIES) or of(context.facts, TIME, PERSON))


def _pairs_up(context: Context) -> bool:
    """The open question is what to reconcile with."""
    return bool(context.gap and context.gap.slot == DATASET and about(context.facts, slots.RECONCILE))


def _answered(gap: Gap, old: list[Fact], new: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    """An answer takes the place of what was asked about, and leaves the other names in its slot."""
    roles = (gap.slot, PERSON, ROOM, slots.TO) if gap.slot in RECIPIENTS else (gap.slot,)
    if gap.slot in RECIPIENTS:
        new = [fact for fact in new if fact.mode != "drop" or any(fact.options == each.options for each in old)]
    if gap.slot == TIME:
        new = [fact.but(slot=TIME, options=()) if fact.slot == PERIOD and len(new) == 1 else fact for fact in new]
    if not of(new, *roles) and not (gap.slot in RECIPIENTS and of(new, slots.GROUP)):
        return old, new

    def answering(fact: Fact) -> Fact:
        if fact.mode == "drop":
            return fact
        if fact.slot == ROOM:
            return fact.but(slot=slots.GROUP, mode="add")
        slot = slots.TO if gap.slot == slots.GROUP else gap.slot
        return fact.but(slot=slot, mode="add") if fact.slot in roles and fact.slot != slots.GROUP else fact

    return [fact for fact in old if fact != gap.fact], [
        answering(fact) for fact in new
    ] if gap.slot in RECIPIENTS else new


def _for_plugins(new: list[Fact], old: list[Fact], scene: Scene) -> list[Fact]:
    for name in plugins_in(old) if not of(old, *SOURCES) else ():
        new = bound(new, scene.skills[name], scene)
    return new


def _after_running(old: list[Fact], new: list[Fact], heard: Heard) -> list[Fact]:
    """What has been sent is not sent again just because someone else is to get it too."""
    if of(old, TIME):
        return old
    if of(new, TIME, PERIOD, DATASET, *_COLUMN_SLOTS):
        old = [fact for fact in old if fact.slot != slots.CORRECTED]  # Other figures correct nothing.
    if of(new, MEASURE):  # A count is of no measure.
        old = [fact for fact in old if (fact.slot, fact.options) != (slots.STATISTIC, ("count",))]
    if of(new, PERIOD):  # 和11月比 was said of the old period.
        old = [
            fact for fact in old if not (fact.slot == slots.COMPARE and re.search(r"[\d十][月号日]|半年", fact.words))
        ]
    if heard.phrase.has(_ACROSS):  # 哪个仓最少 looks beyond the one that was picked.
        compared = {option[:2] for fact in of(new, slots.BY) for option in fact.options}
        picked = [fact for fact in of(old, slots.WHERE) if any(option[:2] in compared for option in fact.options)]
        old = [fact for fact in without_picked_groups(old, new) if picked != [fact] or fact.mode == "drop"]
    if of(new, slots.WHERE) and heard.phrase.has("amount") and not any(fact.options == (SHARE,) for fact in new):
        old = _without_the_share(old)
    if of(new, TIME) and not heard.phrase.has("recurring"):
        # 明早发给财务 sends this very report, whatever 上周 may mean by then.
        old = [fact.but(words="") if fact.slot == PERIOD else fact for fact in old]
    only_asks = heard.phrase.has("amount/which") and not about(new, *DELIVERIES) and not heard.corrects
    if only_asks or of([fact for fact in new if fact.mode != "drop"], slots.TO, slots.GROUP):
        return [fact for fact in old if fact.slot.skill not in DELIVERIES and fact.slot != slots.TEXT]
    return old


def _without_the_share(old: list[Fact]) -> list[Fact]:
    """月季占多少 picked no rows, so the next question is not about 月季."""
    asked = [at for at, fact in enumerate(old) if fact.options == (SHARE,)]
    parts = [fact for fact in of(old[: asked[-1]], slots.WHERE) if fact.mode != "drop"] if asked else []
    if not parts or of(old, slots.BY):
        return old
    return [fact for fact in old if fact != parts[-1] and fact.options != (SHARE,)]


def _moved_to(dataset: str, facts: list[Fact], new: list[Fact]) -> list[Fact]:
    """Keeps only the conditions that the other data set has too."""
    stale = [fact for fact in facts if fact not in new and fact.slot in _COLUMN_SLOTS and not _has(dataset, fact)]
    stale += [fact for fact in of(facts, DATASET) if fact not in new]
    summary = [Fact(slot=Slot(slots.SUMMARIZE), job=facts[0].job)] if of(stale, MEASURE, slots.BY) else []
    return [*(fact for fact in facts if fact not in stale), *summary]
