"""What a condition can ask about the past of an event's object."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from engine.clock import zoned
from engine.database import STORE_ERRORS
from scheduler.rules import tables
from scheduler.rules.event import Recorded
from skills.workspace import Workspace

MAX_EVENTS = 1000

_rows = tables.events
_EARLIER = (
    sa.select(_rows.c.payload)
    .filter_by(source=sa.bindparam("source"), object=sa.bindparam("object"))
    .where(_rows.c.time.between(sa.bindparam("start"), sa.bindparam("end")))
    .where((_rows.c.time < sa.bindparam("end")) | (_rows.c.id < sa.bindparam("number")))
    .order_by(_rows.c.time.desc(), _rows.c.id.desc())
    .limit(sa.bindparam("most"))
)


class History:
    def __init__(self, connection: sa.Connection, workspace: Workspace, event: Recorded) -> None:
        self._connection = connection
        self._workspace = workspace
        self._event = event
        self._found: dict[tuple[float, float, int], list[Any]] = {}
        self.seen: dict[str, Any] = {}
        """What the conditions were given, for the verdict."""
        self.fault: Exception | None = None
        """The database's own error, which CEL would pass off as the rule's."""

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return {"history": self.history, "daily": self.daily, "fell": self.fell, "rose": self.rose}

    def history(self, days: float) -> list[Any]:
        """The payloads of the earlier events, newest first."""
        event = self._event
        payloads = self._between(event.time - days * 86400, event.time, event.number, MAX_EVENTS)
        self.seen[f"size(history({days}))"] = len(payloads)
        return payloads

    def daily(self, field: str, days: int) -> list[Any]:
        """The field's last value on each day up to this event's, oldest first. It stops at a day without an event."""
        payloads = [self._event.payload]
        midnight = zoned(self._workspace, self._event.time).replace(hour=0, minute=0, second=0, microsecond=0)
        for back in range(days - 1):
            start, end = ((midnight - timedelta(days=count)).timestamp() for count in (back + 1, back))
            if not (last := self._between(start, end, 0, 1)):
                break
            payloads += last
        if any(field not in payload for payload in payloads):
            raise ValueError(f"有一天的事件里没有 {field}")
        values = self.seen[f"daily({field}, {days})"] = [payload[field] for payload in reversed(payloads)]
        return values

    def fell(self, field: str, percent: float, days: int) -> bool:
        return self._moved(field, percent, days, -1)

    def rose(self, field: str, percent: float, days: int) -> bool:
        return self._moved(field, percent, days, 1)

    def _moved(self, field: str, percent: float, days: int, direction: int) -> bool:
        """By more than `percent` of the day before, on each of `days` consecutive days."""
        values = self.daily(field, days + 1)
        if any(type(value) not in (int, float) for value in (*values, percent)):
            raise ValueError(f"有一天的 {field} 不是数字")
        changes = pairwise(Decimal(str(value)) for value in values)
        least = Decimal(str(percent)) / 100
        return len(values) > days and all(direction * (new - old) > least * abs(old) for old, new in changes)

    def _between(self, start: float, end: float, number: int, most: int) -> list[Any]:
        if (start, end, most) not in self._found:
            event = self._event
            which = {"source": event.source, "object": event.object, "start": start, "end": end}
            try:
                rows = self._connection.execute(_EARLIER, which | {"number": number, "most": most}).all()
            except STORE_ERRORS as error:
                self.fault = error
                raise
            self._found[start, end, most] = [from_json(row.payload) for row in rows]
        return self._found[start, end, most]
