"""Groups a table's rows into a short table with a chart."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from skills.builtin.tables import basis, comparison, filters, stored
from skills.builtin.tables.comparison import DIFFERENCE
from skills.builtin.tables.every_day import with_every_day
from skills.builtin.tables.figures import (
    BUCKET,
    COUNT,
    PER_NAMES,
    SHARE,
    How,
    Per,
    bucket,
    bucket_label,
    figures,
    measure_called,
    share,
    totals,
)
from skills.builtin.tables.filters import Filter
from skills.builtin.tables.grid import visible
from skills.builtin.tables.masking import identity
from skills.builtin.tables.periods import Compare
from skills.builtin.tables.reporting import summary_file
from skills.builtin.tables.wording import BLANK, figure, listed, short
from skills.context import Context
from skills.errors import Failure
from skills.values import Summary, Table

CHAT_LINES = 15
_PER_WORDS: dict[str, Per] = {name: per for per, name in PER_NAMES.items()} | {
    "天": "day",
    "日": "day",
    "月": "month",
    "年": "year",
}


@dataclass(frozen=True)
class Question:
    by: list[str]
    measure: str | None
    top: int | None
    order: Literal["desc", "asc"]
    compare: Compare | None
    per: Per | None
    how: How
    rank: Literal["change", "rate"] | None
    """Ranks by the move since the period that `compare` names, and not by the figure."""

    @property
    def ranks(self) -> bool:
        return bool(self.top or self.rank)


def narrowed(ctx: Context, table: Table, where: Filter | None, exclude: Filter | None) -> Table:
    """The table with further filters."""
    if not (where or exclude):
        return table
    rows = stored.scan(ctx, table.data).collect()
    where, exclude = (filters.resolved(asked, rows, table.dataset) for asked in (where, exclude))
    for asked in (where, exclude):
        filters.check_values(asked, rows, table.values)
    passing = filters.passes(where, exclude)
    rows = rows.filter(passing)
    where = {name: [each for each in values if each in table.where.get(name, values)] for name, values in where.items()}
    exclude = {name: list(dict.fromkeys([*table.exclude.get(name, []), *values])) for name, values in exclude.items()}
    if rows.is_empty():
        raise Failure(f"取到的{table.dataset}数据里没有符合条件的行。", code="no_rows", hint="请换个条件再试。")
    earlier = table.earlier and stored.save(ctx, stored.scan(ctx, table.earlier).filter(passing).collect())
    update = {"data": stored.save(ctx, rows), "earlier": earlier, "rows": rows.height}
    filtered = {"where": table.where | where, "exclude": table.exclude | exclude}
    return basis.described(table.model_copy(update=update | filtered), rows)


def summarize(ctx: Context, table: Table, question: Question) -> Summary:
    rows = stored.scan(ctx, table.data)
    columns = visible(rows.clear().collect())
    by, per = groups_of(table, question.by, question.per, columns)
    if question.ranks and not by and not per:
        by = _only_dimension(table, columns)
    if not table.rows:
        nothing = {"heading": f"{table.dataset}汇总", "headline": [basis.NO_ROWS], "chart": None}
        frame = rows.select(*by, *table.measures).collect()
        return finished(ctx, table, frame, [basis.NO_ROWS], [], nothing, whole=True)
    names = _names(table, question)
    first, how = names[0], question.how
    keys = [*([BUCKET] if per else []), *by, *(identity(name) for name in by if name in table.masked)]
    notes: list[str] = []
    counted = with_every_day(ctx, table) if how == "daily" else table
    rows, earlier = stored.scan(ctx, counted.data), None
    if question.compare:
        both = comparison.compared(ctx, counted, question.compare, per)
        rows, earlier, notes = both.current, both.earlier, both.notes

    if how == "daily":
        check_daily(table, names)
        days = rows.select(pl.col(str(table.date)).dt.date().drop_nulls().n_unique()).collect().item()
        notes.append(f"日均按有数据的 {days} 天算")

    def grouped(frame: pl.LazyFrame, columns: list[str]) -> pl.DataFrame:
        return figures(frame.with_columns(bucket(str(table.date), per)) if per else frame, table, keys, columns, how)

    frame, total = grouped(rows, names), totals(rows, table, names, how)
    additive = first not in table.formulas and how in ("sum", "count") and not (per and first in table.levels)
    series, headline = [first], [f"{figure_called(name, how, table)}：{figure(value)}" for name, value in total.items()]
    ranked = first
    if question.compare and earlier is not None:
        base, rate = comparison.NAMES[question.compare]
        if taken := {base, rate, *([DIFFERENCE] if question.rank else [])} & set(frame.columns):
            raise Failure(f"表里已经有「{min(taken)}」这一列了。", code="duplicate_column", hint="请给这一列改个名字。")
        past = grouped(earlier, [first]).rename({first: base})
        frame = comparison.beside(frame, past, keys, first, rate, additive=additive)
        series.append(base)
        if question.rank:
            frame = comparison.with_difference(frame, past, keys, first, from_nothing=additive and not per)
            ranked = DIFFERENCE if question.rank == "change" else rate
        if not (per and question.compare == "previous"):
            before = totals(earlier, table, names, how)
            total |= {base: before[first], rate: comparison.growth(total[first], before[first])}
            headline = [
                f"{line}（{comparison.against(total[name], before[name], base, rate)}）"
                for line, name in zip(headline, names, strict=True)
            ]
    has_shares = keys and additive and SHARE not in frame.columns and not table.lacks_groups
    if has_shares and (shares := share(frame, first, total[first])) is not None:
        frame.insert_column(frame.columns.index(first) + 1, shares.alias(SHARE))
        total[SHARE] = 1.0

    groups = frame.height
    frame = _ordered(frame, question, ranked, by, timed=per is not None)
    if question.top and keys and groups > question.top:
        tied = frame[ranked][question.top - 1] == frame[ranked][question.top]
        notes.append(f"共 {groups:,} 项，合计是全部的" + ("；后面还有并列的" if tied else ""))
        frame = frame.head(question.top)
    labels = [bucket_label(per).alias(PER_NAMES[per])] if per else []
    labels = [label.fill_null(BLANK) for label in (*labels, *(pl.col(name).cast(pl.String) for name in by))]
    frame = frame.select(*labels, *(name for name in frame.columns if name not in keys))

    heading = _heading(table, question, [*([PER_NAMES[per]] if per else []), *by], figure_called(first, how, table))
    in_time_order = per is not None and not by and not question.ranks
    lines = _lines(frame, names, ranked=per is None or question.ranks, from_end=in_time_order) if keys else []
    if question.rank:
        lines.insert(0, _mover(frame, ranked, rises=question.order == "desc"))
    if in_time_order and frame[first].count() > 2:
        lines.append(_extremes(frame, first))
    if keys:
        headline = [
            (
                ""
                if name in table.formulas or how in ("average", "daily")
                else "最新"
                if name in table.levels
                else "合计"
            )
            + line
            for name, line in zip(names, headline, strict=True)
        ]
    chart = None if frame.height < 2 or not frame[first].count() else "line" if in_time_order else "bar"
    described: dict[str, Any] = {"heading": heading, "chart": chart, "series": series, "headline": headline}
    described["total"] = {name: str(value) for name, value in total.items() if value is not None and keys}
    body, whole = [*lines, *headline], frame.height <= CHAT_LINES
    return finished(ctx, table, frame, body, notes, described, whole=whole, over_time=per is not None or how == "count")


def _extremes(frame: pl.DataFrame, name: str) -> str:
    """A list in time order does not show 哪天最高, and may have left that day out."""
    ranked = frame.select(frame.columns[0], name).drop_nulls().sort(name, maintain_order=True)
    (low, least), (high, most) = ranked.row(0), ranked.row(-1)
    return f"最高是 {high}（{figure(most)}），最低是 {low}（{figure(least)}）"


def _mover(frame: pl.DataFrame, ranked: str, *, rises: bool) -> str:
    """The first in a ranking by fall may not have fallen at all."""
    way, moves = "上涨" if rises else "下降", frame[ranked].drop_nulls()
    if moves.is_empty():
        return "没有更早的数据，比不出涨跌"
    if (moves[0] <= 0) if rises else (moves[0] >= 0):
        return f"没有{way}的"
    leaders = frame.filter(frame[ranked] == moves[0]).select(pl.concat_str(pl.col(pl.String), separator=" / "))
    return f"{way}最{'多' if ranked == DIFFERENCE else '快'}的是{listed(leaders.to_series(), 3)}"


def check_daily(table: Table, names: list[str]) -> None:
    if not table.date or not {*names} <= {*table.measures} - {*table.levels}:
        hint = "请说一个按天累加的指标，或者按天看。"
        raise Failure(f"{table.dataset}的{'、'.join(names)}算不了日均。", code="no_daily", hint=hint)


def finished(
    ctx: Context,
    table: Table,
    frame: pl.DataFrame,
    body: list[str],
    notes: list[str],
    fields: dict[str, Any],
    *,
    whole: bool,
    over_time: bool = True,
) -> Summary:
    """A summary of `table`, with its chart. What does not fit the chat `whole` comes with a workbook."""
    period = table.period or table.covers
    summary = Summary(
        **table.model_dump(
            include={"dataset", "period", "where", "exclude", "bounds", "caution", "covers", "available", "masked"}
        ),
        data=stored.save(ctx, frame),
        rows=frame.height,
        source=table,
        title=f"{fields['heading']} {period.spelled()}" if period else fields["heading"],
        text=basis.text(table, fields["heading"], [*body, *notes], over_time=over_time),
        basis=[*basis.scope(table, over_time=over_time), *notes, *basis.details(table)],
        **fields,
    )
    if summary.chart:
        from skills.builtin.tables.chart import draw

        summary.files.append(draw(ctx, summary, frame))
    if not whole:
        summary.files.append(summary_file(ctx, summary, frame, summary.title))
    return summary


def groups_of(table: Table, names: list[str], per: Per | None, columns: list[str]) -> tuple[list[str], Per | None]:
    by = []
    for name in names:
        if name == table.date or (name in _PER_WORDS and name not in columns):
            per = per or ("day" if name == table.date else _PER_WORDS[name])
        else:
            by.append(
                stored.column_called(name, [each for each in columns if each not in table.measures], table.dataset)
            )
    if per and not table.date:
        raise Failure(f"{table.dataset}没有日期列，没法按时间分组。", code="no_date", hint="请换一列来分组。")
    if per and PER_NAMES[per] in by:
        per = None
    return list(dict.fromkeys(by)), per


def _only_dimension(table: Table, columns: list[str]) -> list[str]:
    if len(table.dimensions) != 1:
        hint = f"可以按：{'、'.join(table.dimensions or columns)}。"
        raise Failure("要按什么来排名？", code="no_dimension", hint=hint)
    return table.dimensions


def _names(table: Table, question: Question) -> list[str]:
    if question.how == "count":
        return [COUNT]
    return [measure_called(table, question.measure)] if question.measure else table.measures or [COUNT]


def figure_called(name: str, how: How, table: Table) -> str:
    return {"average": "平均每行", "daily": "日均"}.get(how, "") + name if name in table.measures else name


def _heading(table: Table, question: Question, groups: list[str], measure: str) -> str:
    if not groups:
        return f"{table.dataset}汇总"
    rank = f"（{'最高' if question.order == 'desc' else '最低'}的 {question.top} 项）" if question.top else ""
    if question.rank:
        way = ("涨" if question.order == "desc" else "跌") + ("得多" if question.rank == "change" else "得快")
        rank = f"（{way}的 {question.top} 项）" if question.top else f"（{way}的在前）"
    return f"{table.dataset}：按{'、'.join(groups)}看{measure}{rank}"


def _ordered(frame: pl.DataFrame, question: Question, first: str, by: list[str], *, timed: bool) -> pl.DataFrame:
    order = {BUCKET: False} if timed and not question.ranks else {}
    order |= {first: question.order == "desc"} | dict.fromkeys([*([BUCKET] if timed else []), *by], False)
    return frame.sort(list(order), descending=list(order.values()), nulls_last=True)


def _lines(frame: pl.DataFrame, names: list[str], *, ranked: bool, from_end: bool) -> list[str]:
    labels = [name for name in frame.columns if frame.schema[name] == pl.String]
    compared = next(
        (pair for pair in comparison.NAMES.values() if pair[1] == frame.columns[-1] and pair[1] not in names), None
    )
    lines = []
    for rank, row in enumerate((frame.tail if from_end else frame.head)(CHAT_LINES).iter_rows(named=True), 1):
        line = f"{' / '.join(short(row[name], 20) for name in labels)}：{figure(row[names[0]])}"
        if compared:
            line += f"（{comparison.against(row[names[0]], row[compared[0]], *compared)}）"
            if DIFFERENCE not in names and DIFFERENCE not in labels and row.get(DIFFERENCE) is not None:
                line += f"，{comparison.moved(row[DIFFERENCE])}"
        elif ranked and SHARE in row and SHARE not in names:
            line += f"（{figure(row[SHARE])}）"
        if not compared:
            line += "".join(f"，{name} {figure(row[name])}" for name in names[1:3])
        lines.append(f"{rank}. {line}" if ranked else line)
    if frame.height > CHAT_LINES:
        lines.append(f"这里只列了{'最后' if from_end else '前'} {CHAT_LINES} 项，全部 {frame.height:,} 项见表格")
    return lines
