import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from bot.channels.base import Attachment, NoAnswer, Unavailable
from bot.channels.wecom.callback import PATH, Callback
from bot.channels.wecom.settings import AppSettings
from tests.emulators.wecom import sealing
from tests.emulators.wecom.harness import BUTTONS, running, wecom_fixture  # noqa: F401

# The samples that WeCom publishes with its encryption scheme.
SAMPLE_APP = {
    "corp_id": "wx5823bf96d3bd56c7",
    "token": "QDG6eK",
    "aes_key": "jWmYm7qr5nMoAUwZRjGtBxmz3KA1tkAj3ykkR6q2B2C",
    "agent_id": 218,
}
SAMPLE_GET = {
    "timestamp": "1409659589",
    "nonce": "263014780",
    "msg_signature": "5c45ff5e21c57e6ad56bac8758b79b1d9ac89fd3",
    "echostr": "P9nAzCzyDtyTWESHep1vC5X9xho/qYX3Zpb4yKa9SKld1DsH3Iyt3tP3zNdtp+4RPcs8TgAE7OaBO+FZXvnaqQ==",
}
SAMPLE_POST = {
    "timestamp": "1409659813",
    "nonce": "1372623149",
    "msg_signature": "477715d11cdb4164915debcba66cb864d751f3e6",
}
SAMPLE_SEALED = (
    "RypEvHKD8QQKFhvQ6QleEB4J58tiPdvo+rtK1I9qca6aM/wvqnLSV5zEPeusUiX5L5X/0lWfrf0QADHHhGd3QczcdCUpj911L3vg3W/sYYvu"
    "JTs3TUUkSUXxaccAS0qhxchrRYt66wiSpGLYL42aM6A8dTT+6k4aSknmPj48kzJs8qLjvd4Xgpue06DOdnLxAUHzM6+kDZ+HMZfJYuR+LtwG"
    "c2hgf5gsijff0ekUNXZiqATP7PF5mZxZ3Izoun1s4zG4LUMnvw2r+KqCKIw+3IQH03v+BCA9nMELNqbSf6tiWSrXJB3LAVGUcallcrw8V2t9"
    "EL4EhzJWrQUax5wLVMNS0+rUPA3k22Ncx4XXZS9o0MBH27Bo6BpNelZpS+/uh9KsNlY6bHCmJU9p8g7m3fVKn28H3KDYA5Pl/T8Z1ptDAVe0"
    "lXdQ2YoyyH2uyPIGHBZZIs2pDBS8R07+qN+E7Q=="
)


def envelope(sealed):
    return f"<xml><Encrypt><![CDATA[{sealed}]]></Encrypt></xml>"


@pytest.fixture
async def sample():
    taken = asyncio.Queue()
    site = web.Application()
    site.add_routes(Callback(AppSettings(**SAMPLE_APP, secret="-", api_url="http://127.0.0.1"), taken.put).routes())
    async with TestClient(TestServer(site)) as client:
        yield client, taken


@pytest.fixture
async def bot(wecom, tmp_path):
    async with running(wecom, tmp_path, app=True) as bench:
        yield bench


async def tell(wecom, bot, **fields):
    assert await asyncio.to_thread(wecom.tell_app, "li", **fields or {"MsgType": "text", "Content": "在吗"})
    return await bot.heard()


async def test_the_official_samples(sample):
    client, taken = sample
    assert await (await client.get(PATH, params=SAMPLE_GET)).text() == "1616140317555161061"
    assert (await client.post(PATH, params=SAMPLE_POST, data=envelope(SAMPLE_SEALED))).status == 200
    fields = taken.get_nowait()
    assert (fields["FromUserName"], fields["Content"], fields["MsgId"]) == ("mycreate", "hello", "4561255354251345929")


