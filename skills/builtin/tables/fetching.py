"""From a source to a `Table`: the rows that were asked for, checked, masked and described."""

from dataclasses import dataclass
from datetime import date, time

import polars as pl

from skills.builtin.formula import Formula
from skills.builtin.tables import balances, basis, cells, filters, freshness, masking, overlap, parsed, periods, stored
from skills.builtin.tables.balances import levels
from skills.builtin.tables.filters import Filter
from skills.builtin.tables.grid import PART, Source, visible
from skills.builtin.tables.infer import inferred
from skills.builtin.tables.records import FAULT, Records, read_records
from skills.builtin.tables.source import MOST_VALUES, read_source
from skills.builtin.tables.wording import listed
from skills.context import Context
from skills.dataset import DatasetConfig
from skills.errors import Failure
from skills.period import Period
from skills.values import File, Table

_EARLIER = "__earlier"
_FIX_CELLS = "请改正后再试。数字写成 1234.50，日期写成 2026-03-05 这样最稳妥。"
_FIX_OVERLAP = (
    '请移走多余的文件；或请管理员给数据集写上 key = "订单号" 这样的唯一列，重复的就以最新的文件为准。'
    "如果它们本来就不重复，写 key = []。"
)


@dataclass(frozen=True)
class Request:
    name: str
    period: Period | None
    where: Filter | None
    exclude: Filter | None


def fetch(ctx: Context, request: Request) -> Table:
    config = ctx.workspace.datasets.get(request.name)
    if config is None:
        raise Failure(
            f"没有叫「{request.name}」的数据集。", code="unknown_dataset", hint="请管理员在 zhaoban.toml 里添加。"
        )
    period = request.period if config.date else None
    windows, since = (periods.windows(period), period.start) if period else ([], None)
    return table_of(ctx, request, config, read_source(ctx.folder, request.name, config, windows, since))


def read(ctx: Context, file: File, request: Request, known: File | None, *, keep: bool) -> Table:
    recalled = parsed.recall(ctx, file, known) if known else None
    source, kept = (recalled, []) if recalled else parsed.parse(ctx, file, keep=keep)
    return table_of(ctx, request, DatasetConfig(source=file.name), source).model_copy(update={"files": kept})


def dimension_values(records: Records, config: DatasetConfig, more: Filter) -> Filter:
    """What may be shown to anyone who may use the data set, and be put in a prompt."""
    values = {}
    for name, found in records.distinct.items():
        if not masking.is_personal(name) and name not in config.personal:
            every = pl.concat([found.head(MOST_VALUES), pl.Series(more.get(name, []), dtype=pl.String)])
            values[name] = masking.harmless(every.unique(maintain_order=True)).head(MOST_VALUES).to_list()
    return values


def table_of(ctx: Context, request: Request, config: DatasetConfig, source: Source) -> Table:
    name, period, notes = request.name, request.period, list(source.notes)
    if not (config.date or config.measures or config.dimensions):
        if not source.parts[-1].rows.height:
            raise _nothing(request, "", None, whole=True)
        config = inferred(source.parts[-1], config, ctx.workspace.timezone)
        if period and config.date:
            notes.append(f"时间按「{config.date}」这一列算")
    if period and not config.date:
        hint = "不说时间就可以取全部数据；也可以请管理员给数据集写上 date。"
        raise Failure(f"{name}没有日期列，没法按时间取。", code="no_date", hint=hint)

    records = read_records(source.parts, config, ctx.workspace.timezone)
    frame = _asked_of_api(records, config)
    if carried := balances.running(frame, config):
        config = _without(carried, config)
        notes += map(balances.note, carried)
    values = dimension_values(records, config, source.values)
    days = frame[config.date].dt.date().unique().drop_nulls().sort().to_list() if config.date else []
    known = (
        days
        + cells.moments(pl.Series(source.extremes, dtype=pl.String), ctx.workspace.timezone)
        .dt.date()
        .drop_nulls()
        .to_list()
    )
    available = Period.of_days(min(known), max(known)) if known else None

    if period and config.date and config.kind == "files" and frame[config.date].has_nulls():
        frame, placed = _placed_outside(frame, config.date, period)
        if placed.height:
            what = f"{placed.height:,} 行的{config.date}是空的或读不懂"
            notes.append(f"{what}，从前后的行看不在这段时间里，没有算（{records.place(placed, 3)}）")

    where, exclude = _filters(request, config, frame, values)
    chosen = filters.passes(where, exclude)
    if period and config.date:
        around = (periods.within(config.date, window) for window in periods.windows(period))
        frame = frame.with_columns((~periods.within(config.date, period)).fill_null(False).alias(_EARLIER))
        chosen &= pl.any_horizontal(*around, pl.col(config.date).is_null())
    else:
        frame = frame.with_columns(pl.lit(False).alias(_EARLIER))
    frame, replaced = _newest(frame, records, config, chosen)
    rows, earlier = _split(frame)

    _check(rows, records, config, period)
    if rows.is_empty():
        raise _nothing(
            request, filters.spelled(where, exclude), available, whole=not source.partial or bool(source.extremes)
        )
    notes += [f"各文件重复的 {replaced:,} 行以最新的文件为准"] * bool(replaced) + _notes(rows, records, config)
    caution = ""
    if period and available:
        caution, gaps = freshness.gaps(_with_newest(days, available), available.start.date(), period, ctx.now().date())
        notes += gaps
    if period and config.date and not period.whole_days and (frame[config.date].dt.time() == time.min).all():
        notes.append(f"{config.date}只记到天，分不出几点，都当作 0 点")
    earlier_fault = records.fault(earlier) or overlap.overlap_fault(earlier, records, config) or source.earlier_fault

    frame, masked = _presentable(ctx, frame, rows, records, config)
    rows, earlier = (each.drop(_EARLIER) for each in _split(frame))
    table = Table(
        data=stored.save(ctx, rows),
        earlier=stored.save(ctx, earlier) if period else None,
        earlier_fault=earlier_fault,
        rows=rows.height,
        dataset=name,
        period=period,
        where=where,
        exclude=exclude,
        date=config.date,
        measures=config.measures,
        dimensions=list(config.dimensions),
        key=config.key or [],
        levels=levels(config),
        formulas=config.formulas,
        values=values,
        masked=masked,
        notes=notes,
        available=available,
        caution=caution,
    )
    return basis.described(table, rows)


