"""Fetching, cleaning and summarising a data set."""

from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import Field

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
def read(ctx: Context, file: File, period: Period | None = None, where: Where | None = None) -> Table:
    """读表格"""
    from skills.builtin.tables import fetching

    return fetching.read(ctx, file, fetching.Request(PurePath(file.name).stem, period, where, None))


@skill("data.clean", effect="none")
def clean(ctx: Context, table: Table) -> Table:
    """清洗去重"""
    raise NotImplementedError


@skill("data.summarize", effect="none")
def summarize(
    ctx: Context,
    table: Table,
    by: list[Dimension] | None = None,
    measure: Measure | None = None,
    top: Annotated[int, Field(ge=1)] | None = None,
    order: Literal["desc", "asc"] = "desc",
    compare: Literal["previous", "year"] | None = None,
) -> Summary:
    """汇总"""
    raise NotImplementedError
