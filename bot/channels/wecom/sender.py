"""Which door a part goes out by: a group's webhook, the AI bot, or the self-built app."""

import asyncio
import time
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import aiohttp
import structlog

from bot.channels.base import NoAnswer, Outgoing, Undelivered
from bot.channels.parcels import Parcel
from bot.channels.wecom import cards, files, markup, refusals
from bot.channels.wecom.aibot import AiBot
from bot.channels.wecom.cards import Click
from bot.channels.wecom.pace import Pace
from bot.channels.wecom.refusals import Refused
from bot.channels.wecom.rest import App, Webhook
from skills.addresses import is_direct, local_id
from skills.settings import Secret
from skills.values import File

LIMIT_LIFTS_SECONDS = 60

_STRANGER = "企业微信不让机器人先开口，请对方先给机器人发一条消息，或在群里 @ 它一次。"

log = structlog.get_logger()


class Sender:
    def __init__(
        self,
        bot: AiBot,
        app: App | None,
        webhooks: dict[str, Secret],
        session: aiohttp.ClientSession,
        path_of: Callable[[File], Path],
    ) -> None:
        self._webhooks = webhooks
        self._session = session
        self._bot = bot
        self._app = app
        self._path_of = path_of
        self._chat_pace, self._upload_pace, self._webhook_pace = Pace(30), Pace(30), Pace(20)
        self._in_app: set[str] = set()
        """The 1:1 chats whose person last wrote to the app."""
        self._refused_since: dict[str, float] = {}
        self.table = cards.Table()

    def note_heard(self, chat: str, *, by_app: bool) -> None:
        (self._in_app.add if by_app else self._in_app.discard)(chat)

    async def send(self, part: Outgoing) -> None:
        parcel = None
        if part.closes:
            click = self.table.close(part)
            if (click and await self.edit(click, part.text)) or not self.table.is_news(part):
                return
            part = Outgoing(chat=part.chat, text=cards.farewell(part.text))
        elif part.files:
            match await asyncio.to_thread(files.prepare, part.files[0], self._path_of(part.files[0])):
                case None:
                    return
                case str(text):
                    part = Outgoing(chat=part.chat, text=text)
                case packed:
                    parcel = packed
        if is_webhook(part.chat, self._webhooks):
            await self._by_webhook(part, parcel)
        else:
            with self._chat_pace.turn(part.chat):
                await self._by_bot_or_app(part, parcel)
        if part.buttons:
            self.table.note_shown(part)

    async def edit(self, click: Click, text: str) -> bool:
        """Closes the clicked card, if WeCom still lets us."""
        card = cards.closed(click.task_id, text)
        try:
            if self._app and click.response_code:
                await self._app.update(click.response_code, card)
            else:
                await self._bot.update(click.req_id, card)
        except (Undelivered, NoAnswer) as error:
            log.info("wecom.card_not_edited", reason=str(error))
            return False
        return True

    async def _by_bot_or_app(self, part: Outgoing, parcel: Parcel | None) -> None:
        chat = part.chat
        app = self._app if is_direct(chat) else None
        if app and chat in self._in_app:
            await _by_app(app, part, parcel)
            return
        try:
            await self._by_bot(part, parcel)
        except Refused as refused:
            if refused.code != refusals.TOO_FAST_OR_STRANGER:
                raise
            if not app or self._bot.knows(chat):
                raise self._too_fast_or_stranger(chat) from None
            await _by_app(app, part, parcel)
        self._refused_since.pop(chat, None)

    def _too_fast_or_stranger(self, chat: str) -> Undelivered:
        """One code means both, and only a rate limit passes."""
        waited = time.monotonic() - self._refused_since.setdefault(chat, time.monotonic())
        if waited > LIMIT_LIFTS_SECONDS and not self._bot.knows(chat):
            return Undelivered(_STRANGER)
        # The outbox keeps a chat's order for five pauses, and these add up to just over a minute.
        return Undelivered(f"{refusals.TOO_FAST}。", retry_after=min(max(0.5, 3 * waited), 30))

    async def _by_bot(self, part: Outgoing, parcel: Parcel | None) -> None:
        if parcel:
            with self._upload_pace.turn():
                body = _body(files.kind(parcel), media_id=await self._bot.upload(parcel, files.kind(parcel)))
        elif part.buttons:
            body = _body("template_card", **cards.opened(part))
        else:
            link = f"\n\n[{part.link}]({part.link})" if part.link else ""
            body = _body("markdown", content=markup.markdown(part.text) + link)
        await self._bot.post(part.chat, body)

    async def _by_webhook(self, part: Outgoing, parcel: Parcel | None) -> None:
        webhook = Webhook(self._webhooks[local_id(part.chat)], self._session)
        with self._webhook_pace.turn(part.chat):
            if parcel:
                await webhook.post(_body("file", media_id=await webhook.upload(parcel)))
            else:
                people = [local_id(account) for account in part.mentions if account.startswith("wecom:")]
                await webhook.post(_body("text", content=markup.inert(part.text), mentioned_list=people))


def is_webhook(chat: str, webhooks: Container[str]) -> bool:
    return not is_direct(chat) and local_id(chat) in webhooks


async def _by_app(app: App, part: Outgoing, parcel: Parcel | None) -> None:
    if parcel:
        body = _body(files.kind(parcel), media_id=await app.upload(parcel, files.kind(parcel)))
    elif part.buttons:
        body = _body("template_card", **cards.opened(part))
    else:
        body = _body("text", content=markup.inert(part.text) + (f"\n{part.link}" if part.link else ""))
    await app.post(local_id(part.chat), body)


def _body(kind: str, **content: Any) -> dict[str, Any]:
    return {"msgtype": kind, kind: content}
