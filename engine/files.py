"""Files by content. The coordinator keeps them, and steps and messages refer to them."""

import asyncio
import hashlib
import os
import secrets
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from engine.database import DiskFull
from engine.disk import is_out_of_room
from engine.plan import Refused
from skills.values import File

UNFINISHED = "incoming-"
_DISCARDED = "discarded-"


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._placing = threading.Lock()

    def path(self, file: File | str) -> Path:
        sha256 = file.sha256 if isinstance(file, File) else file
        return self._folder / sha256[:2] / sha256

    def has(self, file: File) -> bool:
        return self.path(file).exists()

    def stored_before(self, moment: float) -> dict[str, float]:
        """By hash, when each was last stored."""
        found = {}
        for path in self._folder.glob("??/" + "?" * 64):
            with suppress(FileNotFoundError):
                if (at := path.stat().st_mtime) < moment:
                    found[path.name] = at
        return found

    def discard(self, sha256: str, stored_at: float) -> bool:
        """Unless it has been stored again. It is only set aside, since erasing a large file takes a while."""
        path = self.path(sha256)
        with self._placing, suppress(FileNotFoundError):
            if path.stat().st_mtime == stored_at:
                path.replace(self._folder / (_DISCARDED + sha256))
                return True
        return False

    def erase(self, abandoned_before: float) -> None:
        """Blocks. What was discarded, and uploads that a crash cut short."""
        for path in self._folder.glob("*-*"):
            with suppress(FileNotFoundError):
                is_abandoned = path.name.startswith(UNFINISHED) and path.stat().st_mtime < abandoned_before
                if is_abandoned or path.name.startswith(_DISCARDED):
                    path.unlink()

    def put(self, data: bytes, name: str) -> File:
        with self._incoming() as incoming:
            incoming.write(data)
            return File(sha256=self._keep(incoming), name=name, size=len(data))

    async def receive(self, read: Callable[[], Awaitable[bytes]], limit: int) -> tuple[str, int]:
        """Reads to the end, and gives the hash and the size."""
        with self._incoming() as incoming:
            while chunk := await read():
                if incoming.tell() + len(chunk) > limit:
                    raise Refused(f"文件不能超过 {limit // 10**6} MB。", "too_large")
                await asyncio.to_thread(incoming.write, chunk)
            return await asyncio.to_thread(self._keep, incoming), incoming.tell()

    @contextmanager
    def _incoming(self) -> Iterator[BinaryIO]:
        path = self._folder / (UNFINISHED + secrets.token_hex(8))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                yield file
        except OSError as error:
            raise (DiskFull() if is_out_of_room(error) else error) from None
        finally:
            path.unlink(missing_ok=True)

    def _keep(self, incoming: BinaryIO) -> str:
        """The file appears whole or not at all, and outlasts a power cut."""
        incoming.flush()
        os.fsync(incoming.fileno())
        with Path(incoming.name).open("rb") as written:
            target = self.path(hashlib.file_digest(written, "sha256").hexdigest())
        target.parent.mkdir(exist_ok=True)
        with self._placing:
            Path(incoming.name).replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return target.name
