import asyncio
from types import SimpleNamespace

import pytest

from bot import outbox, replies
from bot.channels.base import NoAnswer, OverQuota, Undelivered
from engine.plan import Origin
from engine.run import Run
from tests.bot.rig import ADMIN, LEADS, OPS, WANG, eventually

BUSY = Undelivered("太频繁", retry_after=0)
GONE = Undelivered("机器人不在群里")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(outbox, "TRIES_IN_LINE", 1)


async def test_a_slow_message_holds_up_its_own_chat_and_no_other(rig):
    rig.platform.script["一"].append(gate := asyncio.Event())
    for text, chat in (("一", OPS), ("二", OPS), ("三", LEADS)):
        await rig.post(text, chat)
    await rig.settle("delivered", chat=LEADS)
    assert rig.texts() == []
    gate.set()
    await rig.settle("delivered", "delivered")
    assert rig.texts() == ["一", "二"]


async def test_a_refused_send_is_tried_again_in_its_place_under_one_key(rig):
    rig.platform.script["一"].append(BUSY)
    await asyncio.gather(rig.post("一"), rig.post("二"))
    await rig.settle("delivered", "delivered")
    assert rig.platform.tried == [("out-1", "一"), ("out-1", "一"), ("out-2", "二")]


async def test_a_message_that_keeps_failing_steps_aside_and_comes_later(rig, impatient):
    rig.platform.script["一"].append(BUSY)
    await asyncio.gather(rig.post("一"), rig.post("二"))
    await rig.settle("pending", "delivered")
    await rig.skip(outbox.STEP_ASIDE_SECONDS)
    await rig.settle("delivered", "delivered")
    assert rig.texts() == ["二", "一"]


async def test_after_a_day_of_refusals_it_is_dead(rig, impatient):
    rig.platform.script["一"].extend([BUSY, BUSY])
    await rig.post("一")
    await eventually(lambda: rig.platform.tried)
    await rig.settle("pending")
    await rig.skip(outbox.GIVE_UP_SECONDS)
    await rig.settle("dead")


@pytest.mark.parametrize("silence", [NoAnswer(), RuntimeError("a bug in the channel")])
async def test_a_send_without_an_answer_is_repeated_once_and_marked(rig, silence):
    for text in ("一", "二", "【补发】二"):
        rig.platform.script[text].append(silence)
    await asyncio.gather(rig.post("一"), rig.post("二"), rig.post("三"))
    await rig.settle("delivered", "dead", "delivered")
    assert [text for _, text in rig.platform.tried][:5] == ["一", "【补发】一", "二", "【补发】二", "三"]


async def test_a_crash_in_mid_send_repeats_that_message_alone(rig):
    rig.platform.script["二"].append(asyncio.Event())
    await asyncio.gather(rig.post("一"), rig.post("二"), rig.post("三"))
    await eventually(lambda: len(rig.platform.tried) == 2)
    await rig.restart()
    await rig.settle(*["delivered"] * 3)
    assert rig.texts() == ["一", "【补发】二", "三"]


async def test_a_restart_while_it_waits_out_a_rate_limit_marks_nothing_as_repeated(rig):
    rig.platform.script["一"].append(Undelivered("太快了", retry_after=60))
    await rig.post("一")
    await eventually(lambda: rig.platform.tried)
    await rig.settle("pending")
    await rig.restart()
    await rig.settle("delivered")
    assert rig.texts() == ["一"]


async def test_a_card_can_be_put_behind_the_reply_that_explains_it(rig):
    def post(tx):
        rig.outbox.post(tx, outbox.Outgoing(chat=OPS, text="卡片"), run="a1")
        rig.outbox.post(tx, outbox.Outgoing(chat=OPS, text="回复"))
        rig.outbox.put_last(tx, OPS, "a1")

    await rig.store.write(post)
    await rig.settle("delivered", "delivered")
    assert rig.texts() == ["回复", "卡片"]


