"""The bot's watch over itself."""

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import partial

from bot.bot import Bot
from bot.rules.service import Rules
from bot.schedules.service import Schedules
from bot.service import Service
from engine.store import Tx
from scheduler import signs
from scheduler.troubles import known_troubles, tell_changes

ROUND_SECONDS = 5


class Vigil(Service):
    def __init__(self, bot: Bot, credentials: Callable[[], Mapping[str, signs.Credential]]) -> None:
        """`credentials` reads them afresh, so that a renewal needs no restart."""
        self._bot = bot
        self._credentials = credentials
        self._backlogs = signs.Backlogs()
        self._started_at = time.time()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            self._bot.engine.store.post(partial(self._look, await asyncio.to_thread(self._credentials)))

    def _look(self, credentials: Mapping[str, signs.Credential], tx: Tx) -> None:
        bot, told, now = self._bot, known_troubles(tx), tx.now
        workspace, rules = bot.people.workspace, bot.service(Rules)
        limits = {name: source.quiet_after for name, source in rules.sources.items() if source.quiet_after}
        calendar = bot.service(Schedules).timetable.almanac.calendar
        found = [
            *signs.expiring(credentials, workspace, now),
            *signs.quiet_sources(limits, rules.last_heard(tx) if limits else {}, told, self._started_at, now),
            *signs.quiet_schedules(tx.sql, workspace, now),
            *signs.missing_calendar(tx.sql, calendar, workspace.local_time(now).date()),
            *self._backlogs.growing(bot.backlogs(tx), told, now),
        ]
        tell_changes(tx, told, found, bot.engine.alert)
