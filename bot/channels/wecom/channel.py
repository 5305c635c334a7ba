"""WeCom behind the channel interface."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import structlog
from aiohttp import web
from pydantic import ValidationError

from bot.channels import parcels
from bot.channels.base import Attachment, Host, Incoming, NoAnswer, Outgoing, Receive, Unavailable, Undelivered
from bot.channels.keeping import Keeper, NotStored
from bot.channels.wecom import cards, files, markup, parsing, refusals
from bot.channels.wecom.aibot import AiBot
from bot.channels.wecom.callback import Callback
from bot.channels.wecom.cards import Click
from bot.channels.wecom.connection import Line
from bot.channels.wecom.rest import App
from bot.channels.wecom.sender import Sender, is_webhook
from bot.channels.wecom.settings import WeComSettings
from skills.addresses import is_direct
from skills.settings import MissingVariable
from skills.values import File

log = structlog.get_logger()


@dataclass(frozen=True)
class _Running:
    receive: Receive
    keeper: Keeper
    tasks: asyncio.TaskGroup
    bot: AiBot
    app: App | None
    sender: Sender
    line: Line


class WeComChannel:
    name = "wecom"
    hears_only_mentions = True

    def __init__(self, settings: WeComSettings, path_of: Callable[[File], Path], host: Host) -> None:
        self._settings = settings
        self._path_of = path_of
        self._host = host
        self._running: _Running | None = None

    def routes(self) -> list[web.RouteDef]:
        return Callback(self._settings.app, self._on_app_message).routes() if self._settings.app else []

    @property
    def is_connected(self) -> bool:
        return self._running is not None and self._running.line.is_connected

    async def listen(self, receive: Receive) -> None:
        async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
            line = Line(self._settings, session, self._host.alert)
            bot, app = AiBot(line), App(self._settings.app, session) if self._settings.app else None
            sender = Sender(bot, app, self._settings.webhooks, session, self._path_of)
            self._running = _Running(
                receive, Keeper(receive, partial(self.send, ""), tasks), tasks, bot, app, sender, line
            )
            try:
                await line.hold(partial(self._on_callback, self._running))
                # The app and the webhooks go on without the bot.
                await asyncio.Event().wait()
            finally:
                self._running = None

    def split(self, message: Outgoing) -> list[Outgoing]:
        chat, by_webhook = message.chat, is_webhook(message.chat, self._settings.webhooks)
        planned = [each for file in message.files for each in parcels.plan(file, files.LIMIT_BYTES)]
        attached = [Outgoing(chat=chat, files=[file]) for file in planned]
        if message.closes:
            return [message.model_copy(update={"files": []}), *attached]
        text, with_buttons = cards.divide(message) if message.buttons and not by_webhook else (message.text, [])
        # Which door a 1:1 message takes is known only when it is sent, so it has to fit the narrower one.
        narrow = by_webhook or (self._settings.app and is_direct(chat))
        texts = [
            Outgoing(chat=chat, text=piece, mentions=[] if position else message.mentions)
            for position, piece in enumerate(markup.text_pieces(text) if narrow else markup.markdown_pieces(text))
        ]
        return [*texts, *attached, *with_buttons]

    async def send(self, key: str, part: Outgoing) -> None:
        """WeCom takes no idempotency key, and gives a message no id that a quote would name."""
        if self._running is None:
            raise refusals.not_connected()
        try:
            await self._running.sender.send(part)
        except MissingVariable as error:
            raise Undelivered(str(error)) from None

    async def download(self, attachment: Attachment) -> tuple[str, bytes]:
        """Has its own session, since a message stored before a restart may ask before `listen` has begun."""
        async with aiohttp.ClientSession() as session:
            match attachment.handle:
                case {"url": url, "aeskey": key}:
                    return await files.download(session, url, key)
                case {"media_id": media_id} if self._settings.app:
                    app = (self._running and self._running.app) or App(self._settings.app, session)
                    try:
                        return attachment.name, await app.media(media_id)
                    except (Undelivered, NoAnswer, MissingVariable) as error:
                        raise Unavailable(f"这段语音没能取下来：{error}请再说一遍，或者打字告诉我。") from None
        raise Unavailable("企业微信没有把它的内容给我，请打字告诉我。")

    def _on_callback(self, running: _Running, req_id: str, body: dict[str, Any]) -> None:
        try:
            heard = parsing.from_bot(req_id, body, self._settings.name)
        except ValidationError as error:
            log.warning("wecom.unreadable_callback", reason=str(error))
            return
        if heard:
            incoming, click = heard
            if not click:
                running.bot.note_message(incoming.chat, req_id)
            _note(running, incoming, click, by_app=False)
            running.tasks.create_task(_store(running.keeper, incoming))

    async def _on_app_message(self, fields: dict[str, str]) -> None:
        if (running := self._running) is None:
            raise web.HTTPServiceUnavailable
        if heard := parsing.from_app(fields):
            _note(running, *heard, by_app=True)
            await running.receive(heard[0])


def _note(running: _Running, incoming: Incoming, click: Click | None, *, by_app: bool) -> None:
    running.sender.note_heard(incoming.chat, by_app=by_app)
    if click and (ending := running.sender.table.note_click(click)) is not None:
        running.tasks.create_task(running.sender.edit(click, ending))


async def _store(keeper: Keeper, incoming: Incoming) -> None:
    with suppress(NotStored):  # The AI bot has no way to decline a message.
        await keeper.store(incoming)