async def test_a_commit_that_reports_failure_neither_loses_nor_repeats_a_detour(rig):
    rig.platform.script["一"].extend([gate := asyncio.Event(), GONE])
    await asyncio.gather(rig.post("一", fallback=WANG), rig.post("二"))
    await eventually(lambda: rig.platform.tried)
    rig.lose_the_answer_to_a_commit(after="UPDATE outbox")
    gate.set()
    await rig.settle("dead", "delivered")
    assert (rig.texts(), len(rig.states(WANG))) == (["二"], 1)


@pytest.mark.parametrize(("chat", "where"), [(OPS, "没能发到运营群"), ("dingtalk:@li", "没能发给dingtalk:@li")])
async def test_a_dead_message_goes_to_the_requester_and_the_admin_hears_only_of_it(rig, chat, where):
    rig.platform.script["销售额 100"].append(GONE)
    await rig.post("销售额 100", chat, fallback=WANG)
    await rig.settle("delivered", chat=WANG)
    assert rig.texts(WANG) == [f"这条消息{where}（机器人不在群里），改发给你：\n销售额 100"]
    await rig.skip(5)
    assert await eventually(lambda: rig.texts(ADMIN)) == [f"有消息{where}：机器人不在群里"]


async def test_a_dead_alert_raises_no_further_alert(rig):
    rig.platform.script["磁盘满了"].append(GONE)
    await rig.store.write(lambda tx: rig.engine.alert(tx, "磁盘满了"))
    await rig.skip(5)
    await rig.settle("dead", chat=ADMIN)


async def test_over_quota_the_parts_of_a_message_go_in_one_mail(rig):
    rig.platform.script["上半"].append(OverQuota("额度用完了"))

    def post_both(tx):
        for text in ("上半", "下半"):
            rig.outbox.post(tx, outbox.Outgoing(chat=OPS, text=text, mentions=["dingtalk:wang"]))

    await rig.store.write(post_both)
    await rig.settle("dead", "dead")
    (run,) = rig.engine.records.open.values()
    params = run.steps[0].plan.params
    assert (params["to"], params["text"].endswith("上半\n下半")) == (["王芳"], True)


async def test_long_text_is_cut_and_attached_whole(rig):
    text = "很长" * outbox.MAX_TEXT
    await rig.post(text)
    (part,) = await eventually(lambda: rig.platform.shown[OPS])
    assert len(part.text) <= outbox.MAX_TEXT
    assert rig.files.path(part.files[0]).read_text("utf-8-sig") == text


async def test_notices_that_come_together_cost_one_message_and_are_said_once(rig):
    await rig.store.write(lambda tx: [rig.engine.alert(tx, text) for text in ("甲离线了", "乙离线了", "甲离线了")])
    await rig.skip(5)
    await rig.settle("delivered", chat=ADMIN)
    await rig.store.write(lambda tx: rig.engine.alert(tx, "乙离线了"))
    assert (rig.texts(ADMIN), rig.states(ADMIN)) == (["甲离线了\n乙离线了"], ["delivered"])


@pytest.fixture
def teller(rig):
    run = Run("a1", Origin(person="王芳", account="dingtalk:wang", chat=OPS), 0)
    told = replies.Replies(rig.engine.catalog, rig.people, None, rig.outbox, rig.cards, rig.allowances)
    return SimpleNamespace(
        acknowledge=lambda: rig.store.write(lambda tx: told.acknowledge(tx, run, "收到")),
        finish=lambda: rig.store.write(lambda tx: told.say(tx, run, "办好了")),
    )


async def test_a_quick_request_gets_one_reply(rig, teller):
    await asyncio.gather(teller.acknowledge(), teller.finish())
    await rig.settle("delivered")
    assert rig.texts() == ["办好了"]


async def test_a_slow_request_is_acknowledged_unprompted(rig, teller):
    await teller.acknowledge()
    await rig.settle("delivered")
    await teller.finish()
    await rig.settle("delivered", "delivered")
    assert rig.texts() == ["收到", "办好了"]


async def test_an_acknowledgement_never_comes_after_the_result(rig, teller, impatient):
    rig.platform.script["收到"].extend([gate := asyncio.Event(), BUSY])
    await teller.acknowledge()
    await rig.skip(replies.ACK_SECONDS)
    await eventually(lambda: rig.platform.tried)
    await teller.finish()
    gate.set()
    await rig.settle("delivered")
    assert rig.texts() == ["办好了"]
