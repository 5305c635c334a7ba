"""Masks phone numbers, ID numbers, card numbers and addresses."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from skills.builtin.tables.grid import HIDDEN, visible

IDENTIFIER = re.compile(
    r"(?i)单号|编号|编码|代码|流水|条码|货号|序号|工号|学号|交易号|票号|凭证号|sku|(?<![a-z])(id|no\.?)$"
)
TRANSACTION = re.compile(r"(?i)单号|单编号|流水号|交易号|order.?(id|no|number)")
_NUMBER_COLUMN = re.compile(
    r"(?i)手机(?!端|型号|品牌|银行)|电话|座机|联系方式|身份证|证件号|护照|卡号|(?:银行|对方|[收付]款)[账帐]号|银行[账帐]户|"
    r"phone|mobile|\btel\b|id.?card"
)
_ADDRESS_COLUMN = re.compile(r"(?i)地址|住址|address|\baddr\b")
_NOT_A_PLACE = re.compile(r"(?i)链接|图片|网|邮箱|url|mail|(?<![a-z])ip")

_MOBILE = r"(^|[^0-9A-Za-z]|(?i:tel|[vw]x?))((?:(?:\+|00)?86[- ]?)?1[3-9][0-9])[- ]?[0-9]{4}[- ]?([0-9]{4})($|[^0-9])"
_WIDE_MOBILE = r"(^|[^０-９])(１[３-９][０-９])[０-９]{4}([０-９]{4})($|[^０-９])"
_LANDLINE = r"(^|[^0-9A-Za-z-])(0[1-9][0-9]{1,2}-)[0-9]{3,4}([0-9]{4})($|[^0-9])"
_ID = r"(^|[^0-9])([1-8][0-9]{2})[0-9]{3}(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]([0-9]{3}[0-9Xx])($|[^0-9])"
_STREET = (
    r"([市区县镇])[\p{Han}0-9]{1,16}?(?:路|街|道|巷|弄|村|小区|花园|大厦)"
    r"[0-9一二三四五六七八九十]+[号栋幢弄组][^\s,，;；。]*"
)
_DOOR = r"(路|街|道|巷|弄|小区|花园)[0-9]+[号栋幢弄][^\s,，;；。]*?(?:单元|室|[0-9]楼|栋|幢)[^\s,，;；。]*"
_REGION = r"^\s*(\p{Han}{2,7}?(?:省|自治区))?\s*(\p{Han}{2,6}?(?:市|自治州))?"
_ANY = "|".join((_MOBILE, _WIDE_MOBILE, _LANDLINE, _ID, _STREET, _DOOR))


def identity(column: str) -> str:
    """A hidden column that numbers a masked column's real values, so that rows can still be told apart."""
    return f"{HIDDEN}identity:{column}"


def is_personal(column: str) -> bool:
    return bool(_NUMBER_COLUMN.search(column)) or _is_address(column)


def scrubbed(text: str) -> str:
    """For a message that quotes cells."""
    return str(pl.select(_in_text(pl.lit(text))).item())


def masked(
    frame: pl.DataFrame, personal: Collection[str], key: Collection[str], distinct: Mapping[str, pl.Series]
) -> tuple[pl.DataFrame, list[str]]:
    """The frame, and the columns that changed. `distinct` spares a search through the columns that it covers."""
    changes = {}
    for name in visible(frame):
        cell = pl.col(name)
        if frame.schema[name] != pl.String:
            continue
        if _is_address(name):
            change = cell.str.replace(_REGION + r"(?s:.*)", "${1}${2}****")
        elif name in personal:
            change = (
                pl.when(cell.str.len_chars() > 1).then(cell.str.head(1) + "****").otherwise(cell.str.replace(".", "*"))
            )
        elif _NUMBER_COLUMN.search(name):
            ends = _in_text(cell).str.replace_all(r"([0-9]{3})[0-9 -]{4,}([0-9]{3}[0-9Xx])", "${1}****${2}")
            change = ends.str.replace_all(r"[0-9][0-9 -]{2,}([0-9]{3})", "****${1}")
        elif _is_code(frame[name], key) or not distinct.get(name, frame[name]).str.contains(_ANY).any():
            continue
        else:
            change = _in_text(cell)
        column = frame.select(change.alias(name)).to_series()
        if not column.equals(frame[name]):
            changes[name] = column
    identities = (pl.col(name).rank("dense").alias(identity(name)) for name in changes)
    return frame.with_columns(*identities, *changes.values()), list(changes)


def harmless(values: pl.Series) -> pl.Series:
    return values.filter(~values.str.contains(_ANY))


def _is_code(column: pl.Series, key: Collection[str]) -> bool:
    """An order number may happen to look like a phone or ID number. A member number often is one."""
    if TRANSACTION.search(column.name):
        return True
    sample = column.drop_nulls().head(1000)
    is_named = column.name in key or IDENTIFIER.search(column.name)
    return bool(is_named) and sample.str.contains(_ANY).sum() * 20 <= sample.len()


def _is_address(column: str) -> bool:
    return bool(_ADDRESS_COLUMN.search(column)) and not _NOT_A_PLACE.search(column)


def _in_text(text: pl.Expr) -> pl.Expr:
    # Twice, since two neighbours share the character between them.
    for pattern in (_ID, _MOBILE, _WIDE_MOBILE, _LANDLINE) * 2:
        text = text.str.replace_all(pattern, "${1}${2}****${3}${4}")
    return text.str.replace_all(_STREET, "${1}****").str.replace_all(_DOOR, "${1}****")
