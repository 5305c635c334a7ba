"""Puts the bot's parts together around an engine."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from bot.cards import Cards
from bot.channels.base import Channel
from bot.channels.web import WebChannel
from bot.conversation import Conversation
from bot.ears import Ears
from bot.inbox import Inbox
from bot.outbox import Outbox
from bot.people import People
from bot.posts import Posts
from bot.replies import Replies
from bot.shelf import Shelf
from bot.sources import Sources
from engine.cluster import Cluster
from engine.engine import Engine
from engine.files import FileStore
from engine.store import Tx
from nlu.llm.planner import Planner


class Bot:
    def __init__(
        self,
        engine: Engine,
        cluster: Cluster,
        files: FileStore,
        state: Path,
        platforms: Iterable[Channel],
        planner: Planner | None,
    ) -> None:
        self.engine = engine
        self.cluster = cluster
        self.files = files
        self.web = WebChannel(engine.store)
        self.outbox = Outbox(engine.store, files, {channel.name: channel for channel in (self.web, *platforms)})
        self.people = People(engine.access, self.outbox.channels)
        self.sources = Sources(engine)
        self.ears = Ears(engine, self.sources, planner)
        self.shelf = Shelf(engine, self.people, files, state)
        Posts(engine, self.outbox)
        cards = Cards(self.outbox)
        self.replies = Replies(engine.catalog, self.people, self.ears, self.outbox, cards, files)
        engine.listeners.append(self.replies)
        conversation = Conversation(
            engine, cluster, self.people, self.ears, cards, self.replies, self.shelf, self.sources
        )
        self.inbox = Inbox(engine.store, self.outbox, conversation.handle)

    async def start(self) -> None:
        def resume(tx: Tx) -> None:
            self.sources.resume(tx)
            self.outbox.resume(tx)
            self.inbox.resume(tx)
            self.shelf.resume(tx)

        await self.engine.store.write(resume)

    async def listen(self) -> None:
        await asyncio.gather(*(channel.listen(self.inbox.receive) for channel in self.outbox.channels.values()))

    async def close(self) -> None:
        await asyncio.gather(self.inbox.lanes.close(), self.shelf.lanes.close(), self.outbox.lanes.close(grace=0.3))
        self.ears.close()
