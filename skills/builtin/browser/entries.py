"""Enters a table's rows into a form, each at most once however often the step is tried."""

import asyncio
import hashlib
import json
from contextlib import suppress
from decimal import Decimal
from itertools import groupby

from playwright.async_api import Error
from pydantic import BaseModel

from skills.builtin.browser.settings import PageSettings
from skills.builtin.browser.submitting import Submission, prepare, submit
from skills.builtin.browser.tab import Tab
from skills.builtin.browser.visiting import as_failure
from skills.builtin.tables import listing, stored
from skills.builtin.tables.grid import visible
from skills.context import Context
from skills.errors import PARTLY_DONE, Failure, NotDone
from skills.values import Receipt, Table

MOST_ROWS = 1_000

Row = dict[str, str]


class Tally(BaseModel):
    """The step's checkpoint. Rows count from 1, without the header."""

    table: str
    entered: list[int] = []
    unsure: list[int] = []
    """About to be submitted, or submitted without an answer. They are never submitted again."""

    def spelled(self, total: int) -> str:
        left = sorted(set(range(1, total + 1)) - {*self.entered, *self.unsure})
        parts = {"已录入": self.entered, "不确定是否录入（不会再录，请到系统里核实）": self.unsure, "没有录入": left}
        return "；".join(f"第 {ranges(rows)} 行{what}" for what, rows in parts.items() if rows) + "。"


class Entered(Receipt):
    entered: list[int]
    unsure: list[int]


def ranges(numbers: list[int]) -> str:
    runs = ([each for _, each in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return "、".join(f"{run[0]} 至 {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def rows_of(ctx: Context, table: Table, fields: dict[str, str]) -> list[Row]:
    """By field. Without `fields`, each column goes to the field of its own name."""
    if table.rows > MOST_ROWS:
        raise NotDone(f"一次最多录入 {MOST_ROWS} 行，这张表有 {table.rows} 行。", code="too_large", passing=False)
    try:
        frame = stored.scan(ctx, table.data).collect()
        columns = visible(frame)
        fields = {name: stored.column_called(column, columns, table.dataset) for name, column in fields.items()}
    except Failure as failure:
        told = failure.diagnosis
        raise NotDone(told.message, code=told.code, hint=told.hint, passing=told.passing) from None
    fields = fields or {name: name for name in columns}
    if masked := [column for column in fields.values() if column in table.masked]:
        hint = "请管理员把这张表设成数据集，并把你写进它的 unmasked_for。"
        raise NotDone(f"「{masked[0]}」这一列已经打了码，录进去就是错的。", code="masked", hint=hint, passing=False)
    rows = frame.iter_rows(named=True)
    return [{name: typed(row[column]) for name, column in fields.items() if row[column] is not None} for row in rows]


def typed(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if value % 1 else str(int(value))
    return str(listing.plain(value))


def resumed(ctx: Context, table: Table) -> Tally:
    cells = stored.scan(ctx, table.data).collect().rows()
    tally = Tally(table=hashlib.sha256(json.dumps(cells, default=str).encode()).hexdigest())
    if not (saved := ctx.checkpoint.load()):
        return tally
    earlier = Tally.model_validate_json(saved)
    if earlier.table != tally.table and (earlier.entered or earlier.unsure):
        message = f"表格和上一次的不一样了，不能接着录。上一次：{earlier.spelled(0)}"
        raise Failure(message, code="table_changed", hint="请只把还没录的行重新发给我。")
    return earlier.model_copy(update={"table": tally.table})


async def enter_rows(
    ctx: Context, tab: Tab, page: PageSettings, how: Submission, rows: list[Row], tally: Tally, start: int
) -> Entered:
    async def keep() -> None:
        await asyncio.to_thread(ctx.checkpoint.save, tally.model_dump_json())

    for number, row in enumerate(rows[start - 1 :], start):
        if number in tally.entered or number in tally.unsure or not row:
            continue
        is_pressed = False
        try:
            prepared = await prepare(tab, page, row, how)
            tally.unsure.append(number)
            await keep()
            is_pressed = True
            await submit(tab, prepared, how)
            tally.entered.append(tally.unsure.pop())
            await keep()
        except (Failure, Error, TimeoutError) as error:
            failure = as_failure(tab, error)
            if number in tally.unsure and (isinstance(failure, NotDone) or not is_pressed):
                tally.unsure.remove(number)
                with suppress(Failure):
                    await keep()
            raise _stopped(failure, number, tally, len(rows)) from None
        ctx.progress(tally.spelled(len(rows)))
    text = f"已往{tab.name}录入 {len(tally.entered)} 行（共 {len(rows)} 行）：{tally.spelled(len(rows))}"
    return Entered(text=text, entered=tally.entered, unsure=tally.unsure)


def _stopped(failure: Failure, number: int, tally: Tally, total: int) -> Failure:
    told = failure.diagnosis
    message = f"录到第 {number} 行（不算表头）时停下了：{told.message}{tally.spelled(total)}"
    if not tally.entered and not tally.unsure:
        failure.diagnosis = told.model_copy(update={"message": message})
        return failure
    can_skip = number < total and number not in (*tally.entered, *tally.unsure)
    skipping = f"要跳过这一行，就把参数 start 改成 {number + 1}。" if can_skip else ""
    return Failure(message, code=PARTLY_DONE, hint=told.hint + skipping)
