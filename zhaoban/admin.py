"""How a command calls the running coordinator's HTTP API, and prints what it answers."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from zhaoban.errors import StartError


class Admin:
    """Imports what it needs when it is used, so that `--help` is quick."""

    def __init__(self, folder: Path, url: str | None) -> None:
        from engine.worker.client import Client
        from zhaoban.environment import address_file, known_token

        token, address = known_token(folder), address_file(folder)
        if token is None or not (url or address.is_file()):
            raise StartError(
                f"照办还没有在 {folder} 启动过。请用 --workspace 指定工作区，或者给出 --coordinator 和 ZHAOBAN_TOKEN。"
            )
        self._token, self.url = token, url or address.read_text("utf-8")
        self._client = Client([self.url])

    def call(self, method: str, *path: object, body: Any = None, **query: object) -> Any:
        """`path` is the segments after /api. A part of the query that is `None` is left out."""
        from engine.worker.client import Denied, Unreachable

        address = "/".join(["/api", *(quote(str(segment), safe="") for segment in path)])
        if given := {name: value for name, value in query.items() if value is not None}:
            address += f"?{urlencode(given)}"
        try:
            return self._client.request(method, address, self._token, json.dumps(body).encode if body else bytes).json()
        except Unreachable as error:
            raise StartError(f"连不上主机（{error}）。它在运行吗？") from None
        except Denied as denial:
            raise StartError(str(denial)) from None

    @cached_property
    def zone(self) -> ZoneInfo:
        """The workspace's, so that a time reads the same here as in the chat."""
        return ZoneInfo(self.call("GET", "session")["timezone"])

    def pages(self, what: str, cursor: str, **query: Any) -> Iterator[Any]:
        """All of a listing. `cursor` is the parameter that takes a page's `next`."""
        while True:
            page = self.call("GET", what, limit=1000, **query)
            yield from page[what]
            if page["next"] is None:
                return
            query[cursor] = page["next"]


def row(*cells: object) -> None:
    """Other people's text must not steer the terminal."""
    line = "  ".join(map(str, cells))
    print("".join(character if character.isprintable() else " " for character in line).rstrip())
