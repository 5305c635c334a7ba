"""Messages on their way out: in order for each chat, retried, and delivered only when the platform says so."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa
import structlog

from bot import tables
from bot.channels.base import Channel, NoAnswer, Outgoing, Undelivered
from bot.lanes import Lanes
from engine.database import DiskFull
from engine.files import FileStore
from engine.store import Store, Tx
from skills.addresses import account_of, channel_of, is_direct

MAX_TEXT = 6000
TRIES_IN_LINE = 6
STEP_ASIDE_SECONDS = 60
GIVE_UP_SECONDS = 86400
ACK, ALERT = "ack", "alert"

log = structlog.get_logger()
_rows = tables.outbox

# Every message runs these, and building a statement costs more than running it.
_ADD = sa.insert(_rows)
_IN_HAND = sa.select(_rows).filter_by(state="sending", chat=sa.bindparam("to"))
_PENDING = sa.select(_rows.c.id).filter_by(state="pending", chat=sa.bindparam("to"))
_FIRST_DUE = _PENDING.where(_rows.c.due_at <= sa.bindparam("now")).order_by(_rows.c.id).limit(1).scalar_subquery()
_TAKE = sa.update(_rows).filter_by(id=_FIRST_DUE).values(state="sending").returning(_rows)
_NEXT_DUE_AT = _PENDING.with_only_columns(sa.func.min(_rows.c.due_at))
_RECORD = sa.update(_rows).filter_by(id=sa.bindparam("row"), state="sending")

Verdict = Undelivered | NoAnswer | str | None
"""What went wrong, or else the receipt."""


class Outbox:
    def __init__(self, store: Store, files: FileStore, channels: dict[str, Channel]) -> None:
        self._store = store
        self._files = files
        self.channels = channels
        self.lanes = Lanes(self._send_next)
        self.on_settled: list[Callable[[Tx, sa.Row[Any], Undelivered | None], None]] = []
        """Called with a row and, if it is dead, the reason."""
        self.before_send: list[Callable[[Outgoing], Outgoing]] = []
        """Each may fill in what must never be stored, such as a sign-in link."""

    def resume(self, tx: Tx) -> None:
        # The last coordinator died with these in flight.
        tx.sql.execute(
            sa.update(_rows).filter_by(state="sending").values(state="pending", unanswered=_rows.c.unanswered + 1)
        )
        for chat in tx.sql.scalars(sa.select(_rows.c.chat).filter_by(state="pending").distinct()):
            tx.after(partial(self.lanes.nudge, chat))

    def post(
        self,
        tx: Tx,
        message: Outgoing,
        *,
        run: str | None = None,
        tag: str | None = None,
        delay: float = 0,
        fallback: str | None = None,
    ) -> None:
        """`fallback` is a chat that may see the message, for when its own cannot be reached."""
        if len(message.text) > MAX_TEXT:
            whole = self._files.put(message.text.encode("utf-8-sig"), "完整内容.txt")
            text = message.text[: MAX_TEXT - 100] + "\n……\n太长了，完整内容见附件。"
            message = message.model_copy(update={"text": text, "files": [*message.files, whole]})
        channel = self.channels.get(channel_of(message.chat))
        common = {
            "chat": message.chat,
            "state": "pending",
            "unanswered": 0,
            "run": run,
            "tag": tag,
            "fallback": fallback,
        }
        mentions = [each for each in message.mentions if channel_of(each) == channel_of(message.chat)]
        message = message.model_copy(update={"mentions": [] if is_direct(message.chat) else mentions})
        common["account"] = account_of(message.chat) if is_direct(message.chat) else next(iter(mentions), None)
        for part in channel.split(message) if channel else [message]:
            row = common | {"body": part.model_dump_json(), "created_at": tx.now, "due_at": tx.now + delay}
            tx.sql.execute(_ADD, row)
        tx.after(partial(self._nudge_at, tx.now + delay, message.chat))

    def merge(self, tx: Tx, message: Outgoing, tag: str, delay: float) -> None:
        """Adds a notice to one with this tag that is still waiting, so that several cost one message."""
        waiting = sa.select(_rows).filter_by(chat=message.chat, state="pending", tag=tag).where(_rows.c.due_at > tx.now)
        if row := tx.sql.execute(waiting.order_by(_rows.c.id.desc())).first():
            earlier = Outgoing.model_validate_json(row.body).text
            if f"\n{message.text}\n" in f"\n{earlier}\n":
                return
            if len(earlier) + len(message.text) < MAX_TEXT // 2:
                tx.sql.execute(sa.delete(_rows).filter_by(id=row.id))
                message, delay = message.model_copy(update={"text": f"{earlier}\n{message.text}"}), row.due_at - tx.now
        self.post(tx, message, tag=tag, delay=delay)

    def needs_mention(self, chat: str) -> bool:
        channel = self.channels.get(channel_of(chat))
        return channel is not None and channel.hears_only_mentions and not is_direct(chat)

    def withdraw(self, tx: Tx, run: str, tag: str) -> None:
        """Drops a message that has not gone yet."""
        tx.sql.execute(sa.delete(_rows).filter_by(run=run, tag=tag, state="pending"))

    def put_last(self, tx: Tx, chat: str, run: str) -> None:
        """Moves what this run still has to say in the chat behind everything else that waits there."""
        lifted = tx.sql.execute(sa.delete(_rows).filter_by(chat=chat, run=run, state="pending").returning(_rows))
        for row in sorted(lifted.mappings().all(), key=lambda row: row["id"]):
            tx.sql.execute(_ADD, {name: value for name, value in row.items() if name != "id"})

    def revive(self, tx: Tx, run: str, tag: str) -> None:
        self.revive_where(tx, run=run, tag=tag)

    def revive_where(self, tx: Tx, **which: str) -> bool:
        """Sends dead messages again, and says whether there were any."""
        revived = sa.update(_rows).filter_by(state="dead", **which)
        again = revived.values(state="pending", unanswered=0, created_at=tx.now, due_at=tx.now, error=None)
        chats = set(tx.sql.scalars(again.returning(_rows.c.chat)))
        for chat in chats:
            tx.after(partial(self.lanes.nudge, chat))
        return bool(chats)

    def _nudge_at(self, at: float, chat: str) -> None:
        asyncio.get_running_loop().call_later(at - time.time(), self.lanes.nudge, chat)

    async def _send_next(self, chat: str) -> bool:
        row = await self._advance(chat)
        while row:
            row = await self._advance(chat, (row, await self._try(row)))
        return False

    async def _advance(self, chat: str, tried: tuple[sa.Row[Any], Verdict] | None = None) -> sa.Row[Any] | None:
        """Records the last send and takes the next message, in one commit."""
        has_failed = False

        def advance(tx: Tx) -> sa.Row[Any] | None:
            if tried:
                self._record(tx, *tried)
            # A commit that reported failure may have taken one.
            in_hand = tx.sql.execute(_IN_HAND, {"to": chat}).first() if has_failed else None
            return in_hand or self._take(tx, chat)

        while True:
            try:
                return await self._store.write(advance)
            except (sa.exc.SQLAlchemyError, DiskFull):
                has_failed = True
                await asyncio.sleep(1)  # Forgetting that it went would send it again.

    def _take(self, tx: Tx, chat: str) -> sa.Row[Any] | None:
        row = tx.sql.execute(_TAKE, {"to": chat, "now": tx.now}).first()
        if row is None and (due_at := tx.sql.scalar(_NEXT_DUE_AT, {"to": chat})):
            tx.after(partial(self._nudge_at, due_at, chat))
        return row

    async def _try(self, row: sa.Row[Any]) -> Verdict:
        part, channel = Outgoing.model_validate_json(row.body), self.channels.get(channel_of(row.chat))
        if channel is None:
            return Undelivered(f"zhaoban.toml 里没有配置 [{channel_of(row.chat)}]")
        if row.unanswered > 1:
            return Undelivered("发了两次，平台都没有回应")
        if row.unanswered and not part.closes:
            part = part.model_copy(update={"text": "【补发】" + part.text})
        for fill_in in self.before_send:
            part = fill_in(part)
        tries = 0
        while True:
            try:
                return await channel.send(f"out-{row.id}", part)
            except Undelivered as problem:
                tries += 1
                if problem.retry_after is None or tries >= TRIES_IN_LINE:
                    return problem
                if not await self._wait_in_line(row, max(problem.retry_after, 0.1 * 2**tries)):
                    return problem
            except NoAnswer as problem:
                return problem
            except Exception:
                log.exception("send_failed", outbox=row.id)
                return NoAnswer()

    async def _wait_in_line(self, row: sa.Row[Any], seconds: float) -> bool:
        """Meanwhile it is on record as not sent, so a restart does not take it for a send that got no answer."""

        async def move(was: str, state: str) -> bool:
            # SQLite may give the id of a withdrawn message to the next one.
            change = sa.update(_rows).filter_by(id=row.id, body=row.body, state=was).values(state=state)
            return bool(await self._store.write(lambda tx: tx.sql.execute(change).rowcount))

        try:
            await move("sending", "pending")
            await asyncio.sleep(seconds)
            return await move("pending", "sending")  # Unless it has been withdrawn.
        except sa.exc.SQLAlchemyError:
            return False

    def _record(self, tx: Tx, row: sa.Row[Any], verdict: Verdict) -> None:
        problem = verdict if isinstance(verdict, Undelivered) else None
        change: dict[str, object]
        if isinstance(verdict, NoAnswer):
            change = {"state": "pending", "unanswered": row.unanswered + 1}
        elif problem and problem.retry_after is not None and tx.now - row.created_at < GIVE_UP_SECONDS:
            change = {"state": "pending", "due_at": tx.now + STEP_ASIDE_SECONDS, "error": str(problem)}
        elif problem:
            change = {"state": "dead", "error": str(problem)}
        else:
            change = {"state": "delivered", "receipt": verdict}
        if not tx.sql.execute(_RECORD, {"row": row.id, **change}).rowcount:
            return  # A commit that reported failure has gone through.
        tx.after(partial(log.debug, "message_tried", outbox=row.id, run=row.run, state=change["state"]))
        if change["state"] != "pending":
            for callback in self.on_settled:
                callback(tx, row, problem)
        elif row.tag == ACK and tx.sql.scalar(sa.select(sa.func.max(_rows.c.id)).filter_by(run=row.run)) > row.id:
            tx.sql.execute(sa.delete(_rows).filter_by(id=row.id))  # It must not come after the result.
