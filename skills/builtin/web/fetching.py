"""The one HTTP client of the skills. It keeps the private-address rule, and caps size, redirects and time.

It raises `NotDone` when the request was certainly not sent, and a plain `Failure` when it may have arrived.
Messages name the host alone, since a path or a query may hold a secret. Importing this imports aiohttp, which is slow.
"""

import asyncio
import socket
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field

import aiohttp
from yarl import URL

from skills.builtin.web.addresses import is_named, may_reach
from skills.errors import Failure, NotDone
from skills.proxy import proxy_for

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_AGENT = "Mozilla/5.0 (compatible; Zhaoban)"
_LATER = "可以稍后再试。"


@dataclass(frozen=True)
class Response:
    url: str
    """After any redirects."""
    status: int
    headers: Mapping[str, str]
    """Looked up without regard to case."""
    body: bytes
    content_type: str
    """Such as `text/html`, without parameters."""
    charset: str | None

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS and "Location" in self.headers

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (408, 429) or self.status >= 500

    def checked(self) -> "Response":
        """Itself, or a `Failure` unless the status is 2xx."""
        if 200 <= self.status < 300:
            return self
        meaning = {401: "（要登录）", 403: "（不让访问）", 404: "（没有这个网址）", 429: "（访问太频繁）"}
        message = f"{_site(URL(self.url))} 答复了错误 {self.status}{meaning.get(self.status, '')}。"
        raise Failure(message, code="http_error", hint=_LATER if self.is_passing else "", passing=self.is_passing)


def fetch(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    named: Collection[str] = (),
    timeout: float = 20,
    max_bytes: int = MAX_BYTES,
    follow: bool = True,
) -> Response:
    """Sends one request, never twice, and returns the answer whatever its status. Not for a running event loop.

    `named` are the URLs or `host:port`s from the workspace that may be private. `timeout` is for everything together,
    and `max_bytes` counts after decompression. Without `follow`, a redirect is returned as it is.
    """
    exchange = _Exchange(_address(url), method.upper(), dict(headers or {}), body, named, max_bytes, follow)
    # Not `asyncio.run`, which would wait for a name server that hangs.
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(exchange.within(timeout))


