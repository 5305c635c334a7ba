"""One task to a key, so that work is in order within a key and parallel across keys."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import structlog

Key = TypeVar("Key", bound=Hashable)

log = structlog.get_logger()


class Lanes(Generic[Key]):
    def __init__(self, step: Callable[[Key], Awaitable[bool]]) -> None:
        """`step` does a lane's next piece of work, and says whether there was one. If it raises it is called again."""
        self._step = step
        self._tasks: dict[Key, asyncio.Task[None]] = {}
        self._nudged: set[Key] = set()
        self._is_closed = False

    def nudge(self, key: Key) -> None:
        self._nudged.add(key)
        if key not in self._tasks and not self._is_closed:
            self._tasks[key] = asyncio.create_task(self._drain(key))

    async def _drain(self, key: Key) -> None:
        while key in self._nudged:
            self._nudged.discard(key)
            try:
                if await self._step(key):
                    self._nudged.add(key)
            except Exception:
                log.exception("lane_failed")
                self._nudged.add(key)
                await asyncio.sleep(1)
        del self._tasks[key]

    async def close(self, grace: float = 0) -> None:
        self._is_closed = True
        if tasks := list(self._tasks.values()):
            await asyncio.wait(tasks, timeout=grace)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
