"""Stops intake over HTTP while the disk is full, and tells the admin while that is still possible."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.api.common import as_json
from bot.service import Service
from engine.database import STORE_ERRORS
from engine.disk import FULL, Disk, is_out_of_room
from engine.engine import Engine

LOOK_SECONDS = 1
REPEAT_SECONDS = 86400

_INTAKE = re.compile(r"/api/(runs|events/.+|chats/[^/]+/messages|schedules/\d+/runs|rules/[^/]+/replay)")


class Room(Service):
    def __init__(self, engine: Engine, disk: Disk) -> None:
        self._engine = engine
        self._disk = disk

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/healthz" and self._disk.is_full():
            return as_json({"ready": False, "error": FULL, "code": "disk_full"}, 503)
        if not (request.method == "POST" and _INTAKE.fullmatch(request.path) and self._disk.is_full()):
            try:
                return await handler(request)
            except (OSError, *STORE_ERRORS) as error:
                if not is_out_of_room(error):
                    raise
                self._disk.note_failure(error)
        return as_json({"error": FULL, "code": "disk_full"}, 507)

    async def run(self) -> None:
        was_full, warn_at, clock = False, 0.0, asyncio.get_running_loop().time
        while True:
            with suppress(OSError, *STORE_ERRORS):  # What could not be said is tried again.
                is_full = self._disk.is_full()
                if is_full != was_full:
                    await self._tell(FULL if is_full else "磁盘又有空间了，已经恢复接收请求。")
                    was_full = is_full
                elif not is_full and clock() > warn_at and self._disk.is_low():
                    await self._tell(
                        f"磁盘只剩 {self._disk.usage()[0] // 2**20} MB 了，请尽快清理。满了就接不了请求了。"
                    )
                    warn_at = clock() + REPEAT_SECONDS
                await asyncio.to_thread(self._disk.keep_reserve)
            await asyncio.sleep(LOOK_SECONDS)

    async def _tell(self, text: str) -> None:
        await self._engine.store.write(partial(self._engine.alert, text=text))
