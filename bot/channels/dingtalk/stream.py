"""Stream mode on `dingtalk-stream`: its routing, frames and handlers, with the connecting replaced.

The stock `start` blocks the loop, probes a public address, logs the ticket and swallows cancellation.
"""

import asyncio
import json
import logging
import random
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import aiohttp
import structlog
from dingtalk_stream import CallbackHandler, ChatbotMessage, DingTalkStreamClient
from dingtalk_stream.frames import AckMessage, CallbackMessage, Headers, SystemMessage

from bot.channels.base import Undelivered
from bot.channels.dingtalk.refusals import Refused
from bot.channels.dingtalk.rest import Rest
from bot.channels.dingtalk.transport import Transport, TurnedAway
from bot.channels.frames import read_frame

log = structlog.get_logger()

TOPICS = [ChatbotMessage.TOPIC, CallbackHandler.TOPIC_CARD_CALLBACK]
QUIET_SECONDS = 900
"""A socket can answer pings and yet be given no messages, so one that brings none for this long is renewed."""
_MOST_PATIENCE = 4
"""A renewal may cost a call, so on a quiet night the wait doubles, up to this many times as long."""

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
_STEADY_SECONDS = 5
_FAREWELL_SECONDS = 15
"""DingTalk closes a socket 10 s after its `disconnect`."""
_CLICK_DEADLINE_SECONDS = 2
_HEAD_START_SECONDS = 0.1
"""An ACK and a card's update take different connections, and the ACK must arrive first."""

Store = Callable[[dict[str, Any], str], Awaitable[None]]
"""Takes a callback's payload and its frame's id, and returns once it is safe to acknowledge."""


def pause_after(failures: int) -> float:
    """The first new try is at once, because what is sent to an offline bot is lost."""
    if failures <= 1:
        return 0
    longest = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 2, 16), _LONGEST_PAUSE_SECONDS)
    return random.uniform(longest / 2, longest)


class Stream:
    def __init__(self, rest: Rest, transport: Transport, *, on_message: Store, on_click: Store) -> None:
        self._rest = rest
        self._transport = transport
        self._stores = dict(zip(TOPICS, (on_message, on_click), strict=True))
        self._open_clicks: set[asyncio.Task[None]] = set()
        self.is_connected = False

    async def run(self) -> None:
        failures, patience = 0, 1
        doubted: _Connection | None = None
        async with asyncio.TaskGroup() as connections:
            while True:
                connection = _Connection(self._rest, self._transport, self._stores, self._open_clicks)
                connections.create_task(connection.start())
                await connection.tried.wait()
                self.is_connected = connection.has_opened
                # The old socket serves until there is a new one, unless it may be what stands in that one's way.
                if doubted and (connection.has_opened or connection.was_turned_away):
                    connections.create_task(doubted.leave())
                    doubted = None
                if await connection.falls_quiet(patience):
                    doubted = connection
                    patience = 2 if connection.had_callback else min(patience * 2, _MOST_PATIENCE)
                failures = 0 if connection is doubted or connection.worked() else failures + 1
                await asyncio.sleep(pause_after(failures))

    async def clicks_answered(self) -> None:
        """DingTalk forbids updating a card while its callback is open."""
        if self._open_clicks:
            await asyncio.wait(self._open_clicks, timeout=_CLICK_DEADLINE_SECONDS)
            await asyncio.sleep(_HEAD_START_SECONDS)


