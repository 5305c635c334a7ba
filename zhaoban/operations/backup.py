"""`zhaoban backup`. It only reads the database, so it needs no coordinator and disturbs none."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ValidationError

from engine.files import UNFINISHED
from zhaoban.environment import Environment, address_file, database_file, external_mark
from zhaoban.errors import StartError
from zhaoban.operations import archive
from zhaoban.operations.copying import snapshot
from zhaoban.settings import FILE, load_workspace, read_file

_RECORD = "last-backup"
_DRAFTS = ".zhaoban-backup-"
_ABANDONED_SECONDS = 86400
# A node's ledger stays out: an old copy would say "never started" of effects that have happened since.
_LEFT_OUT = (
    "state/nodes",
    "state/environments",
    "state/address",
    "state/listening",
    "state/external-database",
    "state/reserve",
    "state/zhaoban.db*",
    f"state/files/{UNFINISHED}*",
)
_LEFT_OUT_ANYWHERE = (_DRAFTS, "__pycache__", "lost+found")
_REBUILDABLE = ("pyvenv.cfg", "CACHEDIR.TAG")


class Made(BaseModel):
    at: float
    file: str


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[bool]:
    """On the folder itself: a lock file would need room, and a backup by root would leave it unusable."""
    descriptor, is_free = os.open(folder, os.O_RDONLY), True
    try:
        try:
            fcntl.flock(descriptor, how)
        except OSError as error:
            is_free = not isinstance(error, BlockingIOError)  # A network disk may have no such locks.
        yield is_free
    finally:
        os.close(descriptor)


def keeping_backups_off(folder: Path) -> AbstractContextManager[bool]:
    """False during a backup, whose copy of the database may refer to files that are no longer needed here."""
    return _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)


def last_backup(state: Path) -> Made | None:
    with suppress(OSError, ValidationError):
        return Made.model_validate_json((state / _RECORD).read_bytes())
    return None


def outside(folder: Path) -> list[str]:
    """The data sets that are read from files beyond the workspace, each with its path."""
    try:
        datasets = load_workspace(folder).datasets
    except StartError:
        return []
    return [
        f"{name}（{each.source}）"
        for name, each in datasets.items()
        if each.kind == "files" and not Path(os.path.normpath(folder / each.source)).is_relative_to(folder)
    ]


def back_up(folder: Path, target: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if not (folder / FILE).is_file():
        read_file(folder)  # It says what is missing. Settings that are merely wrong are worth backing up too.
    if not target.parent.is_dir():
        raise StartError(f"找不到文件夹 {target.parent}。")
    if target.exists() and not (target.is_file() and (not target.stat().st_size or archive.is_backup(target))):
        raise StartError(f"{target} 已经存在，而且不是照办的备份，不能覆盖。请换一个文件名。")
    _remove_abandoned(target.parent)
    try:
        with _locked(folder, fcntl.LOCK_SH), tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=target.parent) as drafts:
            taken_at = time.time()
            _write(folder, Path(drafts), taken_at).replace(target)
    except OSError as error:
        raise StartError(f"备份没有做成：{error.filename or target}：{error.strerror or error}") from None
    with suppress(OSError):  # A backup may well be taken because the workspace's disk is full.
        made = Made(at=taken_at, file=str(target).encode(errors="replace").decode())
        (folder / "state" / _RECORD).write_text(made.model_dump_json(), "utf-8")


def _remove_abandoned(folder: Path) -> None:
    """A backup that was killed leaves a whole copy of the database."""
    for drafts in folder.glob(_DRAFTS + "*"):
        with suppress(OSError):
            if drafts.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(drafts)


def _copy_database(folder: Path, into: Path) -> None:
    """The one that the coordinator last had. The variable may already name the next, or another workspace's."""
    url, is_external = Environment().database_url, external_mark(folder).exists()
    if not is_external and database_file(folder).exists():
        snapshot(database_file(folder), into)
    elif url:
        snapshot(url, into)
    if is_external and not into.exists():
        raise StartError("这个工作区的数据库在别处。请像启动主机时那样设置环境变量 ZHAOBAN_DATABASE_URL，再备份。")


def _write(folder: Path, drafts: Path, taken_at: float) -> Path:
    """The database first: a file is stored before anything refers to it, so the later listing holds all it needs."""
    database, draft = drafts / archive.DATABASE, drafts / "archive"
    _copy_database(folder, database)
    files = ((f"{archive.WORKSPACE}/{path.relative_to(folder)}", path) for path in _walk(folder, folder, set()))
    address = address_file(folder).read_text("utf-8", "replace") if address_file(folder).exists() else ""
    entries = chain([(archive.DATABASE, database), (archive.WORKSPACE, folder)], files)
    draft.touch(0o600)
    with draft.open("wb") as output:
        archive.pack(output, taken_at, address, entries)
        output.flush()
        os.fsync(output.fileno())
    return draft


def _walk(root: Path, folder: Path, above: set[Path]) -> Iterator[Path]:
    """Follows links, but never in a circle or out to a folder that holds the workspace."""
    above = above | {folder.resolve(), *folder.resolve().parents}
    with suppress(FileNotFoundError):
        for path in sorted(folder.iterdir()):
            name = path.relative_to(root).as_posix()
            if path.name.startswith(_LEFT_OUT_ANYWHERE) or any(fnmatchcase(name, each) for each in _LEFT_OUT):
                continue
            if not path.is_dir():
                with suppress(FileNotFoundError):
                    if path.is_file() and not archive.is_backup(path):
                        yield path
            elif path.resolve() not in above and not any((path / sign).exists() for sign in _REBUILDABLE):
                yield path
                yield from _walk(root, path, above)
