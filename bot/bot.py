"""Puts the bot's parts together around an engine."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from bot import tables
from bot.alerts import Alerts
from bot.allowance import Allowances
from bot.asking import Asking
from bot.cards import Cards
from bot.channels.base import Channel
from bot.channels.web import WebChannel
from bot.controls import Controls
from bot.conversation import Conversation
from bot.detours import Detours
from bot.doorman.door import Doorman
from bot.ears import Ears
from bot.inbox import Inbox
from bot.intake import Intake
from bot.notices import Filter, Notices
from bot.outbox import Outbox
from bot.people import People
from bot.posts import Posts
from bot.progress import Progress
from bot.questions import Questions
from bot.replies import Replies
from bot.service import Service
from bot.shelf import Shelf
from bot.sources import Sources
from bot.verdicts import Verdicts
from bot.voice import Voice
from engine.cluster import Cluster
from engine.engine import Engine
from engine.files import FileStore
from engine.store import Tx
from nlu.llm.planner import Planner

S = TypeVar("S", bound=Service)


class Bot:
    def __init__(
        self,
        engine: Engine,
        cluster: Cluster,
        files: FileStore,
        state: Path,
        platforms: Iterable[Channel],
        allowances: Allowances,
        planner: Planner | None,
    ) -> None:
        self.engine = engine
        self.cluster = cluster
        self.files = files
        self.allowances = allowances
        self.notice_filters: list[Filter] = []
        self.services: list[Service] = []
        self.web = WebChannel(engine.store)
        self.outbox = Outbox(engine.store, files, {channel.name: channel for channel in (self.web, *platforms)})
        self.people = People(engine.access, self.outbox.channels)
        self.sources = Sources(engine)
        self.voice = Voice(engine, cluster.roster)
        self.ears = Ears(engine, self.sources, planner)
        self.shelf = Shelf(engine, self.people, files, state)
        Posts(engine, self.people, self.outbox)
        cards = self.cards = Cards(self.outbox)
        self.doorman = Doorman(engine.store, self.people, cards, self.outbox.channels)
        self.replies = Replies(engine.catalog, self.people, self.ears, self.outbox, cards, allowances)
        questions = Questions(engine.catalog, self.people, files)
        asking = Asking(engine.records, self.people, self.outbox, cards, self.replies, questions)
        alerts = Alerts(self.people, self.outbox, allowances)
        Detours(engine, self.outbox)
        engine.listeners.append(
            Notices(engine.catalog, self.replies, asking, alerts, self.shelf, self.sources, self.notice_filters)
        )
        intake = Intake(
            engine.store, cluster, files, self.outbox.channels, self.people, self.ears, self.sources, self.voice
        )
        progress = Progress(engine, self.people, self.replies, cards)
        controls = Controls(engine, cluster, self.people, self.replies, progress)
        verdicts = Verdicts(progress, asking, cards)
        conversation = self.conversation = Conversation(
            engine,
            self.people,
            self.ears,
            cards,
            self.replies,
            self.shelf,
            intake,
            self.doorman,
            controls,
            progress,
            verdicts,
        )
        self.deciders = conversation.deciders
        self.commands = conversation.commands
        self.inbox = Inbox(engine.store, self.outbox, conversation.handle)

    async def start(self) -> None:
        def resume(tx: Tx) -> None:
            self.sources.resume(tx)
            self.outbox.resume(tx)
            self.inbox.resume(tx)
            self.shelf.resume(tx)

        await self.engine.store.write(resume)

    def service(self, kind: type[S]) -> S:
        return next(service for service in self.services if isinstance(service, kind))

    def backlogs(self, tx: Tx) -> dict[str, int]:
        """How much waits in each queue."""
        count = sa.select(sa.func.count())
        waiting = {
            "inbox": tx.sql.scalar(count.where(tables.inbox.c.is_done == sa.false())) or 0,
            "outbox": tx.sql.scalar(count.where(tables.outbox.c.state == "pending")) or 0,
        }
        waiting["actions"] = sum(each.action.state == "queued" for each in self.cluster.dispatcher.tickets.values())
        return waiting | {name: count for service in self.services for name, count in service.backlogs(tx).items()}

    async def listen(self) -> None:
        listening = (channel.listen(self.inbox.receive) for channel in self.outbox.channels.values())
        await asyncio.gather(*listening, self.allowances.keep_count(), *(service.run() for service in self.services))

    async def close(self) -> None:
        await asyncio.gather(self.inbox.lanes.close(), self.shelf.lanes.close(), self.outbox.lanes.close(grace=0.3))
        self.ears.close()
