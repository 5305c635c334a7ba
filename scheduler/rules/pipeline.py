"""Puts the stages together around an engine."""

import asyncio

from engine import causes, events
from engine.engine import Engine, RunListener
from engine.loops import Loop, follow
from engine.run import Run
from engine.store import Tx
from scheduler.rules.acting import AccountOf, Actor
from scheduler.rules.backtest import Backtest, backtest
from scheduler.rules.book import Book
from scheduler.rules.evaluating import Evaluator
from scheduler.rules.judging import Asker, Judge
from scheduler.rules.lanes import Lanes
from scheduler.rules.recording import Recorder, unevaluated
from scheduler.rules.rule import Rule
from scheduler.rules.settings import RulesSettings
from scheduler.rules.tally import Tally

RECHECK_SECONDS = 1


class Pipeline(RunListener):
    def __init__(
        self, engine: Engine, book: Book, tally: Tally, settings: RulesSettings, asker: Asker, account_of: AccountOf
    ) -> None:
        self._engine = engine
        self._rechecking = Loop("rechecking")
        self._seen: tuple[object, object] = (None, None)
        self.book = book
        self.tally = tally
        self.recorder = Recorder(engine.store, settings)
        self.lanes = Lanes(engine, self.tally)
        self.evaluator = Evaluator(engine, self.book, self.recorder, self.lanes)
        self.judge = Judge(engine, self.book, self.evaluator, self.lanes, self.tally, settings.judging, asker)
        self.actor = Actor(engine, self.book, self.lanes, self.tally, settings.acting, account_of)
        self.book.on_changed = self.judge.reopen
        engine.listeners.append(self)

    async def start(self) -> None:
        await self.book.start()
        self.recorder.note_backlog(await self._engine.store.read(unevaluated))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.recorder.run())
            await self._recheck()  # The nodes have brought their skills by now.
            tasks.create_task(follow(self.book.folder, self._reload))
            for loop, step in (
                (self._rechecking, self._recheck),
                (self.evaluator.loop, self.evaluator.step),
                (self.lanes.judging, self.judge.step),
                (self.lanes.acting, self.actor.step),
            ):
                tasks.create_task(loop.run(step))

    async def backtest(self, rule: Rule, since: float, limit: int) -> Backtest:
        engine, rules = self._engine, self.book.rules
        return await engine.store.read(lambda sql: backtest(sql, engine, rules, rule, since, limit))

    async def _reload(self) -> None:
        await self.book.refresh()
        self._rechecking.wake()

    async def _recheck(self) -> float | None:
        """A refused file is tried again when the skills or the people change."""
        seen = (self._engine.catalog.specs, self._engine.access.workspace)
        if any(old is not new for old, new in zip(self._seen, seen, strict=True)):
            await self.book.refresh()
            self._seen = seen
        return RECHECK_SECONDS if self.book.problems else None

    def notice(self, tx: Tx, run: Run, notice: events.Notice) -> None:
        if isinstance(notice, events.Ended):
            if run.origin.cause.startswith(causes.RULE):
                tx.after(self.lanes.acting.wake)
            elif run.origin.cause.startswith(causes.JUDGE):
                tx.after(self.lanes.judging.wake)
