"""What the stages share: a loop that sleeps until there is work, and SQL over many rows at once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

GATHER_SECONDS = 0.005
GATHER_SECONDS_WHEN_BUSY = 0.08

log = structlog.get_logger()


class Loop:
    def __init__(self, name: str) -> None:
        self._name = name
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
                log.exception("stage_failed", stage=self._name)
                await asyncio.sleep(1)  # Its work is still in its queue.
                continue
            if seconds != 0:
                await asyncio.sleep(GATHER_SECONDS_WHEN_BUSY if self.is_busy else GATHER_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._woken.wait()
