"""HTTP calls to a coordinator.

Only the standard library is used, since a plugin's environment may replace any other library in a child.
"""

import json
import select
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead, InvalidURL
from pathlib import Path
from string import punctuation
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

CONNECT_SECONDS = 3


class Unreachable(Exception):
    """No coordinator answered. Try again."""


class Denied(Exception):
    """The coordinator said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Answer:
    status: int
    data: bytes

    def json(self) -> Any:
        return json.loads(self.data)


class Client:
    def __init__(self, urls: list[str]) -> None:
        """More than one address names standbys."""
        self.urls = [url.rstrip("/") for url in urls]
        self._idle = threading.local()
        """Each thread's open connection, under its address."""

    def request(
        self,
        method: str,
        path: str,
        token: str,
        body: Callable[[], Any] = bytes,
        *,
        timeout: float = 60,
        save_as: Path | None = None,
    ) -> Answer:
        problem, headers = "", {"Authorization": f"Bearer {token}"}
        for url in self.urls:
            try:
                connection = self._connection(url, timeout)
                target = quote(_address(url).path + path, safe=punctuation)
                # A refusal may come, and the line close, before the whole body is sent.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, target, body(), headers)
                answer = _read(connection.getresponse(), save_as)
            except (OSError, HTTPException) as error:
                problem = f"{url}: {type(error).__name__}"
                continue
            vars(self._idle)[url] = connection
            if answer.status >= 500:
                problem = f"{url}: HTTP {answer.status}"
                continue
            if url != self.urls[0]:
                self.urls = [url, *(other for other in self.urls if other != url)]
            if answer.status >= 300:
                raise Denied(_reason(answer), answer.status)
            return answer
        raise Unreachable(problem)

    def _connection(self, url: str, timeout: float) -> HTTPConnection:
        connection: HTTPConnection | None = vars(self._idle).pop(url, None)
        # An idle line that has something to read has been closed by the other end.
        if connection is None or connection.sock is None or select.select([connection.sock], [], [], 0)[0]:
            address = _address(url)
            kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
            if not address.hostname:
                raise InvalidURL(url)
            connection = kind(address.netloc, timeout=min(CONNECT_SECONDS, timeout), blocksize=2**16)
            connection.connect()
        connection.sock.settimeout(timeout)
        return connection


def _address(url: str) -> SplitResult:
    return urlsplit(url if "://" in url else f"http://{url}")


def _read(response: HTTPResponse, save_as: Path | None) -> Answer:
    if save_as is None or response.status >= 300:
        return Answer(response.status, response.read())
    with save_as.open("wb") as copy:
        shutil.copyfileobj(response, copy)
    if response.length:
        raise IncompleteRead(b"")
    return Answer(response.status, b"")


def _reason(answer: Answer) -> str:
    try:
        return str(answer.json()["error"])
    except (ValueError, KeyError, TypeError):
        return f"HTTP {answer.status}"
