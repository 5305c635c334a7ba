"""Counts what becomes of each rule's events, and keeps what people have yet to be told."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from engine.bulk import insert_many
from engine.loops import Loop
from engine.store import Tx
from scheduler.rules import tables

REST_SECONDS = 600

Kind = Literal["matched", "held", "error", "refused", "dropped", "completed", "failed", "waiting", "unsure"]
TOLD: tuple[Kind, ...] = ("held", "error", "refused", "dropped", "failed", "waiting", "unsure")

_rows = tables.counts
_ADD = (
    "ON CONFLICT (rule, kind) DO UPDATE SET"
    " total = rule_counts.total + excluded.total, last_at = excluded.last_at, detail = excluded.detail"
)
_UNTOLD = sa.select(_rows).where(_rows.c.kind.in_(TOLD), _rows.c.total > _rows.c.told)


@dataclass(frozen=True)
class News:
    rule: str
    kind: Kind
    count: int
    detail: str
    """Of the latest."""


class Tally:
    def __init__(self) -> None:
        self.loop = Loop("telling")

    def add(self, tx: Tx, entries: Iterable[tuple[str, Kind, str]]) -> None:
        """Each is a rule's name, a kind, and a detail that anyone may see."""
        entries = list(entries)
        totals, details = Counter(entry[:2] for entry in entries), {entry[:2]: entry[2] for entry in entries}
        rows = [(*key, total, tx.now, details[key].replace("\0", ""), 0, 0) for key, total in totals.items()]
        insert_many(tx, "rule_counts (rule, kind, total, last_at, detail, told, told_at)", rows, _ADD)
        if any(kind in TOLD for _, kind in totals):
            tx.after(self.loop.wake)

    def take_news(self, tx: Tx) -> tuple[list[News], float | None]:
        """What is due to be told, and the seconds until more is. After the first of a kind, the rest is gathered."""
        news, waits = [], []
        for row in tx.sql.execute(_UNTOLD).all():
            if (wait := row.told_at + REST_SECONDS - tx.now) > 0:
                waits.append(wait)
            else:
                news.append(News(row.rule, row.kind, row.total - row.told, row.detail))
                told = sa.update(_rows).filter_by(rule=row.rule, kind=row.kind)
                tx.sql.execute(told.values(told=row.total, told_at=tx.now))
        return news, min(waits, default=None)
