import io
import random
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.channels.base import NoAnswer, Outgoing, Undelivered
from bot.channels.dingtalk import transport
from tests.emulators.dingtalk.harness import (  # noqa: F401
    CHAT,
    GROUP,
    RunningChannel,
    bot_fixture,
    ding_fixture,
)
from tests.emulators.dingtalk.state import MEGABYTE


def failure(bot, **fields):
    with pytest.raises(Undelivered) as raised:
        bot.send(**fields)
    return raised.value


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(("chat", "group", "where"), [(CHAT, GROUP, GROUP), ("dingtalk:@li", None, "li")])
def test_the_webhook_is_used_while_it_lives_and_the_api_otherwise(ding, bot, chat, group, where):
    bot.send(chat, text="一")
    ding.say(group, "li", "在吗")
    bot.send(chat, text="二")
    ding.expire_webhooks()
    bot.send(chat, text="三")
    bot.send(chat, text="四")
    ding.switches.webhook_seconds = -1
    ding.say(group, "li", "在吗")
    bot.send(chat, text="五")
    seen = [(message.text, message.via) for message in ding.messages(where)]
    assert seen == [("一", "api"), ("二", "webhook"), ("三", "api"), ("四", "api"), ("五", "api")]
    assert (ding.calls["webhook"], ding.calls["token"]) == (2, 1)


def test_a_webhook_on_another_host_is_not_used(ding, bot):
    with socket.create_server(("127.0.0.1", 0)) as other:
        webhook = f"http://127.0.0.1:{other.getsockname()[1]}/robot/sendBySession?session=1"
        ding.deliver(GROUP, "li", msgtype="text", text={"content": "在吗"}, sessionWebhook=webhook)
        bot.send(text="在")
    assert ding.messages(GROUP)[0].via == "api"


def test_a_busy_webhook_is_waited_for_when_the_api_is_not_permitted(ding, bot):
    ding.switches.scopes.clear()
    ding.say(GROUP, "li", "在吗")
    ding.refuse("webhook", -1)
    assert failure(bot, text="在").retry_after
    bot.send(text="在")
    assert len(ding.messages(GROUP)) == 1


def test_long_text_arrives_whole_even_with_a_mark_in_front(ding, bot):
    lines = [f'第{number}行 *"报表"* 😀 <{number}>' for number in range(1500)]
    for part in bot.channel.split(Outgoing(chat=CHAT, text="\n".join(lines))):
        bot.run(bot.channel.send("key", part.model_copy(update={"text": f"（补发）{part.text}"})))
    shown = [message.text.removeprefix("（补发）") for message in ding.messages(GROUP)]
    assert 1 < len(shown) < 8
    assert "\n".join(shown).split("\n") == lines


def test_a_stale_token_is_replaced_once_for_everyone(ding, bot):
    bot.send(text="一")
    ding.expire_token()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: bot.send(f"dingtalk:@{number}", text="二"), range(5)))
    assert ding.calls["token"] == 2
    ding.expire_token()
    bot.send(files=[bot.file("a.pdf", b"pdf")])
    assert (len(ding.messages(GROUP)), ding.calls["token"]) == (2, 3)


@pytest.mark.parametrize(
    ("code", "status", "retried", "said"),
    [
        ("send.too.fast", 400, True, "限流"),
        ("Forbidden.AccessDenied.QpsLimitForAppkeyAndApi", 403, True, "限流"),
        ("InvalidAuthentication", 400, True, "令牌"),
        ("ServiceUnavailable", 503, True, "暂时"),
        ("Forbidden.AccessDenied.ApiCountLimitForOrg", 403, False, "额度"),
        ("group.disbanded", 400, False, "解散"),
        ("never.heard.of", 400, False, "never.heard.of"),
    ],
)
def test_a_refusal_says_why_and_whether_to_retry(ding, bot, code, status, retried, said):
    ding.refuse("group", code, status, times=2)
    error = failure(bot, text="你好")
    assert (error.retry_after is not None) == retried
    assert said in str(error)


def test_a_missing_permission_is_named(ding, bot):
    ding.switches.scopes.clear()
    assert "qyapi_robot_sendmsg" in str(failure(bot, text="你好"))


