"""Workflows over HTTP."""

import time
from functools import partial
from typing import Any

from aiohttp import web
from pydantic import Field, JsonValue

from bot.api.common import Body, as_json
from bot.api.routing import CALLER, route
from bot.api.sight import Viewer
from bot.bot import Bot
from bot.editor.callers import callers_of
from bot.editor.checking import located, with_workflow, workflow_faults
from bot.editor.files import Publication, Text, base_of, refusing
from bot.editor.library import Library
from bot.editor.trial import Trial
from bot.service import Service
from bot.sources import as_known
from engine import causes, versions
from engine.loops import follow
from engine.plan import Origin, Plan, Refused, Step
from engine.workflows import workflow_in
from nlu.reading import Memory
from nlu.understander import MAX_LENGTH, Understander
from skills.builtin.signatures import UNSPOKEN

CALLERS_NAMED = 5


class Rollback(Body):
    version: int = Field(ge=1, lt=2**31)


class WorkflowTrial(Text):
    params: dict[str, JsonValue] = {}


class Sentence(Text):
    sentence: str = Field(min_length=1, max_length=MAX_LENGTH)


class Workflows(Service):
    def __init__(self, bot: Bot, library: Library) -> None:
        self._bot = bot
        self._engine = bot.engine
        self._store = bot.engine.store
        self._library = library

    async def run(self) -> None:
        await follow(self._library.folder, self._library.keep_hand_edits)

    @route("GET", "/api/workflows")
    async def list_workflows(self, request: web.Request) -> web.Response:
        """List the workflows, with the fault of any file that is broken."""
        entries = await self._library.entries()
        latest = await self._store.read(
            lambda sql: {name: versions.history(sql, "workflow", name, 1) for name in entries}
        )
        listed = []
        for name, entry in sorted(entries.items()):
            workflow = entry.workflow or self._engine.catalog.workflows.get(name)
            shown: dict[str, Any] = {"name": name, "file": entry.path.name, "error": entry.error or None}
            shown |= {"version": latest[name][0].number, "at": latest[name][0].at} if latest[name] else {}
            if workflow:
                shown |= workflow.spec.model_dump(include={"description", "says"})
                shown["skills"] = [step.skill for step in workflow.steps]
            listed.append(shown)
        return as_json({"workflows": listed})

    @route("GET", "/api/workflows/{name}")
    async def open_workflow(self, request: web.Request) -> web.Response:
        """Give a workflow's text, and the `base` that publishing a change to it needs."""
        name = request.match_info["name"]
        entry = await self._library.entry(name)
        return as_json({"name": name, "file": entry.path.name, "text": entry.text, "base": base_of(entry.text)})

    @route("PUT", "/api/workflows/{name}", body=Publication)
    async def publish(self, request: web.Request) -> web.Response:
        """Publish a version, unless the gate refuses it or the file has changed since `base`."""
        return await self._publish(request, Publication.model_validate_json(await request.read()))

    async def _publish(self, request: web.Request, publication: Publication) -> web.Response:
        with refusing():
            number = await self._library.publish(request.match_info["name"], publication, request[CALLER].person)
        return as_json({"version": number, "base": base_of(publication.text)})

    @route("DELETE", "/api/workflows/{name}")
    async def remove(self, request: web.Request) -> web.Response:
        """Delete a workflow's file and keep its versions, unless a workflow, a rule or a schedule calls it."""
        name = request.match_info["name"]
        await self._library.entry(name)
        if callers := await self._store.read(partial(callers_of, self._bot, name)):
            more = f"等 {len(callers)} 处" if len(callers) > CALLERS_NAMED else ""
            raise Refused(f"还不能删：{'、'.join(callers[:CALLERS_NAMED])}{more}在用它。请先改掉或删掉。", "conflict")
        await self._library.remove(name, request[CALLER].person)
        return as_json({})

    @route("GET", "/api/workflows/{name}/versions")
    async def list_versions(self, request: web.Request) -> web.Response:
        """List a workflow's versions, newest first."""
        await self._library.keep_hand_edits()
        history = await self._store.read(lambda sql: versions.history(sql, "workflow", request.match_info["name"]))
        return as_json({"versions": history})

    @route("POST", "/api/workflows/{name}/rollback", body=Rollback)
    async def roll_back(self, request: web.Request) -> web.Response:
        """Publish an earlier version again, as a new one."""
        name, number = request.match_info["name"], Rollback.model_validate_json(await request.read()).version
        kept = await self._store.read(lambda sql: versions.find(sql, "workflow", name, number))
        if kept is None:
            raise Refused(f"{name} 没有第 {number} 版。", "not_found")
        entry = (await self._library.entries()).get(name)
        base = base_of(entry.text) if entry else None
        return await self._publish(request, Publication(text=kept.text, base=base))

    @route("POST", "/api/editor/workflows/check", body=Text)
    async def check(self, request: web.Request) -> web.Response:
        """Take a workflow's text through the gate, and give each fault with its step."""
        body = Text.model_validate_json(await request.read())
        check = partial(workflow_faults, self._engine.gate, request[CALLER].person)
        return as_json({"faults": await located(body, workflow_in, check, self._store)})

    @route("POST", "/api/editor/workflows/trial", body=WorkflowTrial)
    async def dry_run(self, request: web.Request) -> web.Response:
        """Show what a workflow's text would do. Steps that only read are carried out, and no others."""
        body = WorkflowTrial.model_validate_json(await request.read())
        workflow = await body.read(workflow_in)
        spec = workflow.spec
        origin = Origin(person=request[CALLER].person, text=f"试运行「{spec.title}」", cause=causes.TRIAL + spec.name)
        trial = Trial(
            self._engine, with_workflow(self._engine.gate, workflow), origin, Viewer.of(request, self._engine)
        )
        steps = await trial.of(Plan(steps=[Step(id="call", skill=spec.name, params=body.params)]))
        for step in steps:
            step.id = step.id.removeprefix("call/")
        return as_json({"steps": steps})

    @route("POST", "/api/editor/workflows/sentence", body=Sentence)
    async def try_sentence(self, request: web.Request) -> web.Response:
        """Say how a sentence would be read once a workflow's text is published. Nothing runs."""
        body, bot = Sentence.model_validate_json(await request.read()), self._bot
        workflow = await body.read(workflow_in)
        specs, workspace = with_workflow(self._engine.gate, workflow).catalog.specs, bot.people.workspace

        def read(_: Understander) -> dict[str, Any]:
            spoken = [spec for spec in specs.values() if spec.name not in UNSPOKEN]
            ear, now = Understander(as_known(workspace, bot.sources.learned, None), spoken), time.time()
            speaker = bot.ears.speaker(request[CALLER])
            reading = ear.read(body.sentence, now=workspace.local_time(now), memory=Memory(), speaker=speaker)
            return {
                "decision": reading.decision,
                "starts": any(step.skill == workflow.name for step in reading.steps),
                "plan": ear.describe(reading.steps),
                "reply": reading.text,
            }

        return as_json(await bot.ears.use(read))
