"""Schedules on a real store and engine, with the clock in the test's hand."""

from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from engine.catalog import Catalog
from engine.database import open_database
from engine.engine import Engine
from engine.events import Decided, Outcome
from engine.plan import Origin, Refused, Step
from engine.store import Store
from scheduler import tables
from scheduler.schedules.firing import Firing
from scheduler.schedules.schedule import Job, load
from scheduler.schedules.timetable import Timetable
from skills.builtin.signatures import SCHEDULE_APPROVE
from skills.context import Context
from skills.contract import skill
from skills.errors import Diagnosis
from skills.period import Period
from skills.values import Contact, Dataset, Result
from skills.workspace import Workspace

CONTACTS = {
    "王芳": {"accounts": ["web:wang"]},
    "李总": {"accounts": ["web:li"], "role": "approver"},
    "张总": {"accounts": ["web:zhang"], "role": "admin"},
}
WANG = Origin(person="王芳", account="web:wang", chat="web:@wang")


@skill("note", effect="once")
def note(ctx: Context, period: Period | None = None, content: Result | None = None) -> None: ...


@skill("export", effect="none")
def export(ctx: Context, dataset: Dataset | None = None) -> Result: ...


@skill("pay", risk="high")
def pay(ctx: Context, to: Contact, amount: int, period: Period | None = None) -> None: ...


class Office:
    def __init__(self, url, **settings):
        self._url = url
        self.settings = {"contacts": CONTACTS} | settings
        self.now = 0
        self.done, self.told, self.alerts, self.unfinished = [], [], [], []
        self.is_slow = self.is_broken = False
        self.caution = self.fault = ""

    def at(self, text):
        zone = ZoneInfo(self.settings.get("timezone", "Asia/Shanghai"))
        return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()

    async def start(self):
        database = open_database(self._url)
        if database.name == "sqlite":  # No test here cuts the power, and a year has thousands of commits.
            sa.event.listen(database, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
        self.store = Store(database)
        assert await self.store.try_open()
        catalog = Catalog([note.spec, export.spec, pay.spec, SCHEDULE_APPROVE])
        self.engine = engine = Engine(self.store, Workspace.model_validate(self.settings), catalog)
        engine.local_skills |= {"note": self._act, "pay": self._act, "export": self._export}
        engine._alarms._arm = lambda *_: None  # Its alarms go by the real clock.
        engine.listeners.append(self)
        self.store.caches.append(self)
        self.timetable = Timetable(engine)
        self.firing = Firing(engine, self.timetable, self)
        await self.write(self.timetable.recount)

    async def restart(self):
        await self.store.close()
        await self.start()

    def load(self, tx):
        self.engine.load(tx)

    def flush(self, tx):
        self.engine.records.flush(tx)

    def _act(self, tx, run, step, action):
        if self.is_broken:
            self.engine.finish(tx, Outcome(action.id, "not_done", diagnosis=Diagnosis(code="down", message="坏了")))
            return
        tx.after(lambda: self.done.append((run.origin.cause, run.origin.due_at, step.terms.params)))
        if self.is_slow:
            self.unfinished.append(action.id)
        else:
            self.engine.finish(tx, Outcome(action.id, "succeeded"))

    def _export(self, tx, run, step, action):
        self.engine.finish(tx, Outcome(action.id, "succeeded", {"text": "表", "caution": self.caution}))

    def tell(self, tx, schedule, text):
        self.told.append((schedule.cause, text))

    def alert(self, tx, text):
        self.alerts.append(text)

    def notice(self, *_): ...

    started = notice

    def ended(self, *_):
        if self.fault:
            raise Refused(self.fault)

    def write(self, work):
        def on_our_clock(tx):
            tx.now = self.now
            return work(tx)

        return self.store.write(on_our_clock)

    async def tick(self, at=None):
        """Gives the time of the next alarm."""
        self.now = self.at(at) if isinstance(at, str) else at or self.now
        while (alarm := await self.write(self.firing.tick)) and alarm <= self.now:
            pass
        return alarm

    async def add(self, when, *steps, owner=WANG, **more):
        steps = [Step.model_validate(each) for each in steps or [{"id": "a", "skill": "note"}]]
        job = Job(
            timing=self.timetable.almanac.timing(when, self.now), steps=steps, description=when, owner=owner, **more
        )
        return await self.write(lambda tx: self.timetable.add(tx, job))

    def look(self, schedule):
        return self.write(lambda tx: load(tx.sql, schedule.id))

    def change(self, schedule, work):
        return self.write(lambda tx: work(tx, load(tx.sql, schedule.id)))

    def firings(self):
        return self.write(lambda tx: list(tx.sql.scalars(sa.select(tables.firings.c.state).order_by("due_at"))))

    def decide(self, choice, person="李总"):
        (run,) = self.engine.records.open.values()
        return self.write(lambda tx: self.engine.decide(tx, run.id, Decided(choice, person, run.open_holds[0].id)))
