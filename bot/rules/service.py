"""Events and rules as a part of the coordinator, and what its other parts use of them."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from aiohttp import web

from bot.api.routing import routes_of
from bot.bot import Bot
from bot.cards import Answer
from bot.rules.api import RuleApi
from bot.rules.events_api import EventApi
from bot.rules.folders import Folder
from bot.rules.telling import HOLD, YES, Teller
from bot.rules.webhooks import Webhooks
from bot.service import Service
from engine.plan import Origin
from engine.store import Tx
from scheduler.rules import lanes, recording
from scheduler.rules.backtest import MAX_BACKTESTED, Backtest
from scheduler.rules.book import Book
from scheduler.rules.event import Event
from scheduler.rules.pipeline import Pipeline
from scheduler.rules.rule import Rule
from scheduler.rules.settings import RulesSettings, Source
from scheduler.rules.tally import Tally


class Rules(Service):
    def __init__(self, bot: Bot, workspace: Path, settings: RulesSettings, sources: dict[str, Source]) -> None:
        self._engine = engine = bot.engine
        book, tally = Book(engine, workspace / "rules", sources), Tally()
        self._teller = teller = Teller(bot, book, tally)
        self.sources = sources
        self.pipeline = pipeline = Pipeline(engine, book, tally, settings, teller, teller.account_of)
        self._folders = [
            Folder(engine, bot.files, pipeline.recorder, name, source, workspace / source.folder)
            for name, source in sources.items()
            if source.folder
        ]
        bot.notice_filters.append(teller.passes)
        bot.deciders[HOLD] = self._decide

    def routes(self) -> list[web.RouteDef]:
        return routes_of(
            Webhooks(self._engine.access, self.pipeline.recorder, self.sources),
            RuleApi(self._engine, self.pipeline),
            EventApi(self._engine),
        )

    async def start(self) -> None:
        await self.pipeline.start()

    async def run(self) -> None:
        await asyncio.gather(
            self.pipeline.run(),
            self.pipeline.tally.loop.run(self._teller.step),
            *(each.run() for each in self._folders),
        )

    def backlogs(self, tx: Tx) -> dict[str, int]:
        return lanes.backlogs(tx.sql)

    @property
    def rules(self) -> Mapping[str, Rule]:
        """Those in force, by name. Replaced, never changed."""
        return self.pipeline.book.rules.by_name

    def record(self, tx: Tx, events: Sequence[Event], *, evaluate: bool = True) -> list[bool]:
        """For each event, whether it was new. Without `evaluate` they are only history."""
        return self.pipeline.recorder.record(tx, events, evaluate=evaluate)

    async def publish(self, text: str, person: str | None) -> Rule:
        """It is in force on return. Raises `Refused`."""
        return await self.pipeline.book.publish(text, person)

    async def remove(self, name: str, person: str | None) -> None:
        await self.pipeline.book.remove(name, person)

    async def backtest(self, rule: Rule, since: float, limit: int = MAX_BACKTESTED) -> Backtest:
        """Over the newest `limit` events of its source, as far as they happened since then."""
        return await self.pipeline.backtest(rule, since, limit)

    def last_heard(self, tx: Tx) -> dict[str, float]:
        return recording.last_heard(tx.sql)

    def _decide(self, tx: Tx, answer: Answer, origin: Origin) -> None:
        event = int((answer.hold or "").partition(":")[2])
        self.pipeline.judge.answer(tx, event, answer.option.label == YES, origin.person)
