"""Events from a watched folder. Its files are only read. It is polled, since a network share reports no changes."""

import asyncio
import fcntl
import hashlib
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bot.errands import run_silently
from engine.bulk import CHUNK
from engine.engine import Engine
from engine.files import FileStore
from engine.loops import Loop
from engine.plan import Refused, Step
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.bodies import MAX_BATCH_BYTES, Reader, too_large
from scheduler.rules.event import Event, encoded
from scheduler.rules.recording import Recorder
from scheduler.rules.settings import Source
from skills.cel.arithmetic import as_text
from skills.values import File, Table, portable_name

POLL_SECONDS = 0.5
READ_SECONDS = 300
OPEN_SECONDS = 600
"""How long an unchanged file may count as still open. Some network shares say that of every file."""
MAX_FILE_BYTES = 200_000_000
MAX_ROWS = 100_000

_UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", "~")
_LITTER = ("thumbs.db", "desktop.ini")
_PASSING = ("timeout", "overloaded", "unavailable")
_rows = tables.taken_files


@dataclass(frozen=True)
class _Look:
    stamp: str
    modified_at: float


class Folder:
    def __init__(
        self, engine: Engine, files: FileStore, recorder: Recorder, name: str, source: Source, path: Path
    ) -> None:
        self._engine = engine
        self._files = files
        self._recorder = recorder
        self._name = name
        self._source = source
        self._path = path
        self._taken: dict[str, str] | None = None
        self._first_seen: dict[tuple[str, _Look], float] = {}
        self._unreadable: set[tuple[str, _Look]] = set()
        self._is_out_of_reach = False

    async def run(self) -> None:
        if not Path(self._source.folder or "").is_absolute():  # Elsewhere, a missing folder is a share that is away.
            with suppress(OSError):
                await asyncio.to_thread(self._path.mkdir, parents=True, exist_ok=True)
        await Loop(f"folder {self._name}").run(self._poll)

    async def _poll(self) -> float:
        if self._taken is None:
            query = sa.select(_rows.c.name, _rows.c.stamp).filter_by(source=self._name)
            self._taken = dict(await self._engine.store.read(lambda sql: sql.execute(query).all()))
        now, looks = time.monotonic(), await self._look()
        new = (each for each in looks.items() if self._taken.get(_label(each[0])) != each[1].stamp)
        self._first_seen = {each: self._first_seen.get(each, now) for each in new}
        for name, look in sorted(self._first_seen, key=lambda each: (each[1].modified_at, each[0])):
            if now - self._first_seen[name, look] >= self._source.settle:
                try:
                    if await self._take(name, look):
                        self._taken[_label(name)] = look.stamp
                except Refused:
                    break  # It passes, and later files must not overtake this one.
        return min(POLL_SECONDS, max(self._source.settle, 0.1))

    async def _look(self) -> dict[str, _Look]:
        try:
            looks, problem = await asyncio.to_thread(_files_in, self._path), None
        except OSError as error:
            looks, problem = {}, error.strerror
        if bool(problem) != self._is_out_of_reach:
            text = f"来源 {self._name} 的文件夹 {self._path} " + (f"读不了（{problem}）。" if problem else "恢复了。")
            await self._alert(text)
            self._is_out_of_reach = bool(problem)
        return looks

    async def _alert(self, text: str) -> None:
        await self._engine.store.write(lambda tx: self._engine.alert(tx, text))

    def _due_at(self, name: str, look: _Look) -> float:
        """A file that was last taken before a restore may have grown, and been acted on, after the backup."""
        restore, stamp = self._engine.rules.restore, (self._taken or {}).get(_label(name))
        if restore and restore.resumed_at and stamp and restore.covers(int(stamp.partition(":")[2]) / 1e9):
            return min(look.modified_at, restore.resumed_at - 1)
        return look.modified_at

    async def _take(self, name: str, look: _Look) -> bool:
        """False if it turns out not to be whole yet. Raises `Refused` if it is worth another try."""
        self._engine.store.check_room()
        problem, sha256 = "", ""
        try:
            if not (file := await self._store(self._path / name, look)):
                return False
            seen = sa.select(_rows.c.name).filter_by(source=self._name, sha256=file.sha256).limit(1)
            if not await self._engine.store.read(lambda sql: sql.scalar(seen)):
                due_at = self._due_at(name, look)
                events = [replace(each, due_at=due_at) for each in await self._events(file, look)]
                for start in range(0, len(events), CHUNK):
                    await self._recorder.receive(events[start : start + CHUNK])
            sha256 = file.sha256
        except FileNotFoundError:
            return False
        except OSError as error:
            if (name, look) not in self._unreadable:
                await self._alert(f"来源 {self._name} 的文件 {_label(name)} 读不了（{error.strerror}），会接着试。")
                self._unreadable.add((name, look))
            return False
        except Refused as refusal:
            if refusal.code in _PASSING:
                raise
            problem = str(refusal)
        await self._engine.store.write(partial(self._note, _label(name), look.stamp, sha256, problem))
        return True

    def _note(self, name: str, stamp: str, sha256: str, problem: str, tx: Tx) -> None:
        tx.put(_rows, source=self._name, name=name, stamp=stamp, sha256=sha256)
        if problem:
            why = "" if self._engine.access.is_limited(self._source.limits) else problem
            self._engine.alert(tx, f"来源 {self._name} 的文件 {name} 没有收下。{why}改好后重新保存就会再读。")

    async def _store(self, path: Path, look: _Look) -> File | None:
        with await asyncio.to_thread(path.open, "rb") as opened:
            if await asyncio.to_thread(_is_being_written, opened.fileno()):
                return None
            sha256, size = await self._files.receive(partial(asyncio.to_thread, opened.read, 2**20), MAX_FILE_BYTES)
            is_whole = _look_of(await asyncio.to_thread(os.fstat, opened.fileno())) == look
        return File(sha256=sha256, name=portable_name(path.name), size=size) if is_whole else None

    async def _events(self, file: File, look: _Look) -> list[Event]:
        reader = Reader(self._name, self._source, self._engine.access.workspace.timezone, "folder")
        if file.name.lower().endswith(".json"):
            if file.size > MAX_BATCH_BYTES:
                raise too_large(MAX_BATCH_BYTES)
            raw = await asyncio.to_thread(self._files.path(file).read_bytes)
            return await asyncio.to_thread(reader.one_or_many, raw)
        if not self._source.rows:
            payload = {"name": file.name, "size": file.size, "file": file.model_dump()}
            limits = self._source.limits
            return [Event(self._name, file.sha256, file.name, payload, look.modified_at, "folder", limits=limits)]
        step = Step(id="read", skill="data.read", params={"file": file.model_dump()})
        try:
            table = Table.model_validate(await run_silently(self._engine, step, "读文件", READ_SECONDS))
        except Refused as refusal:
            if refusal.code == "no_rows":
                return []
            raise
        if table.rows > MAX_ROWS:
            raise Refused(f"一个文件最多 {MAX_ROWS} 行，这个有 {table.rows} 行。", "too_large")
        if masked := {self._source.id, self._source.object}.intersection(table.masked):
            raise Refused(f"「{masked.pop()}」是个人信息，打码后分不清是谁，不能当 id 或 object。")
        return await asyncio.to_thread(_row_events, reader, file.name, self._files.path(table.data))