async def test_nothing_but_this_apps_own_messages_is_taken(sample):
    client, taken = sample

    def sealed(corp_id, agent_id):
        text = f"<xml><FromUserName>li</FromUserName><AgentID>{agent_id}</AgentID></xml>"
        content, query = sealing.seal(SAMPLE_APP["aes_key"], SAMPLE_APP["token"], corp_id, text, "1")
        return query, envelope(content)

    for (query, body), status in [
        (({}, envelope(SAMPLE_SEALED)), 403),
        ((SAMPLE_POST | {"msg_signature": "错"}, envelope(SAMPLE_SEALED)), 403),
        ((SAMPLE_POST, envelope("A" + SAMPLE_SEALED[1:])), 403),
        (sealed("another", 218), 403),
        (sealed(SAMPLE_APP["corp_id"], 219), 403),
        ((SAMPLE_POST, "not xml"), 400),
        ((SAMPLE_POST, '<?xml version="1.0" encoding="none"?><xml/>'), 400),
        ((SAMPLE_POST, '<!DOCTYPE xml [<!ENTITY a "b">]>' + envelope(SAMPLE_SEALED)), 400),
        ((SAMPLE_POST, envelope("A" * 100_000)), 413),
    ]:
        assert (await client.post(PATH, params=query, data=body)).status == status, body[:80]
    assert (await client.get(PATH, params=SAMPLE_GET | {"nonce": "1"})).status == 403
    assert taken.empty()


async def test_a_person_is_answered_where_they_last_wrote(wecom, bot):
    message = await tell(wecom, bot)
    assert (message.chat, message.sender, message.text) == ("wecom:@li", "wecom:li", "在吗")
    text = '<a href="x">点我</a>' + "长" * 1000
    await bot.send("wecom:@li", text=text, files=[bot.file("报表.xlsx", b"PK table")])
    wecom.say(None, "li", "在吗")
    await bot.heard()
    await bot.send("wecom:@li", text="在")
    shown = wecom.messages("li")
    assert [each.via for each in shown] == ["app", "app", "app", "reply"]
    assert (shown[0].text + shown[1].text, shown[0].markup, shown[2].files) == (text, [], [("报表.xlsx", b"PK table")])


async def test_a_message_is_acknowledged_only_once_stored(wecom, bot):
    bot.store_errors.append(OSError("disk full"))
    assert (await tell(wecom, bot, MsgType="text", Content="在吗", MsgId=7)).id == "7"


async def test_a_memo_comes_as_audio(wecom, bot):
    await asyncio.to_thread(wecom.tell_app_voice, "li", b"#!AMR\n\x3c")
    memo = (await bot.heard()).attachment
    assert (memo.kind, memo.transcript) == ("voice", "")
    assert await bot.channel.download(memo) == ("语音.amr", b"#!AMR\n\x3c")
    with pytest.raises(Unavailable, match="40007"):
        await bot.channel.download(Attachment(kind="voice", handle={"media_id": "gone"}))
    assert wecom.calls["gettoken"] == 1


async def test_the_app_reaches_someone_who_never_wrote_even_by_an_encrypted_id(wecom, bot):
    wecom.switches.app_members = {"boss": "woAAAA"}
    await bot.send("wecom:@woAAAA", text="删除？", buttons=BUTTONS, card="c41")
    await asyncio.to_thread(wecom.click, wecom.messages("boss")[0], "批准", "boss")
    click = await bot.heard()
    assert (click.sender, click.click) == ("wecom:boss", "c41.0")
    assert not [secret for secret in wecom.secrets if secret in str(click.raw)]
    await bot.send("wecom:@woAAAA", closes="c41", text="删除？\n\n已批准")
    assert [(each.text, each.buttons) for each in wecom.messages("boss")] == [("照办\n删除？\n\n已批准", [])]
    assert "可见范围" in str(await bot.refused("wecom:@nobody", text="你好"))


async def test_tokens_and_broken_calls(wecom, bot):
    await tell(wecom, bot)
    wecom.lose_answer("gettoken")
    wecom.lose_answer("gettoken")
    assert (await bot.refused("wecom:@li", text="一")).retry_after
    await bot.send("wecom:@li", text="一")
    wecom.expire_token()
    await bot.send("wecom:@li", text="二")
    wecom.lose_answer("message/send")
    with pytest.raises(NoAnswer) as unanswered:
        await bot.send("wecom:@li", text="三")
    wecom.switches.trusted_ip = False
    refusal = await bot.refused("wecom:@li", text="四")
    assert "企业可信IP" in str(refusal)
    assert [each.text for each in wecom.messages("li")] == ["一", "二", "三"]
    assert not [secret for secret in wecom.secrets if secret in f"{refusal}{unanswered.value}"]
