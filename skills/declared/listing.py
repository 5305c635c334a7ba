"""Which tools each MCP server has, kept in `state/mcp/`.

Loading skills only reads that. A short-lived process asks the server, so that a slow one holds nobody up and the SDK
stays out of the coordinator. When the file changes, the skills are loaded again.
"""

import re
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from skills.declared.server import Address
from skills.errors import Failure
from skills.saving import save_text

# How long loading waits for a server that has never been asked, counted from the first process that asked it.
FIRST_WAIT_SECONDS = 5
# A server may have to download itself first.
ASK_SECONDS = 30
FRESH_SECONDS = 60


class Listing(BaseModel):
    tools: list[dict[str, Any]] = []
    fault: str = ""


@dataclass(frozen=True)
class Lister:
    workspace: Path
    name: str
    address: Address

    @property
    def path(self) -> Path:
        return self.workspace / "state" / "mcp" / f"{self.name}-{self.address.digest}.json"

    def known(self) -> Listing | None:
        try:
            return Listing.model_validate_json(self.path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def ask(self) -> Listing:
        """Asks the server now. One that fails keeps the tools that it had, and their steps will say why."""
        from skills.declared.connection import Session

        try:
            with closing(Session(self.name, self.address, self.workspace)) as session:
                listing = Listing(tools=session.tools(max(ASK_SECONDS, self.address.start_timeout)))
        except Failure as failure:
            listing = Listing(fault=str(failure))
        if _is_news(listing, self.known()):
            self._make_folder()
            save_text(self.path, listing.model_dump_json())
        return listing

    def begin(self) -> None:
        """Has the server asked in the background, unless that is under way or was done just now."""
        self._make_folder()
        known = self.known()
        with FileLock(self.path.with_suffix(".lock")):
            if self._since_asked() < (FRESH_SECONDS if known and not known.fault else FIRST_WAIT_SECONDS):
                return
            try:
                with FileLock(self.path.with_suffix(".asking"), timeout=0):
                    self.path.with_suffix(".asked").touch()
            except Timeout:
                return
        threading.Thread(target=self._spawn().wait, daemon=True).start()

    def awaited(self) -> Listing:
        deadline = time.monotonic() + FIRST_WAIT_SECONDS - self._since_asked()
        while (listing := self.known()) is None and time.monotonic() < deadline:
            time.sleep(0.05)
        return listing or Listing(fault=f"MCP 服务 {self.name} 还没有回应，它的工具要等它回应之后才能用。")

    def _make_folder(self) -> None:
        self.path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        self.path.parent.mkdir(exist_ok=True)

    def _since_asked(self) -> float:
        try:
            return abs(time.time() - self.path.with_suffix(".asked").stat().st_mtime)
        except FileNotFoundError:
            return float("inf")

    def _spawn(self) -> subprocess.Popen[bytes]:
        """In a session of its own, since it may outlast the process that loads the skills."""
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self.workspace), self.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(self.address.written.encode())
        return process


def _is_news(listing: Listing, known: Listing | None) -> bool:
    if known is None or not listing.fault:
        return listing != known
    # A server's last words may carry the time.
    return bool(known.fault) and re.sub(r"\d", "", listing.fault) != re.sub(r"\d", "", known.fault)


def _main(workspace: str, name: str) -> None:
    lister = Lister(Path(workspace), name, Address.model_validate_json(sys.stdin.buffer.read()))
    with suppress(Timeout), FileLock(lister.path.with_suffix(".asking"), timeout=1):
        lister.ask()


if __name__ == "__main__":
    _main(*sys.argv[1:])
