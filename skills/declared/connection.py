"""A session with an MCP server. Importing this imports the SDK, which is slow."""

import asyncio
import logging
import math
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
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
_LEAVING_SECONDS = 2
_HINT = "请管理员检查这个 MCP 服务。"


@dataclass(frozen=True)
class _Ask:
    patience: float
    """For connecting, and for the list of tools."""
    call: tuple[str, dict[str, Any], float] | None
    looks: bool
    """Whether the tools are listed first."""
    answer: asyncio.Future[Any]


class Session:
    """Raises `NotDone` until a tool has been called, and `Failure` from then on. Either ends the connection.

    It connects when it is first asked. Its loop runs only while it is being asked, by one thread at a time.
    """

    def __init__(self, name: str, address: Address, workspace: Path) -> None:
        self.filler = Filler({})
        self._name = name
        self._address = address
        self._workspace = workspace
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._asks: asyncio.Queue[_Ask | None] = asyncio.Queue()
        self._connection: asyncio.Task[None] | None = None
        self._has_called = False
        self._status = 200
        self._seconds = 0.0
        for library in ("httpx2", "mcp"):
            logging.getLogger(library).setLevel(logging.CRITICAL)  # They log whole URLs and session ids.

    def tools(self, seconds: float) -> list[dict[str, Any]]:
        listed = self._runner.run(self._ask(seconds, None))
        return [each | {"description": self.filler.hidden(each["description"])} for each in listed]

    def call(self, tool: str, arguments: dict[str, Any], seconds: float, *, may_repeat: bool = False) -> CallToolResult:
        """A connection that was kept may have died meanwhile, and is then made again.

        Unless the call may be repeated, that is found out first, so that no effect is left in doubt.
        """
        was_open = self._connection is not None
        ask = self._ask(self._address.start_timeout, (tool, arguments, seconds), looks=not (was_open and may_repeat))
        try:
            result: CallToolResult = self._runner.run(ask)
        except Failure as failure:
            is_repeated = isinstance(failure, NotDone) or (may_repeat and failure.diagnosis.code != "timeout")
            if not (was_open and is_repeated):
                raise
            return self.call(tool, arguments, seconds)
        return result

    def close(self) -> None:
        with self._runner:
            if self._connection:
                self._asks.put_nowait(None)
                self._runner.run(_ended(self._connection))

    async def _ask(self, patience: float, call: tuple[str, dict[str, Any], float] | None, looks: bool = True) -> Any:
        ask = _Ask(patience, call, looks, asyncio.get_running_loop().create_future())
        self._has_called, self._status = False, 200
        if self._connection is None or self._connection.done():
            self._asks = asyncio.Queue()
            self._connection = asyncio.create_task(self._connect(patience))
        self._asks.put_nowait(ask)
        await asyncio.wait([ask.answer, self._connection], return_when=asyncio.FIRST_COMPLETED)
        if not ask.answer.done():
            ended, self._connection = self._connection, None
            await ended
            raise self._failure("现在没有这个工具了", "unknown_tool")
        return ask.answer.result()

    async def _connect(self, patience: float) -> None:
        """One task from beginning to end, since the SDK reports a broken connection to the task that opened it."""
        with tempfile.TemporaryFile() as errors:
            try:
                with anyio.fail_after(None) as limit:
                    self._allow(limit, patience)
                    async with AsyncExitStack() as stack:
                        transport = await self._transport(stack, errors)
                        client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
                        await self._answer(client, limit)
            except Failure:
                raise
            except Exception as error:  # noqa: BLE001 - the SDK passes on the errors of all that it is built on
                raise self._explained(error, errors) from None

    def _allow(self, limit: anyio.CancelScope, seconds: float) -> None:
        self._seconds, limit.deadline = seconds, anyio.current_time() + seconds

    async def _answer(self, client: Client, limit: anyio.CancelScope) -> None:
        """Until it is closed, or asked for a tool that has gone."""
        while ask := await self._asks.get():
            self._allow(limit, ask.patience)
            tools = await _listed(client) if ask.looks else []
            if ask.call is None:
                ask.answer.set_result(tools)
            elif not ask.looks or any(each["name"] == ask.call[0] for each in tools):
                self._allow(limit, ask.call[2])
                self._has_called = True
                ask.answer.set_result(await client.call_tool(ask.call[0], ask.call[1]))
            else:
                return
            limit.deadline = math.inf
        self._allow(limit, _LEAVING_SECONDS)

    async def _transport(self, stack: AsyncExitStack, errors: Any) -> Any:
        address, fill = self._address, self.filler.text
        if address.url is None:
            folder = self._workspace / expand(address.cwd)
            program, env = located(expand(address.words[0]), folder), self.filler.value(address.env)
            arguments = [fill(word) for word in address.words[1:]]
            return stdio_client(StdioServerParameters(command=program, args=arguments, env=env, cwd=folder), errors)

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        url = fill(address.url)
        client = httpx2.AsyncClient(
            headers=self.filler.value(address.headers),
            timeout=None,
            transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(URL(url))),
            event_hooks={"response": [note_status]},
        )
        return streamable_http_client(url, http_client=await stack.enter_async_context(client))

    def _explained(self, error: BaseException, errors: IO[bytes]) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        errors.seek(max(0, errors.seek(0, 2) - 4000))
        last_words = self.filler.quoted(text_of(errors.read().strip().rpartition(b"\n")[2]))
        match error:
            case TimeoutError():
                return self._failure(f"超时了，{self._seconds:g} 秒没有回应", "timeout")
            case httpx2.ConnectError():
                return self._failure("连不上", "unreachable", passing=True)
            case _ if self._status >= 300:
                return self._failure(f"答复了 HTTP {self._status}", "http_error", passing=self._status >= 500)
            case ConnectionClosedError() | httpx2.TransportError():
                what = "断开了连接" if self._address.url else "退出了"
                return self._failure(f"{what}：{last_words}" if last_words else what, "no_answer")
            case MCPError():
                self._has_called &= error.code != METHOD_NOT_FOUND
                return self._failure(f"报错：{self.filler.quoted(error.message)}", "rejected")
            case OSError():
                return self._failure(f"没能启动：{error.strerror}", "not_started")
            case _:
                return self._failure(f"出错了（{type(error).__name__}: {self.filler.quoted(str(error))}）", "bad_reply")

    def _failure(self, what: str, code: str, *, passing: bool = False) -> Failure:
        kind = Failure if self._has_called else NotDone
        return kind(f"MCP 服务 {self._name} {what}。", code=code, hint=_HINT, passing=passing)


async def _ended(connection: asyncio.Task[None]) -> None:
    """However the leave-taking goes."""
    await asyncio.gather(connection, return_exceptions=True)


async def _listed(client: Client) -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = []
    cursor = None
    while len(tools) < MAX_TOOLS:
        page = await client.list_tools(cursor=cursor, cache_mode="refresh")
        tools += [each.model_dump(include={"name", "title", "description", "input_schema"}) for each in page.tools]
        if not (cursor := page.next_cursor):
            break
    return tools[:MAX_TOOLS]
