"""A backup is a gzipped tar: a manifest, the database as a SQLite file, then the workspace's files."""

import errno
import gzip
import io
import os
import shutil
import socket
import stat
import tarfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from isal.igzip import IGzipFile
from pydantic import BaseModel, Field, ValidationError

from zhaoban.errors import StartError

FORMAT = 1
MANIFEST, DATABASE, WORKSPACE = "zhaoban-backup.json", "database.sqlite", "workspace"

_LABEL = "zhaoban-backup.tar"
"""The name in the gzip header, by which a backup is known from its first bytes."""
_CHUNK = 2**20
_SMALL_BYTES = 16 * 2**20
_FOREIGN = "这不是照办的备份文件。"


class _Versioned(BaseModel):
    format: int


class Manifest(_Versioned):
    taken_at: float = Field(gt=0, lt=2**35)
    address: str = ""
    """Where its coordinator last listened."""
    machine: str = ""


def this_machine() -> str:
    """Its name is not enough, since many are called localhost."""
    identity = Path("/etc/machine-id")
    return f"{socket.gethostname()} {identity.read_text('ascii', 'replace')[:8] if identity.is_file() else ''}".strip()


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(10 + len(_LABEL))
    return head[:2] == b"\x1f\x8b" and head[10:] == _LABEL.encode()


def pack(output: BinaryIO, taken_at: float, address: str, entries: Iterable[tuple[str, Path]]) -> None:
    """Takes names with their paths, and passes over what has gone since it was listed."""
    about = Manifest(format=FORMAT, taken_at=taken_at, address=address, machine=this_machine())
    manifest = about.model_dump_json().encode()
    with (
        IGzipFile(_LABEL, "wb", 1, output) as zipped,  # type: ignore[no-untyped-call]
        tarfile.TarFile(fileobj=zipped, mode="w", copybufsize=_CHUNK) as tar,
    ):
        first = tarfile.TarInfo(MANIFEST)
        first.size = len(manifest)
        tar.addfile(first, io.BytesIO(manifest))
        for name, path in entries:
            with suppress(FileNotFoundError):
                _add(tar, name, path)


def _add(tar: tarfile.TarFile, name: str, path: Path) -> None:
    member, found = tarfile.TarInfo(name), path.stat()
    member.mode, member.mtime = stat.S_IMODE(found.st_mode), found.st_mtime
    if stat.S_ISDIR(found.st_mode):
        member.type = tarfile.DIRTYPE
        tar.addfile(member)
        return
    with path.open("rb") as file:
        # A file that shrinks while it is copied fails the backup, so small ones are read in one go.
        content: BinaryIO = io.BytesIO(file.read()) if found.st_size < _SMALL_BYTES else file
        member.size = content.seek(0, os.SEEK_END)
        content.seek(0)
        tar.addfile(member, content)


def unpack(path: Path, into: Path) -> Manifest:
    """Raises `StartError` unless the whole archive is sound. It makes only plain files and folders, under `into`."""
    manifest = None
    try:
        with gzip.open(path) as zipped, tarfile.open(fileobj=zipped, mode="r|", bufsize=2**16) as tar:
            for member in tar:
                if manifest is None:
                    manifest = _manifest(tar, member)
                else:
                    _extract(tar, member, into)
            while zipped.read(_CHUNK):  # The checksum is at the very end.
                pass
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError):
        is_ours = manifest or is_backup(path)
        raise StartError("这个备份文件不完整，或者已经损坏。请重新复制一份。" if is_ours else _FOREIGN) from None
    if manifest is None:
        raise StartError(_FOREIGN)
    return manifest


def _manifest(tar: tarfile.TarFile, member: tarfile.TarInfo) -> Manifest:
    is_fit = member.name == MANIFEST and member.isfile() and member.size < _CHUNK
    text = content.read() if is_fit and (content := tar.extractfile(member)) else b""
    try:
        if _Versioned.model_validate_json(text).format > FORMAT:
            raise StartError("这个备份是更新版本的照办做的，请先升级照办。")
        return Manifest.model_validate_json(text)
    except ValidationError:
        raise StartError(_FOREIGN) from None


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, into: Path) -> None:
    parts = PurePosixPath(member.name).parts
    is_inside = (parts == (DATABASE,) or parts[:1] == (WORKSPACE,)) and ".." not in parts and "\0" not in member.name
    if not is_inside or not (member.isfile() or member.isdir()) or not abs(member.mtime) < 2**35:
        raise StartError(f"这个备份文件不安全：里面的 {member.name[:200]!r} 不是工作区里的普通文件。")
    if member.size > shutil.disk_usage(into).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    target = into.joinpath(*parts)
    if member.isdir():
        target.mkdir(parents=True, exist_ok=True)
        target.chmod(member.mode & 0o775 | 0o700)
        return
    content = tar.extractfile(member)
    assert content
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") as file:
        shutil.copyfileobj(content, file, _CHUNK)
    target.chmod(member.mode & 0o775 | 0o400)
    os.utime(target, (member.mtime, member.mtime))  # Retention, and the freshness of a data set, go by it.
