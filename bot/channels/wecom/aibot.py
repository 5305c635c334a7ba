"""Sending as the AI bot: as a reply or on its own, and which way next when WeCom refuses one."""

import asyncio
import base64
import hashlib
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from bot.channels.base import NoAnswer
from bot.channels.parcels import Parcel
from bot.channels.wecom import refusals
from bot.channels.wecom.connection import Line
from bot.channels.wecom.refusals import Refused
from skills.addresses import is_direct, local_id

_CHUNK_BYTES = 512 * 1024
_UPLOADS_AT_ONCE = 2
_CHUNK_PATIENCE = 3
_FRESH_SECONDS = 300


@dataclass
class _Chat:
    unanswered: deque[tuple[str, float]] = field(default_factory=lambda: deque(maxlen=10))
    """The req_id and the time of each message that has had no reply."""
    latest: str | None = None


class AiBot:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._chats: dict[str, _Chat] = {}
        self._uploads = asyncio.Semaphore(_UPLOADS_AT_ONCE)

    def knows(self, chat: str) -> bool:
        """Whether the bot is known to be allowed there. It is, once someone in the chat has written to it."""
        return chat in self._chats

    def note_message(self, chat: str, req_id: str) -> None:
        known = self._chats.setdefault(chat, _Chat())
        known.unanswered.append((req_id, time.monotonic()))
        known.latest = req_id

    async def post(self, chat: str, body: dict[str, Any]) -> None:
        """A waiting message gets a reply, since WeCom may pass on no more while three of a person's have none."""
        known = self._chats.get(chat, _Chat())
        if known.unanswered and time.monotonic() - known.unanswered[-1][1] < _FRESH_SECONDS:
            waiting = known.unanswered[-1]
            replied = await self._reply(waiting[0], body)
            if waiting in known.unanswered:
                known.unanswered.remove(waiting)
            if replied:
                return
        address = {"chatid": local_id(chat), "chat_type": 1 if is_direct(chat) else 2}
        try:
            await self._line.connection.request("aibot_send_msg", address | body)
        except Refused as refused:
            if refused.retry_after is not None or not known.latest or not await self._reply(known.latest, body):
                raise
        self._chats.setdefault(chat, known)

    async def update(self, req_id: str, card: dict[str, Any]) -> None:
        body = {"response_type": "update_template_card", "template_card": card}
        await self._line.connection.request("aibot_respond_update_msg", body, req_id=req_id)

    async def upload(self, parcel: Parcel, kind: str) -> str:
        content = parcel.content
        starts = range(0, len(content), _CHUNK_BYTES)
        md5 = await asyncio.to_thread(lambda: hashlib.md5(content, usedforsecurity=False).hexdigest())
        announced = {"type": kind, "filename": parcel.name, "total_size": len(content), "total_chunks": len(starts)}
        async with self._uploads:
            request = self._line.connection.request
            try:
                started = await request("aibot_upload_media_init", announced | {"md5": md5})
                upload = {"upload_id": started["upload_id"]}
                for index, start in enumerate(starts):
                    data = base64.b64encode(content[start : start + _CHUNK_BYTES]).decode()
                    chunk = upload | {"chunk_index": index, "base64_data": data}
                    await request("aibot_upload_media_chunk", chunk, patience=_CHUNK_PATIENCE)
                return str((await request("aibot_upload_media_finish", upload, patience=_CHUNK_PATIENCE))["media_id"])
            except NoAnswer:
                raise refusals.upload_broke() from None

    async def _reply(self, req_id: str, body: dict[str, Any]) -> bool:
        """False if this req_id will never carry it."""
        try:
            await self._line.connection.request("aibot_respond_msg", body, req_id=req_id)
        except Refused as refused:
            if refused.retry_after is not None:
                raise
            return False
        return True
