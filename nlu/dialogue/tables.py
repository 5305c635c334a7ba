"""Works out the steps on a data set: which one, which rows, and which figures."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations
from typing import Any

from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Call, Draft
from nlu.dialogue.schedule import settle_period
from nlu.facts import (
    BUILD,
    BY,
    CHART,
    CLEAN,
    COMPARE,
    CORRECTED,
    DATASET,
    DIGEST,
    FETCH,
    KEY,
    MEASURE,
    ORDER,
    OVER_TIME,
    PER,
    PERIOD,
    RECONCILE,
    STREAK,
    SUMMARIZE,
    SUMMARY_ONLY,
    TOP,
    TREND,
    WHERE,
    Fact,
    Slot,
    about,
    of,
)
from nlu.scene import Scene
from nlu.words.lexicon import Column
from skills.period import Period

_MONEY = ("额", "费", "费用", "款", "价", "收入", "成本", "利润")
_PEOPLE = ("人", "员", "师", "顾问", "司机", "经理", "客户")
_COUNT = ("量", "数")


def datasets_in(facts: list[Fact]) -> list[str]:
    """The data sets that the facts settle on: by name, or by a measure that only one has."""
    named = [fact for fact in of(facts, DATASET) if fact.mode != "drop"]
    if named:
        return list(dict.fromkeys(fact.options[0] for fact in named if len(fact.options) == 1))
    names = fitting(facts, MEASURE) or fitting(of(facts, MEASURE)[:1], MEASURE) or []
    if len(names) > 1:
        names = fitting(facts, MEASURE, BY, WHERE) or []
    return names if len(names) == 1 else []


def fitting(facts: list[Fact], *slots: Slot) -> list[str] | None:
    """The data sets that have every column named in those slots."""
    each = [[option[0] for option in fact.options] for fact in of(facts, *slots) if fact.options]
    return [name for name in dict.fromkeys(each[0]) if all(name in names for names in each)] if each else None


def table_calls(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    datasets = datasets_in(facts)
    unsettled = next((fact for fact in of(facts, DATASET) if len(fact.options) != 1), None)
    if unsettled or not datasets:
        draft.gaps.append(_dataset_gap(facts, unsettled, scene))
        return
    periods = of(facts, PERIOD)
    reconciles = bool(of(facts, Slot(RECONCILE)))
    for branch, dataset in enumerate(datasets):
        # 上周的销售和本月的库存: each has its own period.
        own = [periods[branch]] if len(periods) == len(datasets) else periods
        period = settle_period(own, draft, scene)
        if reconciles and not scene.workspace.datasets[dataset].date:
            period = None  # An uploaded statement may have no dates.
        columns = _Columns(dataset, draft, scene)
        params = {"dataset": dataset, "period": period and str(period), **columns.filters(of(facts, WHERE))}
        yield Call(FETCH, _given(params), branch=branch)
        if about(facts, CLEAN):
            yield Call(CLEAN, branch=branch)
        if reconciles:
            continue
        if about(facts, TREND):
            yield Call(TREND, _trend(facts, columns, draft), branch=branch)
        elif about(facts, SUMMARIZE, DIGEST):
            yield Call(SUMMARIZE, _summary(facts, period, columns, draft), branch=branch)
        yield from _report(facts, branch)
    if reconciles:
        yield Call(RECONCILE, _reconciling(facts, datasets, draft, scene))
        yield from _report(facts, 0)
        return
    draft.leave_out(of(facts, KEY))
    if len(datasets) > 1:
        draft.guesses.append(f"{'、'.join(datasets)}会分开处理")


def calls_on_any_table(facts: list[Fact], draft: Draft) -> Iterator[Call]:
    """The work on a plugin's table. Its columns are known only once it has run, so they go as they were said."""
    facts = [fact for fact in facts if fact.mode != "drop" or fact.slot == WHERE]
    draft.leave_out([*of(facts, DATASET, PERIOD, WHERE), *about(facts, TREND, RECONCILE)])
    if about(facts, CLEAN):
        yield Call(CLEAN)
    if about(facts, SUMMARIZE):
        params: dict[str, Any] = {"by": [fact.words for fact in of(facts, BY)]}
        for slot in (MEASURE, *SUMMARY_ONLY):
            if said := [fact for fact in of(facts, slot) if fact.options]:
                params[slot.param] = draft.single([_value(fact, None, draft) for fact in said], said)
        yield Call(SUMMARIZE, _given(params))
    yield from _report(facts, 0)


