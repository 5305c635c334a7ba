"""A platform may never deliver a message again, so one that cannot be stored is kept, and its sender is told."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from bot.channels.base import Incoming, NoAnswer, Outgoing, Receive, Undelivered

STORE_AGAIN_SECONDS = 1.0
TRIES = 600
_SILENT_TRIES = 3

_DELAYED = "我这边暂时存不下消息，你刚才说的还没有开始办。恢复后会接着办；10 分钟后还没有回音，请再发一次。"
_LOST = "我这边一直存不下消息，你刚才的 {count} 条都没有办。请管理员看看磁盘和数据库，恢复后再发一次。"

log = structlog.get_logger()

_Lane = tuple[str, str, bool]


class NotStored(Exception):
    """The message is kept in memory, and tried again."""


class Keeper:
    def __init__(
        self, receive: Receive, send: Callable[[Outgoing], Awaitable[object]], tasks: asyncio.TaskGroup
    ) -> None:
        """`send` goes straight to the platform, since the outbox needs the database too."""
        self._receive = receive
        self._send = send
        self._tasks = tasks
        self._kept: dict[_Lane, dict[str, Incoming]] = {}

    async def store(self, message: Incoming) -> None:
        """Raises `NotStored`. No message overtakes a kept one of its sender's."""
        lane = (message.chat, message.sender, bool(message.click))  # A full disk still takes clicks.
        if next(iter(self._kept.get(lane, ())), message.id) == message.id:
            try:
                await self._receive(message)
            except Exception:
                log.exception("message_not_stored", chat=message.chat, message=message.id)
            else:
                self._kept.get(lane, {}).pop(message.id, None)
                return
        if lane not in self._kept:
            self._kept[lane] = {}
            self._tasks.create_task(self._keep(lane, message))
        self._kept[lane][message.id] = message
        raise NotStored

    async def _keep(self, lane: _Lane, first: Incoming) -> None:
        kept = self._kept[lane]
        for tries in range(1, TRIES + 1):
            await asyncio.sleep(STORE_AGAIN_SECONDS)
            with suppress(Exception):  # The first was logged.
                while message := next(iter(kept.values()), None):
                    await self._receive(message)
                    kept.pop(message.id, None)
            if not kept:
                break
            if tries == _SILENT_TRIES:
                await self._tell(first, _DELAYED)
        del self._kept[lane]
        if kept:
            log.error("messages_lost", chat=first.chat, messages=list(kept))
            await self._tell(first, _LOST.format(count=len(kept)))

    async def _tell(self, message: Incoming, text: str) -> None:
        try:
            await self._send(Outgoing(chat=message.chat, text=text, mentions=[message.sender]))
        except (Undelivered, NoAnswer) as error:
            log.warning("sender_not_told", chat=message.chat, reason=str(error))
