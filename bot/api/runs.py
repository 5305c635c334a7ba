"""Runs over HTTP."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from aiohttp import web
from pydantic import BaseModel, Field, JsonValue
from pydantic_core import to_json

from bot import tables
from bot.api.common import MAX_WAIT_SECONDS, Body, Name, Wait, as_json, json_response, web_chat
from bot.bot import Bot
from engine.events import Choice, Decided
from engine.plan import Origin, Plan, Refused
from engine.records import list_runs, read_audit
from engine.run import Run, StepRun
from engine.states import RunState
from engine.store import Tx


class _Submission(Plan):
    sender: Name | None = None
    chat: str | None = Field(None, pattern=r"^[^\s\x00]{1,128}$")
    goal: str = Field("", max_length=2000)


class _Decision(Body):
    choice: Choice
    sender: Name | None = None
    hold: str | None = None
    step: str | None = None
    params: dict[str, JsonValue] = {}


class _Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    before: str | None = Field(None, pattern=r"^[0-9a-f]+$")
    state: RunState | None = None


class _Looking(BaseModel):
    wait: Wait = 0
    detail: bool = False


def _summary(run: Run) -> dict[str, Any]:
    origin, created_at = run.origin, datetime.fromtimestamp(run.created_at, UTC)
    return {
        "id": run.id,
        "state": run.state,
        "person": origin.person,
        "chat": origin.chat,
        "text": origin.text,
        "created_at": created_at,
    }


def _step(step: StepRun) -> dict[str, Any]:
    last_try = step.last_try
    shown = {
        "id": step.id,
        "skill": step.plan.skill,
        "state": step.state,
        "node": last_try and last_try.node,
        "output": step.output,
    }
    if step.diagnosis:
        shown |= {"error": step.diagnosis, "in_doubt": step.doubt}
    if (action := step.live) and action.progress:
        shown["progress"] = action.progress
    return shown


def _view(run: Run) -> dict[str, Any]:
    holds = [{"id": hold.id, "kind": hold.kind, "steps": hold.steps, "lines": hold.lines} for hold in run.open_holds]
    return _summary(run) | {"reason": run.reason, "steps": [_step(step) for step in run.steps], "holds": holds}


class RunApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._engine = bot.engine
        self._store = bot.engine.store

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/runs", self._submit),
            web.get("/api/runs", self._list),
            web.get("/api/runs/{id}", self._look),
            web.post("/api/runs/{id}/decisions", self._decide),
        ]

    def _origin(self, sender: str | None, chat: str | None = None, goal: str = "") -> Origin:
        people = self._bot.people
        chat = chat and web_chat(people.workspace, chat)
        if sender is None:
            return Origin(chat=chat, text=goal)
        if not people.is_served(f"web:{sender}", chat):
            raise Refused(f"web:{sender} 不是联系人的账号，或者这个群还没有启用。", "forbidden")
        return people.origin(f"web:{sender}", chat, goal)

    async def _submit(self, request: web.Request) -> web.Response:
        plan = _Submission.model_validate_json(await request.read())
        key = request.headers.get("Idempotency-Key", "").encode(errors="replace").decode()
        if len(key) > 200:
            raise Refused("Idempotency-Key 不能超过 200 个字符。")

        def acknowledge(run: Run) -> None:
            self._bot.replies.acknowledge(self._store.tx, run, "收到，正在办。")

        def submit(tx: Tx) -> str:
            if key and (known := tx.sql.scalar(sa.select(tables.run_keys.c.run).filter_by(key=key))):
                return str(known)
            run = self._engine.submit(tx, plan, self._origin(plan.sender, plan.chat, plan.goal), acknowledge)
            if key:
                tx.sql.execute(sa.insert(tables.run_keys), {"key": key, "run": run.id})
            return run.id

        return as_json({"id": await self._store.write(submit)})

    async def _list(self, request: web.Request) -> web.Response:
        paging = _Paging.model_validate(dict(request.query))
        equal = {"state": paging.state} if paging.state else {}
        runs = await self._store.read(
            lambda connection: list_runs(connection, paging.limit + 1, paging.before, **equal)
        )
        more = runs[paging.limit - 1].id if len(runs) > paging.limit else None
        return as_json({"runs": [_summary(run) for run in runs[: paging.limit]], "next": more})

    async def _look(self, request: web.Request) -> web.Response:
        looking = _Looking.model_validate(dict(request.query))
        view: Callable[[Run], dict[str, Any]] = self._detailed if looking.detail else _view
        # Written out on the writer thread, the only one that may look inside a run.
        body = await self._engine.look(
            request.match_info["id"], lambda run: to_json(view(run)), min(looking.wait, MAX_WAIT_SECONDS)
        )
        return json_response(body)

    def _detailed(self, run: Run) -> dict[str, Any]:
        tx, shown = self._store.tx, _view(run)
        for each, step in zip(shown["steps"], run.steps, strict=True):
            each |= {"params": step.plan.params, "after": step.plan.after, "key": step.key, "actions": step.actions}
        self._engine.records.flush(tx)
        sent = tables.outbox
        messages = tx.sql.execute(
            sa.select(sent.c.chat, sent.c.state, sent.c.error).filter_by(run=run.id).order_by(sent.c.id)
        )
        return shown | {
            "opinion": run.opinion,
            "audit": read_audit(tx.sql, run.id),
            "messages": [row._asdict() for row in messages],
        }

    async def _decide(self, request: web.Request) -> web.Response:
        said, run_id = _Decision.model_validate_json(await request.read()), request.match_info["id"]

        def decide(tx: Tx) -> bytes:
            decision = Decided(said.choice, self._origin(said.sender).person, said.hold, said.step, said.params)
            return to_json(_view(self._engine.decide(tx, run_id, decision)))

        return json_response(await self._store.write(decide))
