"""Works out the steps on a data set: which rows, and which figures."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from nlu.dialogue.baselines import BY_CHANGE, comparison, to_match_the_baseline
from nlu.dialogue.bounds import filter_params, is_of_groups
from nlu.dialogue.columns import Columns
from nlu.dialogue.context import Gap
from nlu.dialogue.datasets import dataset_gap, datasets_in
from nlu.dialogue.draft import Call, Draft
from nlu.dialogue.schedule import period_gap, settle_period
from nlu.facts import (
    BOUND,
    BUILD,
    BY,
    CHART,
    CLEAN,
    COMPARE,
    CORRECTED,
    DATASET,
    DIGEST,
    FETCH,
    FILTER,
    KEY,
    MEASURE,
    MERGE,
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
from nlu.grammar.data import SHARE
from nlu.scene import Scene
from skills.period import Period

"""The options of `ORDER` that stand for an `order` and a `rank`."""


def table_calls(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    datasets = datasets_in(facts)
    unsettled = next((fact for fact in of(facts, DATASET) if len(fact.options) != 1), None)
    if unsettled or not datasets:
        draft.gaps.append(dataset_gap(facts, unsettled, scene))
        return
    periods = [fact for fact in of(facts, PERIOD) if fact.options or not about(facts, TREND)]  # A trend is of 最近.
    reconciles = bool(of(facts, Slot(RECONCILE)))
    for branch, (dataset, said) in enumerate(_branches(datasets, facts, draft)):
        # 上周的销售和本月的库存: each has its own period.
        own = [periods[datasets.index(dataset)]] if len(periods) == len(datasets) else periods
        period = settle_period(own, draft, scene)
        period = to_match_the_baseline(period, own, facts, draft, scene)
        if reconciles and not scene.workspace.datasets[dataset].date:
            period = None  # An uploaded statement may have no dates.
        columns = Columns(dataset, draft, scene)
        said = _with_the_whole(said, draft)
        wheres = _of_this_side(of(said, WHERE), dataset, datasets) if reconciles else of(said, WHERE)
        params = {"dataset": dataset, "period": period and str(period), **columns.filters(wheres)}
        yield Call(FETCH, _given(params), branch=branch)
        if about(facts, CLEAN):
            yield Call(CLEAN, branch=branch)
        filters = filter_params(facts, columns, draft)
        yield from (Call(FILTER, each, branch=branch) for each in filters)
        if reconciles:
            continue
        if about(facts, TREND):
            yield Call(TREND, _trend(facts, columns, draft), branch=branch)
        elif about(facts, SUMMARIZE, DIGEST):
            yield Call(SUMMARIZE, _judged_by(filters) | _summary(said, period, columns, draft, scene), branch=branch)
        yield from _report(facts, branch)
    if reconciles:
        yield Call(RECONCILE, _reconciling(facts, datasets, draft, scene))
        yield from _report(facts, 0)
        return
    draft.leave_out(of(facts, KEY))
    if len(datasets) > 1:
        draft.guesses.append(f"{'、'.join(datasets)}会分开处理")


def _with_the_whole(facts: list[Fact], draft: Draft) -> list[Fact]:
    """月季占多少 needs the other 品种 too: alone it would be all of what is left."""
    asked = [at for at, fact in enumerate(facts) if fact.options == (SHARE,)]
    groups = [fact for fact in of(facts, BY) if fact.mode != "drop"]
    before = facts[: asked[-1]] if asked and groups else facts
    parts = [fact for fact in of(before, WHERE) if asked and fact.options and fact.mode != "drop"]
    columns = [(dataset, name, "") for dataset, name, _ in parts[-1].options] if parts else []
    if not columns or (groups and not any(each in fact.options for fact in groups for each in columns)):
        return facts
    draft.guesses.append(f"{parts[-1].words}的占比见各{columns[0][1]}里它的那一行")
    kept = [fact for fact in facts if fact not in parts or (*fact.options[0][:2], "") not in columns]
    return [*kept, Fact(slot=BY, options=tuple(columns), words=columns[0][1])]


def _judged_by(filters: list[dict[str, Any]]) -> dict[str, Any]:
    """销售额超过10万的区域 shows the figure that they were picked for."""
    picks = [each for each in filters if is_of_groups(each)]
    return {name: picks[-1][name] for name in ("measure", "how") if name in picks[-1]} if picks else {}


def _of_this_side(wheres: list[Fact], dataset: str, sides: list[str]) -> list[Fact]:
    """A bank statement has no 状态, so 不要已退款的 is about the other side alone."""
    return [fact for fact in wheres if not (has := {each[0] for each in fact.options} & {*sides}) or dataset in has]


def _branches(datasets: list[str], facts: list[Fact], draft: Draft) -> Iterator[tuple[str, list[Fact]]]:
    """A summary takes one data set and one measure, so 客单价和退款率 and 货款和领料 are two each."""
    measures = [fact for fact in of(facts, MEASURE) if fact.mode != "drop"]
    is_known = all(any(option[0] in datasets for option in fact.options) for fact in measures)
    is_plain = is_known and not (about(facts, TREND, RECONCILE) or of(facts, TOP, ORDER))
    for dataset in datasets:
        own = {option: fact for fact in measures for option in fact.options if option[0] == dataset}
        if not is_plain or not measures or len(own) > len(measures):
            yield dataset, facts
            continue
        if len(own) > 1:
            draft.guesses.append(f"{'、'.join(fact.words for fact in own.values())}会分开算")
        rest = [fact for fact in facts if fact.slot != MEASURE]
        yield from [(dataset, [*rest, fact]) for fact in own.values()] or [
            (dataset, [*rest, Fact(slot=Slot(SUMMARIZE))])
        ]


def calls_on_any_table(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    """The work on a plugin's table. Its columns are known only once it has run, so they go as they were said."""
    facts = [fact for fact in facts if fact.mode != "drop" or fact.slot == WHERE]
    draft.leave_out([*of(facts, DATASET, PERIOD, WHERE, BOUND), *about(facts, TREND, RECONCILE)])
    if about(facts, CLEAN):
        yield Call(CLEAN)
    if about(facts, SUMMARIZE):
        params: dict[str, Any] = {"by": [fact.words for fact in of(facts, BY)]}
        for slot in (MEASURE, *SUMMARY_ONLY):
            if said := [fact for fact in of(facts, slot) if fact.options]:
                params[slot.param] = draft.single([_value(fact, None, draft, scene) for fact in said], said)
        params |= {"how": "average"} if params.get("how") == "per_order" else {}
        yield Call(SUMMARIZE, _given(_ranked(params)))
    yield from _report(facts, 0)


