"""Calls skills the way a node does, without a node."""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl

from skills.builtin import data
from skills.context import Context
from skills.dataset import DatasetConfig
from skills.period import Period
from skills.values import File, Result
from skills.workspace import Workspace

SALES = {"date": "日期", "measures": ["金额"], "dimensions": ["渠道"]}


def days(first, last=None):
    return Period.of_days(date.fromisoformat(first), date.fromisoformat(last or first))


@dataclass
class Shelf:
    folder: Path

    def fetch(self, file):
        return self.folder / file.sha256

    def keep(self, path, name):
        with path.open("rb") as stream:
            file = File(sha256=hashlib.file_digest(stream, "sha256").hexdigest(), name=name, size=path.stat().st_size)
        shutil.copyfile(path, self.fetch(file))
        return file


class Desk:
    def __init__(self, folder, now=datetime(2026, 4, 15, 10)):
        self.folder, self.now = folder, now
        self.shelf = Shelf(Path(tempfile.mkdtemp(dir=folder, prefix=".shelf")))
        self.workspace = Workspace()

    def context(self, **fields):
        scratch = Path(tempfile.mkdtemp(dir=self.shelf.folder))
        context = Context(
            **{"key": "step", "workspace": self.workspace} | fields,
            folder=self.folder,
            scratch=scratch,
            files=self.shelf,
        )
        context.now = lambda: self.now
        return context

    def run(self, skill, *arguments, **named):
        """Results go through JSON, as they do between steps."""
        params = dict(zip((each.name for each in skill.signature.params), arguments, strict=False)) | named
        params |= {name: each.model_dump(mode="json") for name, each in params.items() if isinstance(each, Result)}
        output = skill(self.context(), **skill.signature.parse(params))
        return type(output).model_validate_json(output.model_dump_json())

    def write(self, name, content, encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def declare(self, source, name="销售", **settings):
        config = DatasetConfig(source=source, **SALES | settings)
        self.workspace = Workspace(datasets=self.workspace.datasets | {name: config})

    def fetch(self, content=None, period=None, where=None, source="sales.csv", name="销售", **settings):
        if content is not None:
            self.write(source, content)
        self.declare(source, name, **settings)
        return self.run(data.fetch, name, period, where)

    def frame(self, table):
        return pl.read_parquet(self.shelf.fetch(table.data))

    def total(self, table, measure="金额"):
        return sum(self.frame(table)[measure].drop_nulls(), Decimal(0))

    def book(self, result):
        with self.shelf.fetch(result.files[0]).open("rb") as stream:
            return openpyxl.load_workbook(stream)
