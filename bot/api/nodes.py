"""Nodes and their join tokens, employees, and the skills that there are."""

import re
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from aiohttp import web
from typing_extensions import TypedDict

from bot import tables
from bot.api.common import Invitation, as_json
from bot.api.routing import CALLER, route
from bot.api.sight import Viewer
from bot.bot import Bot
from engine import journal
from engine.plan import Refused
from engine.protocol import NODE_NAME
from engine.store import Tx
from skills.spec import SkillSpec


class _Nodes(TypedDict):
    nodes: list[dict[str, Any]]


class _Skills(TypedDict):
    skills: list[SkillSpec]


class _Employee(TypedDict):
    name: str
    aliases: list[str]
    skills: list[str]
    nodes_online: int


class _Employees(TypedDict):
    employees: list[_Employee]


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

    def _usable(self, request: web.Request) -> list[SkillSpec]:
        viewer, specs = Viewer.of(request, self._engine), self._engine.catalog.specs.values()
        return [spec for spec in specs if viewer.is_admin or viewer.may_receive([f"skill:{spec.name}"])]

    @route("GET", "/api/skills", who="person", answer=_Skills)
    async def _skills(self, request: web.Request) -> web.Response:
        """Each skill with its JSON schema."""
        return as_json({"skills": self._usable(request)})

    @route("GET", "/api/employees", who="person", answer=_Employees)
    async def _employees(self, request: web.Request) -> web.Response:
        """Each employee with its skills, and how many nodes serve it now."""
        specs, nodes = self._usable(request), await self._engine.store.write(lambda _: self._cluster.describe())
        employees = [
            _Employee(
                name=name,
                aliases=each.aliases,
                skills=[spec.name for spec in specs if each.has(spec.name)],
                nodes_online=sum(node["state"] == "online" and name in node["employees"] for node in nodes),
            )
            for name, each in self._engine.access.workspace.employees.items()
        ]
        return as_json({"employees": employees})

    @route("GET", "/api/names", who="person", answer=dict[str, list[str]])
    async def _names(self, request: web.Request) -> web.Response:
        """What a form can offer, by the kind of parameter."""
        viewer, workspace = Viewer.of(request, self._engine), self._engine.access.workspace
        datasets = {name: each for name, each in workspace.datasets.items() if viewer.may_receive([f"dataset:{name}"])}
        names: dict[str, Iterable[str]] = {
            "contact": workspace.contacts,
            "group": workspace.groups,
            "feed": workspace.feeds,
            "employee": workspace.employees,
            "dataset": workspace.datasets if viewer.is_admin else datasets,
            "dimension": [name for each in datasets.values() for name in each.dimensions],
            "measure": [name for each in datasets.values() for name in (*each.measures, *each.formulas)],
        }
        return as_json({kind: list(dict.fromkeys(found)) for kind, found in names.items()})
