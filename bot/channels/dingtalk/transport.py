"""HTTP and WebSocket to DingTalk. Addresses hold tokens and tickets, so no error made here quotes one."""

import io
import json
from typing import Any

import aiohttp
from yarl import URL

from bot.channels.base import MAX_ATTACHMENT_BYTES, NoAnswer, Undelivered
from bot.channels.dingtalk.refusals import refusal
from skills.proxy import proxy_for

CONNECT_SECONDS = 5
ANSWER_SECONDS = 15
HEARTBEAT_SECONDS = 10
"""A socket that is quiet for this long is pinged, and given up if half as long again brings no answer."""

TRANSFER_SECONDS = 120

_CLOSE_SECONDS = 0.2


class TurnedAway(Undelivered):
    """The gateway was reached, and would not open a socket."""


def not_running() -> Undelivered:
    return Undelivered("钉钉通道还没有启动。", retry_after=1)


class Transport:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def request(
        self,
        method: str,
        url: URL,
        *,
        expect: str | None,
        scope: str = "",
        seconds: float | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """The body of an answer that reports no error and has the key `expect`, if one is named."""
        if self._session.closed:
            raise not_running()
        timeout = aiohttp.ClientTimeout(total=seconds or ANSWER_SECONDS, connect=CONNECT_SECONDS)
        try:
            async with self._session.request(
                method, url, proxy=proxy_for(url), timeout=timeout, allow_redirects=False, **options
            ) as response:
                return _verdict(response.status, await response.read(), expect, scope)
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
            aiohttp.InvalidURL,
        ) as error:
            raise _unreachable(url, error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise NoAnswer(f"钉钉没有答复（{type(error).__name__}）。") from None

    async def fetch(self, url: URL) -> bytes:
        """A signed address: one more header, or another encoding of it, would break the signature."""
        if self._session.closed:
            raise not_running()
        timeout = aiohttp.ClientTimeout(total=TRANSFER_SECONDS, connect=CONNECT_SECONDS, sock_read=ANSWER_SECONDS)
        content = io.BytesIO()
        try:
            async with self._session.get(url, proxy=proxy_for(url), timeout=timeout) as response:
                if response.status != 200:
                    raise Undelivered(f"钉钉的文件服务器出错了（HTTP {response.status}）。", retry_after=0.5)
                async for chunk in response.content.iter_any():
                    content.write(chunk)
                    if max(content.tell(), response.content_length or 0) > MAX_ATTACHMENT_BYTES:
                        raise Undelivered(f"它超过了 {MAX_ATTACHMENT_BYTES // 10**6} MB 的上限。")
        except (aiohttp.ClientError, OSError) as error:
            raise _unreachable(url, error) from None
        return content.getvalue()

    async def socket(self, url: URL) -> aiohttp.ClientWebSocketResponse:
        try:
            return await self._session.ws_connect(
                url,
                proxy=proxy_for(url),
                heartbeat=HEARTBEAT_SECONDS,
                timeout=aiohttp.ClientWSTimeout(ws_close=_CLOSE_SECONDS),
            )
        except aiohttp.WSServerHandshakeError as error:
            raise TurnedAway(f"钉钉拒绝了连接（HTTP {error.status}）。", retry_after=2) from None
        except (aiohttp.ClientError, OSError) as error:
            raise _unreachable(url, error) from None


def new_session() -> aiohttp.ClientSession:
    # The session's own time limit is the one for a WebSocket handshake.
    timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS, connect=CONNECT_SECONDS)
    return aiohttp.ClientSession(timeout=timeout, cookie_jar=aiohttp.DummyCookieJar())


def _unreachable(url: URL, error: Exception) -> Undelivered:
    return Undelivered(f"连不上钉钉（{url.host}，{type(error).__name__}），请检查网络和代理。", retry_after=2)


def _verdict(status: int, content: bytes, expect: str | None, scope: str) -> dict[str, Any]:
    try:
        body = json.loads(content)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        body = {}
    code = body.get("errcode") or (status != 200 and body.get("code"))
    if code == 88:  # Stands for several errors.
        code = body.get("sub_code") or code
    # A gateway that gave up waiting cannot know what became of the request.
    if code and status != 504:
        raise refusal(str(code), status, body, scope)
    if status == 200 and (expect is None or expect in body):
        return body
    if 300 <= status < 500 or status == 503:
        raise Undelivered(f"请求没有到达钉钉（HTTP {status}），请检查网络、代理和接口地址。", retry_after=5)
    raise NoAnswer(f"钉钉的答复里没有结果（HTTP {status}）。")
