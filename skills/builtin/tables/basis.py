"""What every result says of itself (口径): the dates, the filters, the rows counted and how fresh the source is."""

import polars as pl

from skills.builtin.tables import filters
from skills.builtin.tables.figures import is_latest, totals
from skills.builtin.tables.wording import BLANK, figure, listed
from skills.period import Period
from skills.values import Table

REPEATED_KEYS = "和别的行相同，都算进来了"
_OLDER = "用的是更早的数"
NO_ROWS = "没有符合条件的"


def _days_of(rows: pl.DataFrame, date: str | None) -> Period | None:
    if not date or not rows[date].count():
        return None
    first, last = rows.select(first=pl.col(date).min().dt.date(), last=pl.col(date).max().dt.date()).row(0)
    return Period.of_days(first, last)


def title(table: Table, kind: str = "") -> str:
    period = table.period or table.covers
    return f"{table.dataset}{kind} {period.spelled()}" if period else f"{table.dataset}{kind}"


def headline(rows: pl.LazyFrame, table: Table) -> list[str]:
    if not table.rows:
        return [NO_ROWS]
    return [
        f"{name}：{figure(value)}" for name, value in totals(rows, table, [*table.measures, *table.formulas]).items()
    ]


def scope(table: Table, *, over_time: bool = True) -> list[str]:
    """Figures that are not `over_time` take only the latest count of a level."""
    if table.period:
        lines = [f"时间：{table.period.spelled()}"]
    elif not over_time and table.counted and {*table.measures} <= {*table.levels}:
        lines = [f"时间：最近一次（{table.counted.spelled()}）"]
    else:
        lines = ["时间：没有指定，用了全部数据" + (f"（{table.covers.spelled()}）" if table.covers else "")]
    if clauses := "；".join(filter(None, [filters.spelled(table.where, table.exclude), *table.bounds])):
        lines.append(f"筛选：{clauses}")
    return lines


def details(table: Table) -> list[str]:
    count = f"共 {table.rows:,} 行"
    lines = [f"{count}，数据源更新到 {table.available.last_day}" if table.available else count]
    if table.levels and table.date:
        counted = f"（{table.counted.spelled()}）" if table.counted else ""
        lines.append(f"{listed(table.levels)}取各项最近一次的数{counted}，不按天累加")
    lines += table.notes
    if table.masked:
        lines.append(f"已打码：{listed(table.masked)}")
    if table.caution:
        lines.append(f"注意：{table.caution}")
    return lines


def text(table: Table, heading: str, body: list[str], *, over_time: bool = False) -> str:
    return "\n".join([heading, *scope(table, over_time=over_time), *body, *details(table)])


def _left_out_of(counted: Period | None, latest: pl.DataFrame, table: Table) -> list[str]:
    """An export that omits what is sold out makes the total too high."""
    item = [name for name in table.key if name != table.date] or table.dimensions
    if not counted or not item:
        return []
    older = latest.filter(pl.col(str(table.date)).dt.date() < counted.last_day).select(item).unique(maintain_order=True)
    names = listed(("/".join(str(each or BLANK) for each in row) for row in older.head(4).rows()), 3)
    return [f"有 {older.height:,} 项（{names}）在 {counted.last_day} 没有记录，{_OLDER}"] if older.height else []


def described(table: Table, rows: pl.DataFrame) -> Table:
    latest = rows.filter(is_latest(table)) if table.levels else rows.clear()
    counted = _days_of(latest, table.date)
    notes = [*(note for note in table.notes if not note.endswith(_OLDER)), *_left_out_of(counted, latest, table)]
    # All the days that a condition looked at, and not only those on which a row met it.
    covers = table.covers if table.bounds else _days_of(rows, table.date)
    table = table.model_copy(update={"covers": covers, "counted": counted, "notes": notes})
    return table.model_copy(
        update={"title": title(table), "text": text(table, table.dataset, headline(rows.lazy(), table))}
    )
