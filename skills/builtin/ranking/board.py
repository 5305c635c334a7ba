"""The ranked rows, as a workbook and as lines for a chat."""

import json

import polars as pl
from pydantic import JsonValue

from skills.builtin.prose.extracts import shortened
from skills.builtin.tables import cells, stored, workbook
from skills.context import Context
from skills.errors import Failure
from skills.values import Report

_PLACE = "名次"
_ONE_NUMBER = r"^[^\d-]*?(-?\d[\d,]*(?:\.\d+)?\s*[万亿千wWkK]?)\D*$"


def build(
    ctx: Context,
    rows: list[dict[str, JsonValue]],
    by: str,
    columns: list[str],
    title: str,
    top: int,
    note: str,
    *,
    descending: bool,
) -> Report:
    if not rows:
        return Report(title=title, text=f"{title}：没有符合条件的记录。{note}")
    present = list(dict.fromkeys(name for row in rows for name in row))
    by = stored.column_called(by, present, "这些记录")
    names = dict.fromkeys([*(stored.column_called(name, present, "这些记录") for name in columns or present), by])
    names.pop(_PLACE, None)
    frame = pl.DataFrame(
        {name: [_cell(row.get(name)) for row in rows] for name in names}, dict.fromkeys(names, pl.String)
    )
    # A site writes 阅读 1.2万+.
    figures = cells.narrowed(cells.numbers(frame[by].str.normalize("NFKC").str.extract(_ONE_NUMBER)))
    if figures.null_count() == len(rows):
        raise Failure(f"「{by}」里没有数字，没法排名。", code="not_a_number")
    frame = frame.with_columns(figures).sort(by, descending=descending, nulls_last=True, maintain_order=True)
    frame = frame.select(pl.col(by).rank("min", descending=descending).alias(_PLACE), pl.all())
    unranked = f"，其中 {figures.null_count()} 条没有{by}，排在最后" if figures.null_count() else ""
    basis = f"共 {len(rows)} 条，按{by}从{'高到低' if descending else '低到高'}{unranked}。{note}"
    path = ctx.scratch / "ranking.xlsx"
    lead = next((name for name in names if name != by), by)
    leaders = frame.head(top).select(dict.fromkeys([lead, by]).keys())
    block = workbook.Block(f"前 {leaders.height} 名", leaders, chart="bar" if lead != by else None, series=[by])
    workbook.write(path, title, [basis, f"生成于 {ctx.now():%Y-%m-%d %H:%M}"], [block], {"排行": frame})
    lines = [_entry(row, lead, by) for row in frame.head(top).iter_rows(named=True)]
    more = [f"其余 {len(rows) - top} 条见表格。"] if len(rows) > top else []
    text = "\n\n".join([f"{title}\n{basis}", *lines, *more])
    return Report(title=title, text=text, files=[ctx.save(path, stored.file_name(title, ".xlsx"))], rows=len(rows))


def _cell(value: JsonValue) -> str | None:
    if isinstance(value, bool):
        return "是" if value else "否"
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entry(row: dict[str, object], lead: str, by: str) -> str:
    figure = "" if row[by] is None else f"（{by} {row[by]:,}）"
    details = (
        f"{name}：{shortened(str(value), 500)}"
        for name, value in row.items()
        if value and name not in (_PLACE, lead, by)
    )
    return "\n".join([f"{row[_PLACE] or '-'}. {row[lead] or ''}{figure}", *details])
