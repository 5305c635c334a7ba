"""Store, acknowledge, then work: each message is handled once, in its sender's order, also after a crash."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa
import structlog

from bot import tables
from bot.channels.base import Incoming, Outgoing
from bot.lanes import Lanes
from bot.outbox import Outbox
from engine.database import DiskFull
from engine.plan import Origin, Refused
from engine.restores import REDELIVERY_SECONDS
from engine.run import Run
from engine.store import Store, Tx
from engine.tables import Words
from skills.addresses import channel_of

LOOK_BACK = 50

log = structlog.get_logger()

_APOLOGY = "抱歉，处理这条消息时我这边出了错，什么都没有执行。请再说一次；如果还不行，请管理员看看日志。"

_rows = tables.inbox
# Every message runs these, and building a statement costs more than running it.
_ACCEPT = sa.text(
    "INSERT INTO inbox (chat, message, sender, body, received_at, is_done)"
    " VALUES (:chat, :message, :sender, :body, :now, FALSE) ON CONFLICT DO NOTHING RETURNING id"
).bindparams(*(sa.bindparam(name, type_=Words) for name in ("chat", "message", "sender")))
_IS_DONE = sa.select(_rows.c.is_done).filter_by(id=sa.bindparam("row"))
_UPDATE = sa.update(_rows).filter_by(id=sa.bindparam("row"))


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
        self._waiting: defaultdict[tuple[str, str], dict[int, tuple[Incoming, float]]] = defaultdict(dict)
        self.lanes = Lanes(self._handle_next)

    def resume(self, tx: Tx, **which: str) -> None:
        for row in tx.sql.execute(sa.select(_rows).filter_by(is_done=False, **which).order_by(_rows.c.id)):
            tx.after(partial(self._line_up, row.id, Incoming.model_validate_json(row.body), row.received_at))

    async def receive(self, message: Incoming) -> None:
        await self._store.write(lambda tx: self.accept(tx, message))

    def accept(self, tx: Tx, message: Incoming) -> bool:
        """False for a message that has come before. Raises `Refused` while the disk is full."""
        if not message.click:  # A click moves on work that was accepted before.
            self._store.check_room()
        row = {"chat": message.chat, "message": message.id, "sender": message.sender, "body": message.model_dump_json()}
        row_id = tx.sql.scalar(_ACCEPT, {**row, "now": tx.now})
        if row_id is None:
            self.resume(tx, chat=message.chat, message=message.id)  # Its first commit may have reported failure.
        else:
            tx.after(partial(self._line_up, row_id, message, tx.now))
        return row_id is not None

    def _line_up(self, row_id: int, message: Incoming, received_at: float) -> None:
        self._waiting[message.chat, message.sender][row_id] = message, received_at
        self.lanes.nudge((message.chat, message.sender))

    async def _handle_next(self, lane: tuple[str, str]) -> bool:
        if not self._waiting[lane]:
            del self._waiting[lane]
            return False
        row_id, (message, received_at) = next(iter(self._waiting[lane].items()))
        finish = partial(self._finish, row_id, message, received_at)
        log.debug("message_taken", inbox=row_id, chat=message.chat)
        try:
            response = await self._handler(message, received_at)
            await self._store.write(partial(finish, response))
        except Overtaken:
            return True
        except (sa.exc.OperationalError, DiskFull):
            raise  # The database is in trouble and not the message, which keeps its place.
        except Exception:
            log.exception("message_failed", inbox=row_id)
            apology = Outgoing(chat=message.chat, text=_APOLOGY)
            await self._store.write(partial(finish, lambda tx: self._outbox.post(tx, apology)))
        del self._waiting[lane][row_id]
        return True

    def _finish(self, row_id: int, message: Incoming, received_at: float, response: Response, tx: Tx) -> None:
        if tx.sql.scalar(_IS_DONE, {"row": row_id}):
            # A commit that reported failure has gone through, and its answer is waiting.
            tx.after(partial(self._outbox.lanes.nudge, message.chat))
        else:
            tx.asked_at = min(received_at, message.sent_at or received_at)
            if not message.sent_at and channel_of(message.chat) != "web":
                tx.first_sent = received_at - REDELIVERY_SECONDS
            try:
                handled = response(tx) or Handled()
            finally:
                tx.asked_at = tx.first_sent = None
            tx.sql.execute(_UPDATE, {"row": row_id, "is_done": True, "reading": handled.reading, "run": handled.run})


def has_moved_on(tx: Tx, origin: Origin, run: Run) -> bool:
    """Whether the sender has said anything since that was neither about this run nor a control."""
    said = sa.select(_rows.c.run, _rows.c.reading, _rows.c.received_at, _rows.c.is_done)
    said = said.filter_by(chat=origin.chat, sender=origin.account).order_by(_rows.c.id.desc()).limit(LOOK_BACK)
    for row in tx.sql.execute(said).all():
        if row.is_done and not json.loads(row.reading or "{}").get("control"):
            return bool(row.run != run.id and row.received_at > run.created_at)
    return False


def last_spoke_at(tx: Tx, origin: Origin) -> float:
    """Before the message at hand."""
    said = sa.select(_rows.c.received_at).filter_by(chat=origin.chat, sender=origin.account, is_done=True)
    return tx.sql.scalar(said.order_by(_rows.c.id.desc()).limit(1)) or 0.0


def has_spoken_in(tx: Tx, chat: str, accounts: list[str]) -> bool:
    """The platforms do not tell a bot who is in a group, so this is all that we know of it."""
    spoken = sa.select(_rows.c.id).filter_by(chat=chat).where(_rows.c.sender.in_(accounts))
    return tx.sql.scalar(spoken.limit(1)) is not None
