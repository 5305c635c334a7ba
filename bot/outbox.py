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
from engine.files import FileStore
from engine.store import Store, Tx
from skills.addresses import account_of, channel_of, is_direct

MAX_TEXT = 6000
TRIES_IN_LINE = 6
STEP_ASIDE_SECONDS = 60
GIVE_UP_SECONDS = 86400

log = structlog.get_logger()
_rows = tables.outbox


class Outbox:
    def __init__(self, store: Store, files: FileStore, channels: dict[str, Channel]) -> None:
        self._store = store
        self._files = files
        self.channels = channels
        self.lanes = Lanes(self._send_next)
        self.on_settled: list[Callable[[Tx, sa.Row[Any], Undelivered | None], None]] = []
        """Called with a row and, if it is dead, the reason."""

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
            tx.sql.execute(sa.insert(_rows), row)
        tx.after(partial(self.lanes.nudge, message.chat))

    def merge(self, tx: Tx, message: Outgoing, tag: str, delay: float) -> None:
        """Adds a notice to one with this tag that is still waiting, so that several cost one message."""
        waiting = sa.select(_rows).filter_by(chat=message.chat, state="pending", tag=tag).where(_rows.c.due_at > tx.now)
        if row := tx.sql.execute(waiting.order_by(_rows.c.id.desc())).first():
            earlier = Outgoing.model_validate_json(row.body).text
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

    def revive(self, tx: Tx, run: str, tag: str) -> None:
        revived = sa.update(_rows).filter_by(run=run, tag=tag, state="dead")
        again = revived.values(state="pending", unanswered=0, created_at=tx.now, due_at=tx.now, error=None)
        for chat in tx.sql.scalars(again.returning(_rows.c.chat)):
            tx.after(partial(self.lanes.nudge, chat))

    async def _send_next(self, chat: str) -> bool:
        row = await self._store.write(partial(self._take, chat))
        if row is None:
            return False
        result = await self._try(row)
        while True:
            try:
                await self._store.write(partial(self._record, row, result))
            except sa.exc.SQLAlchemyError:
                await asyncio.sleep(1)  # Forgetting that it went would send it again.
            else:
                return True

    def _take(self, chat: str, tx: Tx) -> sa.Row[Any] | None:
        pending = sa.select(_rows).filter_by(state="pending", chat=chat)
        row = tx.sql.execute(pending.where(_rows.c.due_at <= tx.now).order_by(_rows.c.id).limit(1)).first()
        if row:
            tx.sql.execute(sa.update(_rows).filter_by(id=row.id).values(state="sending"))
        elif due_at := tx.sql.scalar(pending.with_only_columns(sa.func.min(_rows.c.due_at))):
            tx.after(lambda: asyncio.get_running_loop().call_later(due_at - time.time(), self.lanes.nudge, chat))
        return row

    async def _try(self, row: sa.Row[Any]) -> Undelivered | NoAnswer | str | None:
        """Gives what went wrong, or else the receipt."""
        part, channel = Outgoing.model_validate_json(row.body), self.channels.get(channel_of(row.chat))
        if channel is None:
            return Undelivered(f"zhaoban.toml 里没有配置 [{channel_of(row.chat)}]")
        if row.unanswered > 1:
            return Undelivered("发了两次，平台都没有回应")
        if row.unanswered and not part.closes:
            part = part.model_copy(update={"text": "【补发】" + part.text})
        tries = 0
        while True:
            try:
                return await channel.send(f"out-{row.id}", part)
            except Undelivered as problem:
                tries += 1
                if problem.retry_after is None or tries >= TRIES_IN_LINE:
                    return problem
                await asyncio.sleep(max(problem.retry_after, 0.1 * 2**tries))
            except NoAnswer as problem:
                return problem
            except Exception:
                log.exception("send_failed", outbox=row.id)
                return NoAnswer()

    def _record(self, row: sa.Row[Any], result: Undelivered | NoAnswer | str | None, tx: Tx) -> None:
        update = sa.update(_rows).filter_by(id=row.id)
        problem = result if isinstance(result, Undelivered) else None
        if isinstance(result, NoAnswer):
            tx.sql.execute(update.values(state="pending", unanswered=row.unanswered + 1))
        elif problem and problem.retry_after is not None and tx.now - row.created_at < GIVE_UP_SECONDS:
            tx.sql.execute(update.values(state="pending", due_at=tx.now + STEP_ASIDE_SECONDS, error=str(problem)))
        else:
            ending = {"state": "dead", "error": str(problem)} if problem else {"state": "delivered", "receipt": result}
            tx.sql.execute(update, ending)
            for callback in self.on_settled:
                callback(tx, row, problem)
