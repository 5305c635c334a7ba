"""From the sections of zhaoban.toml to skills. A wrong declaration costs only its own skill."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from skills.contract import Skill
from skills.declared.declaration import Wrong
from skills.declared.endpoints import Endpoint
from skills.declared.listing import Lister
from skills.declared.placeholders import holes
from skills.declared.scripts import Script
from skills.declared.server import Server
from skills.declared.tools import Tool
from skills.faults import fix, suggestion
from skills.schemas import validator_of
from skills.settings import MissingVariable, expand

Model = TypeVar("Model", bound=BaseModel)


class Loading:
    def __init__(self, workspace: Path, sections: dict[str, Any]) -> None:
        self._workspace = workspace.absolute()
        self._sections = sections
        self.skills: dict[str, Skill[..., Any]] = {}
        self.faults: dict[str, str] = {}

    def load(self) -> None:
        asked = []
        for lister, server in self.servers():
            with self._at("mcp", lister.name):
                _begin(lister)
                asked.append((lister, server))
        for name, written in self._entries("endpoints"):
            with self._at("endpoints", name):
                self._add(_read(Endpoint, written).skill_named(name))
        for name, written in self._entries("scripts"):
            with self._at("scripts", name):
                self._add(_read(Script, written).skill_named(name))
        for lister, server in asked:
            with self._at("mcp", lister.name):
                self._add_tools(lister, server)

    def servers(self) -> list[tuple[Lister, Server]]:
        found = []
        for name, written in self._entries("mcp"):
            with self._at("mcp", name):
                if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
                    raise Wrong("", "MCP 服务的名字要用英文，比如 [mcp.crm]")
                server = _read(Server, written)
                if find_spec("mcp") is None:
                    raise Wrong("", "还没有安装 mcp 组件，请运行 pip install 'zhaoban[mcp]'")
                found.append((Lister(self._workspace, name, server), server))
        return found

    def _entries(self, section: str) -> Iterator[tuple[str, Any]]:
        table = self._sections.get(section, {})
        if not isinstance(table, dict):
            self.faults[section] = f'每一个要单独写成一节，比如 [{section}."名字"]'
        else:
            yield from table.items() if section == "mcp" else _by_dotted_name(table)

    @contextmanager
    def _at(self, *key: str) -> Iterator[None]:
        try:
            yield
        except Wrong as wrong:
            parts = (
                part if re.fullmatch(r"[\w-]+", part, re.ASCII) else json.dumps(part, ensure_ascii=False)
                for part in key
            )
            self.faults[".".join(parts)] = str(wrong)

    def _add(self, skill: Skill[..., Any]) -> None:
        if self.skills.setdefault(skill.spec.name, skill) is not skill:
            raise Wrong("", f"已经有一个叫 {skill.spec.name} 的技能了，请换个名字")

    def _add_tools(self, lister: Lister, server: Server) -> None:
        listing = lister.awaited()
        if listing.fault:
            raise Wrong("", listing.fault)
        names = [each["name"] for each in listing.tools]
        for name in {*server.tools, *(server.only or ())}.difference(names):
            with self._at("mcp", lister.name, "tools", name):
                raise Wrong("", "这个服务没有这个工具，" + suggestion(name, names))
        for listed in listing.tools:
            if server.only is None or listed["name"] in server.only:
                with self._at("mcp", lister.name, "tools", listed["name"]):
                    self._add(_tool_skill(Tool(lister.name, server, listed)))


def _tool_skill(tool: Tool) -> Skill[..., Any]:
    try:
        skill = tool.skill()
        validator_of(skill.spec)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Wrong("", f"读不懂这个工具的参数表（{type(error).__name__}）") from None
    return skill


def _begin(lister: Lister) -> None:
    try:
        for variable in holes(json.loads(lister.address.written), "variable"):
            expand(f"${{{variable}}}")
        lister.begin()
    except MissingVariable as error:
        # A coordinator need not hold the secrets of the node that shares its folder.
        if lister.known() is None:
            raise Wrong("", str(error)) from None
    except OSError as error:
        raise Wrong("", f"不能写 state/mcp：{error.strerror}") from None


def _by_dotted_name(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads [endpoints.crm.tag], without the quotes, as a table in a table."""
    for name, written in table.items():
        if written and isinstance(written, dict) and all(isinstance(each, dict) for each in written.values()):
            yield from _by_dotted_name(written, f"{prefix}{name}.")
        else:
            yield prefix + name, written


def _read(model: type[Model], written: Any) -> Model:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        problems = (Wrong(".".join(map(str, each["loc"])), fix(model, each)) for each in error.errors())
        raise Wrong("", "；".join(map(str, problems))) from None
