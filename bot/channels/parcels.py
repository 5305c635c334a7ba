"""A file over a platform's limit, as one zip or as numbered volumes of a zip.

A channel's `split` cannot read the file, so `plan` gives tickets for the most that it could take. A ticket is the
file with a number after its name, and is sent like any other file. `pack` then says what it stands for, which may
be nothing. Reading and zipping block, so they belong in a thread.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from bot.channels.base import Undelivered
from skills.values import File

MAX_VOLUMES = 12

_CHUNK_BYTES = 1024 * 1024
_NAME_CHARACTERS = 190
_WRAPPING_BYTES = 2048
"""A zip's headers, with the longest name in them twice."""
_MOST_GROWTH = 1.001
_TICKET = re.compile(r"(?P<name>.+)\|(?P<number>\d\d)")


@dataclass(frozen=True)
class Parcel:
    name: str
    content: bytes = field(repr=False)


def plan(file: File, limit: int) -> list[File]:
    """The file itself if it fits, or else its tickets in order. Pure."""
    if file.size <= limit or is_ticket(file):
        return [file]
    most = min(_volumes(int(file.size * _MOST_GROWTH) + _WRAPPING_BYTES, limit), MAX_VOLUMES)
    name = file.name[-_NAME_CHARACTERS:]
    return [file.model_copy(update={"name": f"{name}|{number:02}"}) for number in range(most + 1)]


def is_ticket(file: File) -> bool:
    return _TICKET.fullmatch(file.name) is not None


def read_ticket(file: File) -> tuple[File, int]:
    """The whole file, and the ticket's number. The first ticket has 0, and so has a file that is no ticket."""
    if match := _TICKET.fullmatch(file.name):
        return file.model_copy(update={"name": match["name"]}), int(match["number"])
    return file, 0


def pack(file: File, path: Path, limit: int, *, only_zip: bool = False) -> Parcel | str | None:
    """What to send for one of `plan`'s results: a file, a line of text for the reader, or nothing.

    `only_zip` is for a platform that takes no name ending in `.001`: each volume then goes inside a zip of its own.
    """
    if not is_ticket(file):
        return read(file, path)
    file, number = read_ticket(file)
    size = _zipped_size(file.name, path, MAX_VOLUMES * limit)
    if size <= limit:
        return None if number else zipped(file, path)
    count = _volumes(size, limit)
    if number == 0:
        return _instructions(file.name, count, only_zip)
    if number > count or count > MAX_VOLUMES:
        return None
    room = limit - _WRAPPING_BYTES
    volume = Parcel(f"{file.name}.zip.{number:03}", _zip(file.name, path, (number - 1) * room, number * room).kept)
    return _wrapped(volume) if only_zip else volume


def read(file: File, path: Path) -> Parcel:
    with _reading(file.name):
        return Parcel(file.name, path.read_bytes())


def zipped(file: File, path: Path) -> Parcel:
    return Parcel(f"{file.name}.zip", _zip(file.name, path, 0, file.size * 2 + _WRAPPING_BYTES).kept)


def _instructions(name: str, count: int, only_zip: bool) -> str:
    if count > MAX_VOLUMES:
        raise Undelivered(f"文件“{name}”太大，压缩后分成 {MAX_VOLUMES} 卷也发不完，请缩小范围。")
    gather = "全部下载，逐个解压到同一个文件夹" if only_zip else "全部下载到同一个文件夹"
    return f"“{name}”太大，分成 {count} 卷发送。请{gather}，再用 7-Zip 或 WinRAR 打开“{name}.zip.001”。"


def _volumes(size: int, limit: int) -> int:
    return math.ceil(size / (limit - _WRAPPING_BYTES))


def _wrapped(volume: Parcel) -> Parcel:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(volume.name, volume.content)
    return Parcel(f"{volume.name}.zip", packed.getvalue())


class _Window(io.RawIOBase):
    """Counts what is written, and keeps one stretch of it."""

    def __init__(self, start: int, stop: int) -> None:
        self._start, self._stop = start, stop
        self._kept = io.BytesIO()
        self.size = 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._kept.write(data[max(self._start - self.size, 0) : max(self._stop - self.size, 0)])
        self.size += len(data)
        return len(data)

    @property
    def kept(self) -> bytes:
        return self._kept.getvalue()


@lru_cache(maxsize=64)
def _zipped_size(name: str, path: Path, enough: int) -> int:
    """Asked for every ticket. A stored file's path is its hash, so the answer cannot go stale."""
    return _zip(name, path, enough, enough).size


def _zip(name: str, path: Path, start: int, stop: int) -> _Window:
    """The zip has no date in it, so it is the same each time, and volumes made on either side of a restart join."""
    window = _Window(start, stop)
    with (
        _reading(name),
        path.open("rb") as source,
        zipfile.ZipFile(window, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=path.stat().st_size * _MOST_GROWTH > zipfile.ZIP64_LIMIT) as member,
    ):
        while window.size <= stop and (chunk := source.read(_CHUNK_BYTES)):
            member.write(chunk)
    return window


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Undelivered(f"读不到要发送的文件“{name}”（{error.strerror}）。") from None
