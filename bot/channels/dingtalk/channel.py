"""DingTalk behind the channel interface."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.channels.base import Attachment, Host, Outgoing, Receive, Unavailable, Undelivered
from bot.channels.dingtalk import cards, files, markup, parsing
from bot.channels.dingtalk.meter import Meter
from bot.channels.dingtalk.rest import Rest, patiently
from bot.channels.dingtalk.sender import Sender
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.stream import Stream
from bot.channels.dingtalk.transport import Transport, new_session, not_running
from bot.channels.keeping import Keeper
from skills.addresses import is_direct
from skills.values import File

# A message may have 15,000 bytes. The rest is for its title, the line on a picture and the mark on a repeated send.
_MESSAGE_TEXT_BYTES = 14_700
_MOST_MENTIONS = 20
_DOWNLOAD_TRIES = 3


@dataclass(frozen=True)
class _Running:
    rest: Rest
    stream: Stream
    sender: Sender


class DingTalkChannel:
    name = "dingtalk"
    hears_only_mentions = True

    def __init__(self, settings: DingTalkSettings, path_of: Callable[[File], Path], host: Host) -> None:
        self._settings = settings
        self._path_of = path_of
        self._meter = Meter(host)
        self._running: _Running | None = None

    @property
    def is_connected(self) -> bool:
        return self._running is not None and self._running.stream.is_connected

    async def listen(self, receive: Receive) -> None:
        async def on_message(payload: dict[str, Any], frame_id: str) -> None:
            self._meter.spend("messages")
            arrival = parsing.message(payload)
            if arrival.is_over_quota:
                self._meter.exhausted("messages")
            sender.note(arrival)
            await keeper.store(arrival.incoming)

        async def on_click(payload: dict[str, Any], frame_id: str) -> None:
            self._meter.spend("messages")
            await keeper.store(parsing.click(payload, frame_id))

        async with new_session() as session, asyncio.TaskGroup() as tasks:
            transport = Transport(session)
            rest = Rest(self._settings, transport, self._meter)
            sender = Sender(self._settings, rest, files.Uploader(rest, self._path_of))
            keeper = Keeper(receive, sender.send, tasks)
            stream = Stream(rest, transport, on_message=on_message, on_click=on_click)
            self._running = _Running(rest, stream, sender)
            try:
                await stream.run()
            finally:
                self._running = None

    def split(self, message: Outgoing) -> list[Outgoing]:
        """People are mentioned once: on the card, or else on the first piece of text."""
        chat = message.chat
        mentions = [] if is_direct(chat) else markup.mentionable(message.mentions)[:_MOST_MENTIONS]
        parcels = [Outgoing(chat=chat, files=[part]) for file in message.files for part in files.plan(file)]
        is_card = message.buttons or message.closes
        card = message.model_copy(update={"files": [], "mentions": mentions}) if is_card else None
        if card and markup.size(card.text) <= cards.TEXT_BYTES:
            return [*parcels, card]
        room = _MESSAGE_TEXT_BYTES - len(markup.mention_line(mentions).encode())
        texts = [
            Outgoing(chat=chat, text=piece, mentions=[] if card or position else mentions)
            for position, piece in enumerate(markup.pieces(message.text, room))
        ]
        if card:
            return [*texts, *parcels, card.model_copy(update={"text": cards.excerpt(card.text)})]
        return [*texts, *parcels]

    async def send(self, key: str, part: Outgoing) -> str | None:
        """DingTalk takes no idempotency key, so `key` is unused. A reply through the session webhook gets no id."""
        running = self._run()
        if part.closes:
            await running.stream.clicks_answered()
        return await running.sender.send(part)

    async def download(self, attachment: Attachment) -> tuple[str, bytes]:
        try:
            content = await patiently(lambda: self._run().rest.download(attachment.handle["code"]), _DOWNLOAD_TRIES)
        except Undelivered as error:
            what = "这段语音" if attachment.kind == "voice" else "这个文件"
            again = "请稍后再发一次。" if error.retry_after is not None else ""
            raise Unavailable(f"我取不到{what}：{error}{again}") from None
        return attachment.name, content

    def _run(self) -> _Running:
        if self._running is None:
            raise not_running()
        return self._running
