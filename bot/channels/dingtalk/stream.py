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
from bot.channels.dingtalk.rest import Rest
from bot.channels.dingtalk.transport import Transport

log = structlog.get_logger()

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
_STEADY_SECONDS = 5
_FAREWELL_SECONDS = 15
"""DingTalk closes a socket 10 s after its `disconnect`."""
_CLICK_DEADLINE_SECONDS = 2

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
        self._stores = {ChatbotMessage.TOPIC: on_message, CallbackHandler.TOPIC_CARD_CALLBACK: on_click}
        self._open_clicks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        failures = 0
        async with asyncio.TaskGroup() as connections:
            while True:
                connection = _Connection(self._rest, self._transport, self._stores, self._open_clicks)
                connections.create_task(connection.start())
                await connection.retired.wait()
                failures = 0 if connection.worked() else failures + 1
                await asyncio.sleep(pause_after(failures))

    async def clicks_answered(self) -> None:
        """DingTalk forbids updating a card while its callback is open."""
        if self._open_clicks:
            await asyncio.wait(self._open_clicks, timeout=_CLICK_DEADLINE_SECONDS)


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
        self.retired = asyncio.Event()
        """Set once this socket will bring nothing new."""
        self._rest = rest
        self._transport = transport
        self._open_clicks = open_clicks
        self._opened_at: float | None = None
        self._had_callback = False

    def worked(self) -> bool:
        return self._had_callback or (
            self._opened_at is not None and time.monotonic() - self._opened_at > _STEADY_SECONDS
        )

    async def start(self) -> None:
        # Frames that are being stored outlive the socket: DingTalk may never send them again.
        async with asyncio.TaskGroup() as answers:
            try:
                address = await self._rest.stream_address(list(self.callback_handler_map))
                async with await self._transport.socket(address) as socket:
                    await self._read(socket, answers)
            except Undelivered as error:
                log.error("dingtalk.connect_failed", reason=str(error))
            except Exception as error:  # noqa: BLE001 - whatever ends a connection, the next one is opened
                log.error("dingtalk.connection_failed", error=type(error).__name__)
            finally:
                self.retired.set()

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, answers: asyncio.TaskGroup) -> None:
        self.websocket = SimpleNamespace(send=socket.send_str)
        self._opened_at = time.monotonic()
        log.info("dingtalk.connected")
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as farewell:
                async for received in socket:
                    if (frame := _frame(received)) is None:
                        continue
                    topic = frame["headers"].get("topic")
                    if topic == SystemMessage.TOPIC_DISCONNECT:
                        self.retired.set()
                        farewell.reschedule(asyncio.get_running_loop().time() + _FAREWELL_SECONDS)
                        continue
                    self._had_callback |= frame.get("type") == CallbackMessage.TYPE
                    answer = answers.create_task(self.background_task(frame))
                    if topic == CallbackHandler.TOPIC_CARD_CALLBACK:
                        self._open_clicks.add(answer)
                        answer.add_done_callback(self._open_clicks.discard)
        log.info("dingtalk.disconnected", announced=self.retired.is_set())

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
            await self.websocket.send(json.dumps(ack.to_dict()))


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
    with suppress(ValueError):
        frame = json.loads(received.data)
        if isinstance(frame, dict) and isinstance(frame.get("headers"), dict):
            return frame
    log.warning("dingtalk.unreadable_frame")
    return None
