"""Fetching, cleaning and summarising a data set."""

from decimal import Decimal
from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from skills.context import Context
from skills.contract import skill
from skills.period import Period
from skills.values import Dataset, Dimension, File, Measure, Summary, Table, Where


@skill("data.fetch", effect="none")
def fetch(
    ctx: Context,
    dataset: Dataset,
    period: Period | None = None,
    where: Where | None = None,
    exclude: Where | None = None,
) -> Table:
    """取数据"""
    from skills.builtin.tables import fetching

    return fetching.fetch(ctx, fetching.Request(dataset, period, where, exclude))


@skill("data.read", effect="none")
def read(
    ctx: Context,
    file: File,
    period: Period | None = None,
    where: Where | None = None,
    exclude: Where | None = None,
    keep_cells: Annotated[bool, Field(description="留下解析结果")] = False,
    cells: Annotated[File | None, Field(description="上次的解析结果")] = None,
) -> Table:
    """读表格"""
    from skills.builtin.tables import fetching

    request = fetching.Request(PurePath(file.name).stem, period, where, exclude)
    return fetching.read(ctx, file, request, cells, keep=keep_cells)


@skill("data.rows", effect="none")
def rows(ctx: Context, table: Table) -> list[dict[str, JsonValue]]:
    """列出每一行"""
    from skills.builtin.tables import listing

    return listing.as_json(ctx, table)


@skill("data.clean", effect="none")
def clean(ctx: Context, table: Table) -> Table:
    """清洗去重"""
    from skills.builtin.tables import cleaning

    return cleaning.clean(ctx, table)


@skill("data.filter", effect="none")
def filter_by_amount(
    ctx: Context,
    table: Table,
    measure: Measure | None = None,
    above: Annotated[Decimal | None, Field(description="大于")] = None,
    at_least: Annotated[Decimal | None, Field(description="不低于")] = None,
    below: Annotated[Decimal | None, Field(description="小于")] = None,
    at_most: Annotated[Decimal | None, Field(description="不超过")] = None,
    equals: Annotated[Decimal | None, Field(description="等于")] = None,
    other_than: Annotated[Decimal | None, Field(description="不等于")] = None,
    by: list[Dimension] | None = None,
    per: Literal["day", "week", "month", "quarter", "year"] | None = None,
    how: Literal["sum", "average", "count", "daily"] = "sum",
    top: Annotated[int | None, Field(ge=1, description="只留最大的几行")] = None,
    order: Literal["desc", "asc"] = "desc",
    in_yuan: Annotated[bool, Field(description="界限按元算，列名里带万元的要换算")] = False,
) -> Table:
    """按大小筛选

    放在汇总之前。只留下数值在范围内的行；写了 by 或 per，就比每一组的合计，留下这些组的行。比率写小数，5% 是 0.05。
    """
    from skills.builtin.tables import bounds, wording

    amounts = zip(wording.SIGNS, (above, at_least, below, at_most, equals, other_than), strict=True)
    given = {name: amount for name, amount in amounts if amount is not None}
    return bounds.within(ctx, table, bounds.Condition(measure, given, by or [], per, how, top, order, in_yuan))


@skill("data.summarize", effect="none")
def summarize(
    ctx: Context,
    table: Table,
    by: list[Dimension] | None = None,
    measure: Measure | None = None,
    top: Annotated[int, Field(ge=1)] | None = None,
    order: Literal["desc", "asc"] = "desc",
    compare: Literal["previous", "year"] | None = None,
    per: Literal["day", "week", "month", "quarter", "year"] | None = None,
    how: Literal["sum", "average", "count", "daily"] = "sum",
    where: Where | None = None,
    exclude: Where | None = None,
    rank: Annotated[Literal["change", "rate"] | None, Field(description="按增减的量或幅度排")] = None,
) -> Summary:
    """汇总"""
    from skills.builtin.tables import stored, summary

    chosen = summary.narrowed(ctx, stored.rows_behind(table), where, exclude)
    compare = compare or ("previous" if rank else None)
    return summary.summarize(ctx, chosen, summary.Question(by or [], measure, top, order, compare, per, how, rank))


@skill("data.trend", effect="none")
def trend(
    ctx: Context,
    table: Table,
    by: Dimension | None = None,
    measure: Measure | None = None,
    percent: Annotated[float, Field(ge=0, description="幅度（%）")] = 20,
    days: Annotated[int, Field(ge=1, description="连续天数")] = 3,
    direction: Literal["down", "up"] = "down",
    against: Literal["day", "week"] = "day",
    only: Annotated[str | None, Field(description="只看哪一项")] = None,
) -> Summary:
    """找连续的涨跌"""
    from skills.builtin.tables import trend

    return trend.trend(ctx, table, by, measure, trend.Rule(percent, days, direction, against), only)


@skill("data.reconcile", effect="none")
def reconcile(
    ctx: Context,
    left: Table,
    right: Table,
    key: Annotated[str | None, Field(description="按哪一列")] = None,
    measure: Measure | None = None,
    right_key: str | None = None,
    right_measure: str | None = None,
) -> Summary:
    """对账"""
    from skills.builtin.tables import reconciling

    return reconciling.reconcile(ctx, left, right, (key, right_key), (measure, right_measure))


@skill("data.daily", effect="none")
def daily(
    ctx: Context, table: Table, by: Dimension | None = None, measure: Measure | None = None
) -> list[dict[str, JsonValue]]:
    """列出每天的数"""
    from skills.builtin.tables import daily

    return daily.daily(ctx, table, by, measure)
