"""Store, acknowledge, then work: each message is handled once, in its sender's order, also after a crash."""

from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa
import structlog

from bot import tables
from bot.channels.base import Incoming, Outgoing
from bot.lanes import Lanes
from bot.outbox import Outbox
from engine.plan import Refused
from engine.store import Store, Tx

log = structlog.get_logger()

_APOLOGY = "抱歉，处理这条消息时我这边出了错，什么都没有执行。请再说一次；如果还不行，请管理员看看日志。"


class Overtaken(Refused):
    """A response found things changed since its message was read, so the message is read again."""

    def __init__(self) -> None:
        super().__init__("overtaken")


@dataclass(frozen=True)
class Handled:
    """What the inbox row keeps of it."""

    reading: str | None = None
    run: str | None = None


Response = Callable[[Tx], Handled | None]
Handler = Callable[[Incoming, float], Awaitable[Response]]
"""Thinks about a message received at that time, changing nothing, and gives the unit of work that answers it."""


class Inbox:
    def __init__(self, store: Store, outbox: Outbox, handler: Handler) -> None:
        self._store = store
        self._outbox = outbox
        self._handler = handler
        self._waiting: defaultdict[tuple[str, str], deque[tuple[int, Incoming, float]]] = defaultdict(deque)
        self.lanes = Lanes(self._handle_next)

    def resume(self, tx: Tx) -> None:
        for row in tx.sql.execute(sa.select(tables.inbox).filter_by(is_done=False).order_by(tables.inbox.c.id)):
            tx.after(partial(self._line_up, row.id, Incoming.model_validate_json(row.body), row.received_at))

    async def receive(self, message: Incoming) -> None:
        await self._store.write(lambda tx: self.accept(tx, message))

    def accept(self, tx: Tx, message: Incoming) -> bool:
        """False for a message that has come before."""
        row = {"chat": message.chat, "message": message.id, "sender": message.sender, "body": message.model_dump_json()}
        insert = tx.insert(tables.inbox).on_conflict_do_nothing().returning(tables.inbox.c.id)
        row_id = tx.sql.scalar(insert, row | {"received_at": tx.now, "is_done": False})
        if row_id is not None:
            tx.after(partial(self._line_up, row_id, message, tx.now))
        return row_id is not None

    def _line_up(self, row_id: int, message: Incoming, received_at: float) -> None:
        self._waiting[message.chat, message.sender].append((row_id, message, received_at))
        self.lanes.nudge((message.chat, message.sender))

    async def _handle_next(self, lane: tuple[str, str]) -> bool:
        if not self._waiting[lane]:
            del self._waiting[lane]
            return False
        row_id, message, received_at = self._waiting[lane][0]
        try:
            response = await self._handler(message, received_at)
            await self._store.write(partial(self._finish, row_id, response))
        except Overtaken:
            return True
        except sa.exc.OperationalError:
            raise  # The database is in trouble and not the message, which keeps its place.
        except Exception:
            log.exception("message_failed", inbox=row_id)
            apology = Outgoing(chat=message.chat, text=_APOLOGY)
            await self._store.write(partial(self._finish, row_id, lambda tx: self._outbox.post(tx, apology)))
        self._waiting[lane].popleft()
        return True

    def _finish(self, row_id: int, response: Response, tx: Tx) -> None:
        # A commit that reported failure may have gone through.
        if not tx.sql.scalar(sa.select(tables.inbox.c.is_done).filter_by(id=row_id)):
            handled = response(tx) or Handled()
            done = sa.update(tables.inbox).filter_by(id=row_id)
            tx.sql.execute(done.values(is_done=True, reading=handled.reading, run=handled.run))


def has_spoken_in(tx: Tx, chat: str, accounts: list[str]) -> bool:
    """The platforms do not tell a bot who is in a group, so this is all that we know of it."""
    spoken = sa.select(tables.inbox.c.id).filter_by(chat=chat).where(tables.inbox.c.sender.in_(accounts))
    return tx.sql.scalar(spoken.limit(1)) is not None
