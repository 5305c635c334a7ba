"""One visit to an MCP server: connect, ask, leave. Importing this imports the SDK, which is slow."""

import asyncio
import logging
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import IO, Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types import METHOD_NOT_FOUND, CallToolResult
from yarl import URL

from skills.declared.placeholders import Filler
from skills.declared.replies import text_of
from skills.declared.running import located
from skills.declared.server import Address
from skills.errors import Failure, NotDone
from skills.proxy import proxy_for
from skills.settings import expand

MAX_TOOLS = 500
_HINT = "请管理员检查这个 MCP 服务。"


class Visit:
    """Raises `NotDone` until a tool has been called, and `Failure` from then on."""

    def __init__(self, name: str, address: Address, workspace: Path, filler: Filler) -> None:
        self._name = name
        self._address = address
        self._workspace = workspace
        self._filler = filler
        self._has_called = False
        self._status = 200
        self._answer: Any = None

    def tools(self, seconds: float) -> list[dict[str, Any]]:
        listed = self._made(seconds, None)
        return [each | {"description": self._filler.hidden(each["description"])} for each in listed]

    def call(self, tool: str, arguments: dict[str, Any], seconds: float) -> CallToolResult:
        result: CallToolResult = self._made(self._address.start_timeout, (tool, arguments, seconds))
        return result

    def _made(self, patience: float, call: tuple[str, dict[str, Any], float] | None) -> Any:
        for library in ("httpx2", "mcp"):
            logging.getLogger(library).setLevel(logging.CRITICAL)  # They log whole URLs and session ids.
        with tempfile.TemporaryFile() as errors:
            try:
                asyncio.run(self._visit(errors, patience, call))
            except Failure:
                raise
            except Exception as error:  # noqa: BLE001 - the SDK passes on the errors of all that it is built on
                # An answer stands, however the leave-taking went.
                if self._answer is None:
                    seconds = call[2] if call and self._has_called else patience
                    raise self._explained(error, seconds, errors) from None
        return self._answer

    async def _visit(self, errors: IO[Any], patience: float, call: tuple[str, dict[str, Any], float] | None) -> None:
        with anyio.fail_after(patience) as limit:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack, errors)
                client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
                tools = await _listed(client)
                if call is None:
                    self._answer = tools
                elif any(each["name"] == call[0] for each in tools):
                    limit.deadline, self._has_called = anyio.current_time() + call[2], True
                    self._answer = await client.call_tool(call[0], call[1])
        if self._answer is None:
            raise self._failure("现在没有这个工具了", "unknown_tool")

    async def _transport(self, stack: AsyncExitStack, errors: Any) -> Any:
        address, fill = self._address, self._filler.text
        if address.url is None:
            folder = self._workspace / expand(address.cwd)
            program, env = located(expand(address.words[0]), folder), self._filler.value(address.env)
            arguments = [fill(word) for word in address.words[1:]]
            return stdio_client(StdioServerParameters(command=program, args=arguments, env=env, cwd=folder), errors)

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        url = fill(address.url)
        client = httpx2.AsyncClient(
            headers=self._filler.value(address.headers),
            timeout=None,
            transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(URL(url))),
            event_hooks={"response": [note_status]},
        )
        return streamable_http_client(url, http_client=await stack.enter_async_context(client))

    def _explained(self, error: BaseException, seconds: float, errors: IO[bytes]) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        errors.seek(max(0, errors.seek(0, 2) - 4000))
        last_words = self._filler.quoted(text_of(errors.read().strip().rpartition(b"\n")[2]))
        match error:
            case TimeoutError():
                return self._failure(f"超时了，{seconds:g} 秒没有回应", "timeout")
            case httpx2.ConnectError():
                return self._failure("连不上", "unreachable", passing=True)
            case _ if self._status >= 300:
                return self._failure(f"答复了 HTTP {self._status}", "http_error", passing=self._status >= 500)
            case ConnectionClosedError() | httpx2.TransportError():
                what = "断开了连接" if self._address.url else "退出了"
                return self._failure(f"{what}：{last_words}" if last_words else what, "no_answer")
            case MCPError():
                self._has_called &= error.code != METHOD_NOT_FOUND
                return self._failure(f"报错：{self._filler.quoted(error.message)}", "rejected")
            case OSError():
                return self._failure(f"没能启动：{error.strerror}", "not_started")
            case _:
                return self._failure(
                    f"出错了（{type(error).__name__}: {self._filler.quoted(str(error))}）", "bad_reply"
                )

    def _failure(self, what: str, code: str, *, passing: bool = False) -> Failure:
        kind = Failure if self._has_called else NotDone
        return kind(f"MCP 服务 {self._name} {what}。", code=code, hint=_HINT, passing=passing)


async def _listed(client: Client) -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = []
    cursor = None
    while len(tools) < MAX_TOOLS:
        page = await client.list_tools(cursor=cursor)
        tools += [each.model_dump(include={"name", "title", "description", "input_schema"}) for each in page.tools]
        if not (cursor := page.next_cursor):
            break
    return tools[:MAX_TOOLS]
