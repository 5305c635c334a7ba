import asyncio
from collections import defaultdict

import pytest
import sqlalchemy as sa

from bot import memories
from bot.cards import Option
from bot.channels.base import Incoming, Outgoing
from bot.inbox import Overtaken
from engine.plan import Origin
from tests.bot.rig import OPS, Rig, eventually


@pytest.fixture
def gates(rig):
    """The bot echoes each message, once its gate, if it has one, is open."""
    gates = {}

    async def echo(message, _):
        if message.text in gates:
            await gates[message.text].wait()
        return lambda tx: rig.outbox.post(tx, Outgoing(chat=message.chat, text=message.text))

    rig.handler = echo
    return gates


def say(rig, text, sender="wang"):
    return rig.inbox.receive(Incoming(chat=OPS, id=text, sender=f"dingtalk:{sender}", text=text))


async def test_a_sender_keeps_their_order_and_holds_up_nobody_else(rig, gates):
    gates["一"] = asyncio.Event()
    await asyncio.gather(say(rig, "一"), say(rig, "二"), say(rig, "三", "li"))
    await rig.settle("delivered")
    gates["一"].set()
    await rig.settle(*["delivered"] * 3)
    assert rig.texts() == ["三", "一", "二"]


async def test_a_message_delivered_again_is_answered_once(rig, gates):
    gates["一"] = asyncio.Event()
    await asyncio.gather(say(rig, "一"), say(rig, "一"))
    gates["一"].set()
    await rig.settle("delivered")
    await rig.restart()
    await asyncio.gather(say(rig, "一"), say(rig, "二"))
    await eventually(lambda: "二" in rig.texts())
    assert rig.texts() == ["一", "二"]


async def test_what_was_acknowledged_is_answered_after_a_crash(rig, gates):
    gates["一"] = asyncio.Event()
    await asyncio.gather(say(rig, "一"), say(rig, "二"))
    await rig.stop()
    gates.clear()
    await rig.start()
    await rig.settle("delivered", "delivered")
    assert rig.texts() == ["一", "二"]


async def test_a_message_whose_storing_seemed_to_fail_is_answered_when_it_comes_again(rig, gates):
    rig.lose_the_answer_to_a_commit(after="INSERT INTO inbox")
    with pytest.raises(sa.exc.OperationalError):
        await say(rig, "一")
    await say(rig, "一")
    await rig.settle("delivered")


async def test_an_answer_whose_commit_seemed_to_fail_goes_out_once(rig, gates):
    rig.lose_the_answer_to_a_commit(after="UPDATE inbox")
    await say(rig, "一")
    await rig.settle("delivered")


async def test_a_fault_undoes_the_answer_and_leaves_an_apology(rig, gates):
    echo = rig.handler

    async def break_halfway(message, at):
        respond = await echo(message, at)
        return (lambda tx: (respond(tx), 1 / 0)) if message.text == "一" else respond

    rig.handler = break_halfway
    await asyncio.gather(say(rig, "一"), say(rig, "二"))
    await rig.settle("delivered", "delivered")
    apology, second = rig.texts()
    assert ("什么都没有执行" in apology, "division" in apology, second) == (True, False, "二")


async def test_an_overtaken_message_is_read_again(rig, gates):
    echo, readings = rig.handler, defaultdict(int)

    def overtaken(_):
        raise Overtaken

    async def lose_once(message, at):
        readings[message.text] += 1
        return overtaken if readings[message.text] == 1 else await echo(message, at)

    rig.handler = lose_once
    await say(rig, "一")
    await rig.settle("delivered")
    assert (rig.texts(), readings) == (["一"], {"一": 2})


async def test_the_hand_written_statements_work_on_postgresql(postgres, tmp_path):
    rig, origin = Rig(tmp_path, postgres.new_database()), Origin(person="王\0芳", chat=OPS)

    def count(tx):
        turns = memories.recall_thread(tx, origin).context.get("turns", 0) + 1
        memories.keep_thread(tx, origin, memories.Thread(context={"turns": turns}))
        rig.cards.close_questions(tx, origin)
        rig.cards.post(tx, Outgoing(chat=OPS, text=str(turns)), [Option(label="对", says="对")], person=origin.person)

    async def handle(*_):
        return count

    rig.handler = handle
    await rig.start()
    try:
        await asyncio.gather(say(rig, "一\0"), say(rig, "一\0"), say(rig, "二"))
        await rig.settle("delivered", "delivered")
        first, second = [
            await rig.store.write(lambda tx, value=part.buttons[0].value: rig.cards.clicked(tx, value))
            for part in rig.platform.shown[OPS]
        ]
    finally:
        await rig.stop()
    assert ([text[0] for text in rig.texts()], first.is_open, second.is_open) == (["1", "2"], False, True)
