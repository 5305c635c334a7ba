"""A SOCKS5 proxy on loopback, through which a site's every connection passes: pages, redirects, images and sockets.

Names are resolved here and the checked address is the one connected to, so a second DNS answer changes nothing.
"""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from yarl import URL

from skills.builtin.web.addresses import is_named, may_reach, places

_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_CHUNK = 2**16
# TLS announces the end of a connection in a short record, which is no answer.
_TLS_RECORDS, _GOODBYE_BYTES = b"\x15\x17", 31

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def is_listed(url: str, named: list[str]) -> bool:
    """Named itself, or under a name such as `*.example.com`."""
    domains = [place for each in named if "*." in each for place in places(each.replace("*.", ""))]
    is_under = any(host.endswith(f".{domain}") and port == at for host, port in places(url) for domain, at in domains)
    return is_under or is_named(url, named)


def may_connect(url: str, addresses: list[str], named: list[str]) -> bool:
    """A wildcard opens public addresses only."""
    return is_listed(url, named) and may_reach(url, addresses, named)


class Gateway:
    def __init__(self, named: list[str], most_bytes: int) -> None:
        self._named = named
        self._most_bytes = most_bytes
        self._received = 0
        self._is_watchful = self._was_dropped = False
        self.refused: list[str] = []

    @property
    def is_flooded(self) -> bool:
        return self._received > self._most_bytes

    def count_afresh(self) -> None:
        self._received = 0

    @contextmanager
    def without_resending(self) -> Iterator[None]:
        """Chromium sends even a POST again if a kept connection ends without an answer. This stops it."""
        self._is_watchful = True
        try:
            yield
        finally:
            self._is_watchful = self._was_dropped = False

    async def open(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\x05\x00")
            # Chromium gives every host as a name, also one that is an address.
            host = (await reader.readexactly((await reader.readexactly(5))[4])).decode()
            far = await self._connect(host, int.from_bytes(await reader.readexactly(2)))
            writer.write(_CONNECTED if far else _REFUSED)
            if far:
                await self._relay((reader, writer), far)

    async def _connect(self, host: str, port: int) -> Stream | None:
        url = URL.build(scheme="socks", host=host, port=port)
        addresses = []
        if is_listed(str(url), self._named):
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            addresses = [str(each[4][0]) for each in found]
        if not may_connect(str(url), addresses, self._named):
            self.refused = list(dict.fromkeys([*self.refused, url.authority]))[-5:]
            return None
        for address in addresses:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), 5)
        return None

    async def _relay(self, near: Stream, far: Stream) -> None:
        is_owed = False

        async def outward() -> None:
            nonlocal is_owed
            with closing(far[1]), suppress(OSError):
                while (chunk := await near[0].read(_CHUNK)) and not self._was_dropped:
                    is_owed = True
                    far[1].write(chunk)
                    await far[1].drain()

        async def inward() -> None:
            nonlocal is_owed
            with closing(near[1]):
                with suppress(OSError):
                    while (chunk := await far[0].read(_CHUNK)) and not self.is_flooded:
                        is_owed = is_owed and len(chunk) <= _GOODBYE_BYTES and chunk[:1] in _TLS_RECORDS
                        self._received += len(chunk)
                        near[1].write(chunk)
                        await near[1].drain()
                # Unless it was the browser that hung up.
                self._was_dropped |= self._is_watchful and is_owed and not near[0].at_eof()

        await asyncio.gather(outward(), inward())
