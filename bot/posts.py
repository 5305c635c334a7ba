"""`chat.post`, which succeeds when the platform has taken every message."""

from typing import Any

import sqlalchemy as sa

from bot import tables
from bot.channels.base import Outgoing
from bot.outbox import Outbox
from engine.engine import Engine
from engine.events import Outcome
from engine.run import Action, Run, StepRun
from engine.store import Tx
from skills.errors import Diagnosis
from skills.values import Receipt, Result


class Posts:
    def __init__(self, engine: Engine, outbox: Outbox) -> None:
        self._engine = engine
        self._outbox = outbox
        engine.local_skills["chat.post"] = self._start
        outbox.on_settled.append(self._settled)

    def _start(self, tx: Tx, run: Run, step: StepRun, action: Action) -> None:
        assert step.terms
        params = step.terms.params
        results = [Result.model_validate(each) for each in params.get("content") or ()]
        text = "\n\n".join(filter(None, [params.get("text"), *(result.text for result in results)]))
        files = [file for result in results for file in result.files]
        if not text and not files:
            self._engine.finish(
                tx, Outcome(action.id, "not_done", diagnosis=Diagnosis(code="empty", message="没有要发的内容。"))
            )
            return
        # A retry sends only what has not arrived.
        posted = {row.chat for row in self._rows(tx, run.id, step)}
        self._outbox.revive(tx, run.id, _tag(step))
        for chat in self._chats(step):
            if chat not in posted:
                self._outbox.post(tx, Outgoing(chat=chat, text=text, files=files), run=run.id, tag=_tag(step))
        self._check(tx, run, step)

    def _chats(self, step: StepRun) -> dict[str, str]:
        assert step.terms
        groups = self._engine.access.workspace.groups
        return {groups[name].chat: name for name in step.terms.params["to"] if name in groups}

    def _rows(self, tx: Tx, run_id: str, step: StepRun) -> list[sa.Row[Any]]:
        query = sa.select(tables.outbox).filter_by(run=run_id, tag=_tag(step))
        return list(tx.sql.execute(query.where(tables.outbox.c.chat.in_(self._chats(step)))))

    def _settled(self, tx: Tx, row: sa.Row[Any], _: object) -> None:
        if row.tag and row.tag.startswith("post:"):
            run = self._engine.run(tx, row.run)
            for step in run.steps:
                if _tag(step) == row.tag and step.live:
                    self._check(tx, run, step)

    def _check(self, tx: Tx, run: Run, step: StepRun) -> None:
        rows, chats, action = self._rows(tx, run.id, step), self._chats(step), step.live
        if not action or any(row.state in ("pending", "sending") for row in rows):
            return
        dead = {chats[row.chat]: row.error for row in rows if row.state == "dead"}
        reached = "、".join(name for name in chats.values() if name not in dead)
        if dead:
            message = "；".join(f"没能发到{name}（{why}）" for name, why in dead.items()) + (
                f"；已发到{reached}。" if reached else "。"
            )
            outcome = Outcome(action.id, "failed", diagnosis=Diagnosis(code="undelivered", message=message))
        else:
            outcome = Outcome(action.id, "succeeded", Receipt(text=f"已发到：{reached}").model_dump(mode="json"))
        self._engine.finish(tx, outcome)


def _tag(step: StepRun) -> str:
    return f"post:{step.key}"