def _value(fact: Fact, period: Period | None, draft: Draft, scene: Scene) -> Any:
    if fact.slot == COMPARE:
        return comparison(fact, period, draft, scene)
    if fact.slot == PER and fact.options[0] in OVER_TIME:
        days = (period.end - period.start).days if period else 365
        return "day" if days <= 45 else "week" if days <= 100 else "month"
    return fact.words if fact.slot == MEASURE else fact.options[0]


def _report(facts: list[Fact], branch: int) -> Iterator[Call]:
    if (corrected := bool(of(facts, CORRECTED))) or about(facts, BUILD):
        yield Call(BUILD, _given({"corrected": corrected}), branch=branch)


def _trend(facts: list[Fact], columns: Columns, draft: Draft) -> dict[str, Any]:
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


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value}


def _summary(facts: list[Fact], period: Period | None, columns: Columns, draft: Draft, scene: Scene) -> dict[str, Any]:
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
            params[slot.param] = draft.single([_value(fact, period, draft, scene) for fact in said], said)
    params |= _by_the_order(params, columns, draft)
    has_shares = any(fact.options == (SHARE,) for fact in facts) and not of(facts, BOUND)
    if (of(facts, TOP, ORDER) or has_shares) and not of(facts, BY, PER):
        params["by"] = columns.ranked()
    if params.get("order") in BY_CHANGE and not (period or "per" in params or of(facts, PERIOD)):
        draft.gaps.append(period_gap("要看哪段时间的涨跌？"))
    for fact in of(facts, MERGE):
        if fact.options[0] and fact.options[0] != len(of(facts, WHERE)):
            question = "要把哪几个合在一起？请说出名字，比如“甲和乙合在一起”。"
            draft.gaps.append(Gap(slot=WHERE, question=question, fact=fact))
    return _given(_ranked(params))


def _by_the_order(params: dict[str, Any], columns: Columns, draft: Draft) -> dict[str, Any]:
    """多少单 and 客单价 hang on whether a row is an order, or has a column that counts them."""
    counted, money = columns.measured_in("rows"), columns.measured_in("money")
    if params.get("how") == "count" and len(counted) == 1:
        return {"how": None, "measure": counted[0]}
    if params.get("how") != "per_order":
        return {}
    measure = params.get("measure") or next(iter(money), None)
    if counted or not measure or not columns.dataset.endswith(("单", "流水")):
        draft.objections.append(f"{columns.dataset}里没有设客单价的算法，我只能算每一行的平均数，一行不一定是一单")
    else:
        draft.guesses.append(f"算的是平均每行的{measure}，一行当作一单")
    return {"how": "average", "measure": measure}


def _ranked(params: dict[str, Any]) -> dict[str, Any]:
    if params.get("order") not in BY_CHANGE:
        return params
    order, rank = BY_CHANGE[params["order"]]
    return {"compare": "previous"} | params | {"order": order, "rank": rank}
