"""Files by content. The coordinator keeps them, and steps and messages refer to them."""

import hashlib
import os
import tempfile
from pathlib import Path

from skills.values import File


def sync_folder(folder: Path) -> None:
    """Makes a rename in it outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class FileStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: File | str) -> Path:
        sha256 = file.sha256 if isinstance(file, File) else file
        return self.folder / sha256[:2] / sha256

    def put(self, data: bytes, name: str) -> File:
        with self.upload() as upload:
            upload.write(data)
            return File(sha256=upload.keep(), name=name, size=len(data))

    def upload(self) -> "Upload":
        return Upload(self)


class Upload:
    """A file on its way in. It appears whole or not at all."""

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self._hash = hashlib.sha256()
        self.size = 0

    def __enter__(self) -> "Upload":
        self._store.folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.NamedTemporaryFile(dir=self._store.folder, prefix="incoming-", delete=False)
        return self

    def __exit__(self, *_: object) -> None:
        Path(self._file.name).unlink(missing_ok=True)
        self._file.close()

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._hash.update(data)
        self.size += len(data)

    def keep(self) -> str:
        self._file.flush()
        os.fsync(self._file.fileno())
        target = self._store.path(self._hash.hexdigest())
        target.parent.mkdir(exist_ok=True)
        Path(self._file.name).replace(target)
        sync_folder(target.parent)
        return target.name
