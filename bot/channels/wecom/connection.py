"""The AI bot's WebSocket: requests with their acknowledgements, the heartbeat, and reconnecting."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import structlog
from yarl import URL

from bot.channels.base import NoAnswer, Undelivered
from bot.channels.frames import read_frame
from bot.channels.wecom import refusals
from bot.channels.wecom.refusals import Refused
from bot.channels.wecom.settings import WeComSettings
from skills.proxy import proxy_for
from skills.settings import MissingVariable

PING_SECONDS = 30
ACK_SECONDS = 10
FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 30
STEADY_SECONDS = 5
"""A connection that lasted this long is reopened without a pause."""

_CLOSE_SECONDS = 0.2
_KICKED = (
    "另一个程序用同一个 Bot ID 连上了企业微信，把照办挤下线了，现在收不到企业微信机器人的消息。"
    "请关掉那个程序（如果不是你们的，请重置 Secret），再重启照办。"
)

log = structlog.get_logger()
OnCallback = Callable[[str, dict[str, Any]], None]
"""Takes a callback's req_id and body."""


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, on_callback: OnCallback) -> None:
        self._socket = socket
        self._on_callback = on_callback
        self._waiting: dict[str, asyncio.Future[dict[str, Any] | None]] = {}
        self.ended = asyncio.Event()
        self.kicked = False

    async def request(
        self, command: str, body: dict[str, Any] | None = None, *, req_id: str | None = None, patience: float = 1
    ) -> dict[str, Any]:
        """The body of the acknowledgement. With none, the connection ends, so that nothing more is sent in vain."""
        if self.ended.is_set() or self._socket.closed:
            raise refusals.not_connected()
        req_id = req_id or f"{command}_{secrets.token_hex(8)}"
        frame = {"cmd": command, "headers": {"req_id": req_id}} | ({"body": body} if body else {})
        waiting = self._waiting[req_id] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(ACK_SECONDS * patience):
                await self._socket.send_str(json.dumps(frame, ensure_ascii=False))
                ack = await waiting
        except (aiohttp.ClientError, OSError):
            ack = None
        finally:
            self._waiting.pop(req_id, None)
        if ack is None or ack.get("errcode") == refusals.NOT_SUBSCRIBED:
            self.ended.set()
        answer = refusals.accepted(ack).get("body")
        return answer if isinstance(answer, dict) else {}

    async def beat(self) -> None:
        """Returns when the connection has ended."""
        while not self.ended.is_set():
            try:
                async with asyncio.timeout(PING_SECONDS):
                    await self.ended.wait()
            except TimeoutError:
                with suppress(Undelivered, NoAnswer):
                    await self.request("ping")

    async def read(self) -> None:
        try:
            async for frame in self._socket:
                if frame.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                    self._take(frame.data)
        finally:
            self.ended.set()
            for req_id in list(self._waiting):
                self._settle(req_id, None)

    def _take(self, data: str | bytes) -> None:
        frame = read_frame(data)
        match frame:
            case {"body": {"event": {"eventtype": "disconnected_event"}}}:
                self.kicked = True
                self.ended.set()
            case {"cmd": "aibot_msg_callback" | "aibot_event_callback", "headers": {"req_id": str(req_id)}}:
                self._on_callback(req_id, frame.get("body"))
            case {"headers": {"req_id": str(req_id)}, "errcode": _}:
                self._settle(req_id, frame)
            case _:
                log.warning("wecom.unknown_frame")

    def _settle(self, req_id: str, ack: dict[str, Any] | None) -> None:
        if (waiting := self._waiting.get(req_id)) and not waiting.done():
            waiting.set_result(ack)


@asynccontextmanager
async def connect(session: aiohttp.ClientSession, url: str, on_callback: OnCallback) -> AsyncIterator[Connection]:
    address = URL(url)
    try:
        async with asyncio.timeout(ACK_SECONDS):
            closing = aiohttp.ClientWSTimeout(ws_close=_CLOSE_SECONDS)
            socket = await session.ws_connect(address, proxy=proxy_for(address), timeout=closing)
    except (aiohttp.ClientError, OSError) as error:
        raise refusals.unreachable(address.host, error) from None
    connection = Connection(socket, on_callback)
    reading = asyncio.create_task(connection.read())
    try:
        yield connection
    finally:
        reading.cancel()
        await asyncio.wait([reading])
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await socket.close()


async def subscribe(connection: Connection, settings: WeComSettings) -> None:
    """Takes the bot from whichever program holds it."""
    await connection.request("aibot_subscribe", {"bot_id": settings.bot_id, "secret": settings.secret.reveal()})


class Line:
    """Whichever connection is subscribed now."""

    def __init__(self, settings: WeComSettings, session: aiohttp.ClientSession, alert: Callable[[str], None]) -> None:
        self._settings = settings
        self._session = session
        self._alert = alert
        self._connection: Connection | None = None
        self._told_of_credentials = False

    @property
    def is_connected(self) -> bool:
        return self._connection is not None and not self._connection.ended.is_set()

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            raise refusals.not_connected()
        if self._connection.kicked:
            raise Undelivered("照办被另一个程序挤下了企业微信。", retry_after=LONGEST_PAUSE_SECONDS)
        return self._connection

    async def hold(self, on_callback: OnCallback) -> None:
        """Returns only when another program has taken the bot. Taking it back would start a fight without end."""
        pause = 0.0
        while True:
            lasted = await self._serve(on_callback)
            if self._connection and self._connection.kicked:
                log.error("wecom.kicked")
                return self._alert(_KICKED)
            pause = 0 if lasted >= STEADY_SECONDS else pause
            await asyncio.sleep(pause)
            pause = min(pause * 2 or FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)

    async def _serve(self, on_callback: OnCallback) -> float:
        """The seconds for which it was subscribed."""
        try:
            async with connect(self._session, self._settings.url, on_callback) as connection:
                await subscribe(connection, self._settings)
                self._connection, since = connection, time.monotonic()
                log.info("wecom.connected")
                await connection.beat()
        except (Undelivered, NoAnswer, MissingVariable) as error:
            log.warning("wecom.connect_failed", reason=str(error))
            if isinstance(error, Refused) and error.code == refusals.WRONG_BOT and not self._told_of_credentials:
                self._told_of_credentials = True
                self._alert(str(error))
            return 0
        log.warning("wecom.disconnected")
        return time.monotonic() - since
