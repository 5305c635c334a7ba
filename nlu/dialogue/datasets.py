"""Which data set the facts are about."""

from nlu.dialogue.bounds import measures_in
from nlu.dialogue.columns import Columns
from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Draft
from nlu.facts import (
    BOUND,
    BY,
    DATASET,
    MEASURE,
    WHERE,
    Fact,
    Slot,
    of,
)
from nlu.scene import Scene


def datasets_in(facts: list[Fact]) -> list[str]:
    """The data sets that the facts settle on: by name, or by a measure that only one has."""
    named = [fact for fact in of(facts, DATASET) if fact.mode != "drop"]
    if named:
        return list(dict.fromkeys(fact.options[0] for fact in named if len(fact.options) == 1))
    facts = _with_measures(facts)
    names = fitting(facts, MEASURE) or fitting(of(facts, MEASURE)[:1], MEASURE) or []
    if len(names) > 1:
        names = fitting(facts, MEASURE, BY, WHERE) or []
    return names if len(names) == 1 else []


def _with_measures(facts: list[Fact]) -> list[Fact]:
    """The 货款 of 货款超过一万的 names a data set as well."""
    return [*(fact.but(slot=MEASURE) for fact in measures_in(facts)), *facts]


def fitting(facts: list[Fact], *slots: Slot) -> list[str] | None:
    """The data sets that have every column named in those slots."""
    each = [[option[0] for option in fact.options] for fact in of(facts, *slots) if fact.options and fact.options[0][0]]
    return [name for name in dict.fromkeys(each[0]) if all(name in names for names in each)] if each else None


def of_the_data_at_hand(new: list[Fact], old: list[Fact], scene: Scene) -> list[Fact]:
    """金额, said of 销售金额, does not turn to the other data set that has a column of just that name."""
    current = datasets_in(old)
    if len(current) != 1 or of(new, DATASET) or current[0] not in (fitting(new, BY, WHERE) or current):
        return new
    columns = Columns(current[0], Draft(), scene)

    def own(fact: Fact) -> Fact:
        if fact.slot == MEASURE and not fact.options:
            return fact.but(options=tuple((current[0], each, "") for each in columns.measures_called(fact.words)))
        if fact.slot not in (MEASURE, BOUND) or current[0] in (fitting([fact], fact.slot) or current):
            return fact
        _, name, *rest = fact.options[0]
        return fact.but(
            options=tuple((current[0], each, *rest) for each in columns.measures_called(name)) or fact.options
        )

    return list(map(own, new))


def dataset_gap(facts: list[Fact], said: Fact | None, scene: Scene) -> Gap:
    visible = scene.visible_datasets
    likely = (said and said.options) or fitting(_with_measures(facts), MEASURE, BY, WHERE) or visible
    question = f"没有找到“{said.words}”这份数据。要用哪一份？" if said and not said.options else "要用哪份数据？"
    options = {name: name for name in likely if name in visible} or {name: name for name in visible}
    return Gap(slot=DATASET, question=question, options=options, fact=said)