class _Connection(DingTalkStreamClient):  # type: ignore[misc]
    """One client to a socket, so that a socket on its way out still acknowledges its own frames."""

    def __init__(
        self, rest: Rest, transport: Transport, stores: Mapping[str, Store], open_clicks: set[asyncio.Task[None]]
    ) -> None:
        # The SDK logs whole frames, session webhooks included.
        muted = logging.Logger("dingtalk_stream.client")
        muted.disabled = True
        super().__init__(credential=None, logger=muted)
        for topic, store in stores.items():
            self.register_callback_handler(topic, _Callback(store))
        self.tried = asyncio.Event()
        """Set once the socket has opened or failed to."""
        self.was_turned_away = False
        self._retired = asyncio.Event()
        """Set once this socket will bring nothing new."""
        self._rest = rest
        self._transport = transport
        self._open_clicks = open_clicks
        self._open_answers: set[asyncio.Task[None]] = set()
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._farewell = asyncio.timeout(None)
        self._is_reading = False
        self._is_leaving = False
        self._opened_at = self._heard_at = 0.0

    @property
    def has_opened(self) -> bool:
        return self._socket is not None

    @property
    def had_callback(self) -> bool:
        return self._heard_at > self._opened_at

    def worked(self) -> bool:
        return self.has_opened and (self.had_callback or time.monotonic() - self._opened_at > _STEADY_SECONDS)

    async def falls_quiet(self, patience: int) -> bool:
        """Waits for that, or for the socket's end."""
        while not self._retired.is_set():
            left = self._heard_at + QUIET_SECONDS * (1 if self.had_callback else patience) - time.monotonic()
            if left <= 0:
                return True
            with suppress(TimeoutError):
                await asyncio.wait_for(self._retired.wait(), min(left, QUIET_SECONDS))
        return False

    async def leave(self) -> None:
        """Says goodbye and reads on. aiohttp's own `close` would throw away a message that is already on its way."""
        while self._open_answers:
            await asyncio.wait(self._open_answers)
        if self._socket and self._is_reading and not self._farewell.expired():
            self._is_leaving = True
            self._end_soon()
            with suppress(aiohttp.ClientError, OSError):
                await self._socket.send_frame(aiohttp.WSCloseCode.OK.to_bytes(2), aiohttp.WSMsgType.CLOSE)

    async def start(self) -> None:
        # Frames that are being stored outlive the socket: DingTalk may never send them again.
        async with asyncio.TaskGroup() as answers:
            try:
                address = await self._rest.stream_address(list(self.callback_handler_map))
                async with await self._transport.socket(address) as self._socket:
                    await self._read(self._socket, answers)
            except Undelivered as error:
                self.was_turned_away = isinstance(error, TurnedAway) or (
                    type(error) is Refused and not error.retry_after
                )
                log.error("dingtalk.connect_failed", reason=str(error))
            except Exception as error:  # noqa: BLE001 - whatever ends a connection, the next one is opened
                log.error("dingtalk.connection_failed", error=type(error).__name__)
            finally:
                self._retired.set()
                self.tried.set()

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, answers: asyncio.TaskGroup) -> None:
        self.websocket = SimpleNamespace(send=self._send)
        self._opened_at = self._heard_at = time.monotonic()
        self._is_reading = True
        self.tried.set()
        log.info("dingtalk.connected")
        try:
            with suppress(TimeoutError):
                async with self._farewell:
                    async for received in socket:
                        if frame := _frame(received):
                            self._take(frame, answers)
        finally:
            self._is_reading = False
        log.info("dingtalk.disconnected", announced=self._retired.is_set())

    def _take(self, frame: dict[str, Any], answers: asyncio.TaskGroup) -> None:
        topic = frame["headers"].get("topic")
        if topic == SystemMessage.TOPIC_DISCONNECT:
            self._end_soon()
            return
        if frame.get("type") == CallbackMessage.TYPE:
            self._heard_at = time.monotonic()
        answer = answers.create_task(self.background_task(frame))
        self._open_answers.add(answer)
        answer.add_done_callback(self._open_answers.discard)
        if topic == CallbackHandler.TOPIC_CARD_CALLBACK:
            self._open_clicks.add(answer)
            answer.add_done_callback(self._open_clicks.discard)

    def _end_soon(self) -> None:
        self._retired.set()
        self._farewell.reschedule(asyncio.get_running_loop().time() + _FAREWELL_SECONDS)

    async def _send(self, text: str) -> None:
        if self._socket is None or self._is_leaving:  # Nothing may follow a goodbye.
            raise aiohttp.ClientConnectionResetError
        await self._socket.send_str(text)

    async def background_task(self, frame: dict[str, Any]) -> None:
        """Every frame gets one answer. The SDK gives none to an unknown topic or after an error."""
        topic = frame["headers"].get("topic")
        try:
            if frame.get("type") == CallbackMessage.TYPE and topic not in self.callback_handler_map:
                await self._decline(frame, AckMessage.STATUS_NOT_IMPLEMENT, "unknown topic")
            else:
                await self.route_message(frame)
        except aiohttp.ClientConnectionResetError:
            log.warning("dingtalk.ack_lost", topic=topic)
        except Exception:  # noqa: BLE001 - one frame must not end the connection
            # As text, because a renderer that shows local variables would show the session webhook.
            log.error("dingtalk.frame_failed", topic=topic, error=traceback.format_exc())
            await self._decline(frame, AckMessage.STATUS_SYSTEM_EXCEPTION, "not stored")

    async def _decline(self, frame: dict[str, Any], code: int, reason: str) -> None:
        ack = AckMessage()
        ack.code, ack.message, ack.data = code, reason, {"response": None}
        ack.headers.message_id = frame["headers"].get("messageId")
        ack.headers.content_type = Headers.CONTENT_TYPE_APPLICATION_JSON
        with suppress(aiohttp.ClientError, OSError):
            await self._send(json.dumps(ack.to_dict()))


class _Callback(CallbackHandler):  # type: ignore[misc]
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    async def process(self, message: CallbackMessage) -> tuple[int, None]:
        await self._store(message.data, message.headers.message_id)
        return AckMessage.STATUS_OK, None

    async def raw_process(self, message: CallbackMessage) -> AckMessage:
        ack = await super().raw_process(message)
        ack.message = "OK"  # The SDK leaves it empty.
        return ack


def _frame(received: aiohttp.WSMessage) -> dict[str, Any] | None:
    if received.type is aiohttp.WSMsgType.ERROR:
        return None
    frame = read_frame(received.data)
    if isinstance(frame, dict) and isinstance(frame.get("headers"), dict):
        return frame
    log.warning("dingtalk.unreadable_frame")
    return None
