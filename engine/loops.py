"""Work that goes on for as long as the coordinator does. No error ends it: it is logged, and tried again."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import structlog

from skills.watching import changes

REWATCH_SECONDS = 5
GATHER_SECONDS = 0.005
GATHER_SECONDS_WHEN_BUSY = 0.08

log = structlog.get_logger()


class Loop:
    def __init__(self, name: str, retry_seconds: float = 1) -> None:
        self._name = name
        self._retry_seconds = retry_seconds
        self._woken = asyncio.Event()
        self.is_busy = False
        """Then it pauses longer between steps, so that more work shares each commit."""

    def wake(self) -> None:
        self._woken.set()

    async def run(self, step: Callable[[], Awaitable[float | None]]) -> None:
        """`step` says in how many seconds it is due again, or with `None` that it waits to be woken."""
        while True:
            self._woken.clear()
            try:
                seconds = await step()
            except Exception:
                log.exception("loop_failed", loop=self._name)
                await asyncio.sleep(self._retry_seconds)
                continue
            if seconds != 0:
                await asyncio.sleep(GATHER_SECONDS_WHEN_BUSY if self.is_busy else GATHER_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._woken.wait()


async def follow(folder: Path, reload: Callable[[], Awaitable[None]]) -> None:
    """Reloads once the folder is watched, and after each change to it."""

    async def watch() -> None:
        async for _ in changes(folder):
            await reload()

    await Loop(f"following {folder.name}", REWATCH_SECONDS).run(watch)
