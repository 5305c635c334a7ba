import asyncio

import pytest
from structlog.testing import capture_logs

from bot.channels.base import NoAnswer
from bot.channels.wecom import connection
from bot.channels.wecom.channel import WeComChannel
from bot.channels.wecom.doctor import check
from tests.emulators.wecom import WeComEmulator
from tests.emulators.wecom.harness import (  # noqa: F401
    GROUP,
    Bench,
    bot_fixture,
    connected,
    running,
    settings_for,
    until,
    wecom_fixture,
)


@pytest.mark.parametrize("cleanly", [False, True])
async def test_it_reconnects_every_time(wecom, bot, monkeypatch, cleanly):
    monkeypatch.setattr(connection, "LONGEST_PAUSE_SECONDS", 0.005)
    for _ in range(12):
        await asyncio.to_thread(wecom.drop, cleanly)
        await connected(wecom, bot)
    await bot.send(text="还在")
    assert (wecom.calls["aibot_subscribe"], bot.alerts) == (13, [])


@pytest.mark.parametrize("fault", ["go_silent", "unsubscribe"])
async def test_the_heartbeat_finds_a_dead_socket(wecom, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.02)
    async with running(wecom, tmp_path) as bot:
        await until(lambda: wecom.calls["ping"] >= 2)
        assert wecom.calls["aibot_subscribe"] == 1
        monkeypatch.setattr(connection, "ACK_SECONDS", 0.3)
        getattr(wecom, fault)()
        await connected(wecom, bot)
        assert not bot.alerts


async def test_a_send_on_an_unsubscribed_socket_can_be_repeated(wecom, bot):
    wecom.unsubscribe()
    assert (await bot.refused(text="结果")).retry_after
    await connected(wecom, bot)
    await bot.send(text="结果")
    assert [message.text for message in wecom.messages(GROUP)] == ["结果"]


async def test_after_a_send_without_an_answer_the_next_does_not_go_the_same_way(wecom, bot, monkeypatch):
    monkeypatch.setattr(connection, "ACK_SECONDS", 0.1)
    wecom.go_silent()
    with pytest.raises(NoAnswer):
        await bot.send(text="结果")
    monkeypatch.setattr(connection, "ACK_SECONDS", 10)
    assert (await bot.refused(text="结果")).retry_after
    await connected(wecom, bot)


async def test_a_line_cut_after_a_send_is_no_answer_and_after_an_upload_a_retry(wecom, bot):
    wecom.lose_answer("aibot_send_msg")
    with pytest.raises(NoAnswer):
        await bot.send(text="结果")
    await connected(wecom, bot)
    wecom.lose_answer("aibot_upload_media_chunk")
    assert (await bot.refused(files=[bot.file("a.csv", b"a,b\n1,2")])).retry_after
    assert len(wecom.messages(GROUP)) == 1


@pytest.mark.parametrize("replayed", [False, True])
async def test_a_message_from_while_it_was_away(wecom, tmp_path, replayed):
    wecom.switches.replay_offline = replayed
    wecom.say(None, "li", "早")
    bench = Bench(tmp_path)
    async with bench.listening(WeComChannel(settings_for(wecom), bench.path_of, bench)):
        await asyncio.to_thread(wecom.wait_connected)
        wecom.say(None, "li", "晚")
        assert (await bench.heard()).text == ("早" if replayed else "晚")


async def test_when_kicked_it_alerts_and_stays_away(wecom, tmp_path):
    async with running(wecom, tmp_path, webhooks={"通知群": wecom.add_webhook("通知群")}) as bot:
        await asyncio.to_thread(wecom.kick)
        await until(lambda: bot.alerts)
        await asyncio.sleep(0.05)
        assert (len(bot.alerts), wecom.calls["aibot_subscribe"]) == (1, 1)
        refusal = await bot.refused(text="结果")
        assert refusal.retry_after
        assert "挤下" in str(refusal)
        await bot.send("wecom:通知群", text="还能推送")
        assert wecom.messages("通知群")[0].text == "还能推送"


async def test_refused_subscribes_are_repeated_with_one_alert_and_no_secret_logged(wecom, tmp_path):
    wecom.refuse("aibot_subscribe", 853000, times=2)
    wecom.refuse("aibot_subscribe", 45009)
    with capture_logs() as logs:
        async with running(wecom, tmp_path) as bot:
            assert ["bot_id" in alert for alert in bot.alerts] == [True]
    assert [entry["event"] for entry in logs].count("wecom.connect_failed") == 3
    assert wecom.secret not in str(logs)


async def test_the_doctor_finds_all_well_and_spares_a_running_bot(wecom, bot):
    settings = settings_for(wecom, app=True, webhooks={"通知群": wecom.add_webhook("通知群")})
    assert [finding.fix for finding in await check(settings, bot_running=True)] == [None] * 4
    assert wecom.calls["aibot_subscribe"] == 1
    assert [finding.fix for finding in await check(settings)] == [None] * 4
    await until(lambda: bot.alerts)


async def test_the_doctor_names_each_fault():
    with WeComEmulator() as wecom:
        wecom.switches.trusted_ip = False
        wecom.app["aes_key"] = "short"
        settings = settings_for(wecom, app=True, secret="wrong", webhooks={"甲": "abc", "乙": "${ZHAOBAN_UNSET}"})
        causes = ["bot_id", "企业可信IP", "aes_key", "地址不完整", "ZHAOBAN_UNSET"]
        assert all(cause in finding.fix for cause, finding in zip(causes, await check(settings), strict=True))
    assert "连不上" in (await check(settings_for(wecom)))[0].fix


@pytest.mark.parametrize("wrong", [{"url": "openws"}, {"url": "ws://"}, {"webhooks": {"a b": "x"}}, {"secrets": "x"}])
def test_bad_settings_are_refused(wecom, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        settings_for(wecom, **wrong)
