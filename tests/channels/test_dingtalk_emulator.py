"""The other tests mean something only if the emulator refuses what DingTalk would."""

import json

import aiohttp
import pytest

from tests.emulators.dingtalk.harness import ding_fixture  # noqa: F401


async def post(session, path, body):
    async with session.post(f"/v1.0/{path}", json=body) as response:
        return await response.json()


async def test_a_ticket_opens_one_socket(ding):
    request = {"clientId": ding.client_id, "clientSecret": ding.client_secret}
    request["subscriptions"] = [{"type": "CALLBACK", "topic": "/v1.0/im/bot/messages/get"}]
    async with aiohttp.ClientSession(ding.url) as session:
        ticket = (await post(session, "gateway/connections/open", request))["ticket"]
        async with session.ws_connect(f"/connect?ticket={ticket}"):
            with pytest.raises(aiohttp.WSServerHandshakeError):
                await session.ws_connect(f"/connect?ticket={ticket}")
    assert "ticket" in ding.violations.pop()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"msgParam": {"content": "hi"}}, "MissingParameter"),
        ({"msgParam": json.dumps({"content": "a" * 15_000})}, "invalidParameter.msgParam.tooLong"),
        ({"msgKey": "sampleMarkdown"}, "invalidParameter.msgParam.invalid"),
        ({"robotCode": "another"}, "invalidParameter.robotCode"),
    ],
)
async def test_a_send_needs_a_token_and_the_documented_shape(ding, change, code):
    good = {"robotCode": ding.client_id, "openConversationId": "cid1", "msgKey": "sampleText"}
    good["msgParam"] = json.dumps({"content": "hi"})
    async with aiohttp.ClientSession(ding.url) as session:
        assert (await post(session, "robot/groupMessages/send", good))["code"] == "InvalidAuthentication"
        token = await post(session, "oauth2/accessToken", {"appKey": ding.client_id, "appSecret": ding.client_secret})
        session.headers["x-acs-dingtalk-access-token"] = token["accessToken"]
        assert (await post(session, "robot/groupMessages/send", good | change))["code"] == code
        assert "processQueryKey" in await post(session, "robot/groupMessages/send", good)
    assert ding.violations.pop().startswith(code)
    assert [message.text for message in ding.messages("cid1")] == ["hi"]
