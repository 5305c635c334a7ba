"""Calls on each run when time alone would change it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from engine.run import Run
from engine.store import Store, Tx

_RUNG = -1


class Alarms:
    def __init__(self, store: Store, keep_time: Callable[[Tx, str], object], is_paused: Callable[[], bool]) -> None:
        """`keep_time` is given a run's id, and must `set` its next alarm."""
        self._store = store
        self._keep_time = keep_time
        self._is_paused = is_paused
        self._times: dict[str, float] = {}
        """Of the writer thread."""
        self._timers: dict[str, asyncio.TimerHandle] = {}
        """Of the event loop."""

    def forget(self) -> None:
        """After a rollback, what was set may never have been armed."""
        self._times.clear()

    def set(self, tx: Tx, run: Run) -> None:
        at = run.wake_at
        if at != self._times.get(run.id):
            if at is None:
                del self._times[run.id]
            else:
                self._times[run.id] = at
            tx.after(partial(self._arm, run.id, at))

    def _arm(self, run_id: str, at: float | None) -> None:
        if timer := self._timers.pop(run_id, None):
            timer.cancel()
        if at is not None:
            # At most a minute at a time, since the loop's clock stands still while the machine sleeps.
            seconds = min(at - time.time(), 60)
            self._timers[run_id] = asyncio.get_running_loop().call_later(seconds, self._ring, run_id, at)

    def _ring(self, run_id: str, at: float) -> None:
        def keep_time(tx: Tx) -> None:
            self._times[run_id] = _RUNG
            self._keep_time(tx, run_id)

        if time.time() < at:
            self._arm(run_id, at)
        elif self._is_paused():
            self._arm(run_id, time.time() + 0.1)
        else:
            self._arm(run_id, time.time() + 1)  # In case this commit fails.
            self._store.post(keep_time)
