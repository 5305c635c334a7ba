"""What the editor needs of rules beside their own routes: the file as it is on disk, faults by step, and a dry run."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from aiohttp import web
from pydantic import Field, JsonValue

from bot.api.common import as_json
from bot.api.routing import CALLER, route
from bot.api.sight import Viewer
from bot.bot import Bot
from bot.editor.checking import Fault, located, step_faults
from bot.editor.files import Publication, Text, base_of, check_unchanged, refusing
from bot.editor.trial import Trial
from bot.rules.service import Rules
from bot.service import Service
from engine import causes, journal, versions
from engine.documents import DocumentError, text_in
from engine.plan import Origin, Refused
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.book import Book
from scheduler.rules.event import Recorded, encoded, exact
from scheduler.rules.plans import check_rule, plan_of
from scheduler.rules.recording import RECORDED, recorded
from scheduler.rules.rule import Rule, rule_in
from scheduler.rules.verdict import RuleSet
from skills.values import portable_name

_AFTER_ALL = 2**62


class RuleTrial(Text):
    event: int | None = Field(None, ge=0, lt=_AFTER_ALL)
    """The number of a stored event. Without one, `object` and `payload` make one up."""
    object: str = Field("", max_length=200, pattern=r"^[^\x00]*$")
    payload: dict[str, JsonValue] = {}


class RuleEditing(Service):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._engine = bot.engine
        self._store = bot.engine.store

    @property
    def _book(self) -> Book:
        return self._bot.service(Rules).pipeline.book

    def _path(self, name: str) -> Path:
        return self._book.folder / self._book.files.get(name, portable_name(f"{name}.yaml"))

    def _on_disk(self, name: str) -> str | None:
        """Which is not what is in force, if someone has broken the file."""
        path = self._path(name)
        with refusing():
            return text_in(path) if path.exists() else None

    @route("GET", "/api/editor/rules/{name}")
    async def open_rule(self, request: web.Request) -> web.Response:
        """Give a rule's file as it is on disk, and the `base` that publishing a change to it needs."""
        name = request.match_info["name"]
        text = await asyncio.to_thread(self._on_disk, name)
        if text is None:
            raise Refused(f"没有叫「{name}」的规则。", "not_found")
        return as_json({"name": name, "text": text, "base": base_of(text)})

    @route("PUT", "/api/editor/rules/{name}", body=Publication)
    async def publish(self, request: web.Request) -> web.Response:
        """Publish a version of a rule, unless the gate refuses it or its file has changed since `base`."""
        name, body = request.match_info["name"], Publication.model_validate_json(await request.read())
        if (await body.read(rule_in)).name != name:
            raise Refused(f"这条规则叫「{name}」，名字不能改。要换名字，请新建一条。")
        book = self._book
        await book.refresh()
        current, old = book.rules.by_name.get(name), await asyncio.to_thread(self._on_disk, name)
        check_unchanged(name, old, body.base)
        replacing: int | None = current.version if current else 0
        if old is not None and (not current or old != current.text):
            await self._store.write(lambda tx: versions.keep(tx, "rule", name, old))
            replacing = None  # The book would protect this broken edit, but `base` shows that they have seen it.
        rule = await book.publish(body.text, request[CALLER].person, replacing)
        return as_json({"version": rule.version, "base": base_of(body.text)})

    @route("DELETE", "/api/editor/rules/{name}")
    async def remove(self, request: web.Request) -> web.Response:
        """Delete a rule, or a file that has never loaded."""
        name, person = request.match_info["name"], request[CALLER].person
        book, path = self._book, self._path(name)
        await book.refresh()
        if path.name in book.problems and path.name not in book.files.values():
            await self._discard(name, path, person)
        else:
            await book.remove(name, person)
        return as_json({})

    async def _discard(self, name: str, path: Path, person: str | None) -> None:
        """A file that has never been in force, and so has no version yet."""
        with refusing():
            text = await asyncio.to_thread(text_in, path)

        def record(tx: Tx) -> None:
            versions.keep(tx, "rule", name, text)
            journal.record(tx, person, "rule.removed", name)

        await self._store.write(record)
        await asyncio.to_thread(path.unlink, missing_ok=True)
        await self._book.refresh()

    @route("GET", "/api/editor/rules/{name}/versions")
    async def list_versions(self, request: web.Request) -> web.Response:
        """List a rule's versions, newest first."""
        await self._book.refresh()
        history = await self._store.read(lambda sql: versions.history(sql, "rule", request.match_info["name"]))
        return as_json({"versions": history})

    @route("POST", "/api/editor/rules/check", body=Text)
    async def check(self, request: web.Request) -> web.Response:
        """Take a rule's text through the gate as its owner, and give each fault with its step."""
        body = Text.model_validate_json(await request.read())
        return as_json(
            {"faults": await located(body, rule_in, partial(self._faults, request[CALLER].person), self._store)}
        )

    def _faults(self, person: str | None, rule: Rule) -> list[Fault]:
        rule = replace(rule, publisher=person)
        origin = Origin(person=rule.owner, author=person, limits=self._book.limits_of(rule))
        if faults := step_faults(self._engine.gate, rule.steps, origin):
            return faults
        try:
            check_rule(self._engine, rule, origin.limits)
        except DocumentError as error:
            return [Fault(str(error))]
        return []

    @route("POST", "/api/editor/rules/trial", body=RuleTrial)
    async def dry_run(self, request: web.Request) -> web.Response:
        """Show the verdict on one event, and what a rule's steps would do. Only steps that read are carried out."""
        body, person = RuleTrial.model_validate_json(await request.read()), request[CALLER].person
        rule, access = replace(await body.read(rule_in), enabled=True), self._engine.access
        event = await self._store.read(partial(self._event, rule, body))
        viewer = Viewer.of(request, self._engine)
        if not viewer.may_receive(event.limits):
            raise Refused("这条事件有权限限制，你不能查看。", "forbidden")
        rules = RuleSet([*self._book.rules.by_name.values(), rule])
        verdict = await self._store.read(lambda sql: rules.verdict(sql, access, event))
        origin = Origin(
            person=person,
            text=f"试运行「{rule.name}」",
            cause=causes.TRIAL + rule.name,
            due_at=event.recorded_at,
            limits=event.limits,
        )
        steps = await Trial(self._engine, self._engine.gate, origin, viewer).of(plan_of(self._engine, rule, [event]))
        judged = verdict and {"rule": verdict.rule.name, "outcome": verdict.outcome, "detail": verdict.detail}
        return as_json({"verdict": judged, "steps": steps})

    def _event(self, rule: Rule, body: RuleTrial, sql: sa.Connection) -> Recorded:
        if body.event is None:
            now, payload = time.time(), encoded(exact(body.payload))
            return Recorded(
                _AFTER_ALL, rule.source, "trial", body.object, now, now, True, self._book.limits_of(rule), payload
            )
        events = tables.events.c
        if row := sql.execute(RECORDED.where(events.id == body.event, events.source == rule.source)).first():
            return recorded(row)
        raise Refused("没有这条事件。", "not_found")
