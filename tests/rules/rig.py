"""The three stages on a real store and engine, stepped by hand. Actions end when a test says so."""

import json

import sqlalchemy as sa

from engine.catalog import Catalog
from engine.engine import Engine
from engine.events import Outcome
from scheduler.rules import lanes, tables
from scheduler.rules.book import Book
from scheduler.rules.event import Event
from scheduler.rules.pipeline import Pipeline
from scheduler.rules.settings import RulesSettings
from scheduler.rules.tally import Tally
from skills.builtin.signatures import CHAT_POST
from skills.builtin.text import judge
from skills.context import Context
from skills.contract import skill
from skills.errors import Diagnosis
from skills.workspace import Workspace

COMPANY = {"contacts": {"王芳": {}, "李总": {}, "张总": {"role": "admin"}}, "groups": {"运营群": {"chat": "web:ops"}}}
NOTE = [{"skill": "note", "params": {"text": "${id}"}}]


@skill("note", effect="repeatable")
def note(ctx: Context, text: str) -> None:
    """记一笔"""


class Rig:
    def __init__(self, store, folder, **settings):
        self.store, self.folder = store, folder
        self.engine = Engine(store, Workspace.model_validate(COMPANY), Catalog([note.spec, CHAT_POST, judge.spec]))
        self.started, self.live, self.cards, self.alerts = [], {}, {}, []
        store.caches[:] = [self]
        self.engine.local_skills |= dict.fromkeys(self.engine.catalog.specs, self._start)
        self.engine.listeners.append(self)
        self.book = Book(self.engine, folder, {})
        self.pipeline = Pipeline(self.engine, self.book, Tally(), RulesSettings(**settings), self, lambda _: None)
        self._sent = 0

    def load(self, tx):
        self.engine.load(tx)

    def flush(self, tx):
        self.engine.records.flush(tx)

    def _start(self, tx, run, step, action):
        self.started.append(step.terms.params["text"])
        self.live[step.terms.params["text"]] = action.id

    def notice(self, tx, run, notice):
        pass

    def alert(self, tx, text):
        self.alerts.append(text)

    def ask(self, tx, rule, event, judgement):
        self.cards[event.number] = judgement.text

    def close(self, tx, event, footer):
        self.cards.pop(event, None)

    async def publish(self, name, when="true", person=None, **keys):
        rule = {"name": name, "source": "s", "when": when, "steps": NOTE} | keys
        return await self.book.publish(json.dumps(rule, ensure_ascii=False), person)

    def event(self, key=None, subject="o", time=None, **payload):
        self._sent += 1
        return Event("s", key or f"e{self._sent}", subject, payload, time)

    async def record(self, *events, at=None, evaluate=True):
        def record(tx):
            tx.now = at or tx.now
            return self.pipeline.recorder.record(tx, events, evaluate=evaluate)

        return await self.store.write(record)

    async def send(self, *events, at=None):
        await self.record(*events, at=at)
        await self.settle()

    async def settle(self):
        pipeline = self.pipeline
        for step in (pipeline.evaluator.step, pipeline.judge.step, pipeline.actor.step) * 2:
            while await step() == 0:
                pass

    async def finish(self, text, output=None, *, fails=False):
        diagnosis = Diagnosis(code="broken", message="坏了。") if fails else None
        outcome = Outcome(self.live.pop(text), "not_done" if fails else "succeeded", output, diagnosis)
        await self.store.write(lambda tx: self.engine.finish(tx, outcome))
        await self.settle()

    async def verdicts(self):
        query = sa.select(tables.verdicts.c.rule, tables.verdicts.c.outcome).order_by(tables.verdicts.c.event)
        return await self.store.read(lambda sql: [tuple(row) for row in sql.execute(query)])

    async def news(self, at=None):
        def take(tx):
            tx.now = at or tx.now
            return {(each.kind, each.count) for each in self.pipeline.tally.take_news(tx)[0]}

        return await self.store.write(take)

    def backlogs(self):
        return self.store.read(lanes.backlogs)
