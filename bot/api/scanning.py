"""Searches a table newest first, a stretch at a time, so that an answer never waits for the whole of it.

A text index would slow every write of the engine, and SQLite's cannot find a word of two characters.
"""

import json
import re
import time
from collections.abc import Iterator
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

SEARCH_SECONDS = 0.06
"""After this a search answers with what it has found, and with where to carry on."""

Search = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]

_FIRST_STRETCH = 2000
_STRETCH_SECONDS = 0.012
_MATCHES_AT_ONCE = 200


def containing(connection: sa.Connection, column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    # Folding case is slow. SQLite's LIKE does it as it is, and Chinese has none.
    like = column.like if connection.dialect.name == "sqlite" or text.lower() == text.upper() else column.ilike
    # The whole pattern as one value: SQLite would put that of `contains` together again for each row.
    return like("%" + re.sub("[%_/]", r"/\g<0>", text) + "%", escape="/")


def as_in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _key_after(rest: sa.Select[Any], stretch: int) -> sa.ColumnElement[Any]:
    """About that many rows on. Serial numbers need not be counted off."""
    keys = rest.with_only_columns(rest.selected_columns[0]).limit(1).correlate(None)
    is_serial = isinstance(rest.selected_columns[0].type, sa.Integer)
    return keys.scalar_subquery() - stretch if is_serial else keys.offset(stretch).scalar_subquery()


def newest_first(
    connection: sa.Connection, scope: sa.Select[Any], match: sa.ColumnElement[bool], before: str | int | None
) -> Iterator[tuple[sa.Row[Any], bool]]:
    """Each row that matches, with `True`. Now and then, with `False`, the row that the search has come to.

    The first column of `scope` is the key, and an index must give its rows in that order.
    """
    key = scope.selected_columns[0]
    ordered, stretch = scope.order_by(key.desc()), _FIRST_STRETCH
    while True:
        started = time.perf_counter()
        rest = ordered if before is None else ordered.where(key < before)
        last = connection.execute(ordered.where(key <= _key_after(rest, stretch)).limit(1)).first()
        within = rest.where(key >= last[0]) if last else rest
        rows = connection.execute(within.where(match).limit(_MATCHES_AT_ONCE)).all()
        if len(rows) == _MATCHES_AT_ONCE:
            last = rows[-1]
        else:
            is_quick = time.perf_counter() - started < _STRETCH_SECONDS
            stretch = stretch * 2 if is_quick else max(stretch // 2, 20)
        yield from ((row, True) for row in rows)
        if last is None:
            return
        yield last, False
        before = last[0]
