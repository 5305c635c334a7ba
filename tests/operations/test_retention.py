"""What retention removes, and what it must leave."""

import fcntl
import json
import os
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from bot import tables
from bot.channels.base import Attachment, Incoming
from engine import events
from engine.plan import Origin, Plan
from engine.records import read_audit
from engine.tables import runs
from scheduler.rules.book import Book
from scheduler.rules.tables import actions, verdicts
from scheduler.rules.tables import events as event_rows
from scheduler.tables import schedules
from tests.bot.rig import OPS, Rig
from tests.harness import step
from tests.rules.rig import Rig as RulesRig
from zhaoban.operations import needs, retention
from zhaoban.operations.retention import DAY, Retention, RetentionSettings

AT_ONCE = 1e-12


@pytest.fixture(params=["sqlite", "postgresql"])
async def any_rig(request, tmp_path):
    rig = Rig(tmp_path, request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None)
    await rig.start()
    yield rig
    await rig.stop()


def sweep(rig, **settings):
    rules = SimpleNamespace(pipeline=SimpleNamespace(book=Book(rig.engine, rig.folder / "rules", {})))
    bot = SimpleNamespace(engine=rig.engine, files=rig.files, service=lambda _: rules)
    return Retention(bot, rig.folder, RetentionSettings(**settings)).sweep()


def stored(rig, name, days=100):
    file = rig.files.put(name.encode(), name)
    os.utime(rig.files.path(file), (time.time() - days * DAY,) * 2)
    return file


def insert(rig, table, **row):
    """The columns that are left out get something harmless."""
    blank = {each.name: each.type for each in table.c if not each.nullable and each is not table.autoincrement_column}
    kinds = {sa.Double: 0, sa.Boolean: False, sa.JSON: [], sa.LargeBinary: b""}
    row = {name: kinds.get(type(kind), "") for name, kind in blank.items()} | row
    return rig.store.write(lambda tx: tx.sql.execute(sa.insert(table), row).close())


def column(rig, which):
    return rig.store.read(lambda sql: set(sql.scalars(sa.select(which))))


def start(rig, *steps):
    return rig.store.write(lambda tx: rig.engine.submit(tx, Plan(steps=steps), Origin(person="王芳", text="做表")).id)


async def ended(rig, file=None):
    """A run whose output is this file."""
    run_id = await start(rig, step("a", "data.read", file=stored(rig, "input", 0).model_dump()))
    action, output = f"{run_id}.0.0", {"files": [file.model_dump()] if file else []}
    told = [events.Assigned(action, "n", "n"), events.Reported("n", events.Outcome(action, "succeeded", output))]
    await rig.store.write(lambda tx: rig.engine.tell(tx, run_id, told))
    return run_id


def borrowing(run_id):
    return step("b", "report.build") | {"inputs": {"table": [{"run": run_id, "step": "a"}]}}


async def test_old_files_go_unless_something_needs_them(any_rig):
    rig, needed = any_rig, ["open", "borrowed", "scheduled", "unscheduled", "trashed", "event"]
    files = {name: stored(rig, name) for name in [*needed, "spent"]}
    files |= {name: stored(rig, name, days) for name, days in (("recent", 8), ("memo", 8), ("new memo", 6))}
    await start(rig, step("a", "data.read", file=files["open"].model_dump()))
    lender = await ended(rig, files["borrowed"])
    await start(rig, step("a", "data.read", file=files["open"].model_dump()), borrowing(lender) | {"after": ["a"]})
    await ended(rig, files["spent"])
    await insert(rig, schedules, state="paused", body=files["scheduled"].model_dump_json())
    await insert(rig, schedules, state="deleted", body=files["unscheduled"].model_dump_json())
    await insert(rig, tables.reports, place="trash", sha256=files["trashed"].sha256)
    await insert(rig, event_rows, payload=files["event"].model_dump_json())
    for name in ("memo", "new memo"):
        said = Incoming(chat=OPS, id=name, sender="", attachment=Attachment(kind="voice", file=files[name]))
        await insert(
            rig, tables.inbox, message=name, is_done=True, received_at=time.time(), body=said.model_dump_json()
        )
    assert (await sweep(rig))["files"] == 2
    assert {name for name, file in files.items() if not rig.files.has(file)} == {"spent", "memo"}
    assert not list((rig.folder / "files").glob("*-*"))


