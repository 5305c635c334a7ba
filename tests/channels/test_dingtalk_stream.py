import logging
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from structlog.testing import capture_logs
from yarl import URL

from bot.channels import keeping
from bot.channels.base import NoAnswer, Outgoing, Undelivered
from bot.channels.dingtalk import stream, transport
from bot.channels.dingtalk.channel import DingTalkChannel
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.stream import pause_after
from tests.emulators.dingtalk.gateway import CLICKS, MESSAGES
from tests.emulators.dingtalk.harness import (  # noqa: F401
    CHAT,
    GROUP,
    RunningChannel,
    bot_fixture,
    ding_fixture,
    wait_until,
)


def test_text_arrives_with_its_chat_and_sender(ding, bot):
    msg_id = ding.say(GROUP, "wang", "看看库存")
    ding.say(GROUP, "wang", "看看库存", msg_id)
    ding.say(None, "li", "你好")
    first, again, direct = bot.stored
    assert (first.chat, first.id, first.sender, first.text) == (CHAT, msg_id, "dingtalk:wang", "看看库存")
    assert (first.sender_name, first.problem, first.click) == ("昵称wang", None, None)
    assert again.id == msg_id
    assert (direct.chat, direct.sender) == ("dingtalk:@li", "dingtalk:li")


@pytest.mark.parametrize(
    ("segments", "mentioned", "text"),
    [
        (["@照办 看看库存"], 1, "看看库存"),
        (["@照办", "看看", "库存"], 1, "看看库存"),
        (["看看库存 ", "@照办"], 1, "看看库存"),
        (["@照办\u2005发给 @李总"], 2, "发给 @李总"),
        (["发给 @李总"], 2, "发给 @李总"),
        (["发给 li@example.com"], 1, "发给 li@example.com"),
    ],
)
def test_rich_text_loses_only_the_bots_mention(ding, bot, segments, mentioned, text):
    content = {"richText": [*({"text": part} for part in segments), {"type": "picture", "downloadCode": "c"}]}
    ding.deliver(GROUP, "wang", msgtype="richText", content=content, atUsers=[{"dingtalkId": "x"}] * mentioned)
    assert (bot.stored[0].text, bot.stored[0].problem) == (text, None)


@pytest.mark.parametrize(
    ("msgtype", "content", "said"),
    [
        ("audio", {"recognition": ""}, "语音"),
        ("picture", {"downloadCode": "c"}, "图片"),
        ("richText", {"richText": [{"type": "picture", "downloadCode": "c"}]}, "图片"),
        ("file", {"fileName": "a.xlsx"}, "文件"),
        ("unknownMsgType", {"unknownMsgType": "不支持"}, "这种消息"),
        ("somethingNew", "not an object", "这种消息"),
    ],
)
def test_other_content_is_a_problem_to_tell_the_sender(ding, bot, msgtype, content, said):
    assert ding.deliver(None, "li", msgtype=msgtype, content=content)["code"] == 200
    assert said in bot.stored[0].problem


def test_an_over_quota_stub_is_recognised(ding, bot):
    ding.exhaust("messages")
    ding.say(GROUP, "wang", "看看库存")
    assert "额度" in bot.stored[0].problem
    assert bot.host.used_up == {("dingtalk", "messages")}


def test_someone_without_a_staff_id_can_be_told_why_nothing_happens(ding, bot):
    ding.say(None, None, "你好")
    (incoming,) = bot.stored
    assert "发布" in incoming.problem
    bot.send(incoming.chat, text=incoming.problem)
    assert ding.messages(incoming.raw["senderId"])[0].text == incoming.problem


def test_the_ack_waits_for_the_store_and_holds_up_nothing_else(ding, bot):
    bot.may_store.clear()
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(ding.say, GROUP, "wang", "看看库存")
        wait_until(lambda: bot.received)
        assert ding.push("SYSTEM", "ping", {"opaque": "abc"})["data"] == {"opaque": "abc"}
        assert not saying.done()
        bot.may_store.set()
        saying.result()


def test_every_bad_frame_is_answered_and_the_socket_lives_on(ding, bot):
    for junk in ("{", "[" * 5000, "[]", '{"headers": 1}'):
        ding.send_raw(junk)
    assert ding.push("CALLBACK", "/v1.0/unheard/of", {})["code"] == 404
    assert ding.push("EVENT", "*", {})["code"] == 404
    assert ding.push("CALLBACK", MESSAGES, "{")["code"] == 500
    assert ding.push("CALLBACK", CLICKS, {"userId": "li", "content": "{}"})["code"] == 500
    ding.say(GROUP, "wang", "二")
    assert ([incoming.text for incoming in bot.stored], ding.calls["connect"]) == (["二"], 1)


