"""A source that is a table or a query in a SQL database. It is only ever read."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from skills.builtin.tables import limits
from skills.builtin.tables.files import find_files
from skills.builtin.tables.grid import ROW, Part, Source
from skills.builtin.tables.layout import column_names
from skills.builtin.tables.source import MOST_VALUES, needed_columns
from skills.dataset import DatasetConfig
from skills.errors import Failure
from skills.period import Period

_CONNECT_SECONDS = 10
_BATCH_ROWS = 20_000
_DAY = timedelta(days=1)
_READ_ONLY = dict.fromkeys(("postgresql", "oracle"), "SET TRANSACTION READ ONLY") | dict.fromkeys(
    ("mysql", "mariadb"), "START TRANSACTION READ ONLY"
)


def read_database(folder: Path, name: str, config: DatasetConfig, windows: list[Period]) -> Source:
    label = f"{name}的查询结果"
    with _connection(folder, name, config) as connection:
        origin = _origin(config)
        everything: sa.Select[Any] = sa.select(sa.text("*")).select_from(origin)
        header = list(connection.execute(everything.where(sa.false())).keys())
        names = column_names(label, header, needed_columns(config))
        columns: dict[str, sa.ColumnClause[Any]] = {
            ours: sa.column(theirs) for ours, theirs in zip(names, header, strict=True)
        }

        pushed = _pushed_down(connection, origin, columns[config.date], windows) if config.date and windows else None
        if pushed is None:
            return Source([_part(connection, everything, names, label)])
        condition, extremes = pushed
        values = {}
        for dimension in config.dimensions:
            distinct = sa.select(columns[dimension]).select_from(origin).distinct().limit(MOST_VALUES)
            values[dimension] = [text.strip() for text in map(_text, connection.scalars(distinct)) if text]
        part = _part(connection, everything.where(condition), names, label)
        return Source([part], partial=True, extremes=extremes, values=values)


def _origin(config: DatasetConfig) -> sa.FromClause:
    if config.query:
        # As a subquery, it can be nothing but one SELECT. A colon would be taken for a parameter.
        return sa.text(config.query.strip().rstrip(";").replace(":", r"\:") + "\n").columns().subquery("source_rows")
    schema, _, table = str(config.table).rpartition(".")
    return sa.table(table, schema=schema or None)


@contextmanager
def _connection(folder: Path, name: str, config: DatasetConfig) -> Iterator[sa.Connection]:
    """The driver's own words stay out of the messages, since they quote addresses, users and SQL."""
    try:
        engine = _engine(folder, config)
    except (ImportError, ValueError, sa.exc.ArgumentError):
        hint = "请管理员检查 source，并装好驱动：postgresql+psycopg:// 要 psycopg，mysql+pymysql:// 要 pymysql。"
        raise Failure(f"{name}的数据库地址不对，或者缺少驱动。", code="no_driver", hint=hint) from None
    try:
        connection = engine.connect()
    except sa.exc.SQLAlchemyError:
        hint = "请管理员看看数据库是否在运行，以及 source 和 password 是否写对。"
        raise Failure(f"连不上{name}的数据库。", code="database_unreachable", hint=hint, passing=True) from None
    # Nothing is committed: closing rolls back.
    with connection:
        try:
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            yield connection
        except sa.exc.SQLAlchemyError as error:
            hint = "请管理员检查 table 或 query（只能是一条 SELECT），以及这个账号有没有读的权限。"
            passing = getattr(error, "connection_invalidated", False)
            raise Failure(f"{name}的数据库查询出错了。", code="query_failed", hint=hint, passing=passing) from None


def _engine(folder: Path, config: DatasetConfig) -> sa.Engine:
    url = sa.make_url(config.source)
    if url.get_backend_name() == "sqlite":
        path = next(iter(find_files(folder, url.database or ":memory:"))).resolve()
        address = f"{path.as_uri()}?mode=ro"
        return sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=sa.NullPool)
    if url.get_driver_name() in ("psycopg", "psycopg2", "pymysql", "mysqldb") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
    if config.password:
        url = url.set(password=config.password.reveal())
    return sa.create_engine(url, poolclass=sa.NullPool)


def _pushed_down(
    connection: sa.Connection, origin: sa.FromClause, column: sa.ColumnClause[Any], windows: list[Period]
) -> tuple[sa.ColumnElement[bool], list[str]] | None:
    """A condition that keeps at least the windows' rows, and the first and last date. None if dates do not sort."""
    span = sa.select(sa.func.min(column), sa.func.max(column)).select_from(origin)
    first, last = connection.execute(span).one()
    # Rows without a date are read too, so that they are reported and not lost.
    kept: list[sa.ColumnElement[bool]] = [column.is_(None)]
    if isinstance(last, str):
        # Text sorts as dates do only when it is written 2026-03-05. Other spellings are all read.
        sortable = column.like("____-__-__%")
        first, last = connection.execute(span.where(sortable)).one()
        kept.append(~sortable)
    if last is None or _bound(datetime.min, first) is None or _bound(datetime.min, last) is None:
        return None
    for window in windows:
        # A day wider on both sides, for times that are stored in another zone.
        kept.append((column >= _bound(window.start - _DAY, last)) & (column < _bound(window.end + 2 * _DAY, last)))
    return sa.or_(*kept), [str(first), str(last)]


def _bound(moment: datetime, like: object) -> date | str | int | None:
    """The day of `moment`, written as the column writes its dates."""
    day = moment.date()
    if isinstance(like, date | str):
        return day if isinstance(like, date) else day.isoformat()
    if not isinstance(like, int):
        return None
    seconds = (day - date(1970, 1, 1)).days * 86400
    return {8: day.year * 10000 + day.month * 100 + day.day, 10: seconds, 13: seconds * 1000}.get(len(str(like)))


def _part(connection: sa.Connection, query: sa.Select[Any], names: list[str], label: str) -> Part:
    limits.check(len(names), limits.COLUMNS, f"{label}的列数", "列")
    schema = dict.fromkeys(names, pl.String)
    batches, count = [pl.DataFrame(schema=schema)], 0
    for batch in connection.execute(query.execution_options(stream_results=True)).partitions(_BATCH_ROWS):
        count += len(batch)
        limits.check(count, limits.ROWS, label, "行", "请缩短时间段。")
        limits.check(count * len(names), limits.CELLS, f"{label}的单元格", "个", "请缩短时间段。")
        batches.append(
            pl.DataFrame([list(map(_text, cells)) for cells in zip(*batch, strict=True)], schema, orient="col")
        )
    return Part(label, pl.concat(batches).with_row_index(ROW, offset=1))


def _text(value: object) -> str | None:
    if isinstance(value, bytes | memoryview):
        return bytes(value).hex()
    return None if value is None else str(value)
