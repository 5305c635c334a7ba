"""Those on the event loop who wait for a run."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Waiters:
    def __init__(self) -> None:
        self._by_run: defaultdict[str, set[asyncio.Future[None]]] = defaultdict(set)

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Future[None]]:
        """A future that is done once the run is woken. Enter before looking at the run, so that nothing is missed."""
        waiter = asyncio.get_running_loop().create_future()
        self._by_run[run_id].add(waiter)
        try:
            yield waiter
        finally:
            self._by_run[run_id].discard(waiter)
            if not self._by_run[run_id]:
                del self._by_run[run_id]

    def wake(self, run_id: str) -> None:
        for waiter in self._by_run.pop(run_id, ()):
            if not waiter.done():
                waiter.set_result(None)
