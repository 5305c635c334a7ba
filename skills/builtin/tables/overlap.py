"""What to do when a source has several exports: the newest row wins, and any doubt stops the run."""

from itertools import pairwise

import polars as pl

from skills.builtin.tables.grid import PART, visible
from skills.builtin.tables.records import Records
from skills.builtin.tables.wording import listed
from skills.dataset import DatasetConfig
from skills.errors import Failure


def newest(key: list[str]) -> pl.Expr:
    """Whether a row is in the newest export that has its key. Rows of one export never replace each other."""
    return (pl.col(PART) == pl.col(PART).max().over(key)) | _unkeyed(key)


def overlap_fault(rows: pl.DataFrame, records: Records, config: DatasetConfig) -> str:
    """Says which two exports seem to hold the same rows, where no key can decide between them."""
    if config.key == [] or len(records.parts) < 2 or config.kind != "files":
        return ""
    if config.key:
        rows = rows.filter(_unkeyed(config.key))
    # One file for each shop shares its days with the others, but not its dimensions.
    alike = [config.date, *config.dimensions] if config.date else visible(rows)
    shared = rows.group_by(alike).agg(pl.col(PART).unique().sort()).filter(pl.col(PART).list.len() > 1)
    if shared.is_empty():
        return ""
    first = shared.sort(alike[0]).row(0, named=True)
    names = " 和 ".join(records.parts[at].name for at in first[PART][:2])
    what = f" {first[config.date]:%Y-%m-%d} 的数据" if config.date and first[config.date] else "相同的行"
    return f"{names} 都有{what}，直接相加可能会重复计算。以哪个为准？"


def check_columns(rows: pl.DataFrame, records: Records) -> None:
    """A later export may add a column. One that lost or renamed a column may mean something else by its figures."""
    if len(records.parts) < 2:
        return
    for older, newer in pairwise(records.parts[at] for at in rows[PART].unique().sort()):
        if lost := [name for name in older.columns if name not in newer.columns]:
            added = [name for name in newer.columns if name not in older.columns]
            message = f"{newer.name} 的列和 {older.name} 不一样：少了{listed(lost)}"
            raise Failure(
                message + (f"，多了{listed(added)}。" if added else "。"),
                code="changed_columns",
                hint="是导出格式变了吗？请把各文件的列改成一致后再试。",
            )


def lost_digits(column: pl.Series) -> bool:
    """Whether a spreadsheet has turned long identifiers into numbers, which keep 15 digits."""
    sample = column.head(1000).drop_nulls()
    if sample.str.contains(r"^[0-9](?:\.[0-9]+)?[eE]\+[0-9]{2}$").any():
        return True
    long = set(sample.filter(sample.str.contains(r"^[1-9][0-9]{17,}$")))
    return len(long) > 2 and all(int(float(each)) == int(each) for each in long)


def _unkeyed(key: list[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(name).is_null() for name in key)
