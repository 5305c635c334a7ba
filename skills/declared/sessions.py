"""The MCP sessions that a node keeps between steps, since starting a server takes a second or more."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from skills.context import Context
from skills.declared.connection import Session
from skills.declared.server import Address
from skills.settings import expand

KEPT_SECONDS = 300
"""From its start, so that a server whose code has changed is started afresh even if it is never idle."""


class Keeper:
    """One server's session. A server may remember what it was asked, so two people never share one."""

    def __init__(self, workspace: Path, name: str) -> None:
        self._workspace = workspace
        self._name = name
        self._lock = threading.RLock()
        self._kept: tuple[Session, threading.Timer] | None = None
        self._terms: object = None
        atexit.register(self.close)

    @contextmanager
    def session(self, ctx: Context, address: Address) -> Iterator[Session]:
        terms = ctx.requester, expand(address.written)
        with self._lock:
            if self._kept is None or terms != self._terms:
                self.close()
                expiry = threading.Timer(KEPT_SECONDS, self.close)
                expiry.daemon = True
                self._kept, self._terms = (Session(self._name, address, self._workspace), expiry), terms
                expiry.start()
            yield self._kept[0]

    def close(self) -> None:
        with self._lock:
            if self._kept:
                (session, expiry), self._kept = self._kept, None
                expiry.cancel()
                session.close()


@cache
def keeper(workspace: Path, name: str) -> Keeper:
    return Keeper(workspace, name)
