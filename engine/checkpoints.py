"""Keeps each step's checkpoint under its key, which stays the same across retries, moves and replans."""

import sqlalchemy as sa

from engine.dispatch import Ticket
from engine.plan import Refused
from engine.store import Tx
from engine.tables import Words, metadata

MAX_CHARACTERS = 100_000

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("text", Words, nullable=False),
)


def exchange(tx: Tx, ticket: Ticket | None, text: str | None) -> str:
    """Saves `text` if there is one, and gives what is saved. A try that a later one has replaced gets nothing."""
    if ticket is None or ticket.action is not ticket.step.live:
        raise Refused("这个动作已经不归这个节点了。", "conflict")
    row = {"run": ticket.run.id, "key": ticket.step.key}
    if text is None:
        return tx.sql.scalar(sa.select(checkpoints.c.text).filter_by(**row)) or ""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"进度不能超过 {MAX_CHARACTERS} 个字符。", "too_large")
    tx.put(checkpoints, **row, text=text)
    return text
