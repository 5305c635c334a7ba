import asyncio

import pytest

from bot.channels import keeping
from bot.channels.base import Attachment, Unavailable
from bot.channels.wecom import files
from tests.bot.rig import eventually
from tests.emulators.wecom.harness import CHAT, GROUP, bot_fixture, running, wecom_fixture  # noqa: F401


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("@照办 查一下", "查一下"),
        ("批准 1234@照办\u2005", "批准 1234"),
        ("@张三 @照办 提醒他", "@张三  提醒他"),
        ("@小助手 发给 li@example.com 和 @张三", "发给 li@example.com 和 @张三"),
        ("@小助手 问问 @照办事处", "问问 @照办事处"),
        ("发给 li@example.com @小助手", "发给 li@example.com"),
        ("@照办别理他", "别理他"),
        ("@照办，不要 发给李总", "不要 发给李总"),
        ("@小助手：批准 1234", "批准 1234"),
        ("@照办助手 批准 1234", "批准 1234"),
        ("@照办助手 ", ""),
    ],
)
async def test_only_the_bots_own_mention_is_taken_out(wecom, bot, written, meant):
    wecom.deliver(GROUP, "li", msgtype="text", text={"content": written})
    assert (await bot.heard()).text == meant


async def test_a_bot_name_with_a_space(wecom, tmp_path):
    wecom.bot_name = "Office Bot"
    async with running(wecom, tmp_path, name="Office Bot") as bot:
        wecom.say(GROUP, "li", "帮助")
        assert (await bot.heard()).text == "帮助"


async def test_a_memo_comes_as_its_transcript_sent_or_quoted(wecom, bot):
    memo = Attachment(kind="voice", transcript="查昨天的订单")
    wecom.say_voice("li", memo.transcript)
    wecom.quote_voice(GROUP, "li", memo.transcript, "办一下")
    sent, quoted = await bot.heard(), await bot.heard()
    assert (sent.chat, sent.text, sent.attachment, sent.problem) == ("wecom:@li", "", memo, None)
    assert (quoted.chat, quoted.text, quoted.attachment, quoted.problem) == (CHAT, "办一下", memo, None)
    with pytest.raises(Unavailable):
        await bot.channel.download(memo)


async def test_what_cannot_be_used_says_why(wecom, bot):
    wecom.switches.quoted_voice, wecom.switches.group_file_without_sender = False, True
    picture = {"msgtype": "image", "image": {"url": "http://127.0.0.1/x", "aeskey": "k"}}
    wecom.quote_voice(GROUP, "li", "查订单", "办一下")
    wecom.quote_file(GROUP, "li", "a.csv", b"a,b", "汇总")
    wecom.deliver(None, "li", **picture)
    wecom.say(GROUP, "li", "把这个发给财务", quote=picture)
    wecom.say(None, "li", "删掉它", compat_info={"source": "ai_assistant"})
    for cause in ["语音", "是谁发的", "图片", "图片", "转来的"]:
        assert cause in (await bot.heard()).problem


async def test_words_beside_a_picture_are_kept_and_no_secret_is(wecom, bot):
    wecom.switches.response_url = True
    picture = {"msgtype": "image", "image": {"url": f"http://127.0.0.1/{wecom.secret}", "aeskey": wecom.secret}}
    words = {"msgtype": "text", "text": {"content": "@照办 看看"}}
    wecom.deliver(GROUP, "li", msgtype="mixed", mixed={"msg_item": [words, picture]})
    wecom.quote_file(GROUP, "li", "a.csv", b"a,b", "汇总")
    mixed, quoted = await bot.heard(), await bot.heard()
    assert (mixed.text, mixed.problem, mixed.raw["msgtype"]) == ("看看", None, "mixed")
    assert not [secret for secret in wecom.secrets if secret in f"{mixed.raw}{quoted.raw}"]


@pytest.mark.parametrize("as_source", [False, True])
async def test_a_quoted_result_reads_as_it_was_written(wecom, bot, as_source):
    wecom.switches.quote_as_source = as_source
    text = "任务 1234 完成\n1. 销售_华东_*.xlsx <新> https://example.com"
    await bot.send(text=text)
    wecom.quote(GROUP, "wang", wecom.messages(GROUP)[0], "再发给我")
    assert (await bot.heard()).quote.text == text


@pytest.mark.parametrize("size", [0, 15, 32, 100_001])
async def test_a_file_is_decrypted(wecom, bot, size):
    data = b"\x20" * size
    wecom.say_file("li", "../九月 销售.xlsx", data)
    assert await bot.channel.download((await bot.heard()).attachment) == ("九月 销售.xlsx", data)


async def test_a_download_that_fails(wecom, bot, monkeypatch):
    monkeypatch.setattr(files, "RETRY_SECONDS", 0)
    wecom.quote_file(GROUP, "li", "a.csv", b"a,b" * 100, "汇总")
    attachment = (await bot.heard()).attachment
    wecom.refuse("download", 503, times=2)
    assert await bot.channel.download(attachment) == ("a.csv", b"a,b" * 100)
    with pytest.raises(Unavailable, match="没能"):
        await bot.channel.download(Attachment(kind="file", handle=attachment.handle | {"aeskey": "short"}))
    wecom.deliver(None, "li", msgtype="file", file={})
    with pytest.raises(Unavailable, match="没能"):
        await bot.channel.download((await bot.heard()).attachment)
    monkeypatch.setattr(files, "MAX_ATTACHMENT_BYTES", 100)
    with pytest.raises(Unavailable, match="不能超过"):
        await bot.channel.download(attachment)
    wecom.expire_downloads()
    with pytest.raises(Unavailable, match="5 分钟"):
        await bot.channel.download(attachment)


async def test_junk_and_idle_events_leave_the_line_open(wecom, bot):
    callback = '{"cmd": "aibot_msg_callback", "headers": {"req_id": "r"}, "body": %s}'
    for junk in ["{", "[]", '{"headers": {"req_id": "r"}, "errcode": 0}', callback % "null", callback % '{"text": 1}']:
        wecom.send_raw(junk)
    wecom.event(None, "li", "enter_chat")
    wecom.say(None, "li", "在吗")
    assert (await bot.heard()).text == "在吗"
    assert wecom.calls["aibot_subscribe"] == 1


async def test_a_message_is_kept_until_it_can_be_stored(wecom, bot, monkeypatch):
    monkeypatch.setattr(keeping, "STORE_AGAIN_SECONDS", 0.02)
    bot.store_errors += [OSError("disk full")] * 2
    wecom.say(None, "li", "在吗")
    await asyncio.to_thread(wecom.drop, cleanly=True)
    assert (await bot.heard()).text == "在吗"


async def test_the_sender_is_told_of_a_message_that_is_given_up(wecom, bot, monkeypatch):
    monkeypatch.setattr(keeping, "STORE_AGAIN_SECONDS", 0.01)
    monkeypatch.setattr(keeping, "TRIES", 5)
    bot.store_errors += [OSError("disk full")] * 6
    wecom.say(None, "li", "查库存")
    await eventually(lambda: len(wecom.messages("li")) == 2)
    assert ["没有办" in each.text for each in wecom.messages("li")] == [False, True]
    wecom.say(None, "li", "在吗")
    assert (await bot.heard()).text == "在吗"


async def test_a_message_of_an_unknown_shape_gets_an_answer(wecom, bot):
    wecom.deliver(None, "li", msgtype="text", text={"content": "照这个办"}, quote=["?"])
    heard = await bot.heard()
    assert (heard.text, "看不了" in heard.problem) == ("", True)
