"""Finds which of the bot's own messages a person has quoted."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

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
    account: str | None = None
    """Whom it was for."""


def _squeezed(text: str) -> str:
    """A channel shows the @ in a web address as %40."""
    return re.sub(r"[\W_]+", "", text.removeprefix("【补发】").replace("%40", ""))


def find_quoted(connection: sa.Connection, chat: str, quote: Quote) -> Quoted | None:
    """By the platform's id or else by its words, and only among the messages of this chat."""
    sent = sa.select(_rows)
    for row in connection.execute(sent.where(_rows.c.receipt.in_(quote.receipts)).order_by(_rows.c.id.desc())).all():
        if row.chat == chat:
            return _quoted(row)
    words = _squeezed(quote.text)
    if not words:
        return None
    by_words = defaultdict(list)
    newest = sent.filter_by(chat=chat, state="delivered").order_by(_rows.c.id.desc()).limit(SEARCHED_MESSAGES)
    for row in connection.execute(newest):
        by_words[_squeezed(json.loads(row.body)["text"])].append(row)
    # A platform may add a mention to what we sent, or show only its beginning.
    whole = [own for own in by_words if own == words or (len(own) >= SHORTEST_EXCERPT and own in words)]
    begun = [own for own in by_words if len(words) >= SHORTEST_EXCERPT and own.startswith(words)]
    if not whole and len(begun) != 1:
        return None
    rows = by_words[max(whole or begun, key=len)]
    return _quoted(rows[0]) if _are_alike(connection, {row.run for row in rows}) else None


def _quoted(row: sa.Row[Any]) -> Quoted:
    return Quoted(row.run, Outgoing.model_validate_json(row.body).card, row.account)


def _are_alike(connection: sa.Connection, runs: set[str | None]) -> bool:
    """Different requests can end in the same words, and then those words point to none of them."""
    if len(runs) == 1:
        return True
    bodies = connection.scalars(sa.select(tables.requests.c.body).where(tables.requests.c.run.in_(runs - {None})))
    descriptions = [json.loads(body)["description"] for body in bodies]
    return len(descriptions) == len(runs) and len(set(descriptions)) == 1


def find_report(tx: Tx, chat: str, sha256: str) -> Quoted | None:
    """For a platform that hands over a quoted file and says nothing of its message."""
    query = sa.select(tables.reports.c.run).filter_by(chat=chat, sha256=sha256).order_by(tables.reports.c.id.desc())
    run = tx.sql.scalar(query.limit(1))
    return Quoted(run) if run else None
