"""A file in a form that DingTalk takes. Reading and zipping block, so they belong in a thread."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from bot.channels.base import Undelivered

_LIMIT_MB = 20
_LIMIT_BYTES = _LIMIT_MB * 1024 * 1024
_CHUNK_BYTES = 1024 * 1024
_IMAGES = ("png", "jpg", "gif", "bmp")
# Those that both the upload and the file message list.
_DOCUMENTS = ("xlsx", "pdf", "zip", "rar", "doc", "docx")


@dataclass(frozen=True)
class Media:
    kind: Literal["image", "file"]
    name: str
    content: bytes = field(repr=False)

    @property
    def extension(self) -> str:
        return _extension(self.name)

    def stream(self) -> io.BytesIO:
        return io.BytesIO(self.content)


def prepare(name: str, path: Path, *, zipped: bool = False) -> Media:
    extension = _extension(name)
    try:
        if not zipped and extension in _IMAGES + _DOCUMENTS and 0 < path.stat().st_size <= _LIMIT_BYTES:
            return Media("image" if extension in _IMAGES else "file", name, path.read_bytes())
        return Media("file", f"{name}.zip", _zip(name, path))
    except OSError as error:
        raise Undelivered(f"读不到要发送的文件“{name}”（{error.strerror}）。") from None


def _extension(name: str) -> str:
    return PurePosixPath(name).suffix.removeprefix(".").lower()


def _zip(name: str, path: Path) -> bytes:
    packed = io.BytesIO()
    with (
        path.open("rb") as source,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=path.stat().st_size > zipfile.ZIP64_LIMIT) as member,
    ):
        while packed.tell() <= _LIMIT_BYTES and (chunk := source.read(_CHUNK_BYTES)):
            member.write(chunk)
    if packed.tell() > _LIMIT_BYTES:
        raise Undelivered(f"文件“{name}”压缩后仍超过钉钉 {_LIMIT_MB} MB 的上限，请缩小范围或改用邮件发送。")
    return packed.getvalue()
