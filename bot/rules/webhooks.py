"""Events over HTTP. Each is stored before it is acknowledged."""

import asyncio
import base64
import hmac
import re
from typing import Any

from aiohttp import web
from pydantic import BaseModel, RootModel

from bot.api.common import as_json
from bot.api.routing import HAS_TOKEN, route
from engine.access import Access
from engine.plan import Refused
from scheduler.rules.bodies import MAX_BATCH_BYTES, MAX_EVENT_BYTES, Reader, too_large
from scheduler.rules.recording import Recorder
from scheduler.rules.settings import SOURCE_NAME, Source

SMALL_BYTES = 50_000

_UNDECLARED = Source()
_NAME = re.compile(SOURCE_NAME)


class EventBody(BaseModel):
    id: str | int
    object: str | int
    payload: dict[str, Any]
    time: str | float | None = None


class EventBodies(RootModel[list[EventBody]]):
    pass


class Webhooks:
    def __init__(self, access: Access, recorder: Recorder, sources: dict[str, Source]) -> None:
        self._access = access
        self._recorder = recorder
        self._sources = sources

    @route("POST", "/api/events/{source}", who="anyone", body=EventBody)
    async def post(self, request: web.Request) -> web.Response:
        """Records one event. It takes the admin token, or the source's own token or signature."""
        reader, raw = await self._admit(request, MAX_EVENT_BYTES)
        event = reader.one(raw)
        (is_new,) = await self._recorder.receive([event])
        return as_json({"id": event.id, "duplicate": not is_new})

    @route("POST", "/api/events/{source}/batch", who="anyone", body=EventBodies)
    async def post_batch(self, request: web.Request) -> web.Response:
        """Records an array of events in order, all or none."""
        reader, raw = await self._admit(request, MAX_BATCH_BYTES)
        events = await asyncio.to_thread(reader.many, raw) if len(raw) > SMALL_BYTES else reader.many(raw)
        are_new = await self._recorder.receive(events)
        return as_json({"recorded": sum(are_new), "duplicates": are_new.count(False)})

    async def _admit(self, request: web.Request, limit: int) -> tuple[Reader, bytes]:
        name = request.match_info["source"]
        source = self._sources.get(name, _UNDECLARED)
        is_trusted = request[HAS_TOKEN]
        if not is_trusted and not (_has_token(request, source) if source.token else source.secret):
            raise _unauthorized()
        if not _NAME.fullmatch(name):
            raise Refused("来源的名字只能用文字、数字和 _ . : -，最长 100 个字。", "invalid_event")
        if (request.content_length or 0) > limit:
            raise too_large(limit)
        try:
            raw = await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise too_large(limit) from None
        except web.RequestPayloadError:
            raise Refused("请求的内容读不出来，请检查它的压缩或分块方式。", "invalid_event") from None
        if not is_trusted and source.secret:
            signature = request.headers.get(source.signature_header, "")
            if not _is_signed(raw, source.secret.reveal(), signature):
                raise _unauthorized()
        return Reader(name, source, self._access.workspace.timezone), raw


def _unauthorized() -> Refused:
    return Refused("令牌或签名不对。需要管理员令牌，或者这个来源自己的令牌、签名。", "unauthorized")


def _equal(given: str, expected: str) -> bool:
    return bool(given) and hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _has_token(request: web.Request, source: Source) -> bool:
    """In the address too, since many systems can be given nothing else."""
    given = request.query.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
    return source.token is not None and _equal(given, source.token.reveal())


def _is_signed(raw: bytes, secret: str, signature: str) -> bool:
    digest, given = hmac.digest(secret.encode(), raw, "sha256"), signature.strip().removeprefix("sha256=")
    return bool(secret) and (_equal(given.lower(), digest.hex()) or _equal(given, base64.b64encode(digest).decode()))
