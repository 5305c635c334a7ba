"""The bot's lower half on a real store, with a platform that does as it is told."""

import asyncio
from collections import defaultdict, deque
from types import SimpleNamespace

import sqlalchemy as sa

from bot import tables
from bot.alerts import Alerts
from bot.allowance import Allowances
from bot.cards import Cards
from bot.channels.base import Outgoing
from bot.detours import Detours
from bot.inbox import Inbox
from bot.outbox import Outbox
from bot.people import People
from engine.catalog import Catalog
from engine.database import open_database
from engine.engine import Engine
from engine.files import FileStore
from engine.store import Store
from skills.builtin.signatures import PLAN_REST
from skills.registry import load_specs
from skills.workspace import Workspace

OPS, LEADS, WANG, ADMIN = "dingtalk:ops", "dingtalk:leads", "dingtalk:@wang", "dingtalk:@zhang"
WORKSPACE = {
    "contacts": {
        "王芳": {"accounts": ["dingtalk:wang"], "email": "wang@example.com"},
        "张总": {"accounts": ["dingtalk:zhang"], "role": "admin"},
    },
    "groups": {"运营群": {"chat": OPS}, "管理群": {"chat": LEADS}},
}


async def eventually(probe):
    async with asyncio.timeout(20):
        while not (value := probe()):
            await asyncio.sleep(0.005)
    return value


class Platform:
    name = "dingtalk"
    hears_only_mentions = True

    def __init__(self):
        self.script = defaultdict(deque)
        """By text, what its next sends meet: an error to raise, or an event to wait for."""
        self.tried = []
        self.shown = defaultdict(list)

    def split(self, message):
        return [message]

    async def send(self, key, part):
        self.tried.append((key, part.text))
        while self.script[part.text]:
            fate = self.script[part.text].popleft()
            if isinstance(fate, Exception):
                raise fate
            await fate.wait()
        self.shown[part.chat].append(part)
        return f"receipt-{key}"


class Rig:
    def __init__(self, folder, url=None):
        self.folder = folder
        self._url = url or f"sqlite:///{folder / 'bot.db'}"
        self.platform = Platform()
        self.files = FileStore(folder / "files")
        self.handler = None

    async def start(self):
        self.store = Store(open_database(self._url))
        assert await self.store.try_open()
        catalog = Catalog([*load_specs(self.folder), PLAN_REST])
        self.engine = Engine(self.store, Workspace.model_validate(WORKSPACE), catalog)
        self.store.caches.append(self.engine.records)
        self.outbox = Outbox(self.store, self.files, {"dingtalk": self.platform})
        self.inbox = Inbox(self.store, self.outbox, lambda *said: self.handler(*said))
        self.cards = Cards(self.outbox)
        self.people = People(self.engine.access, self.outbox.channels)
        self.allowances = Allowances(self.engine, {("dingtalk", "messages"): 1000})
        alerts = Alerts(self.people, self.outbox, self.allowances)
        self.engine.listeners.append(SimpleNamespace(alert=alerts.send, notice=lambda *_: None))
        Detours(self.engine, self.outbox)
        await self.store.write(lambda tx: (self.outbox.resume(tx), self.inbox.resume(tx)))

    async def stop(self):
        """Cuts short whatever is under way, as a crash does."""
        await asyncio.gather(self.inbox.lanes.close(), self.outbox.lanes.close())
        await self.store.close()

    async def restart(self):
        await self.stop()
        await self.start()

    async def post(self, text, chat=OPS, mentions=(), **options):
        message = Outgoing(chat=chat, text=text, mentions=list(mentions))
        await self.store.write(lambda tx: self.outbox.post(tx, message, **options))

    def texts(self, chat=OPS):
        return [part.text for part in self.platform.shown[chat]]

    def states(self, chat=OPS):
        query = sa.select(tables.outbox.c.state).filter_by(chat=chat).order_by(tables.outbox.c.id)
        with self.store.database.connect() as connection:
            return list(connection.scalars(query))

    async def settle(self, *states, chat=OPS):
        await eventually(lambda: self.states(chat) == list(states))

    async def skip(self, seconds):
        """For the outbox, this much time passes."""
        rows = tables.outbox.c
        earlier = sa.update(tables.outbox).values(due_at=rows.due_at - seconds, created_at=rows.created_at - seconds)
        await self.store.write(lambda tx: (tx.sql.execute(earlier), None)[1])
        for chat in (OPS, LEADS, WANG, ADMIN):
            self.outbox.lanes.nudge(chat)

    def lose_the_answer_to_a_commit(self, after):
        """The next commit with a statement that starts like this goes through, and reports failure."""
        database, seen = self.store.database, []
        commit = database.dialect.do_commit
        sa.event.listen(database, "before_cursor_execute", lambda *call: seen.append(call[2].startswith(after)))

        def commit_and_fail(connection):
            commit(connection)
            if any(seen):
                database.dialect.do_commit = commit
                raise database.dialect.dbapi.OperationalError("the line went dead")

        database.dialect.do_commit = commit_and_fail
