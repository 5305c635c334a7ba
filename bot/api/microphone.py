"""The web chat's microphone. docs/voice.md describes the messages."""

import asyncio
import hmac
import secrets
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from aiohttp import WSMsgType, web
from pydantic import Field, ValidationError

from bot.api.common import Body, Name, web_chat
from bot.api.routing import route
from bot.bot import Bot
from bot.channels.base import Incoming, Quote
from bot.voice.dictation import WAIT_SECONDS, Dictation
from bot.voice.entry import enter
from engine.plan import Refused
from skills.builtin.speech.utterances import MAX_UTTERANCE_SECONDS, Utterance, Utterances

PATH = "/microphone"
MAX_MICROPHONES = 8
MAX_FRAME_BYTES = 2**16
OPENING_SECONDS = 5


class _Opening(Body):
    """A browser cannot set a WebSocket's headers, and a URL ends up in logs, so the token comes in here."""

    token: str
    chat: str = Field(pattern=r"^[^/\s\x00]{1,128}$")
    sender: Name
    quote: str | None = Field(None, max_length=200)


class MicrophoneApi:
    def __init__(self, bot: Bot, token: str) -> None:
        self._bot = bot
        self._token = token
        self._places = asyncio.Semaphore(MAX_MICROPHONES)

    @route("GET", PATH, who="anyone")
    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        """A WebSocket that takes JSON with `token`, `chat` and `sender`, and then one sentence as 16 kHz PCM."""
        socket = web.WebSocketResponse(max_msg_size=MAX_FRAME_BYTES, compress=False)
        await socket.prepare(request)
        try:
            opening = await self._admit(socket)
            async with self._places:
                await self._take(socket, opening)
        except Refused as refusal:
            await _tell(socket, "error", str(refusal))
        except TimeoutError:
            await _tell(socket, "error", "等了很久也没有收到声音，请再试一次。")
        except sa.exc.DBAPIError:
            await _tell(socket, "error", "数据库现在写不进去，请稍后再试。")
        await socket.close()
        return socket

    async def _admit(self, socket: web.WebSocketResponse) -> _Opening:
        async with asyncio.timeout(OPENING_SECONDS):
            first = await socket.receive()
        try:
            opening = _Opening.model_validate_json(first.data if first.type is WSMsgType.TEXT else "")
        except ValidationError:
            raise Refused("第一条消息要是带 token、chat 和 sender 的 JSON。") from None
        if not hmac.compare_digest(opening.token.encode(), self._token.encode()):
            raise Refused("令牌不对。")
        if self._places.locked():
            raise Refused("现在用麦克风的人太多了，请稍后再试。")
        return opening

    async def _take(self, socket: web.WebSocketResponse, opening: _Opening) -> None:
        bot = self._bot
        dictation = Dictation(bot.voice, bot.files, await asyncio.to_thread(Utterances), partial(_tell, socket))
        await _tell(socket, "ready")
        utterance = await _record(socket, dictation)
        if utterance is None:
            return
        await _tell(socket, "ended")
        text = await dictation.text_of(utterance)
        message = Incoming(
            chat=web_chat(bot.engine.access.workspace, opening.chat),
            id=f"microphone-{secrets.token_hex(12)}",
            sender=f"web:{opening.sender}",
            text=text,
            quote=Quote(receipts=[opening.quote]) if opening.quote else None,
            heard=True,
        )
        await bot.engine.store.write(partial(enter, bot.inbox, bot.web, message))
        await _tell(socket, "sent", text)


async def _record(socket: web.WebSocketResponse, dictation: Dictation) -> Utterance | None:
    """`None` if the speaker hung up, which takes the sentence back."""
    async with asyncio.timeout(2 * WAIT_SECONDS + MAX_UTTERANCE_SECONDS):
        async for frame in socket:
            if frame.type is WSMsgType.TEXT and frame.data == "stop":
                return dictation.stop()
            if frame.type is not WSMsgType.BINARY:
                raise Refused("这里只收 16 kHz、单声道、16 位的 PCM，以及表示说完了的 stop。")
            if utterance := await dictation.feed(frame.data):
                return utterance
    return None


async def _tell(socket: web.WebSocketResponse, kind: str, text: str = "") -> None:
    with suppress(ConnectionError):
        await socket.send_json({"type": kind, "text": text})
