"""From text cells to records: typed values, without the rows that are totals or remarks."""

from dataclasses import dataclass

import polars as pl

from skills.builtin.tables import cells, limits
from skills.builtin.tables.grid import PART, ROW, Part, visible
from skills.builtin.tables.layout import plain
from skills.builtin.tables.masking import scrubbed
from skills.builtin.tables.wording import listed, short
from skills.dataset import DatasetConfig
from skills.errors import Failure

FAULT = "__fault"
"""What could not be read in a row. It matters only if the row is asked for."""

_TOTAL = r"(?:合\s*计|总\s*计|小\s*计|共\s*计|(?i:\b(?:grand |sub-?)?totals?))"
_ASIDE = r"\s*(?:[(（][^)）]*[)）])?[:：】\]]?$"
_TOTAL_LABEL = rf"(?:{_TOTAL}|(?:^|\s)(?:汇总|总和|累计)){_ASIDE}"
_ONLY_TOTAL_LABEL = rf"^[【\[]?(?:[本当]?[页日天周月年期]|全部)?(?:{_TOTAL}|汇总|总和|累计){_ASIDE}"
_UNDATED_LABEL = rf"{_TOTAL}|汇总|总和|累计|平均|均值|^总(?:[数额]|交易|笔数)|^共\s*\d+|(?i:^(?:sum|average)\b)"
_ALL = ["全部", "全店", "全渠道", "全部渠道", "所有终端", "整体"]
_REMARK = r"^(?:#\D|#$|//|-{3}|(?:备?注|说明|单位|数据来源|(?:制表|导出|打印|审核|统计|生成)\w{0,2})\s*[:：])"


@dataclass(frozen=True)
class Records:
    frame: pl.DataFrame
    """With `PART`, `ROW` and, if any row has one, `FAULT`."""
    parts: list[Part]
    distinct: dict[str, pl.Series]
    """Each dimension's values, commonest first."""
    totals: pl.DataFrame
    remarks: pl.DataFrame
    """With `totals`, the places of the rows that were skipped."""

    def place(self, rows: pl.DataFrame, most: int = 5) -> str:
        """Where some rows are, as a person would look them up."""
        shown = rows.head(most).group_by(PART, maintain_order=True).agg(ROW).rows()
        places = "，".join(f"{self.parts[part].name} 第 {listed(numbers)} 行" for part, numbers in shown)
        return places + ("等" if rows.height > most else "")

    def fault(self, rows: pl.DataFrame) -> str:
        """What is wrong with these rows, if anything."""
        if FAULT not in rows.columns or (faulty := rows.drop_nulls(FAULT)).is_empty():
            return ""
        lines = [f"{self.place(row)}：{short(scrubbed(row[FAULT][0]), 50)}" for row in faulty.head(5).iter_slices(1)]
        return "\n".join([f"有 {faulty.height:,} 行读不懂，算出来的数会不准：", *lines])


def read_records(parts: list[Part], config: DatasetConfig, zone: str) -> Records:
    limits.check(sum(part.rows.height for part in parts), limits.ROWS, "数据的行数", "行")
    numbered = [
        _unmerged(part, config).with_columns(pl.lit(at, pl.UInt16).alias(PART)) for at, part in enumerate(parts)
    ]
    # The newest export decides the order of the columns.
    order = list(dict.fromkeys(name for frame in reversed(numbered) for name in frame.columns))
    text = pl.concat(numbered, how="diagonal").select(order)
    typed_names = [*filter(None, [config.date]), *config.measures]

    dimensions = [name for name in config.dimensions if name not in typed_names]
    distinct = _distinct(text, dimensions)
    words = [name for name in visible(text) if name not in typed_names]
    untidy = [name for name in words if cells.is_untidy(distinct.get(name, text[name]))]
    text = text.with_columns(cells.tidy(pl.col(name)).alias(name) for name in untidy)
    distinct |= _distinct(text, [name for name in untidy if name in distinct])

    frame = text.with_columns(cells.numbers(text[name]) for name in config.measures)
    if config.date:
        frame = frame.with_columns(cells.moments(text[config.date], zone))

    doubtful = _doubtful(frame, config, distinct, words)
    kinds = _kinds(text[doubtful], frame[doubtful], config, words, dimensions).with_columns(at=doubtful)
    kinds = _with_misspelt_records(kinds, frame, text, config.date, dimensions)
    kinds = _with_bare_totals(kinds, frame, config)
    kinds = _with_overall_rows(kinds, frame, config, distinct)
    _check_repeated_headers(text[kinds.filter(kind="remark")["at"]], parts, typed_names)
    if (skipped := kinds.drop_nulls("kind")["at"]).len():
        kept = pl.repeat(True, frame.height, eager=True).scatter(skipped, False)
        frame, text = frame.filter(kept), text.filter(kept)
        distinct = _distinct(frame, dimensions)
    frame = _with_faults(frame, text, parts, config)
    totals, remarks = (kinds.filter(kind=kind).select(PART, ROW) for kind in ("total", "remark"))
    return Records(frame, parts, distinct, totals, remarks)


