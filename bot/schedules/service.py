"""Runs the schedules: their timer, their files, and their place in the chat and the API."""

import asyncio
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from aiohttp import web

from bot.api.routing import routes_of
from bot.bot import Bot
from bot.rules.service import Rules
from bot.schedules.api import ScheduleApi
from bot.schedules.herald import Herald
from bot.schedules.rights import Rights
from bot.schedules.talk import ScheduleTalk
from bot.schedules.watches import Watches
from bot.service import Service
from engine.database import STORE_ERRORS
from engine.loops import follow
from engine.store import Tx
from scheduler import tables
from scheduler.schedules.files import follow_files, read_files
from scheduler.schedules.firing import Firing
from scheduler.schedules.timer import Timer
from scheduler.schedules.timetable import Timetable

RETRY_FILES_SECONDS = 5


class Schedules(Service):
    def __init__(self, bot: Bot, folder: Path) -> None:
        engine = self._engine = bot.engine
        self._folder = folder
        self._faults: list[str] = []
        self.timetable = Timetable(engine)
        rules = partial(bot.service, Rules)
        self.firing = Firing(engine, self.timetable, Herald(engine, bot.people, bot.outbox, bot.replies, rules))
        self._timer = Timer(engine.store, self.timetable, self.firing)
        rights = Rights(engine.gate, bot.people)
        self._api = ScheduleApi(engine.store, bot.people, bot.ears, self.timetable, self.firing, rights)
        self.talk = bot.conversation.schedules = ScheduleTalk(self.timetable, self.firing, rights, bot.ears.describe)
        bot.conversation.watches = Watches(engine, self.talk, rights, rules)
        self.timetable.on_changed = bot.conversation.watches.follow

    def routes(self) -> list[web.RouteDef]:
        return routes_of(self._api)

    async def start(self) -> None:
        await self._engine.store.write(self.timetable.recount)

    async def run(self) -> None:
        await self._follow_files()  # First, so that a file that was removed during a stop does not fire.
        await asyncio.gather(self._timer.run(), follow(self._folder, self._follow_files), self._retry_files())

    def backlogs(self, tx: Tx) -> dict[str, int]:
        return {
            "schedules": tx.sql.scalar(sa.select(sa.func.count()).where(tables.schedules.c.wake_at < tx.now - 1)) or 0
        }

    async def _retry_files(self) -> None:
        """A file may name a skill whose plugin or node comes a moment later."""
        while True:
            await asyncio.sleep(RETRY_FILES_SECONDS)
            if self._faults:
                await self._follow_files()

    async def _follow_files(self) -> None:
        files = await asyncio.to_thread(read_files, self._folder)

        def take(tx: Tx) -> list[str]:
            faults = follow_files(tx, self.timetable, self._engine.access.workspace, files)
            for fault in faults:
                if fault not in self._faults:
                    self._engine.alert(tx, f"定时任务的文件有问题：{fault}")
            return faults

        try:
            self._faults = await self._engine.store.write(take)
        except STORE_ERRORS:
            self._faults = [*self._faults, "数据库写不进去"]
