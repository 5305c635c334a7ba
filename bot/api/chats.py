"""Web chats over HTTP."""

import secrets
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import unquote

import sqlalchemy as sa
from aiohttp import BodyPartReader, web
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from bot.api.common import MAX_WAIT_SECONDS, Body, Created, Name, Wait, as_json, web_chat
from bot.api.routing import route
from bot.api.views import FileLink, link
from bot.bot import Bot
from bot.channels.base import MAX_ATTACHMENT_BYTES, Attachment, Button, Incoming, Outgoing, Quote
from bot.console.signin import SignIn
from engine.plan import Origin, Refused
from engine.store import Tx
from skills.addresses import channel_of, local_id
from skills.values import File, portable_name
from skills.workspace import Workspace

MAX_MESSAGE_CHARACTERS = 100_000

_CHAT = r"/api/chats/{chat:[^/\s\x00]{1,128}}"


class _Sent(Body):
    id: str = Field(default_factory=lambda: secrets.token_hex(12), min_length=1, max_length=200)
    sender: Name


class _Message(_Sent):
    text: str = Field(max_length=MAX_MESSAGE_CHARACTERS)
    quote: str | None = Field(None, max_length=200)
    """The `key` of one of the bot's messages."""
    time: float | None = Field(None, gt=0, lt=5e9)
    """For a repeat: when it was first sent, in Unix seconds."""


class _Click(_Sent):
    value: str = Field(min_length=1, max_length=200)


class _Paging(BaseModel):
    limit: int = Field(1000, ge=1, le=10_000)
    before: int | None = Field(None, ge=0, lt=2**63)
    version: str = ""
    wait: Wait = 0


class _Accepted(Created):
    duplicate: bool


class _Shown(TypedDict):
    id: int
    key: str
    at: datetime
    from_bot: bool
    sender: str | None
    name: str
    text: str
    link: str | None
    files: list[FileLink]
    buttons: list[Button]


class _History(TypedDict):
    messages: list[_Shown]
    version: str


class ChatApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._store = bot.engine.store

    @property
    def _workspace(self) -> Workspace:
        return self._bot.people.workspace

    def _chat(self, request: web.Request) -> str:
        return web_chat(self._workspace, request.match_info["chat"])

    @route("POST", _CHAT + "/messages", who="token", body=_Message, answer=_Accepted)
    async def _say(self, request: web.Request) -> web.Response:
        """Says something as `sender`. A multipart form may add a `file` or a `voice`."""
        if request.content_type == "multipart/form-data":
            said, attachment = await self._form(request)
        else:
            said, attachment = _Message.model_validate_json(await request.read()), None
        quoted = Quote(receipts=[said.quote]) if said.quote else None
        sender = f"web:{said.sender}"
        message = Incoming(
            chat=self._chat(request),
            id=said.id,
            sender=sender,
            sent_at=said.time,
            text=said.text,
            attachment=attachment,
            quote=quoted,
        )

        def accept(tx: Tx) -> bool:
            if is_new := self._bot.inbox.accept(tx, message):
                self._bot.web.show(tx, message)
            return is_new

        return as_json({"id": said.id, "duplicate": not await self._store.write(accept)})

    async def _form(self, request: web.Request) -> tuple[_Message, Attachment | None]:
        fields, attachment = {"text": ""}, None
        try:
            async for part in await request.multipart():
                if not isinstance(part, BodyPartReader) or part.name not in (*_Message.model_fields, "file", "voice"):
                    raise Refused(f"表单里只能有 {'、'.join(_Message.model_fields)}，以及 file 或 voice。")
                if part.name not in ("file", "voice"):
                    fields[part.name or ""] = await part.text()
                elif attachment:
                    raise Refused("一条消息只能带一个文件或一段语音。")
                else:
                    sha256, size = await self._bot.files.receive(
                        partial(part.read_chunk, 1 << 20), MAX_ATTACHMENT_BYTES
                    )
                    file = File(sha256=sha256, name=portable_name(unquote(part.filename or "")), size=size)
                    attachment = Attachment(kind="voice" if part.name == "voice" else "file", name=file.name, file=file)
        except (ValueError, LookupError):
            raise Refused("这个 multipart 表单的格式不对。") from None
        return _Message.model_validate(fields), attachment

    @route("POST", _CHAT + "/clicks", who="token", body=_Click, answer=Created)
    async def _click(self, request: web.Request) -> web.Response:
        """Presses a button as `sender`. The answer comes in the chat."""
        click = _Click.model_validate_json(await request.read())
        await self._bot.inbox.receive(
            Incoming(chat=self._chat(request), id=f"click-{click.id}", sender=f"web:{click.sender}", click=click.value)
        )
        return as_json({"id": click.id})

    @route("GET", _CHAT + "/messages", who="token", query=_Paging, answer=_History)
    async def _history(self, request: web.Request) -> web.Response:
        """The newest messages, oldest first. With `version` and `wait`, it waits for a change."""
        paging, channel = _Paging.model_validate(dict(request.query)), self._bot.web
        await channel.wait(paging.version, min(paging.wait, MAX_WAIT_SECONDS))
        version = channel.version
        rows = await channel.history(self._chat(request), paging.limit, paging.before)
        return as_json({"messages": [self._shown(row) for row in rows], "version": version})

    def _shown(self, row: sa.Row[Any]) -> _Shown:
        message = self._bot.service(SignIn).with_link(Outgoing.model_validate_json(row.body))
        return {
            "id": row.id,
            "key": row.key,
            "at": datetime.fromtimestamp(row.at, UTC),
            "from_bot": row.sender is None,
            "sender": row.sender and local_id(row.sender),
            "name": (self._workspace.person_of(row.sender) or local_id(row.sender)) if row.sender else "照办",
            "text": f"{message.text}\n{message.link}" if message.link else message.text,
            "link": message.link,
            "files": [link(file) for file in message.files],
            "buttons": message.buttons,
        }

    @route("GET", "/api/directory", who="token")
    async def _directory(self, _: web.Request) -> web.Response:
        """Who and what the chat page can offer."""
        workspace, ears = self._workspace, self._bot.ears
        people = [
            {"id": local_id(account), "name": name, "role": workspace.role_of(name)}
            for name, contact in workspace.contacts.items()
            for account in contact.accounts
            if channel_of(account) == "web"
        ]
        groups = [
            {"id": local_id(each.chat), "name": name}
            for name, each in workspace.groups.items()
            if channel_of(each.chat) == "web"
        ]
        examples = await ears.use(lambda ear: ear.examples(ears.speaker(Origin(person=""))))
        return as_json({"people": people, "groups": groups, "examples": examples})
