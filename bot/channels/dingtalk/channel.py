"""DingTalk behind the channel interface."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bot.channels.base import Outgoing, Receive
from bot.channels.dingtalk import cards, markup, parsing
from bot.channels.dingtalk.rest import Rest
from bot.channels.dingtalk.sender import Sender
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.stream import Stream
from bot.channels.dingtalk.transport import Transport, new_session, not_running
from skills.values import File

# A message may have 15,000 bytes. The rest is for its title and the mark on a repeated send.
_MESSAGE_TEXT_BYTES = 14_800


class DingTalkChannel:
    name = "dingtalk"

    def __init__(self, settings: DingTalkSettings, path_of: Callable[[File], Path]) -> None:
        self._settings = settings
        self._path_of = path_of
        self._running: tuple[Stream, Sender] | None = None

    async def listen(self, receive: Receive) -> None:
        async def on_message(payload: dict[str, Any], frame_id: str) -> None:
            incoming = parsing.message(payload)
            sender.note_webhook(incoming.chat, payload)
            await receive(incoming)

        async def on_click(payload: dict[str, Any], frame_id: str) -> None:
            await receive(parsing.click(payload, frame_id))

        async with new_session() as session:
            transport = Transport(session)
            rest = Rest(self._settings, transport)
            sender = Sender(self._settings, rest, self._path_of)
            stream = Stream(rest, transport, on_message=on_message, on_click=on_click)
            self._running = stream, sender
            try:
                await stream.run()
            finally:
                self._running = None

    def split(self, message: Outgoing) -> list[Outgoing]:
        chat = message.chat
        files = [Outgoing(chat=chat, files=[file]) for file in message.files]
        card = message.model_copy(update={"files": []}) if message.buttons or message.closes else None
        if card and markup.size(card.text) <= cards.TEXT_BYTES:
            return [*files, card]
        texts = [Outgoing(chat=chat, text=piece) for piece in markup.pieces(message.text, _MESSAGE_TEXT_BYTES)]
        if card:
            return [*texts, *files, card.model_copy(update={"text": cards.excerpt(card.text)})]
        return [*texts, *files]

    async def send(self, key: str, part: Outgoing) -> None:
        """DingTalk takes no idempotency key, so `key` is unused. A card's name does that job for cards."""
        if self._running is None:
            raise not_running()
        stream, sender = self._running
        if part.closes:
            await stream.clicks_answered()
        await sender.send(part)
