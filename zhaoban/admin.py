"""What the commands share that look at, and act on, a running coordinator. They use its HTTP API."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.worker.client import Client, Denied, Unreachable
from zhaoban.environment import address_file, known_token
from zhaoban.errors import StartError


class Admin:
    def __init__(self, folder: Path, url: str | None) -> None:
        token, address = known_token(folder), address_file(folder)
        if token is None or not (url or address.is_file()):
            raise StartError(
                f"照办还没有在 {folder} 启动过。请用 --workspace 指定工作区，或者给出 --coordinator 和 ZHAOBAN_TOKEN。"
            )
        self._token, self._url = token, url or address.read_text("utf-8")
        self._client = Client([self._url])

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        try:
            written = json.dumps(body).encode if body else bytes
            return self._client.request(method, "/api" + path, self._token, written).json()
        except Unreachable as error:
            raise StartError(f"连不上主机（{error}）。它在运行吗？") from None
        except Denied as denial:
            raise StartError(str(denial)) from None

    def _pages(self, path: str, key: str, cursor: str) -> Iterator[Any]:
        """What every page has under `key`. `cursor` is the parameter that takes a page's `next`."""
        page = self._call("GET", path)
        yield from page[key]
        while page["next"] is not None:
            page = self._call("GET", f"{path}&{cursor}={page['next']}")
            yield from page[key]


def row(*cells: object) -> None:
    """Other people's text must not steer the terminal."""
    line = "  ".join(map(str, cells))
    print("".join(character if character.isprintable() else " " for character in line).rstrip())
