"""What zhaoban.toml does not tell the parser about data: learned values, and files sent in a chat."""

import json
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from pydantic import BaseModel

from bot import tables
from bot.errands import run_silently
from engine.engine import Engine
from engine.plan import Refused, Step
from engine.run import StepRun
from engine.store import Tx
from skills.dataset import DatasetConfig
from skills.values import File, Table
from skills.workspace import Workspace

READ_SECONDS = 120
LEARN_SECONDS = 10
UPLOAD_SECONDS = 1800

Learned = dict[str, dict[str, list[str]]]


class Upload(BaseModel, frozen=True):
    """A file that one person has sent. To the parser it is a data set with the file's name."""

    file: File
    used_at: float
    summary: str
    date: str | None
    measures: list[str]
    dimensions: dict[str, list[str]]
    cells: File | None = None
    """What parsing it gave, if that was slow."""

    @property
    def fetch(self) -> Step:
        return Step(id="upload", skill="data.fetch", params={"dataset": self.file.name})

    def is_read_by(self, step: Step) -> bool:
        return step.skill == "data.fetch" and step.params.get("dataset") == self.file.name

    def resolve(self, step: Step) -> Step:
        if not self.is_read_by(step):
            return step
        params = {name: value for name, value in step.params.items() if name != "dataset"}
        files = self.model_dump(include={"file", "cells"}, exclude_none=True)
        return step.model_copy(update={"skill": "data.read", "params": params | files})


def as_known(workspace: Workspace, learned: Learned, upload: Upload | None) -> Workspace:
    datasets = {}
    for name, dataset in workspace.datasets.items():
        seen = learned.get(name, {})
        dimensions = {
            key: list(dict.fromkeys([*values, *seen.get(key, ())])) for key, values in dataset.dimensions.items()
        }
        datasets[name] = dataset.model_copy(update={"dimensions": dimensions})
    if upload:
        columns = upload.model_dump(include={"date", "measures", "dimensions"})
        datasets[upload.file.name] = DatasetConfig(source=upload.file.name, **columns)
    return workspace.model_copy(update={"datasets": datasets})


def _sayable(values: dict[str, list[str]]) -> dict[str, list[str]]:
    """A number or a single character would be heard in sentences that do not mean it."""
    return {
        name: sorted(each for each in found if len(each) > 1 and not each.isdigit()) for name, found in values.items()
    }


class Sources:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.learned: Learned = {}
        """Replaced, never changed."""
        self._tried: set[str] = set()

    def resume(self, tx: Tx) -> None:
        for row in tx.sql.execute(sa.select(tables.learned_values)):
            tx.after(partial(self._learn, row.dataset, json.loads(row.body)))

    def _learn(self, dataset: str, values: dict[str, list[str]]) -> None:
        self.learned = self.learned | {dataset: values}

    def learn_from(self, tx: Tx, step: StepRun) -> None:
        if step.plan.skill == "data.fetch" and step.terms and isinstance(step.output, dict):
            dataset, values = step.terms.params["dataset"], _sayable(step.output.get("values", {}))
            if values != self.learned.get(dataset):
                tx.put(tables.learned_values, dataset=dataset, body=json.dumps(values))
                tx.after(partial(self._learn, dataset, values))

    async def learn_missing(self, text: str) -> None:
        """Reads, once, each data set that the text names and whose dimensions have no values yet."""
        for name, dataset in self._engine.access.workspace.datasets.items():
            is_named = any(word in text for word in (name, *dataset.aliases, *dataset.measures))
            if is_named and not all(dataset.dimensions.values()) and name not in self._tried | self.learned.keys():
                self._tried.add(name)
                step = Step(id="learn", skill="data.fetch", params={"dataset": name})
                with suppress(Refused):
                    await run_silently(self._engine, step, f"了解「{name}」里有哪些取值", LEARN_SECONDS)

    async def read(self, file: File, now: float) -> Upload:
        """Raises `Refused` with the reason that the file cannot be used."""
        step = Step(id="read", skill="data.read", params={"file": file.model_dump(), "keep_cells": True})
        table = Table.model_validate(await run_silently(self._engine, step, "读文件", READ_SECONDS))
        values = _sayable(table.values)
        dimensions = {name: values.get(name, []) for name in table.dimensions}
        return Upload(
            file=file,
            used_at=now,
            summary=table.text,
            date=table.date,
            measures=table.measures,
            dimensions=dimensions,
            cells=next(iter(table.files), None),
        )