async def test_old_events_go_with_their_files_and_a_growing_sheet_fires_no_row_twice(any_rig, monkeypatch):
    monkeypatch.setattr(retention, "ROWS", 2)
    rules, file = RulesRig(any_rig.store, any_rig.folder / "rules"), stored(any_rig, "dropped")
    await rules.publish("r", "has(payload.act)")
    row = replace(rules.event("row"), collector="folder")
    dropped = replace(rules.event("dropped", file=file.model_dump()), collector="folder")
    done, still_open = rules.event("done", "a", act=1), rules.event("open", "b", act=1)
    await rules.send(row, done, still_open, dropped, rules.event("idle"), at=time.time() - 100 * DAY)
    await rules.finish("done")
    await rules.send(rules.event("new"))
    bot = SimpleNamespace(engine=rules.engine, files=any_rig.files, service=lambda _: rules)
    removed = await Retention(bot, any_rig.folder, RetentionSettings()).sweep()
    assert (removed["events"], any_rig.files.has(file)) == (3, False)
    assert await column(rules, event_rows.c.key) == {"row", "open", "new"}
    assert await column(rules, verdicts.c.object) - {"o"} == await column(rules, actions.c.object) == {"b"}
    assert await rules.record(row) == [False]


async def test_what_is_stored_or_referred_to_during_a_sweep_stays(rig, monkeypatch):
    files = {name: stored(rig, name) for name in ("again", "named", "borrowed", "spent")}
    lender, enter = await ended(rig, files["borrowed"]), needs.Needs.__aenter__

    async def enter_and_be_overtaken(self):
        await enter(self)
        rig.files.put(b"again", "again")
        await insert(rig, schedules, body=json.dumps([files["named"].model_dump(), borrowing(lender)]))
        return self

    monkeypatch.setattr(needs.Needs, "__aenter__", enter_and_be_overtaken)
    await sweep(rig)
    assert [name for name, file in files.items() if not rig.files.has(file)] == ["spent"]


async def test_no_file_goes_during_a_backup(rig):
    file, folder = stored(rig, "old"), os.open(rig.folder, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    await sweep(rig)
    os.close(folder)
    assert rig.files.has(file)


async def test_a_step_whose_input_has_expired_says_so(rig):
    lender = await ended(rig, stored(rig, "周报.xlsx"))
    await sweep(rig)
    rig.engine.rules.is_kept = rig.files.has
    run_id = await start(rig, borrowing(lender))
    assert "过了保留期" in await rig.engine.look(run_id, lambda run: run.steps[0].diagnosis.message)


async def test_history_goes_and_the_audit_trail_stays(any_rig):
    rig = any_rig
    spent, lender, trasher = [await ended(rig) for _ in range(3)]
    waiting = await start(rig, borrowing(lender))
    await insert(rig, tables.reports, place="trash", moves=[[f"{trasher}-0", "reports"]])
    for run_id in (spent, waiting):
        await insert(rig, tables.run_keys, key=run_id, run=run_id)
        await insert(rig, tables.inbox, message=run_id, run=run_id, is_done=True)
        await insert(rig, tables.cards, name=run_id, hold=run_id, is_open=run_id == waiting)
        await rig.post("好了", run=run_id)
    await insert(rig, tables.inbox, message="unread")
    await rig.post("最新的")
    await rig.settle(*["delivered"] * 3)
    assert (await sweep(rig))["runs"] == 0
    await sweep(rig, history_days=AT_ONCE)
    assert await column(rig, runs.c.id) == {lender, trasher, waiting}
    assert await column(rig, tables.run_keys.c.key) == await column(rig, tables.cards.c.name) == {waiting}
    assert await column(rig, tables.inbox.c.message) == {waiting, "unread"}
    assert await column(rig, tables.outbox.c.run) == {waiting, None}
    trail = await rig.store.read(lambda sql: read_audit(sql, spent))
    assert [(each["event"], each["detail"]) for each in trail[-2:]] == [("completed", ""), ("forgotten", "王芳：做表")]
    assert await rig.store.write(lambda tx: rig.engine.records.get(tx, spent)) is None
