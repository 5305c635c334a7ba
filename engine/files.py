"""Files by content. The coordinator keeps them, and steps and messages refer to them."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engine.plan import Refused
from skills.values import File


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, file: File | str) -> Path:
        sha256 = file.sha256 if isinstance(file, File) else file
        return self._folder / sha256[:2] / sha256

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
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"incoming-{secrets.token_hex(8)}"
        try:
            with path.open("wb") as file:
                yield file
        finally:
            path.unlink(missing_ok=True)

    def _keep(self, incoming: BinaryIO) -> str:
        """The file appears whole or not at all, and outlasts a power cut."""
        incoming.flush()
        os.fsync(incoming.fileno())
        with Path(incoming.name).open("rb") as written:
            target = self.path(hashlib.file_digest(written, "sha256").hexdigest())
        target.parent.mkdir(exist_ok=True)
        Path(incoming.name).replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return target.name