def _unmerged(part: Part, config: DatasetConfig) -> pl.DataFrame:
    """A merged label belongs to each of its rows. A merged amount counts once."""
    rows = part.rows
    for name, merges in part.merges.items():
        if name not in config.measures and rows.height:
            top = rows[ROW][0] - 1
            origin = list(range(rows.height))
            for _, first, last in merges:
                for at in range(first - top, min(last - top + 1, rows.height)):
                    origin[at] = first - top
            rows = rows.with_columns(rows[name].gather(origin))
    return rows


def _distinct(frame: pl.DataFrame, names: list[str]) -> dict[str, pl.Series]:
    counted = (
        frame.lazy().group_by(name).len(ROW).drop_nulls().sort(ROW, name, descending=[True, False]) for name in names
    )
    return {name: counts[name] for name, counts in zip(names, pl.collect_all(counted), strict=True)}


def _doubtful(
    frame: pl.DataFrame, config: DatasetConfig, distinct: dict[str, pl.Series], words: list[str]
) -> pl.Series:
    """The positions of the rows that may not be records. Usually there are few, and only those are examined."""
    if not distinct:
        return pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
    signs = [pl.col(name).is_null() for name in [*filter(None, [config.date]), *config.measures, *distinct]]
    if words[0] not in distinct:
        signs.append(pl.col(words[0]).str.contains(_ONLY_TOTAL_LABEL))
    for name, values in distinct.items():
        if labels := values.filter(values.str.contains(_TOTAL_LABEL) | values.is_in([name, *_ALL])).to_list():
            signs.append(pl.col(name).is_in(labels))
    return frame.select(pl.any_horizontal(signs).arg_true()).to_series()


def _kinds(
    text: pl.DataFrame, typed: pl.DataFrame, config: DatasetConfig, words: list[str], dimensions: list[str]
) -> pl.DataFrame:
    """For each row its `kind`: blank, total, remark, or null for a record. `bare` rows have figures only."""

    def some(signs: list[pl.Expr]) -> pl.Expr:
        return pl.any_horizontal(False, *signs).fill_null(False)

    def says(cell: pl.Expr, pattern: str) -> pl.Expr:
        return cell.str.contains(pattern).fill_null(False)

    names = visible(text)
    nothing = pl.lit(None, pl.String)
    dated = pl.lit(typed[config.date].is_not_null()) if config.date else pl.lit(False)
    undated = ~dated if config.date else pl.lit(False)
    figures = some([pl.lit(typed[name].is_not_null()) for name in config.measures])
    date_cell = pl.col(config.date) if config.date else nothing
    first_cell, first_word = pl.coalesce(names), pl.coalesce(*words, nothing)
    filled = pl.sum_horizontal(pl.col(name).is_not_null() for name in names)
    placed = some([pl.col(name).is_not_null() for name in dimensions])

    total = (
        some([says(pl.col(name), _TOTAL_LABEL) for name in dimensions])
        | (undated & (says(date_cell, _UNDATED_LABEL) | (date_cell.is_null() & says(first_word, _UNDATED_LABEL))))
        | says(first_word, _ONLY_TOTAL_LABEL)
        | ((~placed | undated) & some([says(pl.col(name), _ONLY_TOTAL_LABEL) for name in words]))
    )
    # WeChat Pay's bills end with a row of labels, and their figures in the next.
    follows = (pl.col(ROW) == pl.col(ROW).shift() + 1) & (pl.col(PART) == pl.col(PART).shift())
    total |= undated & (follows & (total & ~figures & (filled > 2)).shift()).fill_null(False)
    header = pl.sum_horizontal(pl.col(name).is_in(names).fill_null(False) for name in names) * 2 > len(names)
    lone = (filled == 1) & pl.lit(len(names) > 2 and bool(config.measures))
    remark = ~figures & (
        (undated & pl.lit(bool(config.measures))) | (~dated & lone) | header | says(first_cell, _REMARK)
    )
    remark |= undated & (says(first_cell, _REMARK) & ~placed | ~figures & (filled == 1))
    kind = (
        pl.when(filled == 0).then(pl.lit("blank")).when(total).then(pl.lit("total")).when(remark).then(pl.lit("remark"))
    )
    bare = (
        figures
        & ~some([~cells.is_blank(cell) for cell in (date_cell, *map(pl.col, words))])
        & pl.lit(len(names) > len(config.measures))
    )
    tidied = text.with_columns(cells.tidy(pl.col(name)).alias(name) for name in names if name not in words)
    return tidied.with_columns(kind.alias("__kind"), bare.alias("__bare")).select(
        PART, ROW, kind="__kind", bare="__bare"
    )


