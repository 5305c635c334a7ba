"""The first start after a restore: tells those who are being asked, and holds back what may have been sent."""

from collections import Counter
from functools import partial

import sqlalchemy as sa
from aiohttp import web
from pydantic import BaseModel

from bot import tables
from bot.api.common import as_json
from bot.api.routing import CALLER, route
from bot.bot import Bot
from bot.channels.base import Incoming, Outgoing
from bot.doorman.admissions import stored_entries
from bot.inbox import Response
from bot.outbox import ACK
from bot.service import Service
from engine import journal
from engine.core.restoring import asks_to_go_on
from engine.engine import RunListener
from engine.events import Asked, Notice, Reminded
from engine.plan import Origin
from engine.restores import HOW_TO_SETTLE, RETRY_SECONDS, SETTLED, Restore, last_restore, restores
from engine.run import Hold, Run
from engine.store import Tx
from engine.tables import nodes
from scheduler.rules.tables import rules
from scheduler.tables import schedules
from skills.addresses import channel_of

RESEND = "补发"
MAX_NAMED = 30

_HELD_BACK = "从备份恢复，可能已经发过"
_rows = tables.outbox


class Settled(BaseModel):
    text: str


class Aftermath(Service, RunListener):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._engine = bot.engine
        bot.engine.listeners.append(self)
        bot.commands.append(self._command)

    def take_up(self, tx: Tx, *, again: bool = False) -> None:
        """Before any alarm rings, any node is heard or any message goes. `again` after a start beside the original."""
        restore = self._engine.rules.restore
        if restore is None or (restore.resumed_at is not None and not again):
            return
        # On a machine whose clock is behind, what the backup holds must still count as older.
        resumed_at = max(tx.now, restore.taken_at)
        tx.sql.execute(sa.update(restores).values(resumed_at=resumed_at, settled_at=None))
        runs = list(self._engine.records.open.values())
        self._hold_back(tx, restore, {run.id for run in runs if run.open_holds})
        for run in runs:
            for hold in run.open_holds:
                self._warn(tx, restore, run, hold)
        self._engine.take_up_restored(tx, resumed_at - restore.taken_at)
        text = f"{self._headline(restore)}，那之后的记录不在里面。"
        text += f"当时有 {len(runs)} 个任务没办完，再办之前都会先问人。" if runs else ""
        journal.record(tx, None, "backup.restored", "workspace", text)
        self._engine.alert(tx, "\n".join([text, *self._to_check(tx)]))

    def _to_check(self, tx: Tx) -> list[str]:
        """Nothing here knows what has been taken away since the backup, so the admins get all that is in force."""
        access = self._engine.access
        in_force = {
            "管理员和审批人": [name for name, each in access.workspace.contacts.items() if each.role != "member"],
            "在聊天里加入的人和群": [
                each.name or each.label for each in stored_entries(tx.sql).values() if each.state == "admitted"
            ],
            "节点": list(tx.sql.scalars(sa.select(nodes.c.name))),
            "麦克风": list(tx.sql.scalars(sa.select(tables.listeners.c.node))),
            "定时任务的编号": list(map(str, tx.sql.scalars(sa.select(schedules.c.id).filter_by(state="active")))),
            "规则": list(tx.sql.scalars(sa.select(rules.c.name))),
        }
        return [
            "这一台接手以后，原来的那一台就不要再开了，否则定时任务和规则会办两遍。",
            f"别的系统可能把办过的再发一遍，所以 {RETRY_SECONDS // 3600} 小时内，不带 time 的事件和带 Idempotency-Key "
            f"的请求也会先问人。{HOW_TO_SETTLE}",
            "下面是现在生效的，其中可能有备份之后已经移除、停用或者取消的，请核对：",
            *(
                f"· {kind}：{'、'.join(names[:MAX_NAMED])}" + (f" 等 {len(names)} 个" if names[MAX_NAMED:] else "")
                for kind, names in in_force.items()
                if names
            ),
        ]

    def notice(self, tx: Tx, run: Run, notice: Notice) -> None:
        restore = self._engine.rules.restore
        # A reminder may go to approvers who were not asked before.
        if restore and isinstance(notice, Asked | Reminded) and restore.doubts(run) and not asks_to_go_on(notice.hold):
            self._warn(tx, restore, run, notice.hold)

    def _headline(self, restore: Restore) -> str:
        return restore.headline(self._engine.access.workspace)

    def _warn(self, tx: Tx, restore: Restore, run: Run, hold: Hold) -> None:
        """A yes to any question lets the run go on, so whoever is asked must know."""
        cards = self._bot.cards
        for chat in sorted(cards.chats_of(tx, hold.id)):
            code = cards.code_for(tx, hold.id)
            text = f"{self._headline(restore)}，编号 {code} 的那件事在那之后可能已经办过了。请先核实，否则会做两遍。"
            if hold.kind == "approval":
                text += f"\n还没办，就在原来的卡片上点“批准”，或者回复“批准 {code}”；办过了就回复“拒绝 {code}”。"
            self._bot.outbox.post(tx, Outgoing(chat=chat, text=text), run=run.id)

    def _hold_back(self, tx: Tx, restore: Restore, asking: set[str]) -> None:
        """A step's messages go once its run is told to go on, and others when their chat asks for them.

        Open questions must go out, and a web chat's history was restored with the rest.
        """
        held: Counter[str] = Counter()
        for row in tx.sql.execute(sa.select(_rows).where(_rows.c.state.in_(("pending", "sending")))).all():
            this = _rows.c.id == row.id
            # A web chat knows a message by its id, which SQLite would give out again after a delete.
            if row.tag == ACK and channel_of(row.chat) != "web":
                tx.sql.execute(sa.delete(_rows).where(this))
            elif row.tag and row.tag.startswith("post:"):
                tx.sql.execute(sa.update(_rows).where(this).values(state="dead", error=_HELD_BACK + "，等发起人确认"))
            elif channel_of(row.chat) == "web" or Outgoing.model_validate_json(row.body).closes:
                continue
            elif row.run in asking:
                tx.sql.execute(sa.update(_rows).where(this).values(state="pending", unanswered=1))
            else:
                tx.sql.execute(sa.update(_rows).where(this).values(state="dead", error=_HELD_BACK))
                held[row.chat] += 1
        for chat, count in held.items():
            how = "@我并" if self._bot.outbox.needs_mention(chat) else ""
            text = f"{self._headline(restore)}。当时有 {count} 条消息正要发到这里，可能已经发过了，我没有再发。"
            self._bot.outbox.post(tx, Outgoing(chat=chat, text=f"{text}没收到的话，请{how}回复“{RESEND}”。"))

    def _command(self, message: Incoming, origin: Origin) -> Response | None:
        work = {RESEND: self._resend, SETTLED: self._settle_by_chat}.get(message.text.strip(" \n“”。！!"))
        return partial(work, message.chat, origin.person) if work and self._engine.rules.restore else None

    def _settle_by_chat(self, chat: str, person: str | None, tx: Tx) -> None:
        text = self._settle(person, tx) if self._engine.access.is_admin(person) else "这要管理员来说。"
        self._bot.outbox.post(tx, Outgoing(chat=chat, text=text))

    @route("POST", "/api/restore/settle", answer=Settled)
    async def _settle_by_api(self, request: web.Request) -> web.Response:
        """Says that no program will repeat what it sent before the restore, so that new work no longer asks."""
        return as_json(Settled(text=await self._engine.store.write(partial(self._settle, request[CALLER].person))))

    def _settle(self, person: str | None, tx: Tx) -> str:
        if self._engine.rules.restore is None:
            return "这个工作区没有从备份恢复过，不用确认。"
        tx.sql.execute(sa.update(restores).values(settled_at=tx.now))
        self._engine.rules.restore = last_restore(tx.sql)
        journal.record(tx, person, "backup.settled", "workspace")
        return "好的，之后来的事件和请求照常直接办。已经在问的那些，还请逐个答复。"

    def _resend(self, chat: str, person: str | None, tx: Tx) -> None:
        if self._bot.outbox.revive_where(tx, chat=chat, error=_HELD_BACK):
            journal.record(tx, person, "messages.resent", chat)
        else:
            self._bot.outbox.post(tx, Outgoing(chat=chat, text="这里没有等着补发的消息。"))