def _value(fact: Fact, period: Period | None, draft: Draft) -> Any:
    if fact.slot == COMPARE:
        return _comparison(fact, period, draft)
    if fact.slot == PER and fact.options[0] in OVER_TIME:
        days = (period.end - period.start).days if period else 365
        return "day" if days <= 45 else "week" if days <= 100 else "month"
    return fact.words if fact.slot == MEASURE else fact.options[0]


def _report(facts: list[Fact], branch: int) -> Iterator[Call]:
    if (corrected := bool(of(facts, CORRECTED))) or about(facts, BUILD):
        yield Call(BUILD, _given({"corrected": corrected}), branch=branch)


def _trend(facts: list[Fact], columns: "_Columns", draft: Draft) -> dict[str, Any]:
    facts = [fact for fact in facts if fact.mode != "drop"]
    draft.leave_out(of(facts, *SUMMARY_ONLY))
    params: dict[str, Any] = {"percent": 0}  # With no size said, any move counts.
    for slot in (BY, MEASURE):
        if found := columns.each(of(facts, slot)):
            params[slot.param] = draft.single(found, of(facts, slot)).name
    for slot in STREAK:
        if said := of(facts, slot):
            params[slot.param] = draft.single([fact.options[0] for fact in said], said)
    return params


def _reconciling(facts: list[Fact], datasets: list[str], draft: Draft, scene: Scene) -> dict[str, Any]:
    if len(datasets) == 1:
        others = {name: name for name in scene.visible_datasets if name not in datasets}
        draft.gaps.append(Gap(slot=DATASET, question=f"{datasets[0]}要和哪份数据对账？", options=others))
    elif len(datasets) > 2:
        question = "一次只能核对两份数据。要核对哪两份？"
        pairs = dict.fromkeys(f"核对{one}和{other}" for one, other in combinations(datasets, 2))
        draft.gaps.append(Gap(slot=DATASET, question=question, options=pairs))
    draft.leave_out(of(facts, BY, *SUMMARY_ONLY, *STREAK))
    keys = of(facts, KEY)
    params = {"key": keys and draft.single([fact.options[0] for fact in keys], keys)}
    for param, dataset in zip(("measure", "right_measure"), datasets, strict=False):
        said = [fact for fact in of(facts, MEASURE) if any(option[0] == dataset for option in fact.options)]
        names = [option[1] for fact in said for option in fact.options if option[0] == dataset]
        params[param] = names and draft.single(names, said)
    draft.leave_out([fact for fact in of(facts, MEASURE) if not any(each[0] in datasets for each in fact.options)])
    return _given(params)


def _dataset_gap(facts: list[Fact], said: Fact | None, scene: Scene) -> Gap:
    visible = scene.visible_datasets
    likely = (said and said.options) or fitting(facts, MEASURE, BY, WHERE) or visible
    question = f"没有找到“{said.words}”这份数据。要用哪一份？" if said and not said.options else "要用哪份数据？"
    options = {name: name for name in likely if name in visible} or {name: name for name in visible}
    return Gap(slot=DATASET, question=question, options=options, fact=said)


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value}


def _summary(facts: list[Fact], period: Period | None, columns: "_Columns", draft: Draft) -> dict[str, Any]:
    grouped = any(fact.options for fact in of(facts, BY))
    facts = [fact for fact in facts if fact.mode != "drop" and not (grouped and fact.words == "谁")]
    if any(fact.options[0] not in OVER_TIME for fact in of(facts, PER)):
        facts = [fact for fact in facts if fact.slot != PER or fact.options[0] not in OVER_TIME]
    facts = [fact for fact in facts if not (grouped and (fact.slot, fact.options) == (PER, (CHART,)))]
    params: dict[str, Any] = {"by": list(dict.fromkeys(column.name for column in columns.each(of(facts, BY))))}
    if measures := columns.each(of(facts, MEASURE)):
        params["measure"] = draft.single(measures, of(facts, MEASURE)).name
    for slot in SUMMARY_ONLY:
        if said := [fact for fact in of(facts, slot) if fact.options]:
            params[slot.param] = draft.single([_value(fact, period, draft) for fact in said], said)
    if of(facts, TOP, ORDER) and not of(facts, BY, PER):
        params["by"] = columns.ranked()
    return _given(params)


