"""Every text that a workflow or a rule has had."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

import sqlalchemy as sa

from engine import journal, tables
from engine.store import Store, Tx

Kind = Literal["workflow", "rule"]

_rows = tables.versions
_VERSIONS = sa.select(*_rows.c["number", "at", "person", "text", "publisher"])


@dataclass(frozen=True)
class Version:
    number: int
    at: float
    person: str | None
    text: str
    publisher: str | None
    """Whose rights bound it: `person`, or for an edit by hand the publisher of what was edited."""


def history(connection: sa.Connection, kind: Kind, name: str, limit: int = 100) -> list[Version]:
    """Newest first."""
    query = _VERSIONS.filter_by(kind=kind, name=name)
    return [Version(*row) for row in connection.execute(query.order_by(_rows.c.number.desc()).limit(limit))]


def publisher_of(connection: sa.Connection, kind: Kind, name: str, text: str) -> str | None:
    """Of the last version with this text. A text that was never kept is an edit of the latest."""
    query = sa.select(_rows.c.publisher).filter_by(kind=kind, name=name)
    query = query.order_by((_rows.c.text == text).desc(), _rows.c.number.desc()).limit(1)
    publisher: str | None = connection.scalar(query)
    return publisher


def keep(tx: Tx, kind: Kind, name: str, text: str, inherited: str | None = None) -> Version:
    """A text that was found in a file, which is a new version unless it is the latest.

    An edit by hand lifts no limit. `inherited` is the publisher of what the file held under another name.
    """
    latest = _latest(tx, kind, name)
    if latest and latest.text == text:
        return latest
    version = _add(tx, kind, name, text, None, inherited or publisher_of(tx.sql, kind, name, text))
    _announce(kind, name, version, tx)
    return version


@asynccontextmanager
async def publishing(store: Store, kind: Kind, name: str, text: str, person: str | None) -> AsyncIterator[int]:
    """Around the writing of the file, with the version's number.

    The version comes first, or the text could be taken for an edit by hand, with more rights than its publisher's.
    """

    def add(tx: Tx) -> tuple[Version, bool]:
        latest = _latest(tx, kind, name)
        if latest and (latest.text, latest.publisher) == (text, person):
            return latest, False
        return _add(tx, kind, name, text, person, person), True

    def withdraw(tx: Tx) -> None:
        tx.sql.execute(sa.delete(_rows).filter_by(kind=kind, name=name, number=version.number))

    version, is_new = await store.write(add)
    try:
        yield version.number
    except Exception:
        if is_new:
            await store.write(withdraw)
        raise
    if is_new:
        await store.write(partial(_announce, kind, name, version))


def _latest(tx: Tx, kind: Kind, name: str) -> Version | None:
    return next(iter(history(tx.sql, kind, name, 1)), None)


def _add(tx: Tx, kind: Kind, name: str, text: str, person: str | None, publisher: str | None) -> Version:
    latest = _latest(tx, kind, name)
    version = Version(latest.number + 1 if latest else 1, tx.now, person, text, publisher)
    tx.sql.execute(sa.insert(_rows), {"kind": kind, "name": name, **asdict(version)})
    return version


def _announce(kind: Kind, name: str, version: Version, tx: Tx) -> None:
    journal.record(tx, version.person, f"{kind}.published", name, f"第 {version.number} 版")


def find(connection: sa.Connection, kind: Kind, name: str, number: int) -> Version | None:
    row = connection.execute(_VERSIONS.filter_by(kind=kind, name=name, number=number)).first()
    return Version(*row) if row else None
