"""A scheduled query's rows as events."""

import hashlib
import json
from typing import Any

from engine.catalog import Catalog
from engine.plan import Refused, Step
from scheduler.rules.bodies import moment
from scheduler.rules.event import Event, exact
from scheduler.schedules.schedule import Job, Recording


def steps_of(job: Job, catalog: Catalog) -> list[Step]:
    """A query that ends in a table has its rows listed."""
    last = job.steps[-1]
    if job.record and "Table" in catalog.get(last.skill).returns:
        return [*job.steps, Step(id=f"{last.id}.rows", skill="data.rows", after=[last.id])]
    return job.steps


def events_of(recording: Recording, output: Any, at: float, zone: str, limits: list[str]) -> list[Event]:
    """Raises `Refused`."""
    rows = [output] if isinstance(output, dict) else [] if output is None else output
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise Refused("最后一步的结果不是一行一行的数据，没法记成事件。")

    def cell(row: dict[str, Any], column: str) -> str:
        if row.get(column) is None:
            raise Refused(f"有一行没有「{column}」，这一次的都没有记。它有的是：{'、'.join(row)[:200]}")
        return str(row[column])

    def time(row: dict[str, Any]) -> float:
        if recording.time is None:
            return at
        try:
            return moment(cell(row, recording.time), zone)
        except ValueError:
            raise Refused(f"「{recording.time}」不是 2027-01-04 这样的时间，这一次的都没有记。") from None

    def identity(row: dict[str, Any]) -> str:
        told: object = [cell(row, column) for column in recording.id] or [at, row]
        return hashlib.sha256(json.dumps(told, sort_keys=True).encode()).hexdigest()[:32]

    events = [
        Event(
            recording.source,
            identity(row),
            cell(row, recording.object) if recording.object else recording.source,
            exact(row),
            time(row),
            "query",
            limits=tuple(limits),
        )
        for row in rows
    ]
    return sorted(events, key=lambda event: event.time or at)
