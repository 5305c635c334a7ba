"""Every text that a workflow or a rule has had."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from engine import journal, tables
from engine.store import Tx

Kind = Literal["workflow", "rule"]

_rows = tables.versions
_VERSIONS = sa.select(_rows.c.number, _rows.c.at, _rows.c.person, _rows.c.text)


@dataclass(frozen=True)
class Version:
    number: int
    at: float
    person: str | None
    text: str


def history(connection: sa.Connection, kind: Kind, name: str, limit: int = 100) -> list[Version]:
    """Newest first."""
    query = _VERSIONS.filter_by(kind=kind, name=name)
    return [Version(*row) for row in connection.execute(query.order_by(_rows.c.number.desc()).limit(limit))]


def keep(tx: Tx, kind: Kind, name: str, text: str, person: str | None = None) -> int:
    """The number of this text, which is a new version unless it is the latest."""
    latest = next(iter(history(tx.sql, kind, name, 1)), None)
    if latest and latest.text == text:
        return latest.number
    number = latest.number + 1 if latest else 1
    row = {"kind": kind, "name": name, "number": number, "at": tx.now, "person": person, "text": text}
    tx.sql.execute(sa.insert(_rows), row)
    journal.record(tx, person, f"{kind}.published", name, f"第 {number} 版")
    return number


def find(connection: sa.Connection, kind: Kind, name: str, number: int) -> Version | None:
    row = connection.execute(_VERSIONS.filter_by(kind=kind, name=name, number=number)).first()
    return Version(*row) if row else None
