"""The self-built app's callback. Anyone can reach it, so nothing is believed before its signature is."""

from collections.abc import Awaitable, Callable

import structlog
from aiohttp import web
from defusedxml import ElementTree

from bot.channels.wecom.crypto import Seal
from bot.channels.wecom.settings import AppSettings

PATH = "/callbacks/wecom"

_MOST_BYTES = 64 * 1024

log = structlog.get_logger()


class Callback:
    def __init__(self, settings: AppSettings, take: Callable[[dict[str, str]], Awaitable[None]]) -> None:
        self._settings = settings
        self._take = take

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, self._verify), web.post(PATH, self._message)]

    async def _verify(self, request: web.Request) -> web.Response:
        # In base64 a space can only be a plus that was not encoded.
        return web.Response(body=self._open(request, request.query.get("echostr", "").replace(" ", "+")))

    async def _message(self, request: web.Request) -> web.Response:
        envelope = _fields(await request.clone(client_max_size=_MOST_BYTES).read())
        fields = _fields(self._open(request, envelope.get("Encrypt", "")))
        if not fields.get("FromUserName") or fields.get("AgentID") != str(self._settings.agent_id):
            log.warning("wecom.callback_refused", reason="not a message to this app")
            raise web.HTTPForbidden
        await self._take(fields)
        return web.Response()

    def _open(self, request: web.Request, sealed: str) -> bytes:
        settings = self._settings
        seal = Seal(settings.token.reveal(), settings.aes_key.reveal(), settings.corp_id)
        signature, timestamp, nonce = (request.query.get(name, "") for name in ("msg_signature", "timestamp", "nonce"))
        try:
            return seal.open(sealed, signature=signature, timestamp=timestamp, nonce=nonce)
        except ValueError as error:
            log.warning("wecom.callback_refused", reason=str(error))
            raise web.HTTPForbidden from None


def _fields(xml: bytes) -> dict[str, str]:
    try:
        return {child.tag: child.text or "" for child in ElementTree.fromstring(xml, forbid_dtd=True)}
    except (ElementTree.ParseError, ValueError, LookupError):
        raise web.HTTPBadRequest from None