def test_messages_that_cannot_be_stored_are_declined_and_kept_in_order_and_the_sender_is_told(ding, bot, monkeypatch):
    monkeypatch.setattr(keeping, "STORE_AGAIN_SECONDS", 0.03)
    bot.store_error = OSError("disk full")
    for text in "一二三":
        assert ding.deliver(GROUP, "wang", msgtype="text", text={"content": text})["code"] == 500
    wait_until(lambda: ding.messages(GROUP))
    bot.store_error = None
    wait_until(lambda: len(bot.stored) == 3)
    assert [incoming.text for incoming in bot.stored] == [*"一二三"]
    assert ["还没有开始办" in each.text for each in ding.messages(GROUP)] == [True]


def test_after_a_disconnect_the_old_socket_finishes_while_the_new_one_works(ding, bot):
    bot.may_store.clear()
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(ding.say, GROUP, "wang", "一")
        wait_until(lambda: bot.received)
        ding.disconnect()
        ding.wait_connected()
        bot.may_store.set()
        saying.result()
    ding.say(GROUP, "wang", "二")
    assert [incoming.text for incoming in bot.stored] == ["一", "二"]


def test_a_message_is_still_stored_when_its_socket_dies(ding, bot):
    bot.may_store.clear()
    with ThreadPoolExecutor() as pool:
        pool.submit(ding.say, GROUP, "wang", "一")
        wait_until(lambda: bot.received)
        ding.drop()
        ding.wait_connected()
    bot.may_store.set()
    wait_until(lambda: bot.stored)


def test_it_reconnects_through_failures(ding, bot):
    ding.say(GROUP, "wang", "一")
    ding.answer("open", 200, {"ticket": "but no endpoint"})
    ding.answer("open", 502, "Bad Gateway")
    ding.answer("connect", 401, "no")
    ding.drop()
    ding.wait_connected()
    ding.say(GROUP, "wang", "二")
    assert (len(bot.stored), ding.calls["open"]) == (2, 5)


def test_pauses_grow_to_a_ceiling():
    assert pause_after(1) == 0
    assert 0 < pause_after(2) < pause_after(4) < pause_after(7) <= 15
    assert 7.5 <= pause_after(10**6) <= 15


def test_a_silent_socket_is_replaced(ding, tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "HEARTBEAT_SECONDS", 0.5)
    with RunningChannel(ding, tmp_path) as bot:
        ding.wait_connected()
        ding.go_silent()
        ding.wait_connected()
        ding.say(GROUP, "wang", "还在吗")
    assert len(bot.stored) == 1


@pytest.mark.parametrize("most_sockets", [None, 1])
def test_a_socket_that_answers_pings_and_brings_nothing_is_renewed(ding, tmp_path, monkeypatch, most_sockets):
    monkeypatch.setattr(stream, "QUIET_SECONDS", 0.1)
    vars(ding.switches).update(most_sockets=most_sockets, ping_seconds=0.02)
    with RunningChannel(ding, tmp_path) as bot:
        ding.wait_connected()
        ding.go_deaf()
        ding.wait_connected()
        monkeypatch.setattr(stream, "QUIET_SECONDS", 60)
        wait_until(lambda: ding.sockets == 1)
        ding.say(GROUP, "wang", "还在吗")
    assert len(bot.stored) == 1


def test_a_quiet_socket_serves_on_while_no_other_can_be_had(ding, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "QUIET_SECONDS", 0.1)
    with RunningChannel(ding, tmp_path) as bot:
        ding.wait_connected()
        ding.answer("open", 503, "Service Unavailable", times=100)
        wait_until(lambda: ding.calls["open"] >= 3)
        ding.say(GROUP, "wang", "还在吗")
    assert len(bot.stored) == 1


def test_a_message_that_crosses_the_goodbye_of_a_renewed_socket_is_stored(ding, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "QUIET_SECONDS", 0.1)
    late = {"msgId": "late", "conversationId": GROUP, "conversationType": "2", "senderStaffId": "wang"}
    ding.cross_goodbye(late | {"msgtype": "text", "text": {"content": "赶上了"}})
    with RunningChannel(ding, tmp_path) as bot:
        wait_until(lambda: bot.stored)
    assert bot.stored[0].text == "赶上了"


