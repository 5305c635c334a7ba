"""A route says who may call it and what it takes, for the guard and for the API's description."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel

from engine.plan import Origin

Handler = TypeVar("Handler", bound=Callable[..., Any])
Who = Literal["token", "admin", "person", "anyone"]
"""`token` is the admin token alone, and `admin` is also an admin's session. `person` is whoever has signed in, and the
handler shows them only what they may see. With `anyone` the handler checks credentials of its own, if it needs any."""

CALLER = web.RequestKey("caller", Origin)
"""Set by the guard. Its `person` is `None` for the admin token, and for a session that began with it."""

HAS_TOKEN = web.RequestKey("has_token", bool)
"""The request itself carries the admin token, which may speak as anyone."""


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    who: Who
    body: type[BaseModel] | None
    query: type[BaseModel] | None
    answer: Any
    """Any type that pydantic can describe."""


def route(
    method: str,
    path: str,
    *,
    who: Who = "admin",
    body: type[BaseModel] | None = None,
    query: type[BaseModel] | None = None,
    answer: Any = None,
) -> Callable[[Handler], Handler]:
    """Marks a method as a route. Its docstring is its description."""

    def mark(handler: Handler) -> Handler:
        vars(handler)["operation"] = Operation(method, path, who, body, query, answer)
        return handler

    return mark


def operation_of(handler: object) -> Operation | None:
    return getattr(handler, "operation", None)


def routes_of(*apis: object) -> list[web.RouteDef]:
    return [
        web.route(operation.method, operation.path, getattr(api, name))
        for api in apis
        for name, member in vars(type(api)).items()
        if (operation := operation_of(member))
    ]
