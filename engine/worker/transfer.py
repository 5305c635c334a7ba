"""Moves a step's files to and from the coordinator."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from engine.protocol import MAX_FILE_BYTES
from engine.worker.client import Client, Denied, Unreachable
from skills.errors import Failure
from skills.values import File, portable_name

T = TypeVar("T")

PATIENCE_SECONDS = 60


class Transfer:
    def __init__(self, coordinators: list[str], session: str, folder: Path) -> None:
        self._client = Client(coordinators)
        self._session = session
        self._folder = folder
        self._paths: dict[str, Path] = {}
        shutil.rmtree(folder, ignore_errors=True)

    def forget(self) -> None:
        """A node keeps no step's inputs."""
        if self._paths:
            self._paths.clear()
            shutil.rmtree(self._folder, ignore_errors=True)

    def fetch(self, file: File) -> Path:
        def download() -> Path:
            path = self._folder / (file.sha256 + re.sub(r"[^\w.]", "", Path(file.name).suffix))
            self._folder.mkdir(exist_ok=True)
            self._client.request("GET", f"/node/files/{file.sha256}", self._session, save_as=path)
            with path.open("rb") as copy:
                if hashlib.file_digest(copy, "sha256").hexdigest() != file.sha256:
                    raise Failure(f"文件 {file.name} 的内容坏了。", code="transfer", passing=True)
            return path

        if file.sha256 not in self._paths:
            self._paths[file.sha256] = _patiently(download, file.name)
        return self._paths[file.sha256]

    def keep(self, path: Path, name: str) -> File:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Failure(f"文件 {name} 超过了 {MAX_FILE_BYTES // 10**9} GB。", code="too_large")

        def upload() -> File:
            with path.open("rb") as content:

                def rewound() -> object:
                    content.seek(0)
                    return content

                answer = self._client.request("POST", "/node/files", self._session, rewound).json()
            return File(name=portable_name(name), **answer)

        file = _patiently(upload, name)
        self._paths[file.sha256] = path
        return file


def _patiently(move: Callable[[], T], name: str) -> T:
    """Outlasts a restart of the coordinator."""
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return move()
        except Denied as denial:
            raise Failure(f"文件 {name} 传不了：{denial}", code="transfer") from None
        except Unreachable:
            if time.monotonic() > give_up_at:
                raise Failure(f"连不上主机，文件 {name} 传不了。", code="transfer", passing=True) from None
            time.sleep(0.3)
