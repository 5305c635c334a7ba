"""Finds which of the bot's own messages a person has quoted."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot import tables
from bot.channels.base import Outgoing, Quote
from engine.store import Tx

SEARCHED_MESSAGES = 2000
SHORTEST_EXCERPT = 20

_rows = tables.outbox


@dataclass(frozen=True)
class Quoted:
    run: str | None
    card: str | None = None


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.removeprefix("【补发】")))


def find_quoted(tx: Tx, chat: str, quote: Quote) -> Quoted | None:
    """By the platform's id or else by its words, and only among the messages of this chat."""
    delivered = sa.select(_rows.c.run, _rows.c.body).filter_by(chat=chat, state="delivered").order_by(_rows.c.id.desc())
    if quote.receipts and (row := tx.sql.execute(delivered.where(_rows.c.receipt.in_(quote.receipts))).first()):
        return Quoted(row.run, Outgoing.model_validate_json(row.body).card)
    words = _squeezed(quote.text)
    begun: dict[str, Quoted] = {}
    for row in tx.sql.execute(delivered.limit(SEARCHED_MESSAGES)) if words else ():
        sent = Outgoing.model_validate_json(row.body)
        own = _squeezed(sent.text)
        # A platform may add a mention to what we sent, or show only its beginning.
        if own == words or (len(own) >= SHORTEST_EXCERPT and own in words):
            return Quoted(row.run, sent.card)
        if len(words) >= SHORTEST_EXCERPT and own.startswith(words):
            begun.setdefault(own, Quoted(row.run, sent.card))
    return next(iter(begun.values())) if len(begun) == 1 else None


def find_report(tx: Tx, chat: str, sha256: str) -> Quoted | None:
    """For a platform that hands over a quoted file and says nothing of its message."""
    query = sa.select(tables.reports.c.run).filter_by(chat=chat, sha256=sha256).order_by(tables.reports.c.id.desc())
    run = tx.sql.scalar(query.limit(1))
    return Quoted(run) if run else None
