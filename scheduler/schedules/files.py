"""The schedules in `schedules/*.yaml`. A file decides what its schedule does; pausing it is left to people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from engine.document_folder import DocumentFolder
from engine.documents import Document, DocumentError
from engine.plan import MAX_STEPS, Origin, Refused, Step
from engine.store import Tx
from engine.written import written_steps
from scheduler import tables
from scheduler.schedules.schedule import MAX_WAIT_MINUTES, Job, Recording, Schedule, schedules_where
from scheduler.schedules.timetable import Timetable
from skills.settings import Section
from skills.workspace import Workspace


class _File(Section):
    name: str = ""
    when: str
    owner: str | None = None
    wait_minutes: int = Field(0, ge=0, le=MAX_WAIT_MINUTES)
    record: Recording | None = None
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)


@dataclass(frozen=True)
class Written:
    document: Document
    file: _File
    steps: list[Step]


def _written_in(document: Document) -> Written:
    file = document.parsed(_File)
    return Written(document, file, written_steps(document, file.steps))


def read_files(folder: Path) -> dict[str, Written | DocumentError]:
    return DocumentFolder(folder, _written_in).read()


def follow_files(
    tx: Tx, timetable: Timetable, workspace: Workspace, files: dict[str, Written | DocumentError]
) -> list[str]:
    """Gives what is wrong. A broken file leaves its schedule as it was."""
    stored = {each.file: each for each in schedules_where(tx.sql, tables.schedules.c.file.is_not(None))}
    faults = []
    for name, written in files.items():
        schedule = stored.pop(name, None)
        try:
            if isinstance(written, DocumentError):
                raise written
            _follow(tx, timetable, workspace, name, written, schedule)
        except DocumentError as error:
            faults.append(f"{error}{'' if schedule is None else '（仍按原来的执行）'}")
    for schedule in stored.values():
        if schedule.state != "deleted" or schedule.job.source:
            schedule.job = schedule.job.model_copy(update={"source": {}})
            timetable.set_state(tx, schedule, "deleted", None)
    return faults


def _follow(
    tx: Tx, timetable: Timetable, workspace: Workspace, name: str, written: Written, schedule: Schedule | None
) -> None:
    document, file = written.document, written.file
    known = (schedule.proposal or schedule.job) if schedule else None
    said = file.model_dump(mode="json")
    if known and known.source == said:
        return
    try:
        # 每隔两周 counts from when it was first read.
        is_same_time = known and known.source.get("when") == file.when
        timing = known.timing if known and is_same_time else timetable.almanac.timing(file.when, tx.now)
    except ValueError as error:
        raise document.fault(["when"], str(error)) from None
    if file.owner is not None and file.owner not in workspace.contacts:
        raise document.fault(["owner"], f"联系人里没有{file.owner}。")
    accounts = workspace.contacts[file.owner].accounts if file.owner else []
    job = Job(
        timing=timing,
        steps=written.steps,
        description=file.name or Path(name).stem,
        owner=Origin(person=file.owner, account=min(accounts, key=lambda each: each.startswith("web:"), default=None)),
        wait_minutes=file.wait_minutes,
        record=file.record,
        source=said,
    )
    try:
        if schedule is None:
            timetable.add(tx, job, name)
        else:
            timetable.change(tx, schedule, job, None)
    except Refused as refusal:
        raise document.fault(["steps"], str(refusal)) from None