def _without(carried: list[str], config: DatasetConfig) -> DatasetConfig:
    """Running balances stay in the rows, but are no measures."""
    measures = [name for name in config.measures if name not in carried]
    used = [term.column for text in config.formulas.values() for term in Formula(text).terms]
    if needed := [name for name in carried if name in used or not measures]:
        raise balances.refusal(needed[0])
    snapshot = [name for name in levels(config) if name in measures]
    return config.model_copy(update={"measures": measures, "snapshot": snapshot})


def _asked_of_api(records: Records, config: DatasetConfig) -> pl.DataFrame:
    """An API that was asked for two periods may answer with the same rows twice."""
    if not config.date or not any(part.within for part in records.parts):
        return records.frame
    last = pl.col(PART) == len(records.parts) - 1
    own = [
        (pl.col(PART) == at) & periods.within(config.date, part.within)
        for at, part in enumerate(records.parts)
        if part.within
    ]
    return records.frame.filter(pl.any_horizontal(*own, last & pl.col(config.date).is_null()))


def _placed_outside(frame: pl.DataFrame, date: str, period: Period) -> tuple[pl.DataFrame, pl.DataFrame]:
    """In a file that is in date order, a row without a date lies between its neighbours.

    Where that is outside the period, the row takes a neighbour's date and a fault, which then stops only a comparison.
    Returns the frame and those rows.
    """
    moment = pl.col(date)
    steps = moment.dt.date().drop_nulls().cast(pl.Int32).diff()
    in_order = (steps >= 0).all() | (steps <= 0).all()
    above, below = moment.forward_fill().backward_fill(), moment.backward_fill().forward_fill()
    outside = (pl.max_horizontal(above, below) < period.start) | (pl.min_horizontal(above, below) >= period.end)
    guess = frame.select(pl.when(moment.is_null() & in_order & outside).then(above).over(PART)).to_series()
    known = pl.col(FAULT) if FAULT in frame.columns else pl.lit(None, pl.String)
    fault = known.fill_null(pl.when(guess.is_not_null()).then(pl.lit(f"没有{date}")))
    return frame.with_columns(moment.fill_null(guess), fault.alias(FAULT)), frame.filter(guess.is_not_null())


def _with_newest(days: list[date], available: Period) -> list[date]:
    return days if days[-1] == available.last_day else [*days, available.last_day]


def _filters(request: Request, config: DatasetConfig, frame: pl.DataFrame, values: Filter) -> tuple[Filter, Filter]:
    where, exclude = (filters.resolved(asked, frame, request.name) for asked in (request.where, request.exclude))
    known = {name: [*listed_values, *values.get(name, [])] for name, listed_values in config.dimensions.items()}
    for asked in (where, exclude) if frame.height else ():
        filters.check_values(asked, frame, known)
    # Asking for refunded orders by name lifts a default that leaves them out.
    usual_where, usual_exclude = (
        filters.resolved({name: each for name, each in usual.items() if name not in where}, frame, request.name)
        for usual in (config.where, config.exclude)
    )
    for name, each in exclude.items():
        usual_exclude[name] = list(dict.fromkeys([*usual_exclude.get(name, []), *each]))
    return usual_where | where, usual_exclude