def test_the_lists_inside_a_successful_answer_are_checked(ding, bot):
    ding.switches.unknown_chats.add("gone")
    ding.switches.throttled_staff.add("busy")
    assert failure(bot, chat="dingtalk:@gone", text="你好").retry_after is None
    assert failure(bot, chat="dingtalk:@busy", text="你好").retry_after


@pytest.mark.parametrize("endpoint", ["webhook", "group"])
def test_a_lost_answer_is_reported_and_not_repeated_by_another_way(ding, bot, endpoint):
    if endpoint == "webhook":
        ding.say(GROUP, "li", "在吗")
    ding.lose_answer(endpoint)
    with pytest.raises(NoAnswer):
        bot.send(text="在")
    assert len(ding.messages(GROUP)) == 1


def test_an_answer_that_never_comes_is_given_up(ding, bot, monkeypatch):
    bot.send(text="一")
    monkeypatch.setattr(transport, "ANSWER_SECONDS", 0.2)
    ding.stall("group")
    with pytest.raises(NoAnswer):
        bot.send(text="二")


@pytest.mark.parametrize(("status", "body"), [(200, "<html>"), (200, {}), (502, "Bad Gateway"), (504, {"code": "x"})])
def test_an_answer_without_a_verdict_is_no_answer(ding, bot, status, body):
    ding.answer("group", status, body)
    with pytest.raises(NoAnswer):
        bot.send(text="你好")


@pytest.mark.parametrize("endpoint", ["token", "upload"])
def test_a_lost_answer_before_the_send_is_safe_to_retry(ding, bot, endpoint):
    ding.lose_answer(endpoint)
    assert failure(bot, files=[bot.file("a.pdf", b"pdf")]).retry_after
    assert ding.messages(GROUP) == []


def test_a_failed_connect_is_safe_to_retry(ding, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with RunningChannel(ding, tmp_path, oapi_url=url) as bot:
            ding.wait_connected()
            ding.deliver(GROUP, "li", msgtype="text", text={"content": "在吗"}, sessionWebhook=f"{url}/robot")
            bot.send(text="在")
            error = failure(bot, files=[bot.file("a.pdf", b"pdf")])
    assert [message.via for message in ding.messages(GROUP)] == ["api"]
    assert error.retry_after
    assert "连不上" in str(error)


def test_files_follow_the_text_in_a_form_that_dingtalk_takes(ding, bot):
    files = [bot.file('销售 "周报".XLSX', b"workbook"), bot.file("趋势.png", b"image"), bot.file("明细.csv", b"a,b")]
    bot.send(text="做好了", files=[*files, bot.file("空.pdf", b"")])
    text, workbook, image, table, empty = ding.messages(GROUP)
    assert text.text == "做好了"
    assert workbook.files == [('销售 "周报".XLSX', b"workbook")]
    assert (image.files, image.is_image) == ([("趋势.png", b"image")], True)
    assert (table.files[0][0], unzipped(table.files[0][1])) == ("明细.csv.zip", {"明细.csv": b"a,b"})
    assert unzipped(empty.files[0][1]) == {"空.pdf": b""}


def test_an_image_that_is_too_large_goes_as_a_file(ding, bot):
    ding.switches.image_bytes = 3
    bot.send(files=[bot.file("趋势.png", b"image")])
    assert unzipped(ding.messages(GROUP)[0].files[0][1]) == {"趋势.png": b"image"}


def test_a_file_past_the_limit_is_zipped_or_refused_for_good(ding, bot):
    bot.send(files=[bot.file("稀疏.pdf", bytes(21 * MEGABYTE))])
    assert ding.messages(GROUP)[0].files[0][0] == "稀疏.pdf.zip"
    error = failure(bot, files=[bot.file("大.xlsx", random.Random(1).randbytes(21 * MEGABYTE))])
    assert (error.retry_after, ding.calls["upload"]) == (None, 1)
    assert "20 MB" in str(error)


def test_a_missing_file_is_named(bot):
    file = bot.file("没了.pdf", b"pdf")
    (bot.folder / file.sha256).unlink()
    assert "没了.pdf" in str(failure(bot, files=[file]))
