"""WeCom over HTTP: the self-built app and group webhooks. Addresses hold keys, so no error made here quotes one."""

import asyncio
import io
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import aiohttp
from yarl import URL

from bot.channels.base import NoAnswer, Undelivered
from bot.channels.parcels import Parcel
from bot.channels.wecom import files, refusals
from bot.channels.wecom.refusals import Refused
from bot.channels.wecom.settings import AppSettings
from skills.proxy import proxy_for
from skills.settings import Secret

_TIMEOUT = aiohttp.ClientTimeout(total=180, connect=5, sock_read=15)
_TOKEN_MARGIN_SECONDS = 60

T = TypeVar("T")


class App:
    def __init__(self, settings: AppSettings, session: aiohttp.ClientSession) -> None:
        self._settings = settings
        self._session = session
        self._base = URL(settings.api_url) / "cgi-bin"
        self._token, self._expires = "", 0.0
        self._renewing = asyncio.Lock()

    async def post(self, userid: str, body: dict[str, Any]) -> None:
        body = body | {"agentid": self._settings.agent_id}
        try:
            await self._post("message/send", body | {"touser": userid})
        except Refused as refused:
            if refused.code != refusals.NO_SUCH_MEMBER or not (plain := await self.plain_userid(userid)):
                raise
            await self._post("message/send", body | {"touser": plain})

    async def plain_userid(self, encrypted: str) -> str | None:
        """A bot that no super admin created knows people by encrypted ids, which the app does not take."""
        answer = await _repeatable(self._post("batch/openuserid_to_userid", {"open_userid_list": [encrypted]}))
        return next((str(entry["userid"]) for entry in answer.get("userid_list") or []), None)

    async def update(self, response_code: str, card: dict[str, Any]) -> None:
        body = {"agentid": self._settings.agent_id, "response_code": response_code, "atall": 1, "template_card": card}
        await self._post("message/update_template_card", body)

    async def upload(self, parcel: Parcel, kind: str) -> str:
        return await self._call("media/upload", lambda url: _upload(self._session, url, parcel, kind))

    async def media(self, media_id: str) -> bytes:
        async def fetch(url: URL) -> bytes:
            content = await _request(self._session, "GET", url.update_query(media_id=media_id))
            if content.startswith(b"{"):
                _verdict(content)
            return content

        return await self._call("media/get", fetch)

    async def _post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return await self._call(path, lambda url: _post(self._session, url, body))

    async def _call(self, path: str, call: Callable[[URL], Awaitable[T]]) -> T:
        token = await self._current_token()
        try:
            return await call((self._base / path).with_query(access_token=token))
        except Refused as refused:
            if refused.code not in refusals.STALE_TOKEN:
                raise
        return await call((self._base / path).with_query(access_token=await self._current_token(stale=token)))

    async def _current_token(self, stale: str | None = None) -> str:
        async with self._renewing:
            if self._token == stale or time.monotonic() > self._expires:
                query = {"corpid": self._settings.corp_id, "corpsecret": self._settings.secret.reveal()}
                answer = await _repeatable(_get(self._session, (self._base / "gettoken").with_query(query)))
                self._token = answer["access_token"]
                self._expires = time.monotonic() + answer["expires_in"] - _TOKEN_MARGIN_SECONDS
            return self._token


class Webhook:
    def __init__(self, address: Secret, session: aiohttp.ClientSession) -> None:
        self._url = webhook_url(address)
        self._session = session

    async def post(self, body: dict[str, Any]) -> None:
        await _post(self._session, self._url, body)

    async def upload(self, parcel: Parcel) -> str:
        url = (self._url.parent / "upload_media").with_query(key=self._url.query["key"])
        return await _upload(self._session, url, parcel, "file")


def webhook_url(address: Secret) -> URL:
    try:
        url = URL(address.reveal())
    except ValueError:
        url = URL()
    if url.scheme not in ("https", "http") or not url.path.endswith("/webhook/send") or not url.query.get("key"):
        raise Undelivered("[wecom.webhooks] 里的地址不完整，请从群的“消息推送”里复制整个 Webhook 地址。")
    return url


async def _repeatable(call: Awaitable[T]) -> T:
    """For a call that shows nobody anything, so that having no answer is as good as a no."""
    try:
        return await call
    except NoAnswer as error:
        raise Undelivered(str(error), retry_after=2) from None


async def _get(session: aiohttp.ClientSession, url: URL) -> dict[str, Any]:
    return _verdict(await _request(session, "GET", url))


async def _post(session: aiohttp.ClientSession, url: URL, body: dict[str, Any]) -> dict[str, Any]:
    return _verdict(await _request(session, "POST", url, json=body))


async def _upload(session: aiohttp.ClientSession, url: URL, parcel: Parcel, kind: str) -> str:
    # WeCom shows a percent-encoded name as it stands.
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("media", io.BytesIO(parcel.content), filename=parcel.name, content_type="application/octet-stream")
    try:
        return str(_verdict(await _request(session, "POST", url.update_query(type=kind), data=form))["media_id"])
    except NoAnswer:
        raise refusals.upload_broke() from None


async def _request(session: aiohttp.ClientSession, method: str, url: URL, **options: Any) -> bytes:
    if session.closed:
        raise refusals.not_connected()
    options |= {"proxy": proxy_for(url), "timeout": _TIMEOUT, "allow_redirects": False}
    try:
        async with session.request(method, url, **options) as response:
            status, content = response.status, await files.read_whole(response)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
        raise refusals.unreachable(url.host, error) from None
    except (aiohttp.ClientError, OSError) as error:
        raise NoAnswer(f"企业微信没有答复（{type(error).__name__}）。") from None
    if 300 <= status < 500 or status == 503:
        raise Undelivered(f"请求没有到达企业微信（HTTP {status}），请检查网络、代理和接口地址。", retry_after=5)
    if status != 200:
        raise NoAnswer(f"企业微信的答复里没有结果（HTTP {status}）。")
    return content


def _verdict(content: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(content)
    except ValueError:
        answer = None
    return refusals.accepted(answer)
