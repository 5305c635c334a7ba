"""From conditions on amounts to `data.filter` steps, and back."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from nlu.dialogue.columns import Columns
from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Draft
from nlu.facts import BOUND, BY, INSTEAD, MEASURE, OVER_TIME, PER, UNCLEAR, Fact, of
from nlu.words.amounts import OPPOSITES, Bound, lone_amount
from nlu.words.cleaning import clean
from skills.units import SCALED_COLUMN, unit_size

_LARGE = 1000
"""With no unit, an amount this large is taken not to be a count."""
_IN_YUAN = re.compile(r"[万亿元块¥]|\d ?w")
_SERIAL_NUMBERS = re.compile(r"\d+ ?[-~到至] ?\d+")


def bounds_in(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in of(facts, BOUND) if fact.options]


def measures_in(facts: list[Fact]) -> list[Fact]:
    """The conditions that name a measure, and with it a data set."""
    return [fact for fact in bounds_in(facts) if fact.options[0][0]]


def of_each_row(fact: Fact) -> Fact:
    """超过五千的有几笔 counts rows, whatever the figures at hand are grouped by."""
    if fact.slot != BOUND:
        return fact
    bounds = (Bound(*option) for option in fact.options)
    return fact.but(options=tuple(bound._replace(scope=bound.scope or "row") for bound in bounds))


def filter_params(facts: list[Fact], columns: Columns, draft: Draft) -> list[dict[str, Any]]:
    """Those on rows come first, since they change what a group adds up to."""
    ends = [fact for fact in bounds_in(facts) if Bound(*fact.options[0]).is_an_end]
    said = [fact for fact in bounds_in(facts) if fact not in ends[:-1]]
    found = [params for fact in said for params in _params(fact, facts, columns, draft)]
    return sorted(found, key=lambda params: ("top" in params, is_of_groups(params)))


def is_of_groups(params: dict[str, Any]) -> bool:
    return "by" in params or "per" in params


def _params(fact: Fact, facts: list[Fact], columns: Columns, draft: Draft) -> Iterator[dict[str, Any]]:
    bound = Bound(*fact.options[0])
    is_of_each = bound.scope == "group" or (not bound.scope and bool(of(facts[: facts.index(fact)], BY, PER)))
    counts = bound.how == "count" or (bound.unit == "rows" and not bound.column and not columns.measured_in("rows"))
    params: dict[str, Any] = {"how": "count"} if counts else {"how": bound.how} if bound.how else {}
    if not counts:
        if (measure := _measure(fact, facts, columns, draft)) is None:
            return
        params |= {"measure": measure} if measure else {}
    is_formula = columns.is_formula(params.get("measure", ""))
    if is_of_each or counts or is_formula:
        groups = _groups(bound, facts, columns)
        if not groups and ("how" in params or is_formula):
            columns.ask(BY, [], None)
        elif not groups:
            draft.guesses.append(f"“{fact.words}”是按每一行比的")
        elif not bound.scope:
            draft.guesses.append(f"“{fact.words}”比的是每一组的数，要逐行比请说“只要单笔{fact.words}的”")
        params |= groups
    amounts = bound.amounts
    if bound.is_an_end:
        ((order, top),) = amounts.items()
        yield params | {"top": int(top), "order": order}
        return
    if (
        params.get("measure") in columns.measured_in("ratio")
        and fact.words
        and not bound.unit
        and max(amounts.values()) > 1
    ):
        amounts = {name: amount / 100 for name, amount in amounts.items()}
        draft.guesses.append(f"“{fact.words}”是当作百分数比的")
    unit = unit_of(params.get("measure", ""), fact, draft)
    if columns.are_inferred and unit_size(bound.column) == 1 and not counts and _IN_YUAN.search(clean(fact.words)):
        params["in_yuan"] = True  # The column's unit is known only once the rows are read.
    yield params | {name: _plain(amount / unit) for name, amount in amounts.items()}


def unit_of(measure: str, fact: Fact, draft: Draft) -> Decimal:
    """In a column of 万元, 超过100万 is above 100. A bare 100 is taken to be in the column's own unit."""
    if not (found := SCALED_COLUMN.search(measure)) or not fact.words:
        return Decimal(1)
    if _IN_YUAN.search(clean(fact.words).replace(clean(found[0]), "")):
        return Decimal(unit_size(measure))
    draft.guesses.append(f"“{fact.words}”是以{found[1] or found[2]}为单位比的")
    return Decimal(1)


def _groups(bound: Bound, facts: list[Fact], columns: Columns) -> dict[str, Any]:
    said = [fact for fact in of(facts, BY) if fact.mode != "drop"]
    named = [fact for fact in said if bound.by in (fact.words, *(option[1] for option in fact.options))]
    if bound.by and (by := columns.each(named[:1]) if named else columns.matching(Fact(slot=BY, words=bound.by))):
        return {"by": [by[0].name]}
    per = [fact.options[0] for fact in of(facts, PER) if fact.options and fact.options[0] not in OVER_TIME]
    groups = {"by": list(dict.fromkeys(column.name for column in columns.each(said))), "per": per and per[-1]}
    return {name: value for name, value in groups.items() if value}


