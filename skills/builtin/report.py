"""Building a report."""

from typing import Annotated

from pydantic import Field

from skills.context import Context
from skills.contract import skill
from skills.values import Report, Table


@skill("report.build", effect="none")
def build(ctx: Context, table: Table, corrected: Annotated[bool, Field(description="更正版")] = False) -> Report:
    """做报表"""
    from skills.builtin.tables import reporting

    return reporting.build(ctx, table, corrected=corrected)
