"""The original may have handled, after the backup, what a sender now sends again to the copy."""

import json
import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from bot.api.runs import RunApi
from bot.channels.base import Incoming
from bot.channels.dingtalk import parsing as dingtalk
from bot.channels.wecom import parsing as wecom
from engine.events import Decided
from engine.plan import Origin, Plan, Refused
from engine.restores import note_restore, restores
from tests.bot.rig import ADMIN, OPS, eventually
from tests.harness import step
from tests.operations.test_restored_messages import restore
from tests.rules.rig import Rig

MAIL = [step("a", "mail.send", to=["王芳"], text="你好")]
DAY = 86400


async def resumed(rig, ago):
    def note(tx):
        note_restore(tx.sql, tx.now - ago - 3600)
        tx.sql.execute(sa.update(restores).values(resumed_at=tx.now - ago))
        rig.engine.load(tx)

    await rig.store.write(note)


async def handled(rig, message, respond):
    seen = []

    def answer(tx):
        try:
            seen.append(respond(tx))
        except Refused as refusal:
            seen.append(refusal)

    async def handle(*_):
        return answer

    rig.handler = handle
    await rig.inbox.receive(message)
    return (await eventually(lambda: seen))[0]


def by_dingtalk(at):
    head = {"msgId": "1", "conversationId": "ops", "conversationType": "2", "senderStaffId": "wang"}
    return dingtalk.message(head | {"msgtype": "text", "text": {"content": "发"}, "createAt": int(at * 1000)}).incoming


def by_wecom_bot(at):
    body = {"msgid": "1", "from": {"userid": "wang"}, "msgtype": "text", "text": {"content": "发"}}
    return wecom.from_bot("r", body | {"create_time": int(at)}, "照办")[0]


def by_wecom_app(at):
    return wecom.from_app({"FromUserName": "wang", "MsgType": "text", "Content": "发", "CreateTime": str(int(at))})[0]


def undated(name="1"):
    return Incoming(chat=OPS, id=name, sender="dingtalk:wang", text="发")


def mailing(rig):
    return lambda tx: rig.engine.submit(tx, Plan(steps=MAIL), Origin(person="王芳"))


@pytest.mark.parametrize("message", [by_dingtalk, by_wecom_bot, by_wecom_app])
@pytest.mark.parametrize(("age", "state"), [(1200, "waiting"), (0, "running")])
async def test_a_message_asks_if_it_was_sent_before_the_copy_started(rig, message, age, state):
    await resumed(rig, 600)
    assert (await handled(rig, message(time.time() - age), mailing(rig))).state == state


@pytest.mark.parametrize(("ago", "state"), [(0, "waiting"), (600, "running")])
async def test_a_message_without_a_time_asks_while_the_platform_may_still_repeat_it(rig, ago, state):
    await resumed(rig, ago)
    assert (await handled(rig, undated(), mailing(rig))).state == state


async def test_such_a_message_answers_only_what_the_copy_itself_has_asked(rig):
    def approving(run):
        def approve(tx):
            (hold,) = rig.engine.run(tx, run.id).open_holds
            return rig.engine.decide(tx, run.id, Decided("approve", "王芳", hold.id))

        return approve

    old = await rig.store.write(mailing(rig))
    await restore(rig)
    assert "备份" in str(await handled(rig, undated("1"), approving(old)))
    new = await handled(rig, undated("2"), mailing(rig))
    assert (await handled(rig, undated("3"), approving(new))).state == "running"


async def state_by_api(rig, key):
    async def read():
        return json.dumps({"steps": MAIL})

    bot = SimpleNamespace(engine=rig.engine, people=rig.people, replies=SimpleNamespace(acknowledge=lambda *_: None))
    response = await RunApi(bot)._submit(SimpleNamespace(read=read, headers={"Idempotency-Key": key}))
    return await rig.engine.look(json.loads(response.body)["id"], lambda run: run.state)


@pytest.mark.parametrize(("ago", "key", "state"), [(600, "k", "waiting"), (600, "", "running"), (DAY, "k", "running")])
async def test_a_run_with_an_unknown_key_asks_for_a_day(rig, ago, key, state):
    await resumed(rig, ago)
    assert await state_by_api(rig, key) == state


@pytest.mark.parametrize(("person", "state"), [("王芳", "waiting"), ("张总", "running")])
async def test_an_admin_can_end_the_asking(rig, person, state):
    (command,) = (await restore(rig)).commands
    said = Incoming(chat=ADMIN, id="1", sender="dingtalk:zhang", text="不会再重发了")
    if response := command(said, Origin(person=person)):
        await rig.store.write(response)
    await rig.store.write(rig.engine.load)
    assert await state_by_api(rig, "k") == state


async def test_the_question_names_the_way_to_end_the_asking_only_where_that_would_help(rig):
    await resumed(rig, 0)
    await state_by_api(rig, "k")
    await handled(rig, undated(), mailing(rig))
    questions = [" ".join(run.open_holds[0].lines) for run in rig.engine.records.open.values()]
    assert ["不会再重发了" in each for each in questions] == [True, False]


@pytest.mark.parametrize(("ago", "is_dated", "acts"), [(600, False, False), (600, True, True), (DAY, False, True)])
async def test_an_event_without_a_time_asks_for_a_day(rig, ago, is_dated, acts):
    rules = Rig(rig.store, rig.folder / "rules")
    await rules.publish("r")
    await resumed(rules, ago)
    await rules.send(rules.event(time=time.time() - 60 if is_dated else None))
    assert (bool(rules.started), len(rules.engine.records.open)) == (acts, 1)
