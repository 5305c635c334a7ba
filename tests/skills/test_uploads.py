"""A file from a chat is read on arrival, and again for each request."""

import io
from datetime import datetime
from types import SimpleNamespace

import openpyxl
import pytest

from bot import sources
from skills.builtin import data
from skills.builtin.tables import files
from skills.errors import Failure
from tests.skills.desk import days


def orders():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (
        ["日期", "渠道", "金额", "手机"],
        *([datetime(2026, 3, n), "天猫", n, "13800138000"] for n in (1, 2, 3)),
    ):
        book.active.append(row)
    book.active.merge_cells("B2:B4")
    other = book.create_sheet("目标")
    other.append(["地区", "目标"])
    other.append(["华东", 5])
    book.save(content)
    return content.getvalue()


@pytest.fixture
def parsed(monkeypatch):
    """The name of each file that is parsed, as if that were slow."""
    names, parse = [], files._tables
    monkeypatch.setattr(files, "_tables", lambda path, name, *rest: names.append(name) or parse(path, name, *rest))
    monkeypatch.setattr("skills.builtin.tables.parsed.SLOW_SECONDS", -1)
    return names


@pytest.fixture
def arrive(desk, monkeypatch):
    async def run_silently(_engine, step, *_):
        return desk.run(data.read, **step.params).model_dump(mode="json")

    async def arrive(name, content):
        upload = await sources.Sources(SimpleNamespace()).read(desk.shelf.keep(desk.write("sent", content), name), 0)
        return sources.Upload.model_validate_json(upload.model_dump_json())

    monkeypatch.setattr(sources, "run_silently", run_silently)
    return arrive


def asked_of(desk, upload):
    return desk.run(data.read, **upload.resolve(upload.fetch).params, period=days("2026-03-02", "2026-03-03"))


async def test_a_workbook_is_parsed_once_and_reads_the_same(desk, arrive, parsed):
    upload = await arrive("订单.xlsx", orders())
    table = asked_of(desk, upload)
    assert parsed == ["订单.xlsx"]
    assert desk.frame(table).select("渠道", "金额").rows() == [("天猫", 2), ("天猫", 3)]
    assert "13800138000" not in str(desk.frame(table).rows())
    assert table == asked_of(desk, sources.Upload.model_validate(upload.model_dump(exclude={"cells"})))


async def test_cells_that_are_gone_or_of_another_file_are_not_used(desk, arrive, parsed, monkeypatch):
    upload, other = await arrive("订单.xlsx", orders()), await arrive("订单.xlsx", "日期,金额\n2026-03-02,70\n")
    for cells in (other.cells, other.file):
        assert desk.total(asked_of(desk, upload.model_copy(update={"cells": cells}))) == 5

    def fetch(file):
        if file == upload.cells:
            raise Failure("传不了", code="transfer")
        return desk.shelf.folder / file.sha256

    monkeypatch.setattr(desk.shelf, "fetch", fetch)
    assert desk.total(asked_of(desk, upload)) == 5
