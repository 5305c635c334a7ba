"""Rules and their verdicts. An admin sees every rule, and anyone else their own."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa
from aiohttp import web

from bot.api.common import as_json
from bot.api.routing import CALLER, route
from bot.api.sight import Viewer
from bot.rules import views
from bot.rules.events_api import VIEWED, event_view, number_in
from engine import tables as engine_tables
from engine import versions
from engine.clock import zoned
from engine.engine import Engine
from engine.plan import Refused
from scheduler.rules import lanes, recording, tables
from scheduler.rules.book import sent_rule
from scheduler.rules.pipeline import Pipeline
from scheduler.rules.rule import Rule
from scheduler.rules.tally import Kind
from scheduler.rules.throttle import cap_of
from scheduler.rules.verdict import Outcome

MAX_DIFFERENCES = 200

_verdicts, _actions, _runs = tables.verdicts, tables.actions, engine_tables.runs
_VERDICTS = (
    VIEWED.add_columns(*_verdicts.c["rule", "version", "outcome", "detail", "confidence", "inputs"])
    .add_columns(_actions.c.state, _actions.c.run, _actions.c.detail.label("why"), _runs.c.state.label("run_state"))
    .select_from(_verdicts)
    .join(tables.events, tables.events.c.id == _verdicts.c.event)
    .outerjoin(_actions, _actions.c.event == _verdicts.c.event)
    .outerjoin(_runs, _runs.c.id == _actions.c.run)
    .order_by(_verdicts.c.event.desc())
)
_COUNTS = sa.select(*tables.counts.c["rule", "kind", "total", "last_at"])
_NOTHING_YET = dict.fromkeys(get_args(Kind), 0)


class RuleApi:
    def __init__(self, engine: Engine, pipeline: Pipeline) -> None:
        self._engine = engine
        self._access = engine.access
        self._pipeline = pipeline
        self._book = pipeline.book

    def _local(self, time: float) -> datetime:
        return zoned(self._access.workspace, time)

    def _is_shown(self, rule: Rule, person: str | None) -> bool:
        return rule.owner == person or self._access.is_admin(person)

    def _rule(self, request: web.Request) -> Rule:
        rule = self._book.get(request.match_info["name"])
        if not self._is_shown(rule, request[CALLER].person):
            raise Refused("只有规则的负责人和管理员能看。", "forbidden")
        return rule

    def _view(self, rule: Rule, counts: list[sa.Row[Any]]) -> views.RuleView:
        file = self._book.files.get(rule.name, "")
        alike = ("name", "source", "description", "when", "priority", "owner", "enabled", "version", "cooldown")
        return views.RuleView(
            **{name: getattr(rule, name) for name in alike},
            file=f"rules/{file}",
            cap=cap_of(rule, self._engine.catalog),
            counts=_NOTHING_YET | {row.kind: row.total for row in counts},
            last_matched_at=next((self._local(row.last_at) for row in counts if row.kind == "matched"), None),
            problem=self._book.problems.get(file),
        )

    @route("GET", "/api/rules", who="person", answer=views.RuleList)
    async def list_rules(self, request: web.Request) -> web.Response:
        """The rules in force with their counts. An admin also gets refused files, sources and backlogs."""
        person = request[CALLER].person

        def read(sql: sa.Connection) -> views.RuleList:
            counts = defaultdict(list)
            for row in sql.execute(_COUNTS):
                counts[row.rule].append(row)
            rules = sorted(self._book.rules.by_name.values(), key=lambda rule: (rule.source, rule.rank))
            shown = [self._view(rule, counts[rule.name]) for rule in rules if self._is_shown(rule, person)]
            if not self._access.is_admin(person):
                return views.RuleList(rules=shown, problems=[], sources=[], backlogs={})
            heard = {name: self._local(at) for name, at in recording.last_heard(sql).items()}
            names = sorted({*heard, *self._book.sources, *(rule.source for rule in rules)})
            return views.RuleList(
                rules=shown,
                problems=[views.Problem(file=f"rules/{file}", error=why) for file, why in self._book.problems.items()],
                sources=[views.SourceView(name=name, last_heard_at=heard.get(name)) for name in names],
                backlogs=lanes.backlogs(sql),
            )

        return as_json(await self._engine.store.read(read))

    @route("GET", "/api/rules/{name}", who="person", answer=views.RuleDetail)
    async def show(self, request: web.Request) -> web.Response:
        """One rule with its YAML text, its counts and its versions, newest first."""
        return await self._detail(self._rule(request))

    async def _detail(self, rule: Rule) -> web.Response:
        def read(sql: sa.Connection) -> views.RuleDetail:
            view = self._view(rule, list(sql.execute(_COUNTS.filter_by(rule=rule.name))))
            kept = [
                views.VersionView(number=each.number, at=self._local(each.at), person=each.person, text=each.text)
                for each in versions.history(sql, "rule", rule.name)
            ]
            return views.RuleDetail(**dict(view), text=rule.text, versions=kept)

        return as_json(await self._engine.store.read(read))

    @route("PUT", "/api/rules/{name}", body=views.RuleText, answer=views.RuleDetail)
    async def put(self, request: web.Request) -> web.Response:
        """Checks a rule, writes its file and puts it in force."""
        body, name = views.RuleText.model_validate_json(await request.read()), request.match_info["name"]
        rule = await asyncio.to_thread(sent_rule, body.text)
        if rule.name != name:
            raise Refused(f"规则里的 name 是「{rule.name}」，和地址里的不一样。", "invalid_rule")
        return await self._detail(await self._book.publish(body.text, request[CALLER].person, body.version))

    @route("DELETE", "/api/rules/{name}", who="person")
    async def delete(self, request: web.Request) -> web.Response:
        """Removes a rule's file. Its versions and verdicts stay, and its queued actions are dropped."""
        await self._book.remove(request.match_info["name"], request[CALLER].person)
        return as_json({})

    @route("GET", "/api/rules/{name}/verdicts", who="person", query=views.VerdictQuery, answer=views.Verdicts)
    async def verdicts(self, request: web.Request) -> web.Response:
        """A rule's verdicts, newest first, each with its event and its action."""
        rule, asked = self._rule(request), views.VerdictQuery.model_validate(dict(request.query))
        query = _VERDICTS.where(_verdicts.c.rule == rule.name, _verdicts.c.event < (asked.before or 2**63 - 1))
        if asked.outcome:
            query = query.where(_verdicts.c.outcome == asked.outcome)
        rows = await self._engine.store.read(lambda sql: sql.execute(query.limit(asked.limit)).all())
        viewer = Viewer.of(request, self._engine)
        verdicts = [self._verdict(row, viewer) for row in rows]
        return as_json(views.Verdicts(verdicts=verdicts, next=rows[-1].id if len(rows) == asked.limit else None))

    def _verdict(self, row: sa.Row[Any], viewer: Viewer) -> views.VerdictView:
        event = event_view(self._access.workspace, viewer, row)
        action = row.state and views.ActionView(
            state=row.state, run=row.run, run_state=row.run_state, detail=row.why or ""
        )
        return views.VerdictView(
            event=event,
            rule=row.rule,
            version=row.version,
            outcome=row.outcome,
            detail="" if event.is_hidden else row.detail,
            confidence=row.confidence,
            inputs={} if event.is_hidden else json.loads(row.inputs),
            action=action,
        )

    @route("POST", "/api/rules/{name}/verdicts/{number}", who="person", body=views.Judged)
    async def judge(self, request: web.Request) -> web.Response:
        """Answers a question that `text.judge` was unsure of, as its card would."""
        self._rule(request)
        body, number = views.Judged.model_validate_json(await request.read()), number_in(request)
        person = request[CALLER].person
        await self._engine.store.write(lambda tx: self._pipeline.judge.answer(tx, number, body.answer, person))
        return as_json({})

    @route("POST", "/api/rules/{name}/replay", body=views.ReplayBody, answer=views.Replay)
    async def replay(self, request: web.Request) -> web.Response:
        """Evaluates again, and acts on, the oldest events that a rule held back, erred on or was refused."""
        name, person = self._rule(request).name, request[CALLER].person
        body = views.ReplayBody.model_validate_json(await request.read() or b"{}")
        verdicts = await self._engine.store.write(
            lambda tx: self._pipeline.evaluator.replay(tx, name, tx.now - body.days * 86400, body.limit, person)
        )
        return as_json(views.Replay(events=len(verdicts), outcomes=Counter(each.outcome for each in verdicts)))

    @route("POST", "/api/rules/backtest", body=views.BacktestBody, answer=views.BacktestView)
    async def backtest(self, request: web.Request) -> web.Response:
        """Replays stored events against a changed rule, and shows what would differ. It does nothing."""
        body = views.BacktestBody.model_validate_json(await request.read())
        rule = await asyncio.to_thread(sent_rule, body.text)
        result = await self._pipeline.backtest(rule, time.time() - body.days * 86400, body.limit)
        # The counts alone, for one condition after another, would give the values away.
        if not Viewer.of(request, self._engine).may_receive(result.limits):
            raise Refused("这个来源的事件有权限限制，你不能用它回测。", "forbidden")
        different = [each for each in result.replayed if each.differs]
        outcomes = [each for each in get_args(Outcome) if each != "unmatched"]
        view = views.BacktestView(
            rule=rule.name,
            events=result.events,
            is_partial=result.is_partial,
            now={outcome: result.count(outcome, now=True) for outcome in outcomes},
            would={outcome: result.count(outcome) for outcome in outcomes},
            different=len(different),
            differences=[
                views.Difference(
                    number=each.number,
                    id=each.id,
                    object=each.object,
                    time=self._local(each.time),
                    now=each.now,
                    would=each.would,
                )
                for each in different[-MAX_DIFFERENCES:]
            ],
        )
        return as_json(view)
