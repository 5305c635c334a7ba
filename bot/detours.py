"""Where a message goes when its platform will not take it: to the requester 1:1, by mail, and to the admin."""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from bot import tables
from bot.channels.base import Outgoing, OverQuota, Undelivered
from bot.channels.parcels import read_ticket
from bot.outbox import ACK, ALERT, Outbox
from engine import causes
from engine.engine import Engine
from engine.plan import Origin, Plan, Refused, Step
from engine.store import Tx
from skills.addresses import account_of, is_direct
from skills.values import File

MAX_MAILED_FILES = 5


class Detours:
    def __init__(self, engine: Engine, outbox: Outbox) -> None:
        self._engine = engine
        self._outbox = outbox
        outbox.on_settled.append(self._settled)

    def _settled(self, tx: Tx, row: sa.Row[Any], problem: Undelivered | None) -> None:
        if problem is None or row.tag == ACK:
            return
        part = Outgoing.model_validate_json(row.body)
        if part.closes:
            return
        if isinstance(problem, OverQuota):
            self._mail(tx, row, [part, *self._siblings(tx, row, str(problem))])
            return
        workspace = self._engine.access.workspace
        name = workspace.person_of(account_of(row.chat)) if is_direct(row.chat) else workspace.group_of(row.chat)
        failure = f"没能发{'给' if is_direct(row.chat) else '到'}{name or row.chat}"
        if row.fallback and (part.text or _whole_files([part])):
            text = f"这条消息{failure}（{problem}），改发给你：\n{part.text}"
            self._outbox.post(tx, Outgoing(chat=row.fallback, text=text, files=_whole_files([part])), run=row.run)
        if row.tag != ALERT:
            self._engine.alert(tx, f"有消息{failure}：{problem}")

    def _siblings(self, tx: Tx, row: sa.Row[Any], reason: str) -> list[Outgoing]:
        """The other parts of the same message, which then go in the same mail."""
        same = {"chat": row.chat, "run": row.run, "tag": row.tag, "account": row.account, "created_at": row.created_at}
        give_up = sa.update(tables.outbox).filter_by(state="pending", **same).values(state="dead", error=reason)
        rows = tx.sql.execute(give_up.returning(tables.outbox.c.id, tables.outbox.c.body)) if row.account else ()
        parts = (Outgoing.model_validate_json(body) for _, body in sorted(rows))
        return [part for part in parts if not part.closes]

    def _mail(self, tx: Tx, row: sa.Row[Any], parts: list[Outgoing]) -> None:
        engine = self._engine
        workspace = engine.access.workspace
        person = workspace.person_of(row.account or "")
        if person is None or not workspace.contacts[person].email:
            return
        text = "\n".join(part.text for part in parts if part.text)
        files = [file.model_dump() for file in _whole_files(parts)][:MAX_MAILED_FILES]
        if row.run and not engine.access.may_receive(person, engine.run(tx, row.run).limits):
            text, files = "内容有权限限制，不能用邮件发给你。请找管理员。", []
        step = Step(
            id="mail",
            skill="mail.send",
            params={
                "to": [person],
                "subject": "照办的消息",
                "text": f"聊天平台本月的额度用完了，所以改用邮件：\n\n{text}",
            },
            expressions={"content": json.dumps([{"text": "", "files": files}], ensure_ascii=False)},
        )
        with suppress(Refused):
            plan = Plan(steps=[step], on_failure="stop", unattended=True, deadline=86400)
            engine.submit(tx, plan, Origin(text="改用邮件发消息", cause=causes.ERRAND))


def _whole_files(parts: list[Outgoing]) -> list[File]:
    """A large file was split into a part for each volume, and the first of them stands for it."""
    return [whole for part in parts for whole, number in map(read_ticket, part.files) if number == 0]
