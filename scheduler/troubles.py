"""Each trouble is told once, and again when it is over, also across restarts."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from engine.store import Tx
from scheduler import tables

_rows = tables.troubles


@dataclass(frozen=True)
class Trouble:
    key: str
    alert: str
    recovery: str = ""


def known_troubles(tx: Tx) -> dict[str, str]:
    return {row.key: row.recovery for row in tx.sql.execute(sa.select(_rows))}


def tell_changes(tx: Tx, known: dict[str, str], found: list[Trouble], tell: Callable[[Tx, str], None]) -> None:
    for trouble in found:
        if trouble.key not in known:
            tx.put(_rows, key=trouble.key, recovery=trouble.recovery)
            tell(tx, trouble.alert)
    for key in known.keys() - {trouble.key for trouble in found}:
        tx.sql.execute(sa.delete(_rows).filter_by(key=key))
        if known[key]:
            tell(tx, known[key])
