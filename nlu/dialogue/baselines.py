"""What a period is compared with: the one before it, or the same one a year earlier."""

import re
from datetime import timedelta

from nlu.dialogue.draft import Draft
from nlu.dialogue.schedule import at_first_firing
from nlu.facts import COMPARE, ORDER, Fact, of
from nlu.scene import Scene
from nlu.times import find_times
from skills.period import Period

_SAME_DAYS = re.compile("上个?(月|周)的?同(?:期|一?[天日])")
_THIS_ONE = re.compile("(?:本|当|这个?)(月|周|星期|季度)(?=至今|以来|[到截]至?(?:现在|今|目前)|$)")
_THE_ONE_BEFORE = re.compile(r"(?:前一|上一?)个?(?:[天日周月季年]|星期|礼拜|季度)份?|前\w+[天周月]")
BY_CHANGE = {
    "rise": ("desc", "change"),
    "fall": ("asc", "change"),
    "rise_rate": ("desc", "rate"),
    "fall_rate": ("asc", "rate"),
}


def to_match_the_baseline(
    period: Period | None, named_by: list[Fact], facts: list[Fact], draft: Draft, scene: Scene
) -> Period | None:
    """The days before 本月至今 are not last month's. Of a whole month that is under way, the same days are compared."""
    baselines = [fact for fact in of(facts, COMPARE) if fact.mode != "drop" and fact.options != ("year",)]
    if not period or not (baselines or any(fact.options[0] in BY_CHANGE for fact in of(facts, ORDER) if fact.options)):
        return period
    this_one = next(filter(None, (_THIS_ONE.match(fact.words) for fact in named_by)), None)
    same_days = next(filter(None, (_SAME_DAYS.search(fact.words) for fact in baselines)), None)
    if not (found := same_days or this_one):
        return period
    unit = find_times(f"本{found[1]}", period.start, scene.calendar)[0].period or period
    is_under_way = period.start == unit.start and (draft.fires or [scene.now])[0] < period.end <= unit.end
    if is_under_way and not draft.fires:
        return unit
    if is_under_way and this_one and this_one[1] == found[1]:
        draft.periods[str(unit)] = this_one[0]
        return unit
    if same_days and period != unit:
        draft.objections.append(f"我只会和紧挨着的上一期比，那不是“{same_days[0]}”")
    return period


def comparison(fact: Fact, period: Period | None, draft: Draft, scene: Scene) -> str:
    """A period named as the baseline must be the one before, or the same one a year earlier."""
    said: str = fact.options[0]
    if "/" not in said:
        return said
    baseline = at_first_firing(fact, draft, scene) or Period.parse(said)
    length = baseline.end - baseline.start
    leeway = timedelta(days=3 if length.days >= 28 else 0)  # Months differ in length.
    same_size = period and abs(period.end - period.start - length) <= leeway
    if fact.words == "去年" or (period and same_size and 358 <= (period.start - baseline.start).days <= 372):
        return "year"
    if period and same_size and baseline.end == period.start:
        return "previous"
    if fact.words.startswith("去年") and not period:
        return "year"
    if not (same_size and _THE_ONE_BEFORE.fullmatch(fact.words)):
        draft.objections.append(f"我只会和上一期或去年同期比，没法和“{fact.words}”比")
    return "previous"
