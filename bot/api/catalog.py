"""The skills, the employees and the names that a caller can use."""

from collections.abc import Iterable

from aiohttp import web
from typing_extensions import TypedDict

from bot.api.common import as_json
from bot.api.routing import route
from bot.api.sight import Viewer
from bot.bot import Bot
from skills.spec import SkillSpec


class _Skills(TypedDict):
    skills: list[SkillSpec]


class _Employee(TypedDict):
    name: str
    aliases: list[str]
    skills: list[str]
    nodes_online: int


class _Employees(TypedDict):
    employees: list[_Employee]


class CatalogApi:
    def __init__(self, bot: Bot) -> None:
        self._engine = bot.engine
        self._cluster = bot.cluster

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
