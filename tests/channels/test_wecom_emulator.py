"""The emulator refuses what WeCom would, so that passing against it means something."""

import secrets

import aiohttp
import pytest

from tests.emulators.wecom.harness import GROUP, wecom_fixture  # noqa: F401

BUTTON = {"text": "好", "key": "ok"}
CARD = {"card_type": "button_interaction", "task_id": "t1", "main_title": {"title": "问"}, "button_list": [BUTTON]}


@pytest.fixture
async def client(wecom):
    async with aiohttp.ClientSession() as session, session.ws_connect(wecom.url) as socket:

        async def call(command, req_id=None, **body):
            await socket.send_json({"cmd": command, "headers": {"req_id": req_id or secrets.token_hex()}, "body": body})
            return (await socket.receive_json())["errcode"]

        async def next_req_id():
            return (await socket.receive_json())["headers"]["req_id"]

        assert await call("aibot_send_msg") == 846609
        assert await call("aibot_subscribe", bot_id=wecom.bot_id, secret="wrong") == 853000
        assert await call("aibot_subscribe", bot_id=wecom.bot_id, secret=wecom.secret) == 0
        yield call, next_req_id
    wecom.violations.clear()


async def test_contents_and_rates(wecom, client):
    call, _ = client
    wecom.switches.per_minute = 2
    for kind, content, code in [
        ("text", {"content": "好"}, 40008),
        ("markdown", {"content": "好" * 6827}, 40058),
        ("file", {"media_id": "none"}, 40007),
        ("template_card", CARD | {"button_list": []}, 40016),
        ("template_card", CARD | {"task_id": "a.b"}, 42014),
        ("template_card", CARD | {"card_type": "text_notice"}, 42045),
        ("template_card", CARD, 0),
        ("template_card", CARD, 42014),
        ("markdown", {"content": "好" * 6826}, 0),
        ("markdown", {"content": "好"}, 846607),
    ]:
        assert await call("aibot_send_msg", chatid=GROUP, chat_type=2, msgtype=kind, **{kind: content}) == code


async def test_deadlines(wecom, client):
    call, next_req_id = client
    wecom.switches.click_seconds = 0
    wecom.say(GROUP, "li", "问")
    message = await next_req_id()
    for code in (0, 846608):
        stream = {"id": "s", "content": "答", "finish": True}
        assert await call("aibot_respond_msg", message, msgtype="stream", stream=stream) == code
    assert await call("aibot_respond_msg", message, msgtype="template_card", template_card=CARD) == 0
    wecom.click(wecom.messages(GROUP)[-1], "好", "li")
    click = await next_req_id()
    assert await call("aibot_respond_msg", click, msgtype="markdown", markdown={"content": "答"}) == 846605
    assert await call("aibot_respond_update_msg", click, response_type="update_template_card") == 846604
