"""What the bot relies on from every channel. The web chat's messages come in by HTTP, so it has only the first half."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

import pytest

from bot.channels.base import Attachment, Button, Outgoing, Unavailable
from bot.channels.dingtalk.channel import DingTalkChannel
from bot.channels.web import WebChannel
from bot.channels.wecom.channel import WeComChannel
from engine.database import open_database
from engine.store import Store
from tests.emulators.dingtalk import DingTalkEmulator
from tests.emulators.dingtalk import harness as dingtalk
from tests.emulators.wecom import WeComEmulator
from tests.emulators.wecom import harness as wecom

GROUP = "ops"
BUTTONS = [Button(label="批准", value="c7.0"), Button(label="拒绝", value="c7.1")]
ONLY_PLATFORMS = pytest.mark.parametrize("site", ["dingtalk", "wecom"], indirect=True)


class Site(wecom.Bench):
    """A channel, and the people at its other end."""

    def __init__(self, folder):
        super().__init__(folder)
        self._running, self._sent = AsyncExitStack(), 0

    async def start(self):
        """Also a restart: the new channel remembers nothing."""
        await self.stop()
        await self._running.enter_async_context(self.listening(self.build()))
        await self.ready()

    async def stop(self):
        await self._running.aclose()

    def address(self, local):
        return f"{self.channel.name}:{local}"

    async def post(self, local=GROUP, **fields):
        """As the outbox does it: each part is stored as JSON, and has a key of its own."""
        for part in self.channel.split(Outgoing(chat=self.address(local), **fields)):
            self._sent += 1
            await self.channel.send(f"out-{self._sent}", Outgoing.model_validate_json(part.model_dump_json()))


class Platform(Site):
    async def shown(self, local=GROUP):
        return self.emulator.messages(local.removeprefix("@"))

    async def act(self, action, *arguments):
        await asyncio.to_thread(getattr(self.emulator, action), *arguments)
        return await self.heard()

    async def click(self, card, label, person):
        return (await self.act("click", card, label, person)).click

    @asynccontextmanager
    async def opened(self):
        with self.emulator_type() as self.emulator:
            yield


class DingTalk(Platform):
    emulator_type = DingTalkEmulator

    def build(self):
        return DingTalkChannel(dingtalk.settings_for(self.emulator), self.path_of, self)

    async def stop(self):
        await super().stop()
        await asyncio.to_thread(self.emulator.drop)

    async def ready(self):
        await asyncio.to_thread(self.emulator.wait_connected)


class WeCom(Platform):
    emulator_type = WeComEmulator

    def build(self):
        self.emulator.drop()
        self.emulator.meet(GROUP, "li")
        self.emulator.meet(None, "li")
        return WeComChannel(wecom.settings_for(self.emulator), self.path_of, self)

    async def ready(self):
        await wecom.connected(self.emulator, self)


class Web(Site):
    @asynccontextmanager
    async def opened(self):
        self._store = Store(open_database(f"sqlite:///{self.folder / 'zhaoban.db'}"))
        assert await self._store.try_open()
        yield
        await self._store.close()

    def build(self):
        return WebChannel(self._store)

    async def ready(self):
        pass

    async def shown(self, local=GROUP):
        rows = await self.channel.history(self.address(local), 100, None)
        return [self._as_seen(Outgoing.model_validate_json(row.body)) for row in rows]

    def _as_seen(self, message):
        files = [(file.name, self.path_of(file).read_bytes()) for file in message.files]
        values = {button.label: button.value for button in message.buttons}
        return SimpleNamespace(text=message.text, files=files, buttons=list(values), values=values)

    async def click(self, card, label, person):
        return card.values[label]


@pytest.fixture(params=["web", "dingtalk", "wecom"])
async def site(request, tmp_path):
    site = {"web": Web, "dingtalk": DingTalk, "wecom": WeCom}[request.param](tmp_path)
    async with site.opened():
        await site.start()
        yield site
        await site.stop()


async def test_text_and_files_arrive_in_order_in_their_own_chat(site):
    file = site.file("九月销售.xlsx", b"PK and a table")
    await site.post(text="第一行\n第二行", files=[file])
    await site.post("@li", text="只给你")
    shown = await site.shown()
    assert shown[0].text == "第一行\n第二行"
    assert [each for message in shown for each in message.files] == shown[-1].files == [(file.name, b"PK and a table")]
    assert [message.text for message in await site.shown("@li")] == ["只给你"]


async def test_long_text_loses_nothing(site):
    text = "销量👨‍👩‍👧*" * 2500
    message = Outgoing(chat=site.address(GROUP), text=text)
    assert site.channel.split(message) == site.channel.split(message)
    await site.post(text=text)
    assert "".join(message.text for message in await site.shown()) == text


async def test_a_long_question_is_shown_whole_before_its_buttons(site):
    question = "要删除这些文件吗？" + "".join(f"\n第{number}份报表" for number in range(300))
    await site.post(text=question, buttons=BUTTONS, card="c7")
    shown = await site.shown()
    assert question in shown[0].text
    assert shown[-1].buttons == ["批准", "拒绝"]


async def test_a_card_is_clicked_and_closed_after_a_restart(site):
    await site.post(text="删除？", buttons=BUTTONS, card="c7")
    await site.start()
    assert await site.click((await site.shown())[0], "拒绝", "boss") == "c7.1"
    await site.post(closes="c7", text="删除？\n\n李总 已拒绝")
    [card] = await site.shown()
    assert "李总 已拒绝" in card.text
    assert not card.buttons


async def test_a_card_closed_without_a_click_still_tells_its_outcome(site):
    await site.post(text="删除？", buttons=BUTTONS, card="c7")
    await site.start()
    await site.post(closes="c7", text="删除？\n\n已过期")
    assert "已过期" in (await site.shown())[-1].text


@ONLY_PLATFORMS
async def test_text_never_becomes_markup(site):
    text = "# 标题\n**粗** [点我](dingtalk://example.com) <font color=red>红</font>\n> <@boss> @all\n|a|b|\n|-|-|"
    await site.post(text=text)
    await site.post(text=text, buttons=BUTTONS, card="c7")
    for message in (await site.shown())[:2]:
        assert message.text.endswith(text)
        assert not message.markup


@ONLY_PLATFORMS
async def test_a_web_address_can_be_clicked_and_copied(site):
    address = "https://example.com/a_b/c_d.html?x=1&y=2"
    await site.post(text=f"原文：{address}。")
    await site.post(text=f"读 {address} 吗？", buttons=BUTTONS, card="c7")
    assert [message.links for message in await site.shown()] == [[(address, address)]] * 2


@ONLY_PLATFORMS
async def test_who_said_what_where_and_the_same_id_when_it_comes_again(site):
    first, again = [await site.act("say", GROUP, "li", "查订单", "m1") for _ in range(2)]
    direct = await site.act("say", None, "li", "查订单")
    assert (first.chat, first.sender, first.text) == (site.address(GROUP), site.address("li"), "查订单")
    assert (direct.chat, direct.sender, direct.text) == (site.address("@li"), site.address("li"), "查订单")
    assert first.id == again.id != direct.id
    assert not [secret for secret in site.emulator.secrets if secret in f"{first.raw}{direct.raw}"]


@ONLY_PLATFORMS
async def test_a_quoted_file_can_be_had_after_a_restart(site, monkeypatch):
    monkeypatch.setattr("bot.channels.wecom.files.RETRY_SECONDS", 0)
    message = await site.act("quote_file", GROUP, "li", "订单.csv", b"a,b\n1,2", "汇总")
    await site.start()
    stored = Attachment.model_validate_json(message.attachment.model_dump_json())
    assert (message.text, await site.channel.download(stored)) == ("汇总", ("订单.csv", b"a,b\n1,2"))
    with pytest.raises(Unavailable):
        await site.channel.download(Attachment(kind="file", handle=dict.fromkeys(stored.handle, "gone")))


@ONLY_PLATFORMS
async def test_a_send_while_stopped_may_be_tried_again(site):
    await site.stop()
    assert (await site.refused(site.address(GROUP), text="结果")).retry_after is not None
    await site.start()
    await site.post(text="结果")
    assert [message.text for message in await site.shown()] == ["结果"]
