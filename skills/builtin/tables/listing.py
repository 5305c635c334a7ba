"""A table's rows as plain JSON."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from pydantic import JsonValue

from skills.builtin.tables import limits, stored
from skills.builtin.tables.grid import visible
from skills.context import Context
from skills.errors import Failure
from skills.values import Table

MOST_ROWS = 5_000


def as_json(ctx: Context, table: Table) -> list[dict[str, JsonValue]]:
    # Plain rows cannot carry a caution, and nobody would be asked before they are acted on.
    if table.caution:
        raise Failure(f"{table.dataset}的数据可能不全：{table.caution}", code="stale", passing=True)
    limits.check(table.rows, MOST_ROWS, f"{table.dataset}的行数", "行", "请先筛选或汇总，再列出每一行。")
    frame = stored.scan(ctx, table.data).collect()
    return [{name: plain(cell) for name, cell in row.items()} for row in frame.select(visible(frame)).to_dicts()]


def plain(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return str(cell.date() if cell.time() == time.min else cell.replace(microsecond=0))
    if isinstance(cell, Decimal):
        return int(cell) if cell == int(cell) else float(cell)
    return str(cell) if isinstance(cell, date) else cell
