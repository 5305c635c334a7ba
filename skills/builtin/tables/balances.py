"""Tells levels, such as stock, from running balances, which no sum over a statement's rows gets right."""

import re
from decimal import Decimal
from itertools import combinations, pairwise, product

import polars as pl

from skills.builtin.tables import cells
from skills.builtin.tables.grid import PART, visible
from skills.dataset import DatasetConfig
from skills.errors import Failure

_LEVEL = re.compile(r"(?i)库存|结存|余额|在库|存量|结余|现存|balance")
_FLOW = re.compile(r"(?i)(?:变动|变化|增|减|调整|支付(?!宝)|消费|充值|抵扣|(?<!可)使用|收益|change)(?!.?[前后])")
_MONEY = re.compile(r"(?i)余额|结余|balance")
_CARRIED = re.compile(r"(?i)累计|剩余|滚存|cumulative|running")
_AMOUNT = re.compile(r"(?i)收入|支出|[发金]生?额|借方|贷方|[存转]入|[转取]出|[入出]库|数量|amount|debit|credit")
_OUTSTANDING = re.compile(r"[未待][收付还结回核]|尾款")
_HOLDER = re.compile(r"^(?:会员|客户|供应商|员工|账户|户名|卡号|姓名)")
_ENTRY_NUMBER = re.compile(r"(?i)流水|(?<!盘点)单号|交易|凭证|单据|transaction")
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
    if _OUTSTANDING.search(name):
        return False  # What is left of each bill adds up.
    if config.key:
        return any(map(_ENTRY_NUMBER.search, config.key))
    if not _MONEY.search(name) or not config.date:
        return False
    others = [column for column in visible(frame) if column not in (name, config.date, *config.dimensions)]
    if not any(sign.search(column) for sign in (_AMOUNT, _ENTRY_NUMBER, _ENTRY_KIND) for column in others):
        return frame.select(PART, pl.exclude("^__.*$", *config.measures)).is_duplicated().any()
    is_list = not any(sign.search(column) for sign in (_ENTRY_NUMBER, _ENTRY_KIND) for column in others)
    holders = filter(_HOLDER.search, others) if is_list else ()
    accounts = frame.select(PART, pl.col(config.date).dt.date(), *config.dimensions, *holders)
    return any(map(_ENTRY_KIND.search, config.dimensions)) or accounts.is_duplicated().any()


def _is_chained(frame: pl.DataFrame, config: DatasetConfig, name: str) -> bool:
    """Of two neighbouring rows that would both be counted, one is the other plus or minus its own amounts."""
    sample = frame.filter(pl.col(name).is_not_null()).head(_SAMPLE_ROWS)
    values, items = sample[name].to_list(), sample.select(PART, *_item(config)).rows()
    # A step from or to nothing equals an amount in many a list that is no ledger.
    rows = [at for at, value in enumerate(values) if value]
    is_level = bool(config.date) and name in levels(config)
    days = sample[config.date].dt.date().to_list() if config.date and not config.key else range(sample.height)
    moves = _moves(sample, config, name)

    def holds(pairs: list[tuple[int, int]], least: int) -> bool:
        changed = [(above, below) for above, below in pairs if values[above] != values[below]]
        # One item's level on two days is counted once.
        counted = {(a, b) for a, b in changed if not is_level or items[a] != items[b] or days[a] == days[b]}
        for move, side in product(moves, (0, 1)):
            linked = {pair for pair in changed if abs(values[pair[0]] - values[pair[1]]) == move[pair[side]]}
            if counted and len(linked) >= least and len(linked & counted) >= _CHAINED_SHARE * len(counted):
                return True
        return False

    within = [pair for item in set(items) for pair in pairwise(at for at in rows if items[at] == item)]
    # Across items, small numbers agree by chance.
    return holds(within, 1 if len(set(items)) == 1 else 2) or holds(list(pairwise(rows)), 3 if is_level else 2)


def _moves(sample: pl.DataFrame, config: DatasetConfig, name: str) -> list[list[Decimal]]:
    """By how much each row might move a balance: by one of its amounts, or by the difference of two."""
    amounts = [
        (sample[column] if column in config.measures else cells.numbers(sample[column])).fill_null(0).abs().to_list()
        for column in visible(sample)
        if column not in (name, config.date) and (column in config.measures or _AMOUNT.search(column))
    ]
    return amounts + [[abs(a - b) for a, b in zip(*two, strict=True)] for two in combinations(amounts, 2)]
