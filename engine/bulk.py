"""SQL over many rows at once.

`executemany` would give up the GIL at each row, and wait for the event loop to return it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from engine.store import Tx

CHUNK = 500

Rows = Sequence[Sequence[Any]]


def insert_many(tx: Tx, into: str, rows: Rows, on_conflict: str = "") -> None:
    for values, cells in _chunks(tx, rows):
        tx.sql.exec_driver_sql(f"INSERT INTO {into} {values} {on_conflict}", cells)


def over(tx: Tx, statement: str, rows: Rows) -> list[sa.Row[Any]]:
    """Runs a statement in which `{given}` is a table of these rows, with `column1` and so on."""
    found: list[sa.Row[Any]] = []
    for values, cells in _chunks(tx, rows):
        result = tx.sql.exec_driver_sql(statement.format(given=f"({values}) AS given"), cells)
        found += result.all() if result.returns_rows else ()
    return found


def _chunks(tx: Tx, rows: Rows) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """A `VALUES` clause, and its parameters."""
    for start in range(0, len(rows), CHUNK):
        chunk = rows[start : start + CHUNK]
        marks = ", ".join(["?" if tx.sql.dialect.name == "sqlite" else "%s"] * len(chunk[0]))
        yield "VALUES " + ", ".join([f"({marks})"] * len(chunk)), tuple(cell for row in chunk for cell in row)
