"""The one writer, on both databases."""

import asyncio
import threading
import time

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic_core import to_json

import bot.tables
import zhaoban.services  # noqa: F401  Each service brings its tables.
from engine import events, tables
from engine.catalog import Catalog
from engine.cluster import Cluster
from engine.database import DatabaseError, Deposed, open_database
from engine.engine import Engine
from engine.link import Link
from engine.plan import Origin, Plan, Refused
from engine.protocol import LEASE_SECONDS, Beat, Hello, Report
from engine.store import Store
from skills.workspace import Workspace
from tests.engine.desk import pay
from tests.harness import step

HELLO = Hello(name="a", host="test", ledger="1", session="s" * 32, slots=1, skills=[])


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def store(url):
    store = Store(open_database(url))
    assert await store.try_open()
    yield store
    await store.close()


@pytest.fixture
def engine(store):
    return Engine(store, Workspace(), Catalog([pay.spec]))


@pytest.fixture
def cluster(engine, valkey):
    return Cluster(engine, Link(valkey.url), {})


def add(name):
    return lambda tx: tx.sql.execute(sa.insert(tables.nodes).values(name=name, body="")).close()


def submit(engine):
    return lambda tx: engine.submit(tx, Plan(steps=[step("a", "pay")]), Origin()).id


def names(store):
    return store.read(lambda sql: set(sql.scalars(sa.select(tables.nodes.c.name))))


def fail(tx):
    raise RuntimeError("bad unit")


async def together(store, *works):
    """Queued while the writer is busy, so that they make one batch."""
    is_busy, may_go = threading.Event(), threading.Event()
    store.post(lambda _: (is_busy.set(), may_go.wait()))
    is_busy.wait()
    futures = [store.write(work) for work in works]
    may_go.set()
    return await asyncio.gather(*futures, return_exceptions=True)


class Counting:
    loads = 0

    def load(self, tx):
        self.loads += 1

    def flush(self, tx):
        if "poison" in tx.sql.scalars(sa.select(tables.nodes.c.name)).all():
            raise ValueError("cannot be flushed")


async def test_what_is_pending_shares_one_commit(store):
    commits = []
    sa.event.listen(store.database, "commit", commits.append)
    assert await together(store, *(add(str(n)) for n in range(50))) == [None] * 50
    assert (len(commits), len(await names(store))) == (1, 50)


@pytest.mark.parametrize("bad", [fail, add("0"), add("poison")], ids=["raises", "is refused", "spoils the flush"])
async def test_a_bad_unit_fails_alone_and_only_committed_callbacks_run(store, bad):
    store.caches.append(Counting())
    called = []

    def noting(name, work):
        return lambda tx: (tx.after(lambda: called.append(name)), add(name)(tx), work(tx))

    results = await together(store, *(noting(str(n), bad if n == 3 else id) for n in range(8)))
    assert [isinstance(each, Exception) for each in results] == [n == 3 for n in range(8)]
    assert called == sorted(await names(store)) == list("0124567")


async def test_a_bad_unit_costs_one_reload(store):
    store.caches.append(cache := Counting())
    await together(store, *[id] * 100, fail, *[id] * 100)
    assert cache.loads == 2


async def test_a_refusal_keeps_what_was_written(store):
    def refuse(tx):
        add("kept")(tx)
        raise Refused("no")

    with pytest.raises(Refused):
        await store.write(refuse)
    assert await names(store) == {"kept"}


async def test_a_commit_whose_answer_is_lost_is_not_done_again(store, engine, cluster):
    await store.write(id)

    def commit_and_hang_up(connection):
        connection.connection.commit()
        raise OSError("connection lost")

    sa.event.listen(store.database, "commit", commit_and_hang_up, once=True)
    await together(store, submit(engine), submit(engine))
    assert await store.write(lambda _: len(engine.records.open)) == 2


async def test_a_failed_commit_leaves_memory_as_sql_has_it(store, engine, cluster):
    kept = await store.write(submit(engine))
    with pytest.raises(RuntimeError):
        await store.write(
            lambda tx: (engine.decide(tx, kept, events.Decided("cancel", None)), submit(engine)(tx), fail(tx))
        )
    assert await store.write(lambda _: {key: run.state for key, run in engine.records.open.items()}) == {
        kept: "running"
    }
    assert list(cluster.dispatcher.tickets) == [f"{kept}.0.0"]


async def test_a_listener_that_cannot_cope_loses_no_change_and_the_admin_is_told(store, engine, cluster):
    alerts = []

    class Listener:
        def notice(self, tx, run, notice):
            raise ValueError("cannot word it")

        def alert(self, tx, text):
            alerts.append(text)

    engine.listeners.append(Listener())
    run_id = await store.write(submit(engine))
    await store.write(lambda tx: engine.decide(tx, run_id, events.Decided("cancel", None)))
    assert await store.read(lambda sql: sql.scalar(sa.select(tables.runs.c.state))) == "cancelled"
    assert run_id in alerts[0]


async def test_after_another_epoch_has_begun_nothing_is_written(store):
    with store.database.begin() as other:
        other.execute(sa.update(tables.leader).values(epoch=tables.leader.c.epoch + 1))
    with pytest.raises(Deposed):
        await store.write(add("late"))
    assert store.deposed.is_set()
    assert await names(store) == set()


async def test_a_second_coordinator_waits(store, url):
    standby = Store(open_database(url))
    assert not await standby.try_open()
    await standby.close()


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_an_idle_cluster_sends_no_sql(store, engine, cluster, valkey):
    await cluster.start()
    node = await store.write(lambda tx: cluster.join(tx, HELLO, None))
    statements, beats = [], set()
    sa.event.listen(store.database, "before_cursor_execute", lambda *call: statements.append(call[2]))
    while len(beats) < 5:
        if len(beats) == 1:
            statements.clear()  # That it has come online is stored.
        valkey.client.xadd(node.keys.results, {"report": to_json(Report(beat=Beat([], {}, 0)))})
        await asyncio.sleep(0.3)
        await store.write(lambda tx: cluster.join(tx, HELLO, None))
        beats.add(cluster.roster.presence[node.id].seen_at)
    cluster.link.close()
    assert [each.id for each in cluster.roster.online] == [node.id]
    assert statements == []


async def test_a_slow_start_uses_up_no_nodes_lease(store, cluster):
    await store.write(lambda tx: cluster.roster.join(tx, HELLO, None, time.monotonic() - 2 * LEASE_SECONDS))
    await cluster.start()
    cluster.link.close()
    assert all(time.monotonic() - each.seen_at < 2 * LEASE_SECONDS for each in cluster.roster.presence.values())


async def test_the_migrations_build_the_tables_that_the_code_declares(store):
    def differences(sql):
        return compare_metadata(MigrationContext.configure(sql), bot.tables.metadata)

    assert await store.read(differences) == []


async def test_a_database_from_a_newer_version_is_refused(store, url):
    await store.write(lambda tx: tx.sql.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'").close())
    await store.close()
    older = Store(open_database(url))
    with pytest.raises(DatabaseError, match="更新版本"):
        await older.try_open()
    await older.close()
