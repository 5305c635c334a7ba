"""Works out which columns of an unknown table are its date, its measures and its dimensions."""

import re

import polars as pl

from skills.builtin.tables import cells
from skills.builtin.tables.grid import Part
from skills.builtin.tables.masking import IDENTIFIER, is_personal
from skills.builtin.tables.records import read_records
from skills.dataset import DatasetConfig

_SAMPLE_ROWS = 2_000
_MOST_VALUES = 50
_DATE = re.compile(r"(?i)日期|时间|月份|年月|账期|日$|date|time|month|day$|_at$")
_MAIN_DATE = re.compile(r"(?i)^(日期|时间|date)$|下单|交易|业务|销售|创建|order|created")
_NOT_EVENT = re.compile(r"(?i)出生|生日|到期|有效|导出|更新|birth|updated")
_AMOUNT = re.compile(r"(?i)额|量$|数$|款$|费$|收入|支出|成本|利润|工资|库存|价税|总价|amount|qty|quantity|sales|total")
_NOT_ADDITIVE = re.compile(
    r"(?i)单价|[售均原标进]价|率|比$|折扣$|平均|人均|年龄|年份?$|月份?$|季度|排名|等级|邮编|号$|码$|^第\d+列$|price|rate|year"
)
_BALANCE = re.compile(r"(?i)余额(?!支付|抵扣)|结余|balance")
_FREE_TEXT = re.compile(r"(?i)备注|说明|描述|留言|摘要|note|remark|comment")


def inferred(part: Part, config: DatasetConfig, zone: str) -> DatasetConfig:
    sample = part.rows.gather_every(part.rows.height // _SAMPLE_ROWS + 1)
    filled = {
        name: sample.select(pl.col(name).filter(~cells.is_blank(pl.col(name)))).to_series() for name in part.columns
    }
    filled = {name: column for name, column in filled.items() if column.len()}

    dates = [name for name, column in filled.items() if _is_date(name, column, zone)]
    events = [name for name in dates if not _NOT_EVENT.search(name)]
    date = max(events, key=lambda name: (bool(_MAIN_DATE.search(name)), filled[name].len()), default=None)
    others = {name: column for name, column in filled.items() if name not in dates}
    measures = [name for name, column in others.items() if _is_measure(name, column)]
    # Beside the amounts of a statement, a balance runs from row to row and has no total.
    if date and (flows := [name for name in measures if not _BALANCE.search(name)]):
        measures = flows
    # Money first, since the first measure is the one that is ranked and drawn.
    measures.sort(key=lambda name: not re.search(r"(?i)额|款|收入|工资|amount|sales", name))
    config = config.model_copy(update={"date": date, "measures": measures})

    records = read_records([Part(part.name, sample, overflow=part.overflow)], config, zone).frame
    dimensions = [name for name in others if name not in measures and _is_dimension(name, records[name].drop_nulls())]
    return config.model_copy(update={"dimensions": {name: [] for name in dimensions}})


def _share(read: pl.Series) -> float:
    return read.count() / read.len() if read.len() else 0


def _is_date(name: str, column: pl.Series, zone: str) -> bool:
    # An amount such as 45000 would also pass for one of Excel's dates.
    if not _DATE.search(name) and (IDENTIFIER.search(name) or _share(cells.numbers(column)) >= 0.5):
        return False
    read = _share(cells.moments(column, zone))
    return read >= 0.5 or (read > 0 and bool(_DATE.search(name))) or name == "日期"


def _is_measure(name: str, column: pl.Series) -> bool:
    if _NOT_ADDITIVE.search(name) or IDENTIFIER.search(name) or (is_personal(name) and not _AMOUNT.search(name)):
        return False
    if _DATE.search(name) and not _AMOUNT.search(name) and column.str.contains(r"^[0-2]?\d[0-5]\d[0-5]\d$").all():
        return False
    read = _share(cells.numbers(column))
    if _AMOUNT.search(name):
        return read > 0 or bool(column.str.contains(r"^[\d\s.,]+$").any())
    return read >= 0.6 and not column.str.contains(r"^\D*(?:0\d+|\d{11,})\D*$|%|[eE]\+").any()


def _is_dimension(name: str, column: pl.Series) -> bool:
    if is_personal(name) or IDENTIFIER.search(name) or _FREE_TEXT.search(name) or _share(cells.numbers(column)) > 0.5:
        return False
    return 0 < column.n_unique() <= max(_MOST_VALUES, column.len() // 10)
