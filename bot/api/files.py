"""Stored files over HTTP."""

import asyncio
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from bot.api.routing import route
from bot.api.sight import Viewer
from bot.api.views import files_of
from bot.bot import Bot
from bot.shelf import is_only_in_trash
from engine.plan import Refused
from engine.store import Tx


class _Source(BaseModel):
    run: str = Field("", description="The run that made the file. A session must name it.")


def attachment(name: str) -> dict[str, str]:
    """Headers that make a browser save a file, and never show it as a page of ours."""
    return {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        "X-Content-Type-Options": "nosniff",
    }


class FileApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._store = bot.engine.store

    @route("GET", "/api/files/{sha256:[0-9a-f]{64}}/{name}", who="person", query=_Source)
    async def _download(self, request: web.Request) -> web.StreamResponse:
        """A file's bytes. A deleted report is 410."""
        sha256, engine = request.match_info["sha256"], self._bot.engine
        viewer, source = Viewer.of(request, engine), _Source.model_validate(dict(request.query))

        def is_theirs(tx: Tx) -> bool:
            run = engine.run(tx, source.run)
            return viewer.sight(tx, run) == "whole" and sha256 in files_of(run)

        path = self._bot.files.path(sha256)
        if not (viewer.has_token or await self._store.write(is_theirs)) or not await asyncio.to_thread(path.is_file):
            raise Refused("没有这个文件，或者它已经过了保留期。", "not_found")
        if await self._store.read(lambda connection: is_only_in_trash(connection, sha256)):
            raise Refused("这份报表已经删除了。", "gone")
        return web.FileResponse(path, headers=attachment(request.match_info["name"]))