def _measure(fact: Fact, facts: list[Fact], columns: Columns, draft: Draft) -> str | None:
    """The one named; or of those that the unit allows, the one at hand, the only one, or the likeliest."""
    bound = Bound(*fact.options[0])
    if columns.are_inferred:  # They are known only once the rows are read, and the reply names the one used.
        draft.guesses += [] if bound.column else [f"“{fact.words}”比的是第一个数值列"]
        return bound.column
    if bound.column:
        own = [column for dataset, column, *_ in fact.options if dataset == columns.dataset]
        names = own or columns.measures_called(bound.column)
    else:
        names = columns.measured_in(bound.unit)
        at_hand = [option[1] for each in of(facts, MEASURE) for option in each.options if option[1] in names]
        names = at_hand[-1:] or names
    if names[1:] and not bound.column and not names[0].startswith(columns.dataset.removesuffix("单")):
        is_large = bound.is_an_end or (not bound.unit and max(map(abs, bound.amounts.values())) >= _LARGE)
        names = (is_large and [name for name in names if not name.endswith(("数", "量"))]) or names
        draft.guesses += [f"“{fact.words}”比的是{names[0]}"] if names[1:] else []
    is_bare = _SERIAL_NUMBERS.fullmatch(fact.words.strip())  # 订单1000-2000 may be about order numbers.
    if (bound.unit == "ratio" or is_bare) and not bound.column and len(names) == 1:
        draft.guesses.append(f"“{fact.words.strip()}”比的是{names[0]}")
    names = names if bound.column else names[:1]
    if len(names) == 1 and (bound.unit != "ratio" or names[0] in columns.measured_in("ratio")):
        return names[0]
    missing = f"{columns.dataset}里没有“{bound.column}”。" if bound.column and not names else ""
    offered = names if names[1:] else columns.measured_in("ratio" if bound.unit == "ratio" else "")
    options = {name: bound._replace(dataset=columns.dataset, column=name) for name in offered}
    question = (
        f"{missing}“{fact.words}”比的是哪一列？" if offered else f"{columns.dataset}里没有能比“{fact.words}”的列。"
    )
    draft.gaps.append(Gap(slot=BOUND, question=question, options=columns.shown(options), fact=fact))
    return None


def _plain(amount: Decimal) -> int | float | str:
    """As JSON, without losing a digit."""
    if amount == int(amount) and abs(amount) < 2**53:
        return int(amount)
    return float(amount) if Decimal(str(float(amount))) == amount else f"{amount:f}"


def with_new_amount(new: list[Fact], old: list[Fact]) -> list[Fact]:
    """改成两万 and 五千呢 move the one bound at hand, and 五千以下的呢 keeps its column."""
    bounds = bounds_in(old)
    if named := measures_in(old)[-1:]:
        new = [_on_column_of(named[0], fact) if fact in bounds_in(new) else fact for fact in new]
    if len(bounds) != 1 or len(Bound(*bounds[0].options[0]).amounts) != 1 or of(new, BOUND):
        return new
    options = [Bound(*each) for each in bounds[0].options]

    def moved(fact: Fact) -> Fact:
        said = lone_amount(clean(fact.words)) if fact.slot in (INSTEAD, UNCLEAR) else None
        if not said or (fact.slot == UNCLEAR and new[1:]) or said[1] not in ("", options[0].unit or said[1]):
            return fact
        tests = dict.fromkeys(options[0].amounts, said[0])
        changed = tuple(each.testing(tests)._replace(unit=each.unit or said[1]) for each in options)
        return Fact(slot=BOUND, options=changed, words=fact.words, job=fact.job)

    return list(map(moved, new))


def _on_column_of(earlier: Fact, fact: Fact) -> Fact:
    bound, before = Bound(*fact.options[0]), [Bound(*each) for each in earlier.options]
    if bound.column or bound.how or bound.unit not in ("", before[0].unit):
        return fact
    options = tuple(bound._replace(dataset=each.dataset, column=each.column) for each in before)
    return fact.but(options=options, note=fact.note or f"“{fact.words}”比的还是{before[0].column}")


def without_picked_groups(old: list[Fact], new: list[Fact]) -> list[Fact]:
    """哪个品种最少 looks beyond the 品种 that were picked for their size."""
    asked = {option[1] for fact in of(new, BY) for option in fact.options}
    lifted = [fact for fact in bounds_in(old) if Bound(*fact.options[0]).by in asked]
    judged = [] if of(old, MEASURE) else measures_in(lifted)[-1:]
    measures = [fact.but(slot=MEASURE, options=tuple((*each[:2], "") for each in fact.options)) for fact in judged]
    return [*(fact for fact in old if fact not in lifted), *measures]


def the_other_rows(old: list[Fact]) -> list[Fact]:
    """其余的, after 一万以上的. Where no one condition says that, it is left to be seen."""
    bounds = bounds_in(old)
    options = [Bound(*each) for fact in bounds for each in fact.options]
    if bounds[1:] or not options[0].opposite:
        return [*old, Fact(slot=UNCLEAR, words="其余的", job=bounds[0].job)]
    turned = tuple(each._replace(tests=each.opposite) for each in options)
    doubt = f"我把“其余的”理解成了“{bounds[0].words}”以外的"
    return [fact.but(options=turned, doubt=doubt) if fact in bounds else fact for fact in old]


def fact_of(params: dict[str, Any], dataset: str) -> Fact | None:
    """The condition of a step that was planned elsewhere, if a fact can hold it."""
    by = params.get("by") or []
    if (
        by[1:]
        or params.keys() & {"per", "top", "in_yuan"}
        or not (params.get("measure") or params.get("how") == "count")
    ):
        return None
    scope, how = "group" if by else "row", params.get("how", "")
    bound = Bound(dataset, params.get("measure", ""), "", "", scope, "".join(by), "" if how == "sum" else how)
    amounts = {name: Decimal(str(size)) for name, size in params.items() if name in OPPOSITES and size is not None}
    return Fact(slot=BOUND, options=(bound.testing(amounts),))
