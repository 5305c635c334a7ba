"""这两类合在一起: one figure for values that were shown apart, or asked about one after the other."""

from typing import Any

from nlu.dialogue.context import Context
from nlu.facts import BY, FETCH, MERGE, ORDER, SUMMARIZE, TOP, WHERE, Fact, Slot, of


def merged(new: list[Fact], old: list[Fact], context: Context) -> list[Fact]:
    """The follow-up's facts with the wish spelled out. It stays, to be asked about, if the values are not known."""
    asked = [context.gap.fact] if context.gap and context.gap.fact and _picked(new) else []
    if not (wishes := of([*new, *asked], MERGE)):
        return new
    count, job = wishes[0].options[0], wishes[0].job
    named = _picked(new)
    values = named or _picked(old)
    if len(values) == 1 and not named:
        values = _asked_in_turn(values[0], context)[: count or 2]
    alike = [each for each in values if sum(_columns(each) == _columns(other) for other in values) > 1]
    if count and len(alike) != count and not (named and alike):
        return [*new, *asked]
    columns = {column for fact in alike for column in _columns(fact)}
    apart = [fact for fact in of(old, BY) if not alike or columns & _columns(fact)]
    apart += of(old, TOP, ORDER) if apart == of(old, BY) else []
    rest = [fact for fact in new if fact.slot != MERGE and not (fact.slot == BY and columns & _columns(fact))]
    added = [*([] if named else alike), *(fact.but(mode="drop") for fact in apart), Fact(slot=Slot(SUMMARIZE))]
    return [*rest, *(fact.but(job=job, mode="drop" if fact.mode == "drop" else "set") for fact in added)]


def _picked(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in of(facts, WHERE) if fact.options and fact.mode != "drop"]


def _columns(fact: Fact) -> set[tuple[str, str]]:
    return {option[:2] for option in fact.options}


def _asked_in_turn(last: Fact, context: Context) -> list[Fact]:
    """家电呢 and then 食品呢: the values of the latest fetches, newest first."""
    fetches: list[dict[str, Any]] = [step.params for step in context.started if step.skill == FETCH]
    values = [
        (dataset, name, value)
        for params in fetches
        for dataset, name in sorted(_columns(last))
        if params.get("dataset") == dataset
        for value in (params.get("where") or {}).get(name, ())
    ]
    return [Fact(slot=WHERE, options=(each,), words=each[2]) for each in dict.fromkeys(values)]
