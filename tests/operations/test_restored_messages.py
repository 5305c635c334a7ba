"""What a restore does to messages, coming and going."""

import asyncio
import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from bot import tables
from bot.channels.base import Incoming, Undelivered
from bot.doorman.admissions import Entry
from bot.inbox import Handled
from engine import database, store
from engine.events import Decided
from engine.plan import Origin, Plan, Refused
from engine.restores import note_restore
from engine.tables import nodes
from tests.bot.rig import ADMIN, OPS, eventually
from tests.harness import step
from zhaoban.operations.aftermath import RESEND, Aftermath


async def restore(rig):
    bot = SimpleNamespace(engine=rig.engine, outbox=rig.outbox, cards=rig.cards, commands=[])

    def take_up(tx):
        note_restore(tx.sql, tx.now - 60)
        rig.engine.load(tx)
        Aftermath(bot).take_up(tx)

    await rig.store.write(take_up)
    return bot


def said(text):
    return Incoming(chat=OPS, id=text, sender="dingtalk:wang", text=text, sent_at=time.time())


async def test_an_unsent_message_waits_until_its_chat_asks_for_it(rig):
    await rig.post("销售额 100", delay=3600)
    (command,) = (await restore(rig)).commands
    await rig.settle("dead", "delivered")
    assert "1 条消息" in rig.texts()[0]
    await rig.store.write(command(said(RESEND), Origin(person="王芳")))
    await rig.settle("delivered", "delivered")
    assert rig.texts()[1:] == ["销售额 100"]


async def test_the_admin_is_told_who_is_back(rig):
    def admit(tx):
        tx.put(nodes, name="仓库", body="{}")
        for name, state in (("小刘", "admitted"), ("路人", "ignored")):
            entry = Entry(chat=f"dingtalk:@{state}", state=state, name=name)
            tx.put(tables.admissions, chat=entry.chat, body=entry.model_dump_json())

    await rig.store.write(admit)
    await restore(rig)
    await rig.skip(60)
    (told,) = await eventually(lambda: rig.texts(ADMIN))
    assert [name in told for name in ("张总", "小刘", "仓库", "路人")] == [True, True, True, False]


async def test_a_waiting_message_has_no_effect_and_decides_nothing_unasked(rig):
    restored, seen = asyncio.Event(), []

    def respond(tx):
        plan = Plan(steps=[step("a", "mail.send", to=["王芳"], text="你好")])
        run = rig.engine.submit(tx, plan, Origin(person="王芳"))
        seen.append(run)
        for hold in run.open_holds:
            with pytest.raises(Refused, match="备份"):
                rig.engine.decide(tx, run.id, Decided("approve", "王芳", hold.id))
        return Handled(run=run.id)

    async def handle(*_):
        await restored.wait()
        return respond

    rig.handler = handle
    await rig.inbox.receive(said("之前"))
    await restore(rig)
    await rig.inbox.receive(said("之后"))
    restored.set()
    await eventually(lambda: len(seen) == 2)
    assert [run.state for run in seen] == ["waiting", "running"]


async def test_a_restart_during_a_rate_limit_does_not_mark_the_message(rig):
    rig.platform.script["一"].append(Undelivered("太频繁", retry_after=3600))
    await rig.post("一")
    await eventually(lambda: rig.platform.tried)
    await rig.settle("pending")
    await rig.restart()
    await rig.settle("delivered")
    assert rig.texts() == ["一"]


async def test_a_keep_alive_does_not_pass_for_the_first_load(tmp_path, monkeypatch):
    beats, loads = [], []
    monkeypatch.setattr(store, "SESSION_SECONDS", 0)
    monkeypatch.setattr(database.Leadership, "keep_alive", lambda _: beats.append(1))
    opened = store.Store(database.open_database(f"sqlite:///{tmp_path}/a.db"))
    await opened.try_open()
    await eventually(lambda: beats)
    opened.caches.append(SimpleNamespace(load=loads.append, flush=lambda _: None))
    await opened.write(lambda tx: tx.sql.scalar(sa.select(1)))
    await opened.close()
    assert len(loads) == 1
