import io
import random
import zipfile
from types import SimpleNamespace

import pytest

from bot.channels.base import Outgoing, Undelivered
from bot.channels.wecom import files, pace, sender
from tests.emulators.wecom.harness import CHAT, GROUP, bot_fixture, connected, running, wecom_fixture  # noqa: F401

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def ways(wecom, chat=GROUP):
    return [message.via for message in wecom.messages(chat)]


async def ask(wecom, bot, chatid=GROUP):
    wecom.say(chatid, "li", "查一下")
    await bot.heard()


@pytest.mark.parametrize("limited", [False, True])
async def test_each_message_gets_one_reply_and_the_rest_is_sent(wecom, bot, limited):
    wecom.switches.limit_in_progress = limited
    for _ in range(5):
        await ask(wecom, bot)
        await bot.send(text="收到")
        await bot.send(text="结果")
    assert ways(wecom) == ["reply", "send"] * 5


async def test_a_result_after_the_reply_window(wecom, bot):
    await ask(wecom, bot, None)
    wecom.expire_replies()
    await bot.send("wecom:@li", text="结果")
    assert ways(wecom, "li") == ["send"]


@pytest.mark.parametrize(("survives", "way"), [(False, "send"), (True, "reply")])
async def test_a_result_after_a_reconnect(wecom, bot, survives, way):
    wecom.switches.replies_survive_reconnect = survives
    await ask(wecom, bot)
    wecom.drop()
    await connected(wecom, bot)
    await bot.send(text="结果")
    assert ways(wecom) == [way]


@pytest.mark.parametrize("switch", ["group_send", "media_send"])
async def test_what_cannot_be_sent_goes_as_another_reply_or_is_undelivered(wecom, bot, switch):
    setattr(wecom.switches, switch, False)
    file = bot.file("a.csv", b"a,b\n1,2")
    await ask(wecom, bot)
    await bot.send(text="结果", files=[file])
    assert ways(wecom) == ["reply", "reply"]
    wecom.expire_replies()
    assert (await bot.refused(files=[file])).retry_after is None


async def test_a_rate_limit_passes_in_a_known_chat(wecom, bot, monkeypatch):
    monkeypatch.setattr(sender, "LIMIT_LIFTS_SECONDS", -1)
    await ask(wecom, bot)
    wecom.rate_limit(2)
    assert (await bot.refused(text="结果")).retry_after
    assert (await bot.refused(text="结果")).retry_after
    await bot.send(text="结果")
    assert ways(wecom) == ["reply"]


async def test_a_stranger_is_given_up_once_a_rate_limit_would_have_passed(wecom, bot, monkeypatch):
    assert (await bot.refused("wecom:@new", text="请审批")).retry_after
    monkeypatch.setattr(sender, "LIMIT_LIFTS_SECONDS", -1)
    refusal = await bot.refused("wecom:@new", text="请审批")
    assert refusal.retry_after is None
    assert "先给机器人发一条消息" in str(refusal)


async def test_the_known_rate_is_kept_for_each_chat(wecom, bot):
    wecom.meet(None, "li")
    for number in range(30):
        await bot.send(text=f"第 {number} 条")
    assert (await bot.refused(text="多了")).retry_after > 30
    assert wecom.calls["message"] == 30
    await bot.send("wecom:@li", text="别处不受影响")


def test_the_hourly_rate(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock.now))
    paced = pace.Pace(30)
    for _ in range(1000):
        with paced.turn():
            clock.now += 3
    with pytest.raises(Undelivered) as caught, paced.turn():
        pass
    assert caught.value.retry_after == pytest.approx(600, abs=5)


async def test_files_of_every_size(wecom, bot):
    chunked, long_name = random.Random(1).randbytes(1_100_000), "长" * 150 + ".csv"
    sent = [
        ("大.xlsx", chunked),
        ("图.png", PNG),
        ("假.png", b"not a picture"),
        (long_name, b"a,b\n1,2"),
        ("空.txt", b""),
    ]
    await bot.send(files=[bot.file(*each) for each in sent])
    shown = wecom.messages(GROUP)
    assert [message.files[0] for message in shown[:3]] == sent[:3]
    assert [message.is_image for message in shown] == [False, True, False, False, False]
    assert long_name.endswith(shown[3].files[0][0])
    assert zipfile.ZipFile(io.BytesIO(shown[4].files[0][1])).read("空.txt") == b""


async def test_a_file_over_the_limit_arrives_in_volumes(wecom, bot, monkeypatch):
    monkeypatch.setattr(files, "LIMIT_BYTES", 10_000)
    data = random.Random(2).randbytes(20_000)
    await bot.send(files=[bot.file("明细.bin", data)])
    note, *volumes = wecom.messages(GROUP)
    assert "3 卷" in note.text
    assert zipfile.ZipFile(io.BytesIO(b"".join(each.files[0][1] for each in volumes))).read("明细.bin") == data


async def test_a_full_part_still_fits_with_the_mark_of_a_repeat(wecom, bot):
    for part in bot.channel.split(Outgoing(chat=CHAT, text="  " + "*" * 25_000)):
        await bot.channel.send("key", part.model_copy(update={"text": "【补发】" + part.text}))
    assert sum(message.text.count("*") for message in wecom.messages(GROUP)) == 25_000


async def test_a_webhook_group(wecom, tmp_path):
    hooks = {"通知群": wecom.add_webhook("通知群"), "旧群": f"{wecom.api_url}/cgi-bin/webhook/send?key=gone"}
    text = '<@wang> @all <a href="https://example.com">点我</a>' + "长" * 1000
    async with running(wecom, tmp_path, webhooks=hooks) as bot:
        file = bot.file("九月 销售.xlsx", b"PK table")
        await bot.send("wecom:通知群", text=text, files=[file], mentions=["wecom:li", "web:wang"])
        first, second, attached = wecom.messages("通知群")
        assert (first.text + second.text, first.markup) == (text, ["bare_link"])
        assert (first.mentioned, second.mentioned, attached.files) == (["li"], [], [("九月 销售.xlsx", b"PK table")])
        for _ in range(17):
            await bot.send("wecom:通知群", text="通知")
        assert (await bot.refused("wecom:通知群", text="多了")).retry_after > 30
        refusal = await bot.refused("wecom:旧群", text="通知")
        assert refusal.retry_after is None
        assert "gone" not in str(refusal)
