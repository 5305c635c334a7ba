"""Keeping and dropping rows by the values in a column."""

import polars as pl

from skills.builtin.tables.grid import visible
from skills.builtin.tables.masking import is_personal, scrubbed
from skills.builtin.tables.stored import column_called
from skills.builtin.tables.wording import BLANK, listed
from skills.errors import Failure

Filter = dict[str, list[str]]


def resolved(asked: Filter | None, frame: pl.DataFrame, source: str) -> Filter:
    """With each column spelt as the frame spells it."""
    words = [name for name in visible(frame) if frame.schema[name] == pl.String]
    return {
        column_called(name, words, source): [value.strip() for value in values]
        for name, values in (asked or {}).items()
        if values
    }


def passes(where: Filter, exclude: Filter) -> pl.Expr:
    def among(name: str, values: list[str]) -> pl.Expr:
        return pl.col(name).fill_null(BLANK).is_in(values)

    return pl.all_horizontal(
        True, *(among(*each) for each in where.items()), *(~among(*each) for each in exclude.items())
    )


def check_values(asked: Filter, frame: pl.DataFrame, known: Filter) -> None:
    """A misspelt value would silently give a smaller total, or fail to exclude anything."""
    for name, values in asked.items():
        present = frame[name].fill_null(BLANK).unique()
        if unknown := [value for value in values if value not in known.get(name, ()) and value not in present]:
            usual = [] if is_personal(name) else list(dict.fromkeys(known.get(name, ())))
            hint = f"{name}有：{listed(usual, 12)}。" if usual else "请核对后再说一次。"
            raise Failure(f"{name}里没有「{scrubbed(listed(unknown))}」。", code="unknown_value", hint=hint)


def spelled(where: Filter, exclude: Filter) -> str:
    clauses = [f"{name}是{listed(values, 20)}" for name, values in where.items()]
    clauses += [f"{name}不含{listed(values, 20)}" for name, values in exclude.items()]
    return scrubbed("；".join(clauses)) if clauses else ""
