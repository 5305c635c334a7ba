"""Enters backups in the journal, which only the coordinator writes."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from bot.service import Service
from engine import journal, tables
from engine.database import STORE_ERRORS
from engine.store import Store, Tx
from zhaoban.operations.backup import Made, last_backup

LOOK_SECONDS = 1

_EVENT = "backup.made"


class BackupLog(Service):
    def __init__(self, store: Store, state: Path) -> None:
        self._store = store
        self._state = state

    async def run(self) -> None:
        seen = None
        while True:
            if (made := await asyncio.to_thread(last_backup, self._state)) and made != seen:
                with suppress(*STORE_ERRORS):
                    if not await self._store.read(partial(_is_entered, made)):
                        await self._store.write(partial(_enter, made))
                    seen = made
            await asyncio.sleep(LOOK_SECONDS)


def _is_entered(made: Made, connection: sa.Connection) -> bool:
    query = (
        sa.select(tables.journal.c.id).filter_by(event=_EVENT, detail=made.file).where(tables.journal.c.at > made.at)
    )
    return connection.scalar(query.limit(1)) is not None


def _enter(made: Made, tx: Tx) -> None:
    journal.record(tx, None, _EVENT, "workspace", made.file)
