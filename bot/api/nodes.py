"""Nodes and their join tokens."""

import re
from typing import Any

import sqlalchemy as sa
from aiohttp import web
from typing_extensions import TypedDict

from bot import tables
from bot.api.common import Invitation, as_json
from bot.api.routing import CALLER, route
from bot.bot import Bot
from engine import journal
from engine.plan import Refused
from engine.protocol import NODE_NAME
from engine.store import Tx


class _Nodes(TypedDict):
    nodes: list[dict[str, Any]]


class NodeAdminApi:
    def __init__(self, bot: Bot) -> None:
        self._engine = bot.engine
        self._cluster = bot.cluster

    @route("GET", "/api/nodes", answer=_Nodes)
    async def _list(self, _: web.Request) -> web.Response:
        """Each node's state, host, slots, employees and skill versions."""
        return as_json({"nodes": await self._engine.store.write(lambda _: self._cluster.describe())})

    # A node is handed limited data, so an admin's session is not enough.
    @route("POST", "/api/nodes/{name}/token", who="token", answer=Invitation)
    async def _invite(self, request: web.Request) -> web.Response:
        """A new join token, which revokes the old one."""
        name = request.match_info["name"]
        if not re.fullmatch(NODE_NAME, name):
            raise Refused("节点名只能用文字、数字、- 和 _，最长 40 个字。")

        def invite(tx: Tx) -> str:
            token = self._cluster.invite(tx, name)
            journal.record(tx, None, "node.invited", name)
            return token

        return as_json({"token": await self._engine.store.write(invite)})

    @route("DELETE", "/api/nodes/{name}")
    async def _remove(self, request: web.Request) -> web.Response:
        """Removes a node and revokes its token."""
        name = request.match_info["name"]

        def remove(tx: Tx) -> None:
            self._cluster.remove(tx, name)
            tx.sql.execute(sa.delete(tables.listeners).filter_by(node=name))
            journal.record(tx, request[CALLER].person, "node.removed", name)

        await self._engine.store.write(remove)
        return as_json({})
