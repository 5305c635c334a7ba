"""`[mcp.NAME]`, as it is written."""

import hashlib
from typing import Self

from pydantic import Field, model_validator

from skills.declared.commands import Program
from skills.declared.declaration import Wording
from skills.declared.placeholders import holes
from skills.spec import Effect, Risk


class ToolWording(Wording):
    name: str | None = None
    """The skill's name after the server's, where the tool's own will not do."""
    labels: dict[str, str] = {}
    timeout: float | None = Field(None, gt=0, le=86400)


class Address(Program):
    """All that it takes to reach a server."""

    url: str | None = None
    headers: dict[str, str] = {}
    start_timeout: float = Field(10, gt=0, le=600)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.words) == bool(self.url):
            raise ValueError("command 和 url 要写一个，也只能写一个")
        if self.url and not self.url.startswith(("https://", "http://", "${")):
            raise ValueError("url 要以 https:// 或 http:// 开头")
        if self.env if self.url else self.headers:
            raise ValueError("env 要和 command 一起用，headers 要和 url 一起用")
        if path := next(holes([self.words, self.url, self.env, self.headers]), None):
            raise ValueError(f"这里不能写 {{{path}}}；环境变量要写成 ${{名字}}")
        return self

    @property
    def written(self) -> str:
        """As JSON, with its secrets still `${ENV}`."""
        return self.model_dump_json(include=set(Address.model_fields))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.written.encode()).hexdigest()[:12]


class Server(Address):
    effect: Effect = "once"
    risk: Risk = "high"
    timeout: float = Field(30, gt=0, le=86400)
    only: list[str] | None = None
    tools: dict[str, ToolWording] = {}
