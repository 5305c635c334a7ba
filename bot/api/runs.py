"""Runs over HTTP."""

import sqlalchemy as sa
from aiohttp import web
from pydantic import BaseModel, Field, JsonValue
from pydantic_core import to_json
from typing_extensions import TypedDict

from bot import tables
from bot.api import views
from bot.api.common import MAX_WAIT_SECONDS, Body, Created, Name, Wait, as_json, json_response, web_chat
from bot.api.listing import RunFilter, RunPage, list_runs
from bot.api.routing import route
from bot.api.sight import Viewer
from bot.bot import Bot
from engine.events import Choice, Decided
from engine.plan import Origin, Plan, Refused
from engine.run import Run
from engine.store import Tx

MAX_REPLAYS = 200


class _Submission(Plan):
    sender: Name | None = None
    chat: str | None = Field(None, pattern=r"^[^\s\x00]{1,128}$")
    goal: str = Field("", max_length=2000)


class _Decision(Body):
    choice: Choice
    sender: Name | None = Field(None, description="Only the admin token may name one.")
    hold: str | None = None
    step: str | None = None
    params: dict[str, JsonValue] = {}


class _Looking(BaseModel):
    wait: Wait = 0
    detail: bool = False


class _Replay(Body):
    runs: list[str] = Field(min_length=1, max_length=MAX_REPLAYS)


class _Replayed(TypedDict):
    retried: list[str]
    refused: dict[str, str]


class RunApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._engine = bot.engine
        self._store = bot.engine.store

    def _origin(self, sender: str | None, chat: str | None = None, goal: str = "") -> Origin:
        people = self._bot.people
        chat = chat and web_chat(people.workspace, chat)
        if sender is None:
            return Origin(chat=chat, text=goal)
        if not people.is_served(f"web:{sender}", chat):
            raise Refused(f"web:{sender} 不是联系人的账号，或者这个群还没有启用。", "forbidden")
        return people.origin(f"web:{sender}", chat, goal)

    @route("POST", "/api/runs", who="token", body=_Submission, answer=Created)
    async def _submit(self, request: web.Request) -> web.Response:
        """Starts a plan. With an Idempotency-Key header, a repeat gives the same run."""
        plan = _Submission.model_validate_json(await request.read())
        key = request.headers.get("Idempotency-Key", "").encode(errors="replace").decode()
        if len(key) > 200:
            raise Refused("Idempotency-Key 不能超过 200 个字符。")

        def acknowledge(run: Run) -> None:
            self._bot.replies.acknowledge(self._store.tx, run, "收到，正在办。")

        def submit(tx: Tx) -> str:
            if key and (known := tx.sql.scalar(sa.select(tables.run_keys.c.run).filter_by(key=key))):
                return str(known)
            origin = self._origin(plan.sender, plan.chat, plan.goal)
            if key and (restore := self._engine.rules.restore):  # The original may have known this key.
                origin = origin.model_copy(update={"happened_at": restore.first_sent(tx.now)})
            run = self._engine.submit(tx, plan, origin, acknowledge)
            if key:
                tx.sql.execute(sa.insert(tables.run_keys), {"key": key, "run": run.id})
            return run.id

        return as_json({"id": await self._store.write(submit)})

    @route("GET", "/api/runs", who="person", query=RunFilter, answer=RunPage)
    async def _list(self, request: web.Request) -> web.Response:
        """The runs that the caller may see, newest first."""
        wanted, viewer = RunFilter.model_validate(dict(request.query)), Viewer.of(request, self._engine)
        awaited = [] if viewer.is_admin else await self._store.write(lambda _: [run.id for run in viewer.awaited()])
        catalog = self._engine.catalog
        return as_json(await self._store.read(lambda sql: list_runs(sql, catalog, viewer, wanted, awaited)))

    @route("GET", "/api/runs/{id}", who="person", query=_Looking, answer=views.RunDetail)
    async def _look(self, request: web.Request) -> web.Response:
        """A run and its steps. `wait` returns early once it has ended or waits for a person."""
        looking, viewer = _Looking.model_validate(dict(request.query)), Viewer.of(request, self._engine)

        # Written out on the writer thread, the only one that may look inside a run.
        def show(run: Run) -> bytes:
            tx = self._store.tx
            sight = viewer.sight(tx, run)
            return to_json(
                views.detailed(self._bot, tx, run, viewer, sight) if looking.detail else views.view(run, sight)
            )

        return json_response(
            await self._engine.look(request.match_info["id"], show, min(looking.wait, MAX_WAIT_SECONDS))
        )

    @route("POST", "/api/runs/{id}/decisions", who="person", body=_Decision, answer=views.RunView)
    async def _decide(self, request: web.Request) -> web.Response:
        """Approves, rejects, retries, skips, undoes or cancels."""
        said, viewer = _Decision.model_validate_json(await request.read()), Viewer.of(request, self._engine)
        if said.sender and not viewer.has_token:
            raise Refused("只有管理员令牌可以指定 sender。", "forbidden")

        def decide(tx: Tx) -> bytes:
            run = self._engine.run(tx, request.match_info["id"])
            sight = viewer.sight(tx, run)
            if sight == "outline" and (said.params or said.choice == "approve"):
                raise Refused("这件事涉及有权限限制的内容，你在这里看不到，所以不能批准或修改。", "forbidden")
            person = self._origin(said.sender).person if said.sender else viewer.person
            self._engine.decide(tx, run.id, Decided(said.choice, person, said.hold, said.step, said.params))
            return to_json(views.view(run, sight if viewer.may_see(run, run.limits) else "outline"))

        return json_response(await self._store.write(decide))

    @route("POST", "/api/replays", who="person", body=_Replay, answer=_Replayed)
    async def _replay(self, request: web.Request) -> web.Response:
        """Retries the failed steps of many runs. A step whose effect is in doubt is never among them."""
        wanted, viewer = _Replay.model_validate_json(await request.read()), Viewer.of(request, self._engine)

        def replay(tx: Tx) -> _Replayed:
            outcome: _Replayed = {"retried": [], "refused": {}}
            for run_id in dict.fromkeys(wanted.runs):
                try:
                    viewer.sight(tx, self._engine.run(tx, run_id))
                    self._engine.decide(tx, run_id, Decided("retry", viewer.person))
                except Refused as refusal:
                    outcome["refused"][run_id] = str(refusal)
                else:
                    outcome["retried"].append(run_id)
            return outcome

        return as_json(await self._store.write(replay))
