"""`zhaoban restore`. Everything is unpacked and checked aside, and moved into place last."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from bot import tables
from bot.console.tables import sessions
from engine.database import migrate
from engine.restores import note_restore
from zhaoban.environment import (
    Environment,
    database_file,
    drop_secret,
    external_mark,
    keep_secrets,
    load_secrets,
    original_file,
    state_folder,
    unseen_file,
)
from zhaoban.errors import StartError
from zhaoban.operations import archive
from zhaoban.operations.copying import connected, copy
from zhaoban.settings import FILE, SECRETS, read_file

_DRAFTS = ".zhaoban-restore-"
_URL = "ZHAOBAN_DATABASE_URL"


def restore(folder: Path, source: Path, *, to_sqlite: bool = False) -> float:
    """Gives the time of the backup."""
    if to_sqlite and Environment().database_url:
        raise StartError(f"要恢复成 SQLite，请先去掉环境变量 {_URL}。")
    if not source.is_file():
        raise StartError(f"找不到备份文件 {source}。")
    is_new = not folder.exists()
    if not is_new and not _is_empty(folder, source):
        raise StartError(f"{folder} 不是空文件夹。恢复不会覆盖任何东西，请用 --workspace 指定一个空的或者新的文件夹。")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for abandoned in folder.glob(_DRAFTS + "*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=folder) as drafts:
            return _restore(folder, source, Path(drafts), is_new, to_sqlite)
    except OSError as error:
        raise StartError(f"恢复没有做成：{error.filename or folder}：{error.strerror}") from None
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Only if nothing has arrived.


def _is_empty(folder: Path, source: Path) -> bool:
    others = (path for path in folder.iterdir() if path != source) if folder.is_dir() else [folder]
    return all(path.name.startswith((_DRAFTS, "lost+found")) for path in others)


def _restore(folder: Path, source: Path, drafts: Path, is_new: bool, to_sqlite: bool) -> float:
    manifest = archive.unpack(source, drafts)
    workspace, database = drafts / archive.WORKSPACE, drafts / archive.DATABASE
    if not (workspace / FILE).is_file():
        raise StartError(f"这个备份文件不完整：里面没有 {FILE}。")
    state_folder(workspace).chmod(0o700)
    original_file(workspace).write_text(manifest.address, "utf-8")
    if manifest.machine not in ("", archive.this_machine()) and not _has_public_url(workspace):
        unseen_file(workspace).write_text(manifest.machine, "utf-8")
    with connected(database) as stored:
        migrate(stored)
        note_restore(stored, manifest.taken_at)
        stored.execute(sa.delete(sessions))  # Someone may have been signed out since.
        # The readable copies were listed later than the database, and the shelf puts them where it says.
        stored.execute(sa.update(tables.reports).values(is_placed=False))
        stored.commit()
    if to_sqlite and (workspace / SECRETS).is_file():
        drop_secret(workspace, _URL)
    if url := _database_url(workspace):
        external_mark(workspace).touch()
        _fill(url, database)
    else:
        database.replace(database_file(workspace))
    if is_new:
        shutil.copymode(workspace, folder)  # The original's may have been all that kept its data private.
    # Without its settings a folder is no workspace, so a crash here leaves nothing that could be started.
    for path in sorted(workspace.iterdir(), key=lambda path: path.name == FILE):
        if path.name == FILE:
            os.sync()
        path.replace(folder / path.name)
    return manifest.taken_at


def _has_public_url(workspace: Path) -> bool:
    with suppress(StartError):  # Settings that are wrong are restored too.
        match read_file(workspace):
            case {"server": {"url": str()}}:
                return True
    return False


def _database_url(workspace: Path) -> str | None:
    """The restored secrets name the new database, so that the next start finds it."""
    given = os.environ.pop(_URL, "").strip()
    load_secrets(workspace)
    stored = Environment().database_url
    if given and stored != given:
        keep_secrets(workspace, {_URL: given})
    if given:
        os.environ[_URL] = given
    return given or stored


def _fill(url: str, database: Path) -> None:
    with connected(database) as stored, connected(url) as target:
        if sa.inspect(target).get_table_names():
            raise StartError(
                f"{_URL}（环境变量，或者备份里的 {SECRETS}）指向的数据库里已经有表了。恢复不会覆盖任何东西，"
                f"请新建一个空的数据库，把它的地址放进环境变量 {_URL}，再运行一次；或者加上 --sqlite，恢复到工作区里。"
            )
        copy(stored, target)
        target.commit()
