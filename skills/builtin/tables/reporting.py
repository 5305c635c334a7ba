"""What goes into a report."""

from decimal import Decimal

import polars as pl

from skills.builtin.letter import CORRECTED
from skills.builtin.tables import basis, stored, workbook
from skills.builtin.tables.figures import (
    BUCKET,
    COUNT,
    PER_NAMES,
    SHARE,
    Per,
    bucket,
    bucket_label,
    exact,
    figures,
    share,
    totals,
)
from skills.builtin.tables.grid import visible
from skills.builtin.tables.limits import GROUPS
from skills.builtin.tables.listing import plain
from skills.builtin.tables.wording import BLANK, figure, short
from skills.builtin.tables.workbook import Block
from skills.context import Context
from skills.values import File, Report, Summary, Table

_DETAIL = "明细"
_MOST_GROUPS = 30
_MOST_LINES, _MOST_LABELS = 15, 4
_MOST_FRONT_ROWS = 2_000


def build(ctx: Context, table: Table, *, corrected: bool) -> Report:
    rows = stored.scan(ctx, table.data).collect()
    mark = CORRECTED if corrected else ""
    if isinstance(table, Summary):
        title, text = mark + (table.title or basis.title(table)), mark + table.text
        behind = stored.scan(ctx, table.source.data).collect() if table.source else None
        file = summary_file(ctx, table, rows, title, behind)
    else:
        title = mark + basis.title(table, "报表")
        text = basis.text(
            table, f"{mark}{table.dataset}报表", [*_picked(rows, table), *basis.headline(rows.lazy(), table)]
        )
        lines = [*basis.scope(table), *basis.details(table)]
        file = _file(ctx, title, lines, _blocks(rows, table), {_DETAIL: rows})
    return Report(
        text=text,
        title=title,
        files=[file],
        caution=table.caution,
        dataset=table.dataset,
        period=table.period,
        rows=stored.rows_behind(table).rows,
    )


def _picked(rows: pl.DataFrame, table: Table) -> list[str]:
    """A few rows that were picked by size are the answer, so they can be read without opening the file."""
    if not table.bounds or rows.height > _MOST_LINES or not table.measures:
        return []
    labels = list(dict.fromkeys([*table.key, *filter(None, [table.date]), *table.dimensions]))[:_MOST_LABELS]
    return [
        f"{number}. {' / '.join(short(plain(row[name]) or BLANK, 24) for name in labels)}："
        + "，".join(f"{name} {figure(row[name])}" for name in table.measures[:3])
        for number, row in enumerate(rows.with_columns(exact(rows.schema, table)).iter_rows(named=True), 1)
    ]


def summary_file(
    ctx: Context, summary: Summary, frame: pl.DataFrame, title: str, behind: pl.DataFrame | None = None
) -> File:
    """The grouped figures, and the rows `behind` them."""
    sheets = {} if behind is None else {_DETAIL: behind}
    lines = [*summary.headline, *summary.basis]
    total = {
        name: float(value) if frame[name].dtype.is_float() else Decimal(value) for name, value in summary.total.items()
    }
    if summary.source and frame.height <= _MOST_FRONT_ROWS:
        return _file(ctx, title, lines, [Block(summary.heading, frame, total, summary.chart, summary.series)], sheets)
    return _file(ctx, title, lines, [], {"分组" if summary.source else _DETAIL: frame} | sheets)


def _file(ctx: Context, title: str, lines: list[str], blocks: list[Block], sheets: dict[str, pl.DataFrame]) -> File:
    path = ctx.scratch / "report.xlsx"
    shown = {name: rows.select(visible(rows)) for name, rows in sheets.items()}
    workbook.write(path, title, [*lines, f"生成于 {ctx.now():%Y-%m-%d %H:%M}"], blocks, shown)
    return ctx.save(path, stored.file_name(title, ".xlsx"))


def _blocks(rows: pl.DataFrame, table: Table) -> list[Block]:
    if rows.is_empty():
        return []
    lazy = rows.lazy()
    names = [*table.measures, *table.formulas] or [COUNT]
    first, total = names[0], totals(lazy, table, names)
    shared = first + SHARE
    overall = figures(lazy, table, [], names).insert_column(0, pl.Series(" ", ["合计"]))
    blocks = [Block("总览", overall)]
    for name in table.dimensions:
        if name in names or rows[name].n_unique() > GROUPS:
            continue
        groups = figures(lazy, table, [name], names).with_columns(pl.col(name).cast(pl.String).fill_null(BLANK))
        groups = groups.sort(first, name, descending=[True, False], nulls_last=True)
        has_none = first in table.formulas or shared in groups.columns or table.lacks_groups
        shares = None if has_none else share(groups, first, total[first])
        if shares is not None:
            groups = groups.with_columns(shares.alias(shared))
        if groups.height > _MOST_GROUPS:
            title = f"按{name}（共 {groups.height:,} 项，这是前 {_MOST_GROUPS} 项）"
            blocks.append(Block(title, groups.head(_MOST_GROUPS), None, "bar", [first]))
        else:
            blocks.append(
                Block(f"按{name}", groups, {shared: 1.0} | total, "bar" if groups.height > 1 else None, [first])
            )
    if table.date and table.covers and (days := (table.covers.end - table.covers.start).days) > 1:
        per: Per = "day" if days <= 62 else "month" if days <= 1830 else "year"
        series = figures(lazy.with_columns(bucket(table.date, per)), table, [BUCKET], names).sort(
            BUCKET, nulls_last=True
        )
        series = series.select(bucket_label(per).fill_null(BLANK).alias(PER_NAMES[per]), *names)
        blocks.append(Block(f"按{PER_NAMES[per]}", series, None if table.levels else total, "line", [first]))
    return blocks
