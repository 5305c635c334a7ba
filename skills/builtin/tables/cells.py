"""Turns a column of text into exact numbers, dates or tidy text. What cannot be read becomes null, never zero."""

from collections.abc import Callable
from datetime import datetime

import polars as pl

NUMBER = pl.Decimal(38, 6)
MOMENT = pl.Datetime("us")

_UNTIDY = r"""^[\s`'=\x00\x{feff}\x{200b}]|[\s\x00\x{feff}\x{200b}]$|^$"""
_NOTHING = r"(?i)^(?:[-—–－/]*|无|n/?a|null|none|nan|\\N)$"
_MULTIPLES = {"千": 10**3, "k": 10**3, "万": 10**4, "w": 10**4, "百万": 10**6, "千万": 10**7, "亿": 10**8}
_AMOUNT = (
    r"^(?<before>[-+(]?) ?(?<currency>¥|rmb|cny|us\$|\$|€|£)? ?(?<sign>[-+(]?) ?"
    r"(?<digits>(?:[1-9][0-9]{0,2}(?:[, ][0-9]{3})+|[0-9]*)(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?) ?"
    rf"(?<multiple>{'|'.join(sorted(_MULTIPLES, key=len, reverse=True))}|%)? ?"
    r"(?:元|块|rmb|cny|件|个|台|单|笔|人|次|份|套)?(?<after>[-)]?)$"
)
_CLOCK = (
    r"(?:[ t]*(?<half>上午|下午)? ?(?<hour>[0-9]{1,2})[:时点](?<minute>[0-9]{1,2})分?"
    r"(?::?(?<second>[0-9]{1,2})(?:\.[0-9]+)?秒?)? ?(?<suffix>am|pm)? ?(?<zone>z|utc|[-+][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_YEAR_FIRST = r"^(?<year>[0-9]{4}) ?[-/.年] ?(?<month>[0-9]{1,2}) ?(?:月份?$|$|[-/.月] ?(?<day>[0-9]{1,2}) ?[日号]?)"
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])"
_YEAR_LAST = r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})\b"
_FORMATS = [day + clock for day in ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日") for clock in ("", " %H:%M:%S", " %H:%M")]
_EARLIEST, _LATEST = datetime(1900, 3, 1), datetime(2200, 1, 1)
_EXCEL_DAYS_AT_1970 = 25569


def tidy(text: pl.Expr) -> pl.Expr:
    """Without stray spaces, or the marks with which back ends keep long numbers as text: ="01", `01 and '01."""
    bare = text.str.replace_all(r"^[\s\x00\x{feff}\x{200b}]+|[\s\x00\x{feff}\x{200b}]+$", "")
    bare = bare.str.replace(r"""^="([^"]*)"$|^`([^`]*)$|^'([0-9][0-9Xx.]*)$""", "${1}${2}${3}")
    return pl.when(bare != "").then(bare)


def is_untidy(text: pl.Series) -> bool:
    return text.str.contains(_UNTIDY).any()


def is_blank(text: pl.Expr) -> pl.Expr:
    return tidy(text).str.contains(_NOTHING).fill_null(True)


def numbers(text: pl.Series) -> pl.Series:
    whole = text.cast(pl.Int64, strict=False) if text.head(100).str.contains("^[0-9]+$").all() else None
    if whole is not None and whole.null_count() == text.null_count():
        return whole.cast(pl.Decimal(38, 0))
    return _completed(text, text.cast(NUMBER, strict=False), _spelt_numbers)


def narrowed(column: pl.Series) -> pl.Series:
    """With 0, 2, 4 or 6 decimals: the fewest that lose nothing."""
    if column.dtype != NUMBER:
        return column
    for scale in (0, 2, 4):
        for part in (column.head(100), column):
            narrow = part.cast(pl.Decimal(38, scale))
            if (narrow != part).any():
                break
        else:
            return narrow
    return column


def moments(text: pl.Series, zone: str) -> pl.Series:
    """Local times. One with an offset is converted to `zone`."""
    sample = text.head(200)
    usual = min(_FORMATS, key=lambda each: sample.str.to_datetime(each, strict=False).null_count())
    quick = _plausible(text.str.to_datetime(usual, time_unit="us", strict=False, cache="%H" not in usual))
    return _completed(text, quick, lambda rest: _plausible(_spelt_moments(rest, zone)))


def _completed(text: pl.Series, quick: pl.Series, slowly: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Reads each distinct spelling that the quick way could not."""
    if quick.null_count() == text.null_count():
        return quick
    left = (quick.is_null() & text.is_not_null()).arg_true()
    rest = text.gather(left)
    spellings = rest.unique()
    folded = pl.select(tidy(pl.lit(spellings).str.normalize("NFKC")).str.to_lowercase()).to_series()
    read = rest.replace_strict(spellings, slowly(folded), return_dtype=quick.dtype)
    return quick.scatter(left, read)


def _spelt_numbers(text: pl.Series) -> pl.Series:
    parts = text.str.replace_all("[−–]", "-").str.extract_groups(_AMOUNT).struct.unnest()
    marks = pl.concat_str("before", "sign", "after")
    amount = pl.col("digits").str.replace_all("[, ]", "").cast(pl.Decimal(38, 12), strict=False)
    factor = pl.col("multiple").replace_strict(_MULTIPLES, default=1, return_dtype=pl.Int64)
    sign = pl.when(marks.is_in(["", "+"])).then(1).when(marks.is_in(["-", "()"])).then(-1)
    small = pl.when(amount.abs() < 10**16).then(amount)
    value = pl.when(pl.col("multiple") == "%").then(small / 100).otherwise(small * factor) * sign
    # Amounts in several currencies do not add up.
    currency = pl.col("currency").replace({"rmb": "¥", "cny": "¥", "us$": "$"})
    alike = (currency.drop_nulls().n_unique() <= 1) | (currency.fill_null("¥") == "¥")
    return parts.select(pl.when(alike).then(value).cast(NUMBER)).to_series()


def _plausible(moment: pl.Series) -> pl.Series:
    wild = ~moment.is_between(_EARLIEST, _LATEST)
    return moment.set(wild.fill_null(False), None) if wild.any() else moment


def _spelt_moments(text: pl.Series, zone: str) -> pl.Series:
    written = (
        _year_first(text)
        .str.replace(r" ?\(?(?:星期|周)[一二三四五六日天]\)?", "")
        .str.replace(_COMPACT + r" ?([0-9]{2})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3} ${4}:${5}:${6}")
        .str.replace(_COMPACT + r"($|[ t])", "${1}-${2}-${3}${4}")
        .str.replace(r"^(20[0-9]{2})([01][0-9])$", "${1}-${2}")
    )
    parts = written.str.extract_groups(_YEAR_FIRST + _CLOCK).struct.unnest().with_columns(text=text)

    half = pl.coalesce("half", "suffix")
    hour = pl.col("hour").cast(pl.Int32).fill_null(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["下午", "pm"]).cast(pl.Int32))
    fields = ("year", "month", pl.col("day").fill_null("1"), hour, pl.col("minute", "second").fill_null("0"))
    local = pl.concat_str(*fields, separator=" ").str.to_datetime("%Y %m %d %H %M %S", time_unit="us", strict=False)
    offset = pl.col("zone").str.replace("z|utc", "+00").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int32)
    utc = local - pl.duration(minutes=offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100))

    def counted(pattern: str) -> pl.Expr:
        return pl.col("text").str.extract(pattern, 0).cast(pl.Float64)

    def since_1970(seconds: pl.Expr) -> pl.Expr:
        return (seconds.round().cast(pl.Int64) * 10**6).cast(MOMENT)

    unix = since_1970(pl.coalesce(counted(r"^1[0-9]{9}$"), (counted(r"^1[0-9]{12}$") / 1000).floor()))
    serial = since_1970((counted(r"^[2-6][0-9]{4}(\.[0-9]+)?$") - _EXCEL_DAYS_AT_1970) * 86400)
    zoned = pl.coalesce(utc, unix).dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return parts.select(pl.coalesce(zoned, local, serial).cast(MOMENT)).to_series()


def _year_first(text: pl.Series) -> pl.Series:
    """Rewrites 25/3/2026 and 3/25/2026, but only when the column itself shows which of the two is the day."""
    first, second = ((text.str.extract(_YEAR_LAST, group).cast(pl.Int32) > 12).any() for group in (1, 2))
    if first == second:
        return text
    return text.str.replace(_YEAR_LAST, "${3}-${2}-${1}" if first else "${3}-${1}-${2}")
