"""The real channel against the emulator, on a loop in a thread, for tests of the channel alone."""

import asyncio
import hashlib
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from bot.channels.base import Button, Outgoing
from bot.channels.dingtalk.channel import DingTalkChannel
from bot.channels.dingtalk.settings import DingTalkSettings
from skills.values import File
from tests.emulators.dingtalk import DingTalkEmulator

GROUP = "cid/Ops+Team.7=="
CHAT = f"dingtalk:{GROUP}"
BUTTONS = [Button(label="批准", value="yes:41"), Button(label="拒绝", value="no:41")]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def settings_for(ding, **settings):
    defaults = {"client_id": ding.client_id, "client_secret": ding.client_secret}
    return DingTalkSettings(**defaults | {"api_url": ding.url, "oapi_url": ding.url} | settings)


class RecordingHost:
    def __init__(self):
        self.alerts, self.spent, self.used_up = [], Counter(), set()

    def alert(self, text):
        self.alerts.append(text)

    def spend(self, channel, pool):
        self.spent[channel, pool] += 1

    def exhausted(self, channel, pool):
        self.used_up.add((channel, pool))


class RunningChannel:
    def __init__(self, ding, folder, **settings):
        self.folder = folder
        self.host = RecordingHost()
        self.channel = DingTalkChannel(settings_for(ding, **settings), lambda file: folder / file.sha256, self.host)
        self.received = []
        self.stored = []
        self.may_store = threading.Event()
        self.may_store.set()
        self.store_error = None

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self._start())
        return self

    def __exit__(self, *error):
        left_over = self.stop()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        assert not left_over

    async def _start(self):
        self._listening = asyncio.create_task(self.channel.listen(self._receive))

    async def _receive(self, incoming):
        self.received.append(incoming)
        while not self.may_store.is_set():
            await asyncio.sleep(0.005)
        if self.store_error:
            raise self.store_error
        self.stored.append(incoming)

    def stop(self):
        """Cancels `listen` once, and returns the tasks that outlive it."""

        async def cancel():
            self._listening.cancel()
            with suppress(asyncio.CancelledError):
                await self._listening
            return asyncio.all_tasks() - {asyncio.current_task()}

        return self.run(cancel())

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    def send(self, chat=CHAT, **fields):
        """Gives each part's receipt."""
        return [self.run(self.channel.send("key", part)) for part in self.channel.split(Outgoing(chat=chat, **fields))]

    def download(self):
        """The last message's attachment."""
        return self.run(self.channel.download(self.stored[-1].attachment))

    def file(self, name, content):
        file = File(sha256=hashlib.sha256(content).hexdigest(), name=name, size=len(content))
        (self.folder / file.sha256).write_bytes(content)
        return file


@pytest.fixture(name="ding")
def ding_fixture():
    with DingTalkEmulator() as ding:
        yield ding


@pytest.fixture(name="bot")
def bot_fixture(ding, tmp_path):
    with RunningChannel(ding, tmp_path) as bot:
        ding.wait_connected()
        yield bot
