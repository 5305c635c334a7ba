"""A node's HTTP calls to its coordinator."""

import json
from collections.abc import Callable
from typing import Any

import urllib3


class Unreachable(Exception):
    """No coordinator answered. Try again."""


class Denied(Exception):
    """The coordinator said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, urls: list[str], connections: int = 1) -> None:
        """More than one address names standbys."""
        self.urls = [url.rstrip("/") for url in urls]
        self._pool = urllib3.PoolManager(
            retries=False, maxsize=connections, timeout=urllib3.Timeout(connect=3, read=60)
        )

    def request(
        self, method: str, path: str, token: str, body: Callable[[], Any] = bytes, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        problem = ""
        for url in self.urls:
            try:
                headers = {"Authorization": f"Bearer {token}"}
                response = self._pool.request(method, url + path, body=body(), headers=headers, **options)
            except urllib3.exceptions.HTTPError as error:
                problem = f"{url}: {type(error).__name__}"
                continue
            if response.status >= 500:
                problem = f"{url}: HTTP {response.status}"
                response.drain_conn()
                continue
            if url != self.urls[0]:
                self.urls = [url, *(other for other in self.urls if other != url)]
            if response.status >= 300:
                raise Denied(_reason(response), response.status)
            return response
        raise Unreachable(problem)


def _reason(response: urllib3.BaseHTTPResponse) -> str:
    try:
        return str(json.loads(response.data)["error"])
    except (ValueError, KeyError, TypeError):
        return f"HTTP {response.status}"