def _comparison(fact: Fact, period: Period | None, draft: Draft) -> str:
    """A period named as the baseline must be the one before, or the same one a year earlier."""
    said: str = fact.options[0]
    if "/" not in said:
        return said
    baseline = Period.parse(said)
    if period and baseline.end == period.start:
        return "previous"
    if fact.words.startswith("去年"):
        return "year"
    same_size = period and abs((period.end - period.start) - (baseline.end - baseline.start)) <= timedelta(days=3)
    if not (same_size and fact.words.startswith(("前", "上"))):
        draft.objections.append(f"我只会和上一期或去年同期比，没法和“{fact.words}”比")
    return "previous"


class _Columns:
    """Finds the columns and values that words stand for in one data set, and asks where it cannot."""

    def __init__(self, dataset: str, draft: Draft, scene: Scene) -> None:
        self._dataset, self._draft = dataset, draft
        self._config = scene.workspace.datasets[dataset]
        self._hidden = dataset in scene.speaker.hidden_datasets

    def each(self, facts: list[Fact]) -> list[Column]:
        found = []
        for fact in facts:
            columns = [Column(*option) for option in fact.options if option[0] == self._dataset]
            columns = columns or self._alike(fact) or self._unlisted(fact)
            if len(columns) == 1:
                found.append(columns[0])
            else:
                self._ask(fact.slot, columns, fact)
        return found

    def filters(self, facts: list[Fact]) -> dict[str, dict[str, list[str]]]:
        """What is left out is named as such, since the data may hold values that nobody has listed."""
        facts = [fact for fact in facts if (fact.options[0][2] if fact.options else fact.mode != "drop")]
        where = self._values([fact for fact in facts if fact.mode != "drop"])
        exclude = self._values([fact for fact in facts if fact.mode == "drop"])
        for name, values in list(exclude.items()):
            listed = where.get(name, self._config.dimensions[name])
            if listed and {*listed} <= {*values}:
                self._draft.gaps.append(Gap(slot=WHERE, question=f"没法去掉“{values[-1]}”。要看哪些{name}？"))
            if name in where:
                where[name] = [value for value in listed if value not in values]
                del exclude[name]
        return {"where": where, "exclude": exclude}

    def _values(self, facts: list[Fact]) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for column in dict.fromkeys(self.each(facts)):
            values.setdefault(column.name, []).append(column.value)
        return values

    def ranked(self) -> list[str]:
        """What a ranking ranks when nobody said."""
        if len(self._config.dimensions) > 1:
            self._ask(BY, [], None)
        return list(self._config.dimensions)

    def _alike(self, fact: Fact) -> list[Column]:
        """销售金额 means 销售额, though only another data set has a 金额; 按店 means 门店."""
        if fact.slot == BY:
            parts = _PEOPLE if fact.words == "谁" else (fact.words,)
            return [Column(self._dataset, name) for name in self._config.dimensions if any(p in name for p in parts)]
        endings = next((each for each in (_MONEY, _COUNT) if fact.slot == MEASURE and fact.words.endswith(each)), ())
        alike = [Column(self._dataset, name) for name in self._config.measures if name.endswith(endings)]
        if len(alike) == 1 and fact.words not in alike[0].name:
            self._draft.guesses.append(f"我把“{fact.words}”理解成了“{alike[0].name}”")
        return alike

    def _unlisted(self, fact: Fact) -> list[Column]:
        """A name may be a value of a dimension whose values the workspace does not list."""
        dimensions = [name for name, values in self._config.dimensions.items() if not values and fact.slot == WHERE]
        if len(dimensions) == 1:
            self._draft.objections.append(f"我把“{fact.words}”当成了一个{dimensions[0]}")
        return [Column(self._dataset, name, fact.words) for name in dimensions]

    def _ask(self, slot: Slot, columns: list[Column], fact: Fact | None) -> None:
        problem = f"{self._dataset}里没有“{fact.words}”。" if fact and not columns else ""
        if slot == WHERE:
            every = [Column(self._dataset, name, v) for name, values in self._config.dimensions.items() for v in values]
            options = {f"{column.name}是{column.value}": column for column in columns or every}
            options = {"不筛选": Column(self._dataset, ""), **options}
            question = "要看哪一个？"
        else:
            config = self._config
            names = [*config.measures, *config.formulas] if slot == MEASURE else config.dimensions
            options = {column.name: column for column in columns or [Column(self._dataset, name) for name in names]}
            question = "要看哪个指标？" if slot == MEASURE else "要按什么汇总？"
        self._draft.gaps.append(
            Gap(slot=slot, question=problem + question, options={} if self._hidden else options, fact=fact)
        )