def _newest(frame: pl.DataFrame, records: Records, config: DatasetConfig, chosen: pl.Expr) -> tuple[pl.DataFrame, int]:
    """The chosen rows, and how many gave way to a newer export, which may have changed their date or their state."""
    if not config.key or len(records.parts) < 2:
        return frame.filter(chosen), 0
    for name in config.key:
        if frame.schema[name] == pl.String and any(overlap.lost_digits(part.rows[name]) for part in records.parts):
            hint = "请重新导出，不要用 Excel 打开后再保存。"
            raise Failure(f"{name}被表格软件存成了数字，末尾几位丢了，没法按它去重。", code="lost_digits", hint=hint)
    # Each count of an item is a row of its own.
    key = list(dict.fromkeys([*config.key, config.date])) if config.date and levels(config) else config.key
    frame = frame.with_columns(overlap.newest(key).alias("__newest")).filter(chosen)
    return frame.filter("__newest").drop("__newest"), frame.filter(~pl.col("__newest"), ~pl.col(_EARLIER)).height


def _split(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    return frame.filter(~frame[_EARLIER]), frame.filter(frame[_EARLIER])


def _check(rows: pl.DataFrame, records: Records, config: DatasetConfig, period: Period | None) -> None:
    if fault := records.fault(rows):
        raise Failure(fault, code="unreadable_cell", hint=_FIX_CELLS)
    if config.date and (period or levels(config)) and rows[config.date].has_nulls():
        undated = rows.filter(pl.col(config.date).is_null())
        raise Failure(
            f"有 {undated.height:,} 行没有{config.date}，不知道该不该算进来：{records.place(undated)}。",
            code="missing_date",
            hint="请补上日期；如果这类行本来就不该算，请管理员用数据集的 exclude 去掉它们。",
        )
    overlap.check_columns(rows, records)
    if fault := overlap.overlap_fault(rows, records, config):
        raise Failure(fault, code="overlapping_exports", hint=_FIX_OVERLAP)


def _nothing(request: Request, clauses: str, available: Period | None, *, whole: bool) -> Failure:
    message = f"{request.name}在 {request.period.spelled()} " if request.period else request.name
    message += f"没有符合条件（{clauses}）的数据。" if clauses else "没有数据。"
    if available:
        message += (
            f"现有的数据是 {available.spelled()} 的。" if whole else f"此前最近的数据是 {available.last_day} 的。"
        )
    return Failure(message, code="no_rows", hint="请换个时间或条件，或者看看数据是不是还没导出。")


def _notes(rows: pl.DataFrame, records: Records, config: DatasetConfig) -> list[str]:
    notes = []
    for what, skipped in (("合计", records.totals), ("说明文字", records.remarks)):
        if skipped.height and (skipped := skipped.join(rows.select(PART).unique(), on=PART, how="semi")).height:
            notes.append(f"跳过了 {skipped.height:,} 行{what}（{records.place(skipped, 3)}）")
    for name in [*filter(None, [config.date]), *config.measures]:
        if rows[name].has_nulls():
            blank = rows.filter(pl.col(name).is_null())
            effect = "" if name == config.date else "，没有计入"
            notes.append(f"{blank.height:,} 行的{name}是空的或出错了{effect}（{records.place(blank, 3)}）")
    if config.key and not levels(config):
        keyed = rows.select(config.key).drop_nulls()
        if repeats := keyed.height - (keyed.n_unique() if keyed.height else 0):
            notes.append(f"有 {repeats:,} 行的{listed(config.key)}{basis.REPEATED_KEYS}")
    identifiers = [name for name in visible(rows) if masking.IDENTIFIER.search(name) and rows.schema[name] == pl.String]
    if damaged := [name for name in identifiers if overlap.lost_digits(rows[name])]:
        notes.append(f"{listed(damaged)}在源文件里被存成了数字，末尾几位已经丢了")
    return notes


def _presentable(
    ctx: Context, frame: pl.DataFrame, rows: pl.DataFrame, records: Records, config: DatasetConfig
) -> tuple[pl.DataFrame, list[str]]:
    """Without the working columns, or columns that only exports outside the period have, and masked."""
    used = rows[PART].unique() if len(records.parts) > 1 else [0]
    present = {name for at in used for name in records.parts[at].columns}
    frame = frame.select(*(name for name in visible(frame) if name in present), _EARLIER)
    frame = frame.with_columns(cells.narrowed(frame[name]) for name in config.measures)
    if ctx.unmasked:
        return frame, []
    return masking.masked(frame, config.personal, config.key or [], records.distinct)
