import io
import random
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.channels.base import NoAnswer, Outgoing, OverQuota, Undelivered
from bot.channels.dingtalk import files, transport
from tests.emulators.dingtalk.harness import (  # noqa: F401
    BUTTONS,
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
    for _ in range(2):
        assert "qyapi_robot_sendmsg" in str(failure(bot, text="你好"))
    assert "qyapi_base" in str(failure(bot, files=[bot.file("a.pdf", b"pdf")]))
    sending, uploading = bot.host.alerts
    assert "qyapi_robot_sendmsg" in sending
    assert "qyapi_base" in uploading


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
    three = [bot.file('销售 "周报".XLSX', b"workbook"), bot.file("趋势.png", b"image"), bot.file("明细.csv", b"a,b")]
    bot.send(text="做好了", files=[*three, bot.file("空.pdf", b"")])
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


@pytest.fixture
def small_limits(ding, monkeypatch):
    monkeypatch.setattr(files, "SURE_BYTES", 10_000)
    monkeypatch.setattr(files, "LIKELY_BYTES", 20_000)
    ding.switches.file_bytes = 20_000


def test_the_real_limit_is_kept(ding, bot):
    bot.send(files=[bot.file("稀疏.pdf", bytes(20 * MEGABYTE + 1))])
    assert [message.files[0][0] for message in ding.messages(GROUP)] == ["稀疏.pdf.zip"]


@pytest.mark.parametrize(("size", "limit", "volumes"), [(15_000, 20_000, 0), (15_000, 10_000, 2), (21_000, 20_000, 3)])
@pytest.mark.usefixtures("small_limits")
def test_a_large_file_arrives_under_either_limit_with_a_restart_after_each_part(ding, tmp_path, size, limit, volumes):
    ding.switches.file_bytes, content = limit, random.Random(1).randbytes(size)
    planner = RunningChannel(ding, tmp_path)
    for part in planner.channel.split(Outgoing(chat=CHAT, files=[planner.file("大.xlsx", content)])):
        with RunningChannel(ding, tmp_path) as bot:
            bot.run(bot.channel.send("key", part))
    first, *others = ding.messages(GROUP)
    assert len(others) == volumes
    if volumes:
        assert f"{volumes} 卷" in first.text
        joined = b"".join(piece for message in others for piece in unzipped(message.files[0][1]).values())
        assert unzipped(joined) == {"大.xlsx": content}
    else:
        assert first.files == [("大.xlsx", content)]


def test_a_repeated_file_is_marked_in_its_name(ding, bot):
    for name in ("周报.xlsx", "趋势.png"):
        bot.run(bot.channel.send("key", Outgoing(chat=CHAT, text="【补发】", files=[bot.file(name, b"x")])))
    assert [message.files[0][0] for message in ding.messages(GROUP)] == ["【补发】周报.xlsx", "【补发】趋势.png.zip"]


def test_people_are_mentioned_once_wherever_dingtalk_can(ding, bot):
    people = ["dingtalk:li_01", "dingtalk:wang", "dingtalk:$:LWCP_v1:$x", "dingtalk:a](b)"]
    bot.send(text="一", mentions=people)
    ding.say(GROUP, "wang", "在吗")
    bot.send(text="@li_01 " + "二" * 5000, mentions=people)
    bot.send(text="三", mentions=people, buttons=BUTTONS, card="c")
    shown = ding.messages(GROUP)
    assert [message.mentions for message in shown] == [[], ["li_01", "wang"], [], ["li_01", "wang"]]
    assert [message.markup for message in shown] == [[]] * 4


@pytest.mark.parametrize(
    "switch",
    [{"webhook_lapses_after": 0}, {"webhook_per_minute": 1}, {"renders_tables": False}, {"takes_text_files": True}],
    ids=str,
)
def test_everything_arrives_whichever_way_dingtalk_behaves(ding, bot, switch):
    vars(ding.switches).update(switch)
    ding.say(GROUP, "wang", "在吗")
    bot.send(text="一")
    bot.send(text="地区|金额\n-|-\n华东|1", files=[bot.file("明细.csv", b"a,b")])
    one, table, file = ding.messages(GROUP)
    assert (one.text, table.text, table.markup) == ("一", "地区|金额\n-|-\n华东|1", [])
    assert unzipped(file.files[0][1]) == {"明细.csv": b"a,b"}


@pytest.mark.parametrize("status", [400, 403, 429])
def test_a_rate_limit_passes(ding, bot, status):
    ding.switches.throttle_status = status
    ding.rate_limit(1)
    assert failure(bot, text="一").retry_after == 1
    bot.send(text="一")
    assert len(ding.messages(GROUP)) == 1


def test_uses_are_counted_and_the_webhook_against_both_allowances(ding, bot):
    before = bot.host.spent.copy()
    ding.say(GROUP, "wang", "在吗")
    bot.send(text="在", files=[bot.file("a.pdf", b"pdf")])
    bot.send(text="吗", buttons=BUTTONS, card="c")
    ding.click(ding.messages(GROUP)[-1], "批准", "li")
    assert bot.host.spent - before == {("dingtalk", "messages"): 3, ("dingtalk", "calls"): 4}


@pytest.mark.parametrize("webhook_pool", ["messages", "calls"])
@pytest.mark.parametrize("pools", [("messages",), ("calls",), ("messages", "calls")], ids=str)
def test_text_goes_while_any_way_has_allowance_left(ding, bot, webhook_pool, pools):
    ding.switches.webhook_pool = webhook_pool
    ding.say(GROUP, "wang", "在吗")
    ding.exhaust(*pools)
    if {"calls", webhook_pool} <= set(pools):
        assert isinstance(failure(bot, text="在", buttons=BUTTONS, card="c"), OverQuota)
        assert bot.host.used_up == {("dingtalk", pool) for pool in {"calls", webhook_pool}}
    else:
        bot.send(text="在")
        bot.send(text="吗", buttons=BUTTONS, card="c")
        assert [message.text for message in ding.messages(GROUP)] == ["在", "吗"]
    if "calls" in pools:
        assert isinstance(failure(bot, files=[bot.file("a.pdf", b"pdf")]), OverQuota)


def test_a_missing_file_is_named(bot):
    file = bot.file("没了.pdf", b"pdf")
    (bot.folder / file.sha256).unlink()
    assert "没了.pdf" in str(failure(bot, files=[file]))
