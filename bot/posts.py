"""`chat.post` and `chat.remind`, which succeed when the platform has taken every message."""

from typing import Any

import sqlalchemy as sa

from bot import tables
from bot.channels.base import Outgoing
from bot.outbox import Outbox
from bot.people import People
from engine.engine import Engine
from engine.events import Outcome
from engine.run import Action, Run, StepRun
from engine.store import Tx
from scheduler.schedules.firing import lateness
from skills.addresses import direct_chat
from skills.builtin.signatures import CHAT_POST, CHAT_REMIND, HERE
from skills.errors import Diagnosis
from skills.values import Receipt, Result


class Posts:
    def __init__(self, engine: Engine, people: People, outbox: Outbox) -> None:
        self._engine = engine
        self._people = people
        self._outbox = outbox
        engine.local_skills[CHAT_POST.name] = engine.local_skills[CHAT_REMIND.name] = self._start
        outbox.on_settled.append(self._settled)

    def _start(self, tx: Tx, run: Run, step: StepRun, action: Action) -> None:
        assert step.terms
        params = step.terms.params
        results = [Result.model_validate(each) for each in params.get("content") or ()]
        text = "\n\n".join(filter(None, [params.get("text"), *(result.text for result in results)]))
        files = [file for result in results for file in result.files]
        targets = self._targets(run, step)
        unreachable = [name for name, chat in targets.items() if chat is None]
        if unreachable or not (text or files):
            why = f"在聊天里找不到{'、'.join(unreachable)}。" if unreachable else "没有要发的内容。"
            self._engine.finish(tx, Outcome(action.id, "not_done", diagnosis=Diagnosis(code="no_post", message=why)))
            return
        if step.plan.skill == CHAT_REMIND.name:
            asker = "" if params["who"] == ["我"] else f"{run.origin.person or '管理员'}让我"
            text = f"{asker}提醒：{text}"
        text = lateness(self._people.workspace, run) + text
        mentions = [run.origin.account] if "我" in targets and run.origin.account else []
        # A retry sends only what has not arrived.
        posted = {row.chat for row in self._rows(tx, run, step)}
        self._outbox.revive(tx, run.id, _tag(step))
        for chat in self._chats(run, step).keys() - posted:
            self._outbox.post(
                tx, Outgoing(chat=chat, text=text, files=files, mentions=mentions), run=run.id, tag=_tag(step)
            )
        self._check(tx, run, step)

    def _targets(self, run: Run, step: StepRun) -> dict[str, str | None]:
        """The chat for each name. A person is reminded 1:1."""
        assert step.terms
        workspace, origin = self._engine.access.workspace, run.origin
        here = origin.chat or (direct_chat(origin.account) if origin.account else None)
        if step.plan.skill == CHAT_POST.name:
            return {
                name: group.chat if (group := workspace.groups.get(name)) else None for name in step.terms.params["to"]
            }
        names = workspace.receivers(step.terms.params["who"])
        return {
            name: here if name in HERE else next(iter(self._people.direct_chats([name], here)), None) for name in names
        }

    def _chats(self, run: Run, step: StepRun) -> dict[str, str]:
        return {chat: "这里" if name in HERE else name for name, chat in self._targets(run, step).items() if chat}

    def _rows(self, tx: Tx, run: Run, step: StepRun) -> list[sa.Row[Any]]:
        query = sa.select(tables.outbox).filter_by(run=run.id, tag=_tag(step))
        return list(tx.sql.execute(query.where(tables.outbox.c.chat.in_(self._chats(run, step)))))

    def _settled(self, tx: Tx, row: sa.Row[Any], _: object) -> None:
        if row.tag and row.tag.startswith("post:"):
            run = self._engine.run(tx, row.run)
            for step in run.steps:
                if _tag(step) == row.tag and step.live:
                    self._check(tx, run, step)

    def _check(self, tx: Tx, run: Run, step: StepRun) -> None:
        rows, chats, action = self._rows(tx, run, step), self._chats(run, step), step.live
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
