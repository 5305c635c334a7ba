"""What the routes share."""

from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from skills.workspace import Workspace

NAME = r"^[^\s@\x00-\x1f][^\s\x00-\x1f]{0,127}$"

Name = Annotated[str, Field(pattern=NAME)]
Wait = Annotated[float, Field(ge=0, allow_inf_nan=False)]

MAX_WAIT_SECONDS = 600


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Created(TypedDict):
    id: str


class Invitation(TypedDict):
    token: str


def as_json(value: Any, status: int = 200) -> web.Response:
    return json_response(to_json(value), status)


def json_response(encoded: bytes, status: int = 200) -> web.Response:
    return web.Response(body=encoded, status=status, content_type="application/json", charset="utf-8")


def web_chat(workspace: Workspace, name: str) -> str:
    """`ops` is the group `web:ops`. `@li` is the 1:1 chat with `web:li`, and so is `li` if no group has that name."""
    address = f"web:{name}"
    return f"web:@{name}" if workspace.person_of(address) and not workspace.group_of(address) else address
