"""Tells levels, such as stock, from running balances, which no sum over a statement's rows gets right."""

import re
from itertools import combinations, pairwise

import polars as pl

from skills.builtin.tables import cells
from skills.builtin.tables.grid import PART, visible
from skills.dataset import DatasetConfig
from skills.errors import Failure

_LEVEL = re.compile(r"(?i)库存|结存|余额|在库|存量|结余|现存|balance")
_FLOW = re.compile(r"(?i)(?:变动|变化|增|减|调整|支付(?!宝)|消费|充值|抵扣|change)(?!.?[前后])")
_MONEY = re.compile(r"(?i)余额|结余|balance")
_CARRIED = re.compile(r"(?i)累计|剩余|滚存|cumulative|running")
_AMOUNT = re.compile(r"(?i)收入|支出|[发金]生?额|借方|贷方|[存转]入|[转取]出|[入出]库|数量|amount|debit|credit")
_ENTRY_NUMBER = re.compile(r"(?i)流水|单号|交易|凭证|单据|transaction")
_ENTRY_KIND = re.compile(r"(?i)收.?支|借.?贷|摘要|对方|用途|方向|^(?:交易|业务|账务|单据)?类型$")
_SAMPLE_ROWS = 200
_CHAINED_SHARE = 0.8


def levels(config: DatasetConfig) -> list[str]:
    if config.snapshot is None:
        return [name for name in config.measures if _LEVEL.search(name) and not _FLOW.search(name)]
    if isinstance(config.snapshot, list):
        return config.snapshot
    return config.measures if config.snapshot else []


def running(frame: pl.DataFrame, config: DatasetConfig) -> list[str]:
    """The measures that each row carries on from the row before."""
    counted = levels(config)
    carried = [name for name in config.measures if config.snapshot is None and _CARRIED.search(name)]
    return [
        name
        for name in dict.fromkeys([*counted, *carried])
        if (name in counted and _is_statement(frame, config, name)) or _is_chained(frame, config, name)
    ]


def note(name: str) -> str:
    return f"「{name}」是逐笔滚动的数，加起来没有意义，只留在明细里"


def refusal(name: str) -> Failure:
    hint = "可以汇总收入、支出这样的发生额。如果每行其实是一个账户的余额，请管理员把账户那一列写成数据集的 key。"
    return Failure(f"「{name}」是逐笔滚动的数，不能汇总。", code="running_balance", hint=hint)


def _item(config: DatasetConfig) -> list[str]:
    return [name for name in config.key or [] if name != config.date] or list(config.dimensions)


def _is_statement(frame: pl.DataFrame, config: DatasetConfig, name: str) -> bool:
    """What would be taken for an account is an entry or a kind of entry, or has several entries in a day."""
    if any(_ENTRY_NUMBER.search(column) for column in config.key or []):
        return True
    others = [column for column in visible(frame) if column not in (name, config.date)]
    signs = (_AMOUNT, _ENTRY_NUMBER, _ENTRY_KIND)
    has_entries = any(sign.search(column) for sign in signs for column in others if column not in _item(config))
    if not _MONEY.search(name) or not config.date or config.key:
        return False
    if has_entries:
        day = pl.col(config.date).dt.date()
        is_by_kind = any(map(_ENTRY_KIND.search, config.dimensions))
        return is_by_kind or frame.select(PART, day, *config.dimensions).is_duplicated().any()
    return frame.select(PART, pl.exclude("^__.*$", *config.measures)).is_duplicated().any()


def _is_chained(frame: pl.DataFrame, config: DatasetConfig, name: str) -> bool:
    """Of two neighbouring rows that would both be counted, one is the other plus or minus its own amounts."""
    sample = frame.filter(pl.col(name).is_not_null()).head(_SAMPLE_ROWS)
    amounts = [
        (sample[column] if column in config.measures else cells.numbers(sample[column])).fill_null(0).abs().to_list()
        for column in visible(sample)
        if column not in (name, config.date) and (column in config.measures or _AMOUNT.search(column))
    ]
    moves = [{*row, *(abs(one - other) for one, other in combinations(row, 2))} for row in zip(*amounts, strict=True)]
    if not moves:
        return False
    is_level = config.date and name in levels(config)
    items = sample.select(pl.col(PART), *_item(config)).rows() if is_level else list(range(sample.height))
    days = sample[config.date].dt.date().to_list() if config.date and not config.key else list(range(sample.height))
    values = sample[name].to_list()
    linked = [
        abs(values[below] - values[above]) in moves[above] | moves[below]
        for above, below in pairwise(range(sample.height))
        if values[above] != values[below] and (items[above] != items[below] or days[above] == days[below])
    ]
    return bool(linked) and sum(linked) >= _CHAINED_SHARE * len(linked)
