"""Copies a whole database, within or between SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from engine.database import DatabaseError, migrate, open_database
from skills.settings import scrubbed
from zhaoban.errors import StartError

_ROWS = 1000


@contextmanager
def connected(where: str | Path) -> Iterator[sa.Connection]:
    """To a URL or a SQLite file. Raises `StartError`."""
    try:
        database = open_database(where if isinstance(where, str) else f"sqlite:///{where}")
        try:
            with database.connect() as connection:
                yield connection
        finally:
            database.dispose()
    except DatabaseError as error:
        raise StartError(str(error)) from None
    except sa.exc.DBAPIError as error:
        raise StartError(f"数据库读写不了：{scrubbed(str(error.orig))}") from None


def is_set_up(database: sa.Connection) -> bool:
    return sa.inspect(database).has_table("alembic_version")


def snapshot(where: str | Path, file: Path) -> None:
    """The database as it is at one moment, without holding up its writer. There is no file if it was never set up."""
    with connected(where) as source:
        is_server = source.dialect.name == "postgresql"
        if is_server:
            source.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        if not is_set_up(source):
            return
        if not is_server:
            source.exec_driver_sql("VACUUM INTO ?", (str(file),))
            return
        with connected(file) as target:
            copy(source, target)
            target.commit()


def copy(source: sa.Connection, target: sa.Connection) -> None:
    """Into an empty database, which gets the same revision of the schema. The caller commits."""
    migrate(target, source.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())
    theirs, ours = sa.MetaData(), sa.MetaData()
    theirs.reflect(source)
    ours.reflect(target)
    for name in sorted(ours.tables.keys() & theirs.tables.keys()):
        table = ours.tables[name]
        target.execute(sa.delete(table))  # Rows that a migration has put there.
        for rows in source.execute(sa.select(theirs.tables[name]).execution_options(yield_per=_ROWS)).partitions():
            target.execute(sa.insert(table), [row._asdict() for row in rows])
        if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(name, serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