@pytest.mark.parametrize(("secret", "fix"), [("wrong", "client_secret"), ("${NO_SUCH_SECRET}", "NO_SUCH_SECRET")])
def test_bad_credentials_are_logged_with_the_fix(ding, tmp_path, secret, fix):
    with capture_logs() as logs, RunningChannel(ding, tmp_path, client_secret=secret) as bot:
        wait_until(lambda: len(logs) >= 2)
        with pytest.raises(Undelivered, match=fix):
            bot.send(text="你好")
    assert fix in logs[0]["reason"]
    assert [fix in alert for alert in bot.host.alerts] == [True]


@pytest.mark.parametrize("stuck_at", ["open", "store", "close", "send"])
def test_one_cancellation_ends_everything(ding, tmp_path, stuck_at):
    if stuck_at == "open":
        ding.stall("open")
    with ThreadPoolExecutor() as pool, RunningChannel(ding, tmp_path) as bot:
        if stuck_at == "open":
            wait_until(lambda: ding.calls["open"])
        else:
            ding.wait_connected()
        if stuck_at == "store":
            bot.may_store.clear()
            pool.submit(ding.say, GROUP, "wang", "一")
            wait_until(lambda: bot.received)
        if stuck_at == "close":
            ding.go_silent()
        if stuck_at == "send":
            ding.stall("group")
            sending = pool.submit(bot.send, text="一")
            wait_until(lambda: ding.messages(GROUP))
            bot.stop()
            assert isinstance(sending.exception(), NoAnswer)
        assert not bot.stop()
        with pytest.raises(Undelivered) as stopped:
            bot.send(text="二")
    assert stopped.value.retry_after


async def test_a_send_before_listening_can_be_retried(ding):
    settings = DingTalkSettings(client_id="a", client_secret="b", api_url=ding.url, oapi_url=ding.url)
    with pytest.raises(Undelivered) as early:
        await DingTalkChannel(settings, path_of=None, host=None).send("key", Outgoing(chat=CHAT, text="你好"))
    assert early.value.retry_after


def test_no_secret_is_logged_stored_or_raised(ding, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    ding.answer("connect", 401, "no")
    with capture_logs() as logs, RunningChannel(ding, tmp_path) as bot:
        ding.wait_connected()
        ding.say(GROUP, "wang", "一")
        ding.deliver(GROUP, "wang", msgtype="text", msgId=None)
        ding.push("CALLBACK", "/v1.0/unheard/of", {"secret": ding.secrets[-1]})
        ding.push("SYSTEM", "ping", {"opaque": ding.secrets[-1]})
        ding.lose_answer("webhook")
        with pytest.raises(NoAnswer) as lost:
            bot.send(text="二")
        ding.lose_answer("upload")
        with pytest.raises(Undelivered) as failed:
            bot.send(files=[bot.file("a.pdf", b"pdf")])
    assert {"dingtalk.connect_failed", "dingtalk.frame_failed"} <= {entry["event"] for entry in logs}
    everything = f"{logs} {caplog.text} {bot.stored} {lost.value} {failed.value}"
    assert [secret for secret in ding.secrets if secret in everything] == []


def test_it_connects_to_the_configured_address_and_nowhere_else(ding, tmp_path, monkeypatch):
    reached = set()
    connect = socket.socket.connect

    def record(self, address):
        reached.add(f"http://{address[0]}:{address[1]}")
        assert reached == {ding.url}
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", record)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        with RunningChannel(ding, tmp_path) as bot:
            ding.wait_connected()
            bot.send(files=[bot.file("a.pdf", b"pdf")])
    assert reached == {ding.url}


def test_other_hosts_follow_the_proxy_variables(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "inside.invalid")
    assert transport.proxy_for(URL("wss://stream.invalid/connect")) == "http://proxy.invalid:3128"
    assert transport.proxy_for(URL("https://inside.invalid/")) is None


def test_the_settings_import_nothing_heavy():
    check = "import sys, bot.channels.dingtalk.settings; assert not {'aiohttp', 'dingtalk_stream'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_bad_address_is_refused_in_the_settings():
    with pytest.raises(ValueError, match="https://"):
        DingTalkSettings(client_id="a", client_secret="b", api_url="api.invalid")
