"""Web chats over HTTP."""

import secrets
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import sqlalchemy as sa
from aiohttp import BodyPartReader, web
from pydantic import BaseModel, Field

from bot.api.common import MAX_WAIT_SECONDS, Body, Name, Wait, as_json, web_chat
from bot.bot import Bot
from bot.channels.base import MAX_ATTACHMENT_BYTES, Attachment, Incoming, Outgoing, Quote
from bot.console.signin import SignIn
from bot.shelf import is_only_in_trash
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


class _Click(_Sent):
    value: str = Field(min_length=1, max_length=200)


class _Paging(BaseModel):
    limit: int = Field(1000, ge=1, le=10_000)
    before: int | None = Field(None, ge=0, lt=2**63)
    version: str = ""
    wait: Wait = 0


def link(file: File) -> dict[str, Any]:
    return {"name": file.name, "url": f"/api/files/{file.sha256}/{quote(file.name, safe='')}", "size": file.size}


def attachment(name: str) -> dict[str, str]:
    """Headers that make a browser save a file, and never show it as a page of ours."""
    return {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        "X-Content-Type-Options": "nosniff",
    }


class ChatApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._store = bot.engine.store

    @property
    def _workspace(self) -> Workspace:
        return self._bot.people.workspace

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(_CHAT + "/messages", self._say),
            web.get(_CHAT + "/messages", self._history),
            web.post(_CHAT + "/clicks", self._click),
            web.get("/api/files/{sha256:[0-9a-f]{64}}/{name}", self._download),
            web.get("/api/directory", self._directory),
        ]

    def _chat(self, request: web.Request) -> str:
        return web_chat(self._workspace, request.match_info["chat"])

    async def _say(self, request: web.Request) -> web.Response:
        if request.content_type == "multipart/form-data":
            said, attachment = await self._form(request)
        else:
            said, attachment = _Message.model_validate_json(await request.read()), None
        quoted = Quote(receipts=[said.quote]) if said.quote else None
        sender = f"web:{said.sender}"
        message = Incoming(
            chat=self._chat(request), id=said.id, sender=sender, text=said.text, attachment=attachment, quote=quoted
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

    async def _click(self, request: web.Request) -> web.Response:
        click = _Click.model_validate_json(await request.read())
        await self._bot.inbox.receive(
            Incoming(chat=self._chat(request), id=f"click-{click.id}", sender=f"web:{click.sender}", click=click.value)
        )
        return as_json({"id": click.id})

    async def _history(self, request: web.Request) -> web.Response:
        paging, channel = _Paging.model_validate(dict(request.query)), self._bot.web
        await channel.wait(paging.version, min(paging.wait, MAX_WAIT_SECONDS))
        version = channel.version
        rows = await channel.history(self._chat(request), paging.limit, paging.before)
        return as_json({"messages": [self._shown(row) for row in rows], "version": version})

    def _shown(self, row: sa.Row[Any]) -> dict[str, Any]:
        message = self._bot.service(SignIn).with_link(Outgoing.model_validate_json(row.body))
        return {
            "id": row.id,
            "key": row.key,
            "at": datetime.fromtimestamp(row.at, UTC),
            "from_bot": row.sender is None,
            "sender": row.sender and local_id(row.sender),
            "name": (self._workspace.person_of(row.sender) or local_id(row.sender)) if row.sender else "照办",
            "text": message.text,
            "files": [link(file) for file in message.files],
            "buttons": message.buttons,
        }

    async def _download(self, request: web.Request) -> web.StreamResponse:
        sha256 = request.match_info["sha256"]
        if await self._store.read(lambda connection: is_only_in_trash(connection, sha256)):
            raise Refused("这份报表已经删除了。", "gone")
        return web.FileResponse(self._bot.files.path(sha256), headers=attachment(request.match_info["name"]))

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
