"""A database that is out of room on a disk that is not, and logs that cannot be written."""

import json
import logging
import sys

import pytest
import sqlalchemy as sa
import structlog

from bot import tables
from bot.channels.base import Incoming
from engine import disk
from engine.plan import Refused
from tests.bot.rig import OPS, eventually
from zhaoban import logs


def limit(rig, pages):
    return rig.store.write(lambda tx: tx.sql.exec_driver_sql(f"PRAGMA max_page_count = {pages}").close())


async def test_a_platform_is_not_told_that_a_message_is_stored(rig, monkeypatch):
    async def handle(message, _):
        handled.append(message.id)
        return lambda _: None

    handled, message = [], Incoming(chat=OPS, id="1", sender="dingtalk:wang", text="长" * 50_000)
    rig.store.disk, rig.handler = disk.Disk(rig.folder), handle
    await limit(rig, 1)
    with pytest.raises(sa.exc.OperationalError, match="full"):
        await rig.inbox.receive(message)
    with pytest.raises(Refused, match="磁盘满了"):
        await rig.inbox.receive(message)
    assert await rig.store.read(lambda sql: sql.scalar(sa.select(tables.inbox.c.id))) is None
    await limit(rig, 10**6)
    monkeypatch.setattr(disk, "PAUSE_SECONDS", 0)
    await rig.inbox.receive(message)
    assert await eventually(lambda: handled) == ["1"]


@pytest.fixture
def log(monkeypatch):
    before = structlog.get_config()
    monkeypatch.setattr(logging.root, "level", logging.root.level)

    def set_up():
        with monkeypatch.context() as patch:
            patch.setattr(logging.root, "handlers", [])
            logs.set_up_logs()
            handlers = logging.root.handlers
        monkeypatch.setattr(logging.getLogger("library"), "handlers", handlers)
        return structlog.get_logger()

    yield set_up
    structlog.configure(**before)


def test_debug_logs_hold_no_secret_and_nothing_of_a_library_s_chatter(log, capsys, monkeypatch):
    monkeypatch.setenv("CRM_SECRET", secret := 'hunter"2\\secret')
    ours, library = log(), logging.getLogger("library")
    logs.show_debug(60)
    library.setLevel(logging.DEBUG)
    library.debug("a whole message")
    library.warning("refused %s", secret)
    ours.debug("tried", action="abc.0.1", error=ValueError(secret))
    warned, tried = map(json.loads, capsys.readouterr().err.splitlines())
    assert (warned["message"], tried["error"], tried["run"]) == ("refused ***", "***", "abc")


def test_debug_logs_end_by_themselves(log, capsys):
    ours = log()
    logs.show_debug(1e-9)
    ours.debug("late")
    ours.info("usual")
    assert [json.loads(line)["event"] for line in capsys.readouterr().err.splitlines()] == ["usual"]


def test_a_log_that_cannot_be_written_stops_nobody(log, monkeypatch, tmp_path):
    ours = log()
    (tmp_path / "log").touch()
    with (tmp_path / "log").open() as unwritable, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", unwritable)
        assert ours.error("commit_failed") is None
