"""A real channel listening on the test's own loop, for tests of a channel alone."""

import asyncio
import hashlib
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.channels.base import Button, Outgoing, Undelivered
from bot.channels.wecom import connection
from bot.channels.wecom.channel import WeComChannel
from bot.channels.wecom.settings import WeComSettings
from skills.values import File
from tests.emulators.wecom import WeComEmulator

GROUP = "wrOps_7-a"
CHAT = f"wecom:{GROUP}"
BUTTONS = [Button(label="批准", value="c41.0"), Button(label="拒绝", value="c41.1")]


async def until(condition):
    async with asyncio.timeout(20):
        while not (value := condition()):
            await asyncio.sleep(0.002)
    return value


class Bench:
    """Stands where the bot does: it is a channel's host, its file store, its inbox and its outbox."""

    def __init__(self, folder):
        self.folder = folder
        self.alerts, self.store_errors = [], []
        self.inbox = asyncio.Queue()

    def alert(self, text):
        self.alerts.append(text)

    def spend(self, channel, pool):
        pass

    exhausted = spend

    def path_of(self, file):
        return self.folder / file.sha256

    def file(self, name, content):
        file = File(sha256=hashlib.sha256(content).hexdigest(), name=name, size=len(content))
        self.path_of(file).write_bytes(content)
        return file

    @asynccontextmanager
    async def listening(self, channel):
        self.channel, before = channel, asyncio.all_tasks()
        task = asyncio.create_task(channel.listen(self.receive))
        try:
            yield self
            assert not task.done()
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        assert not [each for each in asyncio.all_tasks() - before if "bot/channels" in repr(each)]

    async def receive(self, incoming):
        if self.store_errors:
            raise self.store_errors.pop()
        self.inbox.put_nowait(incoming)

    async def heard(self):
        return await asyncio.wait_for(self.inbox.get(), 20)

    async def send(self, chat=CHAT, **fields):
        for part in self.channel.split(Outgoing(chat=chat, **fields)):
            await self.channel.send("key", part)

    async def refused(self, chat=CHAT, **fields):
        with pytest.raises(Undelivered) as caught:
            await self.send(chat, **fields)
        return caught.value


def settings_for(wecom, *, app=False, **more):
    keys = {"bot_id": wecom.bot_id, "secret": wecom.secret, "url": wecom.url}
    return WeComSettings(**keys | ({"app": wecom.app | {"api_url": wecom.api_url}} if app else {}) | more)


async def connected(wecom, bench):
    """Waits until both ends know it. An event that needs no reply comes after the subscription's answer."""
    await asyncio.to_thread(wecom.wait_connected)
    wecom.event(None, "probe", "template_card_event", template_card_event={"event_key": "probe", "task_id": "probe"})
    assert (await bench.heard()).click == "probe"


@asynccontextmanager
async def running(wecom, folder, **settings):
    bench = Bench(folder)
    channel = WeComChannel(settings_for(wecom, **settings), bench.path_of, bench)
    site = web.Application()
    site.add_routes(channel.routes())
    async with bench.listening(channel), TestServer(site, host="127.0.0.1") as server:
        await connected(wecom, bench)
        if channel.routes():
            await asyncio.to_thread(wecom.verify_callback, str(server.make_url("/callbacks/wecom")))
        yield bench


@pytest.fixture(name="wecom")
def wecom_fixture(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.005)
    with WeComEmulator() as wecom:
        wecom.meet(GROUP, "li")
        yield wecom


@pytest.fixture(name="bot")
async def bot_fixture(wecom, tmp_path):
    async with running(wecom, tmp_path) as bench:
        yield bench