def _with_misspelt_records(
    kinds: pl.DataFrame, frame: pl.DataFrame, text: pl.DataFrame, date: str | None, dimensions: list[str]
) -> pl.DataFrame:
    """A row with neither a readable date nor a figure is still a record if it names a known channel or shop."""
    remarks = kinds.filter(kind="remark")["at"]
    if not date or not dimensions or remarks.is_empty():
        return kinds
    dated = frame.select(dimensions).filter(frame[date].is_not_null())
    known = pl.any_horizontal(pl.col(name).is_in(dated[name].unique().implode()) for name in dimensions)
    written = ~cells.is_blank(pl.col(date)) & ~pl.col(date).str.contains(_REMARK)
    found = text[remarks].select(pl.lit(remarks).filter(known & written)).to_series()
    return kinds.with_columns(kind=pl.when(~pl.col("at").is_in(found.implode())).then("kind"))


def _with_bare_totals(kinds: pl.DataFrame, frame: pl.DataFrame, config: DatasetConfig) -> pl.DataFrame:
    """A row of figures with no label is a total if it equals the records above it: all, or those since the last."""
    bare = pl.col("bare") & pl.col("kind").is_null()
    if kinds.filter(bare).is_empty():
        return kinds
    is_record = ~pl.int_range(pl.len()).is_in(kinds.filter(bare | pl.col("kind").is_not_null())["at"].implode())
    sums = frame.select(PART, (pl.col(config.measures).fill_null(0) * is_record.cast(pl.Int8)).cum_sum().over(PART))
    stops = kinds.filter(bare | (pl.col("kind") == "total"))["at"]
    stated, above = frame[stops], sums[stops]
    since = above.select(pl.col(config.measures).diff().over(PART))

    def equals(summed: pl.DataFrame) -> pl.Expr:
        return pl.all_horizontal(
            pl.lit(stated[name].is_null() | ((stated[name] - summed[name]).abs() * 100 < 1)) for name in config.measures
        )

    return _as_totals(kinds, stops.filter(pl.select(equals(above) | equals(since)).to_series()))


def _with_overall_rows(
    kinds: pl.DataFrame, frame: pl.DataFrame, config: DatasetConfig, distinct: dict[str, pl.Series]
) -> pl.DataFrame:
    """Rows for 全部 beside those for each channel are totals if they add up to the same."""
    for name, values in distinct.items():
        if config.measures and values.is_in(_ALL).any():
            is_all = pl.col(name).is_in(_ALL).fill_null(False)
            records = frame.with_row_index("__at").filter(
                ~pl.col("__at").is_in(kinds.drop_nulls("kind")["at"].implode())
            )
            amount = pl.col(config.measures[0])
            equal = ((amount.filter(is_all).sum() - amount.filter(~is_all).sum()).abs() < 1) & (amount.sum() != 0)
            kinds = _as_totals(kinds, records.filter(is_all & equal.over(PART))["__at"])
    return kinds


def _as_totals(kinds: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    return kinds.with_columns(
        kind=pl.when(pl.col("at").is_in(positions.implode())).then(pl.lit("total")).otherwise("kind")
    )


def _check_repeated_headers(remarks: pl.DataFrame, parts: list[Part], names: list[str]) -> None:
    """Exports that were pasted under each other must have their columns in the same order."""
    wanted, header = {plain(name) for name in names}, {name: plain(name) for name in visible(remarks)}
    for row in remarks.unique(visible(remarks), maintain_order=True).head(1000).iter_rows(named=True):
        spelt = {name: plain(row[name]) for name in header}
        moved = [name for name, cell in spelt.items() if cell != header[name] and cell in header.values()]
        if wanted <= set(spelt.values()) and len(moved) > 1:
            message = f"{parts[row[PART]].name} 第 {row[ROW]} 行又出现了表头，列的顺序和上面不一样。"
            raise Failure(message, code="changed_columns", hint="这是另一张表吗？请把它单独存成一个文件。")


def _with_faults(frame: pl.DataFrame, text: pl.DataFrame, parts: list[Part], config: DatasetConfig) -> pl.DataFrame:
    faults = []
    overflow = {name for part in parts for name in part.overflow}
    for name in overflow:
        spilt = pl.col(PART).is_in([at for at, part in enumerate(parts) if name in part.overflow])
        faults.append(pl.when(spilt & pl.col(name).is_not_null()).then(pl.lit("比表头多出了几格，多半是内容里有逗号")))
    for name in [*filter(None, [config.date]), *config.measures]:
        if frame[name].null_count() > text[name].null_count():
            unread = pl.when(pl.lit(frame[name].is_null())).then(pl.col(name))
            what = "不是认得的日期" if name == config.date else "不是数字"
            quoted = pl.concat_str(pl.lit(f"{name}「"), unread, pl.lit(f"」{what}"))
            faults.append(pl.when(~cells.is_blank(unread)).then(quoted))
    if not faults:
        return frame
    unnamed = overflow - {name for part in parts for name in part.columns}
    return frame.drop(unnamed).with_columns(text.select(pl.coalesce(faults).alias(FAULT)))
