"""Which files and ended runs are still needed. Both go by their names: a file's hash, and a run's id."""

import re
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from bot.tables import inbox, outbox, reports
from engine.engine import Engine
from engine.records import first_id_at
from engine.states import ENDED, RUN
from engine.store import Tx
from engine.tables import runs, steps
from scheduler.rules.tables import events
from scheduler.tables import schedules

_RUN_ID = 16
_NAME = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{64}|[0-9a-f]{16})(?![0-9a-f])")
_WRITE = "before_cursor_execute"


def _names(connection: sa.Connection, *queries: sa.Select[Any]) -> set[str]:
    texts = (text for query in queries for text in connection.scalars(query.execution_options(yield_per=500)))
    return {name for text in texts for name in _NAME.findall(str(text))}


def _within(connection: sa.Connection, names: Iterable[str]) -> set[str]:
    """What the runs among these names refer to."""
    ids = [name for name in names if len(name) == _RUN_ID]
    chunks = (ids[start : start + 500] for start in range(0, len(ids), 500))
    return _names(connection, *(sa.select(steps.c.body).where(steps.c.run.in_(chunk)) for chunk in chunks))


def audio(connection: sa.Connection) -> set[str]:
    return _names(
        connection,
        sa.select(steps.c.body).where(steps.c.skill.startswith("speech.transcribe")),
        sa.select(inbox.c.body).where(inbox.c.body.contains('"kind":"voice"')),
    )


def _stored(connection: sa.Connection) -> set[str]:
    needed = _names(
        connection,
        sa.select(runs.c.id).where(runs.c.state.in_(RUN.keys() - ENDED)),
        sa.select(schedules.c.body),  # A deleted one can be brought back.
        sa.select(inbox.c.body).filter_by(is_done=False),
        *(sa.select(column).where(outbox.c.state.in_(("pending", "sending"))) for column in outbox.c["body", "run"]),
        sa.select(reports.c.moves).filter_by(place="trash"),  # Only the run that moved a report can bring it back.
    )
    return _with_inputs(connection, needed) | _names(
        connection, sa.select(reports.c.sha256), sa.select(events.c.payload).where(events.c.payload.contains("sha256"))
    )


def _with_inputs(connection: sa.Connection, names: set[str]) -> set[str]:
    """A run needs its own files, the runs whose outputs it borrows, and their files."""
    own = _within(connection, names)
    return names | own | _within(connection, own - names)


class Needs:
    """Reads what is stored off the writer's thread, and meanwhile notes every name that the writer writes.

    So within a unit of work `spare` misses nothing, and it takes no longer for a large database.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._written: set[str] = set()

    async def __aenter__(self) -> "Needs":
        def watch(tx: Tx) -> None:
            self._watched, self._first_new = tx.sql, first_id_at(tx.now)
            if not sa.event.contains(tx.sql, _WRITE, self._note):
                sa.event.listen(tx.sql, _WRITE, self._note)

        try:
            await self._engine.store.write(watch)
            self._needed = await self._engine.store.read(_stored)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        def unwatch(tx: Tx) -> None:
            if sa.event.contains(tx.sql, _WRITE, self._note):
                sa.event.remove(tx.sql, _WRITE, self._note)

        self._engine.store.post(unwatch)

    def _note(self, _connection: object, _cursor: object, statement: str, parameters: object, *_: object) -> None:
        if statement.startswith(("INSERT", "UPDATE")):
            self._written.update(_NAME.findall(repr(parameters)))

    def spare(self, tx: Tx, names: Iterable[str]) -> list[str]:
        """Those that nothing needs at this point of this transaction."""
        if tx.sql is not self._watched:
            return []  # What a new connection has written was not seen.
        self._engine.records.flush(tx)
        written, self._written = self._written, set()
        # A newer run was written whole under our eyes.
        self._needed |= written | _with_inputs(tx.sql, {name for name in written if name < self._first_new})
        return [name for name in names if name not in self._needed]