def _row_events(reader: Reader, name: str, parquet: Path) -> list[Event]:
    """Without a column of ids, a row is known by its file's name and its cells, so a file that grows gives the rest."""
    import polars as pl

    from skills.builtin.tables.grid import HIDDEN

    events, seen = [], Counter[str]()
    for number, row in enumerate(pl.read_parquet(parquet, glob=False).iter_rows(named=True), 1):
        payload = {column: _plain(cell) for column, cell in row.items() if not column.startswith(HIDDEN)}
        # A column that is added or moved must not make the old rows new.
        cells = {column: text for column in sorted(payload) if (text := as_text(payload[column]))}
        digest = hashlib.sha256(f"{name}\n{encoded(cells)}".encode()).hexdigest()[:32]
        seen[digest] += 1
        try:
            events.append(reader.mapped(payload, None, f"{digest}-{seen[digest]}"))
        except Refused as refusal:
            raise Refused(f"第 {number} 条数据：{refusal}", refusal.code) from None
    return events


def _plain(cell: Any) -> Any:
    if isinstance(cell, Decimal):
        return int(cell) if cell == int(cell) else float(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return cell.isoformat() if isinstance(cell, date) else cell


def _label(name: str) -> str:
    """A name that is not UTF-8 could be neither stored nor shown."""
    return name.encode(errors="backslashreplace").decode()


def _look_of(status: os.stat_result) -> _Look:
    return _Look(f"{status.st_size}:{status.st_mtime_ns}", status.st_mtime)


def _files_in(folder: Path) -> dict[str, _Look]:
    """No link is followed, since it could lead out of the folder."""
    looks = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".", "~")) or name.endswith(_UNFINISHED) or name in _LITTER:
                continue
            try:
                if entry.is_file(follow_symlinks=False) and entry.stat().st_size:
                    looks[entry.name] = _look_of(entry.stat())
            except FileNotFoundError:
                continue
    return looks


def _is_being_written(descriptor: int) -> bool:
    """Linux grants no read lease on a file that someone has open for writing. Elsewhere only `settle` protects."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease would otherwise send a fatal signal.
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return time.time() - os.fstat(descriptor).st_mtime < OPEN_SECONDS
    except OSError:
        pass
    return False
