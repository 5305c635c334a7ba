"""Nodes, their join tokens and the skills that there are, for the admin."""

import re

import sqlalchemy as sa
from aiohttp import web

from bot import tables
from bot.api.common import as_json
from bot.bot import Bot
from engine.plan import Refused
from engine.protocol import NODE_NAME
from engine.store import Tx


class NodeAdminApi:
    def __init__(self, bot: Bot) -> None:
        self._engine = bot.engine
        self._cluster = bot.cluster

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/nodes", self._list),
            web.post("/api/nodes/{name}/token", self._invite),
            web.delete("/api/nodes/{name}", self._remove),
            web.get("/api/skills", self._skills),
        ]

    async def _list(self, _: web.Request) -> web.Response:
        return as_json({"nodes": await self._engine.store.write(lambda _: self._cluster.describe())})

    async def _invite(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if not re.fullmatch(NODE_NAME, name):
            raise Refused("节点名只能用文字、数字、- 和 _，最长 40 个字。")
        return as_json({"token": await self._engine.store.write(lambda tx: self._cluster.invite(tx, name))})

    async def _remove(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]

        def remove(tx: Tx) -> None:
            self._cluster.remove(tx, name)
            tx.sql.execute(sa.delete(tables.listeners).filter_by(node=name))

        await self._engine.store.write(remove)
        return as_json({})

    async def _skills(self, _: web.Request) -> web.Response:
        return as_json({"skills": [spec for spec in self._engine.catalog.specs.values() if spec.built]})
