"""Fetching, cleaning and summarising a data set."""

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
    ctx: Context, file: File, period: Period | None = None, where: Where | None = None, exclude: Where | None = None
) -> Table:
    """读表格"""
    from skills.builtin.tables import fetching

    return fetching.read(ctx, file, fetching.Request(PurePath(file.name).stem, period, where, exclude))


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
) -> Summary:
    """汇总"""
    from skills.builtin.tables import stored, summary

    chosen = summary.narrowed(ctx, stored.rows_behind(table), where, exclude)
    return summary.summarize(ctx, chosen, summary.Question(by or [], measure, top, order, compare, per, how))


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