def _address(written: str, base: URL | None = None) -> URL:
    with suppress(ValueError):
        url = base.join(URL(written)) if base else URL(written.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    if base:
        raise Failure(f"{_site(base)} 跳转到了一个不是网页的地址，没有跟过去。", code="bad_redirect")
    raise NotDone("网址不对，要以 http:// 或 https:// 开头。", code="bad_url", passing=False)


def _site(url: URL) -> str:
    return url.with_user(None).authority.removesuffix(":80" if url.scheme == "http" else ":443")


@dataclass
class _Exchange:
    url: URL
    method: str
    headers: dict[str, str] = field(repr=False)
    body: bytes | None = field(repr=False)
    named: Collection[str]
    max_bytes: int
    follow: bool
    connected: bool = False
    """From then on the request may have arrived."""
    refused: bool = False
    """An address of the present host broke the rule."""

    async def within(self, seconds: float) -> Response:
        try:
            async with asyncio.timeout(seconds), self._session() as session:
                return await self._follow(session)
        except TimeoutError:
            what = "没有答复完" if self.connected else "还连不上"
            raise self._failure(f"超时了，{seconds:g} 秒{what}。", "timeout", _LATER, passing=True) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._explained(error) from None

    def _session(self) -> aiohttp.ClientSession:
        async def note_connection(*_: object) -> None:
            self.connected = True

        trace = aiohttp.TraceConfig()
        trace.on_connection_create_end.append(note_connection)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=self._socket, force_close=True),
            headers={"User-Agent": _AGENT},
            timeout=aiohttp.ClientTimeout(),
            trace_configs=[trace],
            middlewares=[self._only_once],
            max_field_size=65536,
        )

    def _socket(self, candidate: aiohttp.AddrInfoType) -> socket.socket:
        """Sees the very address that is about to be connected to, so a second DNS answer changes nothing."""
        family, kind, protocol, _, address = candidate
        if not proxy_for(self.url):
            self._admit([str(address[0])])
        return socket.socket(family, kind, protocol)

    def _admit(self, addresses: list[str]) -> None:
        if not may_reach(str(self.url), addresses, self.named):
            self.refused = True
            raise PermissionError

    async def _only_once(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Left alone, aiohttp repeats a GET, PUT or DELETE whose connection was dropped."""
        try:
            return await send(request)
        except aiohttp.ClientConnectionError as error:
            raise self._explained(error) from None

    async def _before_proxy(self) -> None:
        """The proxy resolves the name itself. Behind one, outside names often do not resolve here at all."""
        if is_named(str(self.url), self.named):
            return
        host = self.url.raw_host or ""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, self.url.port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            self._admit([] if "." in host.rstrip(".") else [host])
        else:
            self._admit([str(each[4][0]) for each in found])

    async def _follow(self, session: aiohttp.ClientSession) -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            if proxy := proxy_for(self.url):
                await self._before_proxy()
            async with session.request(
                self.method, self.url, headers=self.headers, data=self.body, proxy=proxy, allow_redirects=False
            ) as answer:
                if not (self.follow and answer.status in _REDIRECTS and "Location" in answer.headers):
                    body = await self._read(answer)
                    return Response(
                        str(self.url), answer.status, answer.headers, body, answer.content_type, answer.charset
                    )
                self._redirect(answer.status, _address(answer.headers["Location"], self.url))
        raise self._failure(f"不停地跳转，超过了 {MAX_REDIRECTS} 次。", "too_many_redirects")

    def _redirect(self, status: int, target: URL) -> None:
        if status == 303 or (status in (301, 302) and self.method == "POST"):
            self.method, self.body = "GET", None
        if (target.scheme, target.host, target.port) != (self.url.scheme, self.url.host, self.url.port):
            if self.body or self.method not in ("GET", "HEAD"):
                raise self._failure("要把提交的内容转到别的网站，没有跟过去。", "bad_redirect")
            self.headers = {}  # Any of them may be a credential.
        self.url, self.refused = target, False

    async def _read(self, answer: aiohttp.ClientResponse) -> bytes:
        too_large = self._failure(f"的内容太大了，超过了 {self.max_bytes / 10**6:g} MB。", "too_large")
        if self.method != "HEAD" and (answer.content_length or 0) > self.max_bytes:
            raise too_large
        body = bytearray()
        async for chunk in answer.content.iter_chunked(65536):
            body += chunk
            if len(body) > self.max_bytes:
                raise too_large
        return bytes(body)

    def _explained(self, error: Exception) -> Failure:
        match error:
            case _ if self.refused:
                hint = "确实要访问的话，请管理员把它写进 zhaoban.toml 的 [web] allow。"
                return self._failure("是内网地址，工作区里没有登记，不能访问。", "private_address", hint)
            case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
                hint = "请管理员检查节点上的 HTTP_PROXY、HTTPS_PROXY 和 NO_PROXY。"
                return self._failure("没能通过代理连上。", "proxy", hint, passing=True)
            case aiohttp.ClientSSLError():
                hint = "如果用的是公司自己的证书，请管理员在节点上设置 SSL_CERT_FILE。"
                return self._failure("的证书或加密连接有问题。", "bad_certificate", hint)
            case aiohttp.ClientConnectorDNSError():
                return self._failure("这个域名解析不了。", "unreachable", "请检查网址和网络。", passing=True)
            case ValueError() if not self.connected:
                return self._failure("的网址或请求头写得不对。", "bad_url")
            case _ if not self.connected or isinstance(error, aiohttp.ClientConnectorError):
                return self._failure("连不上。", "unreachable", _LATER, passing=True)
            case _:
                return self._failure("没有给出完整的答复。", "no_answer", _LATER, passing=True)

    def _failure(self, what: str, code: str, hint: str = "", *, passing: bool = False) -> Failure:
        kind = Failure if self.connected else NotDone
        return kind(f"{_site(self.url)} {what}", code=code, hint=hint, passing=passing)
