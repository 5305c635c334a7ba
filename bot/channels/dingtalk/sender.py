"""Which way a part goes out, and which way next when DingTalk refuses that one."""

import time
from typing import Any

import structlog
from yarl import URL

from bot.channels.base import Button, Outgoing, OverQuota, Undelivered
from bot.channels.dingtalk import cards, markup
from bot.channels.dingtalk.files import Upload, Uploader
from bot.channels.dingtalk.parsing import Arrival
from bot.channels.dingtalk.rest import Rest
from bot.channels.dingtalk.settings import DingTalkSettings
from skills.addresses import local_id

log = structlog.get_logger()


class Sender:
    def __init__(self, settings: DingTalkSettings, rest: Rest, uploader: Uploader) -> None:
        self._settings = settings
        self._rest = rest
        self._uploader = uploader
        self._webhooks: dict[str, tuple[URL, float]] = {}
        self._names: dict[str, str] = {}
        self._unseen_pictures: set[str] = set()
        """Chats whose next message says so, which costs no message of its own."""
        self._stand_ins: set[str | None] = set()
        """Cards that went as a message. Nobody may be able to see them close."""

    def note(self, arrival: Arrival) -> None:
        incoming = arrival.incoming
        if arrival.webhook.startswith((f"{self._settings.oapi_url}/", f"{self._settings.api_url}/")):
            self._webhooks[incoming.chat] = URL(arrival.webhook, encoded=True), arrival.webhook_expires
        self._names[incoming.sender] = incoming.sender_name
        if arrival.has_unseen_picture:
            self._unseen_pictures.add(incoming.chat)

    async def send(self, part: Outgoing) -> str | None:
        if part.files:
            return await self._file(part)
        if part.closes:
            return await self._close(part)
        aside = markup.PICTURE_ASIDE if part.chat in self._unseen_pictures else ""
        receipt = await (self._card(part, aside) if part.buttons else self._message(part, aside))
        if aside:
            self._unseen_pictures.discard(part.chat)
        return receipt

    async def _card(self, part: Outgoing, aside: str) -> str | None:
        """That a card already exists does not tell whether it was shown, so it too is followed by a message."""
        template = self._settings.card_template_id or cards.PUBLIC_TEMPLATE
        names = {local_id(account): self._names.get(account) or local_id(account) for account in part.mentions}
        try:
            return await self._rest.create_card(cards.creation(part, template, self._settings.client_id, names, aside))
        except Undelivered as error:
            _give_up_on_card(part.card, error)
        self._stand_ins.add(part.card)
        return await self._message(part, aside)

    async def _close(self, part: Outgoing) -> str | None:
        try:
            await self._rest.update_card(cards.closing(part))
        except Undelivered as error:
            _give_up_on_card(part.closes, error)
        else:
            if part.closes not in self._stand_ins:
                return None
        receipt = await self._message(part)
        self._stand_ins.discard(part.closes)
        return receipt

    async def _message(self, part: Outgoing, aside: str = "") -> str | None:
        title = markup.title(part.text)
        content = {"title": title, "text": markup.markdown(f"{part.text}\n{aside}") if part.text else title}
        if part.link:
            content["text"] += f"\n\n[{part.link}]({part.link})"
        webhook, expires = self._webhooks.get(part.chat, (None, 0))
        weightier: Undelivered | None = None
        if webhook and time.time() < expires:
            try:
                await self._rest.reply(webhook, _webhook_message(content, part))
            except Undelivered as error:
                log.info("dingtalk.webhook_refused", chat=part.chat, reason=str(error))
                if error.retry_after is not None or isinstance(error, OverQuota):
                    weightier = error
                # A newer message may have brought another webhook meanwhile.
                elif self._webhooks.get(part.chat) == (webhook, expires):
                    del self._webhooks[part.chat]
            else:
                return None
        try:
            return await self._rest.post(part.chat, *_api_message(content, part.buttons))
        except Undelivered as error:
            # The webhook needs no permission, so it may yet work where the API never will.
            if weightier and error.retry_after is None:
                raise weightier from None
            raise

    async def _file(self, part: Outgoing) -> str | None:
        """A file's part has text only when it is repeated, and that mark goes in front of its name."""
        match await self._uploader.prepare(part.files[0], named=bool(part.text)):
            case Upload() as upload:
                return await self._rest.post(part.chat, *upload.message(part.text))
            case str(line):
                return await self._message(Outgoing(chat=part.chat, text=part.text + line))
        return None


def _give_up_on_card(name: str | None, error: Undelivered) -> None:
    if error.retry_after is not None:
        raise error
    log.warning("dingtalk.card_refused", card=name, reason=str(error))


def _webhook_message(content: dict[str, str], part: Outgoing) -> dict[str, Any]:
    content = content | {"text": content["text"] + markup.mention_line(part.mentions)}
    at = {"at": {"atUserIds": [local_id(account) for account in part.mentions]}} if part.mentions else {}
    if not part.buttons:
        return {"msgtype": "markdown", "markdown": content, **at}
    links = [{"title": button.label, "actionURL": cards.typing_link(button)} for button in part.buttons]
    return {"msgtype": "actionCard", "actionCard": {**content, "btns": links}, **at}


def _api_message(content: dict[str, str], buttons: list[Button]) -> tuple[str, dict[str, str]]:
    if len(buttons) != 2:
        return "sampleMarkdown", content
    links: dict[str, str] = {}
    for number, button in enumerate(buttons, 1):
        links |= {f"actionTitle{number}": button.label, f"actionURL{number}": cards.typing_link(button)}
    return "sampleActionCard2", content | links
