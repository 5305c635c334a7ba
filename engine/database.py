"""Opens the database, keeps its schema current, and lets one coordinator at a time write to it."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from engine import tables

# PostgreSQL ends a leader's session after this much silence, which frees its lock for the standby.
SESSION_SECONDS = 6
_LOCK_KEY = 0x7A68616F


class DatabaseError(Exception):
    """The database cannot be used. The message says what to do."""


class Deposed(Exception):
    """Another coordinator has taken over."""


class DiskFull(Exception):
    """A file could not be kept for lack of room."""


STORE_ERRORS = (sa.exc.DBAPIError, Deposed, DiskFull)
"""After one of these the transaction cannot go on."""


def open_database(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            return sa.create_engine(
                parsed.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True
            )
    except (sa.exc.ArgumentError, ValueError):
        raise DatabaseError("数据库地址要写成 postgresql://用户:密码@主机/库名 这样。") from None
    except ImportError:
        raise DatabaseError('用 PostgreSQL 需要先安装 postgres 扩展：pip install ".[postgres]"') from None
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise DatabaseError("数据库只能是 SQLite 文件或 PostgreSQL。")
    database = sa.create_engine(parsed, hide_parameters=True)

    @sa.event.listens_for(database, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        # An insert of many rows would otherwise spill its statement journal to a new file each time.
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA wal_autocheckpoint = 4000")  # A busy index page is copied back less often.

    return database


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")  # The driver would leave schema changes outside the transaction.
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise DatabaseError(f"这个数据库是更新版本的照办写的，请先升级照办。（{error}）") from None


class Leadership:
    """The right to write, and the one connection that does."""

    def __init__(self, database: sa.Engine) -> None:
        self._database = database
        self._is_server = database.dialect.name == "postgresql"
        self._file_lock = None if self._is_server else FileLock(f"{database.url.database}.lock", thread_local=False)
        self._connection: sa.Connection | None = None
        self._epoch = 0

    def try_take(self) -> bool:
        connection = self._locked_connection()
        if connection is None:
            return False
        migrate(connection)
        self._epoch = connection.execute(
            sa.update(tables.leader).values(epoch=tables.leader.c.epoch + 1).returning(tables.leader.c.epoch)
        ).scalar_one()
        connection.commit()
        self._connection = connection
        return True

    def _locked_connection(self) -> sa.Connection | None:
        if self._file_lock:
            try:
                self._file_lock.acquire(blocking=False)
            except Timeout:
                return None
            return self._database.connect()
        connection = self._database.connect()
        if not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_LOCK_KEY))):
            connection.close()
            return None
        connection.detach()  # Closing it must end the session, and with that the lock.
        for setting in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
            connection.exec_driver_sql(f"SET {setting} = '{SESSION_SECONDS}s'")
        connection.commit()
        return connection

    @property
    def connection(self) -> sa.Connection:
        """After a lost session it is opened again, unless someone else has led in between."""
        if self._connection is None or self._connection.invalidated:
            self._connection = None
            connection = self._locked_connection()
            if connection is None:
                raise Deposed
            self._connection = connection
            self.check()
        return self._connection

    def check(self) -> None:
        if self.connection.exec_driver_sql("SELECT epoch FROM leader").scalar_one() != self._epoch:
            raise Deposed

    def keep_alive(self) -> None:
        if self._is_server:
            self.connection.exec_driver_sql("SELECT 1")
            self.connection.rollback()

    def roll_back(self) -> None:
        if self._connection is not None and not self._connection.invalidated:
            try:
                self._connection.rollback()
            except sa.exc.DBAPIError:
                self._connection.invalidate()

    def release(self) -> None:
        if self._connection is not None:
            self._connection.close()
        if self._file_lock:
            self._file_lock.release(force=True)
