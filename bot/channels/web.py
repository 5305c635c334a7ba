"""The web chat. Its messages are rows, which the page and the HTTP API read."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from bot import tables
from bot.channels.base import Attachment, Incoming, Outgoing, Receive, Unavailable, Undelivered
from engine.store import Store, Tx

_rows = tables.web_messages


class WebChannel:
    name = "web"
    hears_only_mentions = False
    is_connected = True

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = asyncio.Event()
        self.version = secrets.token_hex(4)
        """Changes whenever any web chat does."""

    async def listen(self, receive: Receive) -> None:
        """Messages come in through the HTTP API."""
        await asyncio.Event().wait()

    def split(self, message: Outgoing) -> list[Outgoing]:
        return [message]

    async def send(self, key: str, part: Outgoing) -> str:
        try:
            await self._store.write(lambda tx: self._close(tx, part) if part.closes else self._add(tx, key, None, part))
        except sa.exc.SQLAlchemyError:
            raise Undelivered("数据库写不进去", retry_after=1) from None
        return key

    async def download(self, attachment: Attachment) -> tuple[str, bytes]:
        raise Unavailable("这个文件没有上传成功，请再发一次。")

    def show(self, tx: Tx, message: Incoming) -> None:
        file = message.attachment and message.attachment.file
        shown = Outgoing(chat=message.chat, text=message.text, files=[file] if file else [])
        self._add(tx, f"in-{message.id}", message.sender, shown)

    def _add(self, tx: Tx, key: str, sender: str | None, part: Outgoing) -> None:
        row = {"chat": part.chat, "key": key, "card": part.card, "at": tx.now, "sender": sender}
        tx.sql.execute(tx.insert(_rows).on_conflict_do_nothing(), row | {"body": part.model_dump_json()})
        tx.after(self.announce)

    def _close(self, tx: Tx, part: Outgoing) -> None:
        for row in tx.sql.execute(sa.select(_rows).filter_by(card=part.closes)).all():
            closed = Outgoing.model_validate_json(row.body).model_copy(update={"text": part.text, "buttons": []})
            tx.sql.execute(sa.update(_rows).filter_by(id=row.id).values(body=closed.model_dump_json()))
        tx.after(self.announce)

    def announce(self) -> None:
        self.version = secrets.token_hex(4)
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait(self, version: str, seconds: float) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)

    async def history(self, chat: str, limit: int, before: int | None) -> list[sa.Row[Any]]:
        """The newest messages, oldest first."""
        query = sa.select(_rows).filter_by(chat=chat).order_by(_rows.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(_rows.c.id < before)
        return await self._store.read(lambda connection: list(connection.execute(query))[::-1])
