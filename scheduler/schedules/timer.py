"""APScheduler's timer, in memory only. It holds one alarm: the earliest time in our table."""

import asyncio
import math
import time
from datetime import UTC, datetime

from engine.store import Store, Tx
from scheduler.schedules.firing import Firing
from scheduler.schedules.timetable import Timetable

GLANCE_SECONDS = 2


class Timer:
    def __init__(self, store: Store, timetable: Timetable, firing: Firing) -> None:
        self._store = store
        self._timetable = timetable
        self._firing = firing
        self._alarm_at = math.inf

    async def run(self) -> None:
        from apscheduler.schedulers.asyncio import AsyncIOScheduler  # Slow to import.

        # Its default grace of one second would drop an alarm that a busy loop made late.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "max_instances": 9})
        self._scheduler.start()
        self._timetable.wake = self._wake
        self._store.post(self._timetable.follow_clock)
        self._wake(time.time())
        try:
            while True:
                before = time.time()
                await asyncio.sleep(GLANCE_SECONDS)
                self._scheduler.wakeup()  # It sleeps by the loop's clock, which does not see the wall clock jump.
                if time.time() < before:
                    self._store.post(self._timetable.follow_clock)
        finally:
            self._timetable.wake = lambda _: None
            self._scheduler.shutdown(wait=False)

    def _wake(self, at: float) -> None:
        if at < self._alarm_at:
            self._alarm_at = at
            run_date = datetime.fromtimestamp(at, UTC)
            self._scheduler.add_job(self._ring, "date", run_date=run_date, id="alarm", replace_existing=True)

    async def _ring(self) -> None:
        def tick(tx: Tx) -> None:
            at = self._firing.tick(tx)
            tx.after(lambda: self._set(at))

        self._set(time.time() + GLANCE_SECONDS)  # In case this commit fails.
        self._store.post(tick)

    def _set(self, at: float | None) -> None:
        self._alarm_at = math.inf
        self._scheduler.remove_all_jobs()
        if at is not None:
            self._wake(at)
