"""Building a report."""

from skills.context import Context
from skills.contract import skill
from skills.values import Report, Table


@skill("report.build", effect="none")
def build(ctx: Context, table: Table) -> Report:
    """做报表"""
    raise NotImplementedError
