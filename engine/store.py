"""The one writer thread. Whatever is pending shares one commit, and a bad unit of work fails alone."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa
import structlog
from sqlalchemy.dialects import postgresql, sqlite

from engine.database import SESSION_SECONDS, Deposed, Leadership
from engine.disk import Disk
from engine.plan import Refused

T = TypeVar("T")

MAX_BATCH = 500

log = structlog.get_logger()


class Tx:
    """One transaction. It exists only on the writer thread."""

    def __init__(self, leadership: Leadership) -> None:
        self._leadership = leadership
        self.now = time.time()
        self.connection: sa.Connection | None = None
        self.callbacks: list[Callable[[], object]] = []
        self.prompt_callbacks: list[Callable[[], object]] = []
        self.asked_at: float | None = None
        """While a stored message is being answered: when it was sent, or else when it arrived."""
        self.first_sent: float | None = None
        """If its platform did not say when it was sent: the earliest that it may have been."""

    @property
    def sql(self) -> sa.Connection:
        if self.connection is None:
            self.connection = self._leadership.connection
        return self.connection

    def after(self, callback: Callable[[], object]) -> None:
        """Called on the event loop once this has committed, and never if it has not."""
        self.callbacks.append(callback)

    def straight_after(self, callback: Callable[[], object]) -> None:
        """The same, but on the writer thread, which saves waking the loop. It must never block."""
        self.prompt_callbacks.append(callback)

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.sql.dialect.name == "sqlite" else postgresql.insert(table)

    def put(self, table: sa.Table, **row: Any) -> None:
        """Inserts the row, or replaces the one with its primary key."""
        insert = self.insert(table).values(row)
        self.sql.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=row))


class Cache(Protocol):
    """State that the writer thread keeps in memory. It is read again after any rollback, so it never runs ahead."""

    def load(self, tx: Tx) -> None: ...

    def flush(self, tx: Tx) -> None: ...


@dataclass(slots=True)
class _Unit:
    work: Callable[[Tx], Any]
    future: asyncio.Future[Any] | None
    value: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, database: sa.Engine, disk: Disk | None = None) -> None:
        self.database = database
        self.disk = disk
        self.caches: list[Cache] = []
        self.deposed = asyncio.Event()
        self._leadership = Leadership(database)
        self._units: queue.SimpleQueue[_Unit | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)
        self._is_stale = True
        self._is_in_use = False
        """Until the first unit of work the caches may still be being put together, and a keep-alive leaves them be."""
        self._at_stake: list[_Unit] | None = None
        """The units that fail if an error comes now, or `None` while any one of them could be its cause."""
        self.tx = Tx(self._leadership)

    async def try_open(self) -> bool:
        """False while another coordinator leads."""
        self._loop = asyncio.get_running_loop()
        if not await asyncio.to_thread(self._leadership.try_take):
            return False
        self._thread.start()
        return True

    async def close(self) -> None:
        if self._thread.is_alive():
            self._units.put(None)
            await asyncio.to_thread(self._thread.join)
        self._leadership.release()
        self.database.dispose()

    def check_room(self) -> None:
        """Raises `Refused` while the disk is too full for new work."""
        if self.disk:
            self.disk.check()

    def write(self, work: Callable[[Tx], T]) -> asyncio.Future[T]:
        """Gives `work`'s value once it has committed.

        `work` may be called again after a rollback. `Refused` is an answer and not a fault: what was written before
        it is kept.
        """
        future = self._loop.create_future()
        self._units.put(_Unit(work, future))
        return future

    def post(self, work: Callable[[Tx], object]) -> None:
        """From any thread, for work that will come again if it is lost."""
        self._units.put(_Unit(work, None))

    async def read(self, query: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            with self.database.connect() as connection:
                return query(connection)

        return await asyncio.to_thread(run)

    def _work(self) -> None:
        spoke_at = time.monotonic()
        while True:
            try:
                batch = [self._units.get(timeout=1)]
            except queue.Empty:
                batch = []
            while len(batch) < MAX_BATCH and not self._units.empty():
                batch.append(self._units.get())
            if time.monotonic() - spoke_at > SESSION_SECONDS / 3:
                spoke_at = time.monotonic()
                self._commit([_Unit(lambda _: self._leadership.keep_alive(), None)])
            if units := [unit for unit in batch if unit]:
                self._is_in_use = True
                self._commit(units)
            if len(units) < len(batch):
                return

    def _commit(self, units: list[_Unit]) -> None:
        """Each rollback costs a reload of the caches, so the blame is narrowed down in as few as possible."""
        while units:
            tx = self.tx = Tx(self._leadership)
            try:
                self._run(tx, units)
            except Exception as error:
                self._leadership.roll_back()
                self._is_stale = True
                if self.disk:
                    self.disk.note_failure(error)
                blamed = self._at_stake
                if blamed is None and len(units) > 1 and not isinstance(error, sa.exc.OperationalError | Deposed):
                    self._commit(units[: len(units) // 2])
                    units = units[len(units) // 2 :]
                    continue
                log.exception("commit_failed")
                finished = blamed or units
                for unit in finished:
                    unit.error = error
                tx.callbacks = [self.deposed.set] if isinstance(error, Deposed) else []
            else:
                finished = units
                _call_each(tx.prompt_callbacks)
            if tx.callbacks or any(unit.future for unit in finished):
                self._loop.call_soon_threadsafe(_finish, tx.callbacks, finished)
            units = [] if finished is units else [unit for unit in units if unit is not finished[0]]

    def _run(self, tx: Tx, units: list[_Unit]) -> None:
        self._at_stake = units
        if self.deposed.is_set():
            raise Deposed
        if self._is_stale and self._is_in_use:
            for cache in self.caches:
                cache.load(tx)
            self._is_stale = False
        for unit in units:
            self._at_stake = [unit]
            try:
                unit.value, unit.error = unit.work(tx), None
            except Refused as refusal:
                unit.error = refusal
        self._at_stake = None
        for cache in self.caches if self._is_in_use else ():
            cache.flush(tx)
        # A commit that gives no answer may have taken place, so nothing in it may be done again.
        self._at_stake = units
        if tx.connection is not None:
            self._leadership.check()
            tx.connection.commit()


def _call_each(callbacks: list[Callable[[], object]]) -> None:
    for callback in callbacks:
        try:
            callback()
        except Exception:
            log.exception("callback_failed")


def _finish(callbacks: list[Callable[[], object]], units: list[_Unit]) -> None:
    _call_each(callbacks)
    for unit in units:
        if unit.future is not None and not unit.future.done():
            if unit.error:
                unit.future.set_exception(unit.error)
            else:
                unit.future.set_result(unit.value)
