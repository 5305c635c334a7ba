"""A file over a platform's limit, as one zip or as numbered volumes of a zip.

A channel's `split` cannot read the file, so `plan` gives tickets for the most that it could take. A ticket is the
file with a number after its name, and is sent like any other file. `pack` then says what it stands for, which may
be nothing. Reading and zipping block, so they belong in a thread.
"""

import io
import math
import mmap
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO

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
    archive = _archive(file.name, path, MAX_VOLUMES * limit)
    if len(archive) <= limit:
        return None if number else Parcel(f"{file.name}.zip", archive[:])
    count = _volumes(len(archive), limit)
    if number == 0:
        return _instructions(file.name, count, only_zip)
    if number > count or count > MAX_VOLUMES:
        return None
    room = limit - _WRAPPING_BYTES
    volume = Parcel(f"{file.name}.zip.{number:03}", archive[(number - 1) * room : number * room])
    return _wrapped(volume) if only_zip else volume


def read(file: File, path: Path) -> Parcel:
    with _reading(file.name):
        return Parcel(file.name, path.read_bytes())


def zipped(file: File, path: Path) -> Parcel:
    packed = io.BytesIO()
    with _reading(file.name):
        _zip(file.name, path, packed, math.inf)
    return Parcel(f"{file.name}.zip", packed.getvalue())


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


@lru_cache(maxsize=4)
def _archive(name: str, path: Path, enough: int) -> mmap.mmap:
    """Made once for all of a file's tickets, in a nameless file. A stored file's path is its hash, so it stays true."""
    with _reading(name), tempfile.TemporaryFile() as packed:
        _zip(name, path, packed, enough)
        packed.flush()
        return mmap.mmap(packed.fileno(), 0, access=mmap.ACCESS_READ)


def _zip(name: str, path: Path, packed: IO[bytes], enough: float) -> None:
    """The zip has no date in it, so it is the same each time, and volumes made on either side of a restart join."""
    with (
        path.open("rb") as source,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=path.stat().st_size * _MOST_GROWTH > zipfile.ZIP64_LIMIT) as member,
    ):
        while packed.tell() <= enough and (chunk := source.read(_CHUNK_BYTES)):
            member.write(chunk)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Undelivered(f"读不到要发送的文件“{name}”（{error.strerror}）。") from None
