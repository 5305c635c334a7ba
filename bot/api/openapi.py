"""The OpenAPI description, made from the routes that the application really has."""

import asyncio
import inspect
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, Literal

from aiohttp import web
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from bot.api.common import as_json
from bot.api.routing import Operation, operation_of, route
from bot.console.signin import COOKIE, CSRF_HEADER

_PARAMETER = re.compile(r"\{(\w+)(?::((?:[^{}]|\{[^{}]*\})+))?\}")
_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer", "description": "The admin token."},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE, "description": f"A change also needs {CSRF_HEADER}."},
}
_SECURITY = {"token": ["token"], "admin": ["token", "session"], "person": ["token", "session"], "anyone": []}

Mode = Literal["validation", "serialization"]


class Error(TypedDict):
    error: str
    code: str


def _types(operation: Operation) -> Iterator[tuple[Any, Mode]]:
    yield from ((each, "validation") for each in (operation.body, operation.query) if each)
    yield from ((each, "serialization") for each in (operation.answer, Error) if each)


def describe(operations: dict[Operation, str]) -> dict[str, Any]:
    """Takes each operation with its docstring."""
    types = dict.fromkeys(each for operation in operations for each in _types(operation))
    schemas, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in types], ref_template="#/components/schemas/{model}"
    )

    def content(kind: Any, mode: Mode) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schemas[kind, mode]}}} if kind else {}

    def parameters(operation: Operation) -> Iterator[dict[str, Any]]:
        for name, pattern in _PARAMETER.findall(operation.path):
            schema = {"type": "string", "pattern": f"^(?:{pattern or '[^/{}]+'})$"}
            yield {"name": name, "in": "path", "required": True, "schema": schema}
        if operation.query:
            query = shared["$defs"][schemas[operation.query, "validation"]["$ref"].rpartition("/")[2]]
            for name, schema in query["properties"].items():
                yield {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}

    paths: dict[str, dict[str, Any]] = {}
    for operation, text in operations.items():
        path = _PARAMETER.sub(r"{\1}", operation.path)
        described = paths.setdefault(path, {})[operation.method.lower()] = {
            "operationId": "_".join([operation.method.lower(), *re.findall(r"\w+", path.removeprefix("/api"))]),
            "summary": text,
            "tags": [path.removeprefix("/api").split("/")[1]],
            "security": [{scheme: []} for scheme in _SECURITY[operation.who]],
            "x-who": operation.who,
            "parameters": list(parameters(operation)),
            "responses": {
                "200": {"description": "Done.", **content(operation.answer, "serialization")},
                "default": {"description": "Refused, or failed.", **content(Error, "serialization")},
            },
        }
        if operation.body:
            described["requestBody"] = {"required": True, **content(operation.body, "validation")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Zhaoban", "version": version("zhaoban")},
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": _SCHEMES},
    }


class DescriptionApi:
    @route("GET", "/api/openapi.json", who="person")
    async def _describe(self, request: web.Request) -> web.Response:
        """This description."""
        handlers = (each.handler for each in request.app.router.routes())
        operations = {found: inspect.getdoc(each) or "" for each in handlers if (found := operation_of(each))}
        return as_json(await asyncio.to_thread(describe, operations))
