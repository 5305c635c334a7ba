"""The audit log of what happens outside any run: who changed, published or removed what."""

import sqlalchemy as sa

from engine import tables
from engine.store import Tx


def record(tx: Tx, person: str | None, event: str, subject: str, detail: str = "") -> None:
    """`event` is a stable name such as `rule.published`, and `detail` is for people."""
    row = {"at": tx.now, "person": person, "event": event, "subject": subject, "detail": detail}
    tx.sql.execute(sa.insert(tables.journal), row)
