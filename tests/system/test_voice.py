"""Memos, the microphone's socket and listeners on real processes, with a scripted transcription endpoint."""

import re
from datetime import date

import aiohttp
import pytest

from skills.builtin.speech.audio import as_wav
from tests.harness import Site, free_port, zhaoban
from tests.voice.sounds import CLIP, noise, send_memo, silence, speech
from tests.voice.transcriber import Transcriber
from zhaoban.sample import write_sample

COMMAND = "把上周的库存数据整理成报表"


@pytest.fixture(scope="module")
def endpoint():
    with Transcriber() as server:
        server.script = lambda _: COMMAND
        yield server


@pytest.fixture(scope="module")
def office(tmp_path_factory, endpoint):
    site = Site(tmp_path_factory.mktemp("voice"))
    write_sample(site.folder, date.today(), free_port())
    site.write("zhaoban.toml", endpoint.section, "a")
    try:
        site.start("up", "--workers", "2")
        yield site
    finally:
        site.close()


def said_in(site, chat):
    return [(m["sender"], m["text"]) for m in site.get(f"/api/chats/{chat}/messages")["messages"] if not m["from_bot"]]


async def dictate(site, pcm, last=None, **opening):
    """Everything that the coordinator says, by type."""
    async with aiohttp.ClientSession() as session, session.ws_connect(site.url + "/microphone") as socket:
        await socket.send_json({"token": site.token, "chat": "@zhao", "sender": "zhao"} | opening)
        told = [await socket.receive_json()]
        for at in range(0, len(pcm), 6001):
            await socket.send_bytes(pcm[at : at + 6001])
        if last:
            await socket.send_str(last)
        told += [message.json() async for message in socket]
    return {each["type"]: each["text"] for each in told}


def test_a_memo_is_carried_out_and_silence_is_not(office, endpoint):
    chat = office.chat("@wang")
    send_memo(office, as_wav(silence(1)))
    assert "没有听到" in chat.reply()["text"]
    send_memo(office, CLIP.read_bytes())
    chat.reply(has_file=True)
    assert any(f"我听到的是：{COMMAND}" in reply["text"] for reply in chat.replies())
    names = endpoint.requests[-1]["prompt"].split("、")
    assert {"财务", "芳姐", "运营群", "天猫"} <= set(names)


async def test_a_pause_or_the_button_ends_a_sentence_and_no_sound_is_kept(office):
    chat, files = office.chat("@zhao"), office.folder / "state" / "files"
    for pcm, last in ((speech() + silence(1), None), (speech(), "stop")):
        told = await dictate(office, pcm, last)
        assert {"ready", "started", "ended"} < told.keys()
        assert told["sent"] == COMMAND
        chat.reply(has_file=True)
    assert said_in(office, "@zhao") == [("zhao", COMMAND)] * 2
    assert not [path for path in files.glob("*/*") if b"JUNK\x10" in path.read_bytes()[-24:]]


@pytest.mark.parametrize(
    ("pcm", "last", "opening", "words"),
    [
        (b"", None, {"token": "不对"}, "令牌不对"),
        (b"", None, {"sender": ""}, "第一条消息"),
        (b"", "hello", {}, "PCM"),
        (noise(1), "stop", {}, "没有听到"),
        (silence(15.1), None, {}, "没有听到"),
    ],
    ids=["token", "sender", "text", "noise", "silence"],
)
async def test_the_microphone_refuses(office, pcm, last, opening, words):
    assert words in (await dictate(office, pcm, last, **{"chat": "leads"} | opening))["error"]
    assert not said_in(office, "leads")


def grant(site, node, **body):
    return site.request("POST", f"/api/listeners/{node}", body)


def test_a_listener_speaks_as_one_contact_in_one_chat_until_it_is_revoked(office):
    added = office.command("listener", "add", "local-2", "--contact", "王芳", "--group", "运营群")
    token, chat = re.search(r"ZHAOBAN_TOKEN=(\S+)", added.stdout)[1], office.chat()

    def say(token=token, **extra):
        return office.request("POST", "/listener/messages", {"id": "1", "text": COMMAND} | extra, token).status

    words = office.request("GET", "/listener/words", token=token).json()
    assert words["wake_words"] == ["报表机器人", "邮件机器人"]
    assert "杭州仓" in words["hotwords"]
    assert "仓储部" not in words["hotwords"], "a value from limited data"
    assert [say(), say(), say(sender="li"), say(chat="leads")] == [200, 200, 400, 400]
    chat.reply(has_file=True)
    assert said_in(office, "ops") == [("wang", COMMAND)]
    run = office.look(office.get("/api/runs")["runs"][0]["id"])
    assert (run["person"], {step["node"] for step in run["steps"]}) == ("王芳", {"local-2"})

    for path in ("/api/chats/ops/messages", "/api/runs", "/api/listeners", "/node/files/" + "0" * 64):
        assert office.request("GET", path, token=token).status == 401
    assert say(office.post("/api/nodes/spare/token")["token"]) == 401
    assert office.get("/api/listeners")["listeners"][0]["chat"] == "web:ops"
    renewed = grant(office, "local-2", contact="王芳").json()["token"]
    assert say() == 401
    assert office.request("DELETE", "/api/listeners/local-2").status == 200
    assert say(renewed) == 401
    refused = zhaoban("listen", "--coordinator", office.url, "--pcm", "-", stdin="", ZHAOBAN_TOKEN=renewed)
    assert "已经作废" in refused.stderr


@pytest.mark.parametrize(
    ("node", "body", "words"),
    [
        ("local-1", {"contact": "李总"}, "审批人"),
        ("local-1", {"contact": "财务"}, "账号"),
        ("local-1", {"contact": "王芳", "group": "别的群"}, "别的群"),
        ("nowhere", {"contact": "王芳"}, "nowhere"),
    ],
)
def test_no_token_is_given_for(office, node, body, words):
    assert words in grant(office, node, **body).json()["error"]
