"""Which way a part goes out, and which way next when DingTalk refuses that one."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog
from yarl import URL

from bot.channels.base import Button, Outgoing, Undelivered
from bot.channels.dingtalk import cards, files, markup
from bot.channels.dingtalk.refusals import FILE_TOO_LARGE, Refused
from bot.channels.dingtalk.rest import CardNotShown, Rest
from bot.channels.dingtalk.settings import DingTalkSettings
from skills.values import File

log = structlog.get_logger()


class Sender:
    def __init__(self, settings: DingTalkSettings, rest: Rest, path_of: Callable[[File], Path]) -> None:
        self._settings = settings
        self._rest = rest
        self._path_of = path_of
        self._webhooks: dict[str, tuple[URL, float]] = {}
        self._cards_not_shown: set[str | None] = set()
        """For these, "already exists" on another try would not mean delivered."""

    def note_webhook(self, chat: str, payload: dict[str, Any]) -> None:
        match payload:
            case {"sessionWebhook": str(url), "sessionWebhookExpiredTime": int(expires_ms)} if url.startswith(
                (f"{self._settings.oapi_url}/", f"{self._settings.api_url}/")
            ):
                self._webhooks[chat] = URL(url, encoded=True), expires_ms / 1000

    async def send(self, part: Outgoing) -> None:
        if part.files:
            await self._file(part.chat, part.files[0])
        elif not (part.closes or part.buttons) or not await self._card(part):
            await self._message(part)

    async def _card(self, part: Outgoing) -> bool:
        """Creates or closes a card. False if DingTalk never will, so that the text has to go as a message."""
        name = part.closes or part.card
        if name in self._cards_not_shown:
            return False
        try:
            if part.closes:
                await self._rest.update_card(cards.closing(part))
            else:
                template = self._settings.card_template_id or cards.PUBLIC_TEMPLATE
                await self._rest.create_card(cards.creation(part, template, self._settings.client_id))
        except Undelivered as error:
            if error.retry_after is not None:
                raise
            if isinstance(error, CardNotShown):
                self._cards_not_shown.add(name)
            log.warning("dingtalk.card_refused", card=name, reason=str(error))
            return False
        return True

    async def _message(self, part: Outgoing) -> None:
        title = markup.title(part.text)
        content = {"title": title, "text": markup.markdown(part.text) or title}
        webhook, expires = self._webhooks.get(part.chat, (None, 0))
        passing: Undelivered | None = None
        if webhook and time.time() < expires:
            try:
                return await self._rest.reply(webhook, _webhook_message(content, part.buttons))
            except Undelivered as error:
                log.info("dingtalk.webhook_refused", chat=part.chat, reason=str(error))
                if error.retry_after is None:
                    self._webhooks.pop(part.chat, None)
                else:
                    passing = error
        try:
            await self._rest.post(part.chat, *_api_message(content, part.buttons))
        except Undelivered as error:
            # The webhook needs no permission, so it may yet work where the API never will.
            if passing and error.retry_after is None:
                raise passing from None
            raise

    async def _file(self, chat: str, file: File) -> None:
        media = await asyncio.to_thread(files.prepare, file.name, self._path_of(file))
        try:
            media_id = await self._rest.upload(media)
        except Refused as refused:
            # DingTalk's pages disagree on whether an image may have 1 MB or 20 MB.
            if media.kind != "image" or refused.code != FILE_TOO_LARGE:
                raise
            media = await asyncio.to_thread(files.prepare, file.name, self._path_of(file), zipped=True)
            media_id = await self._rest.upload(media)
        if media.kind == "image":
            await self._rest.post(chat, "sampleImageMsg", {"photoURL": media_id})
        else:
            parameters = {"mediaId": media_id, "fileName": media.name, "fileType": media.extension}
            await self._rest.post(chat, "sampleFile", parameters)


def _webhook_message(content: dict[str, str], buttons: list[Button]) -> dict[str, Any]:
    if not buttons:
        return {"msgtype": "markdown", "markdown": content}
    links = [{"title": button.label, "actionURL": cards.typing_link(button)} for button in buttons]
    return {"msgtype": "actionCard", "actionCard": {**content, "btns": links}}


def _api_message(content: dict[str, str], buttons: list[Button]) -> tuple[str, dict[str, str]]:
    if len(buttons) != 2:
        return "sampleMarkdown", content
    links: dict[str, str] = {}
    for number, button in enumerate(buttons, 1):
        links |= {f"actionTitle{number}": button.label, f"actionURL{number}": cards.typing_link(button)}
    return "sampleActionCard2", content | links
