"""`GET /metrics`. What has happened is counted once it has committed, and what stands is read at each scrape."""

import asyncio
import time
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, get_args

import sqlalchemy as sa
from aiohttp import web
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from bot import tables
from bot.api.routing import HAS_TOKEN, route
from bot.bot import Bot
from bot.channels.base import Undelivered
from bot.service import Service
from engine.core import Turn
from engine.disk import Disk
from engine.node_api import has_token
from engine.plan import Refused
from engine.run import HoldKind
from engine.states import ENDED, RUN, STEP
from engine.store import Tx
from engine.tables import runs
from skills.addresses import channel_of
from zhaoban.operations.backup import last_backup

_NO_ENDINGS = ("running", "refused")
_SECONDS = (0.01, 0.1, 0.5, 2, 10, 60, 300, 1800, 7200, 86400)


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"zhaoban_{name}", about, value)


def _gauges(name: str, about: str, labels: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"zhaoban_{name}", about, labels=labels.split())
    for key, value in values.items():
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family


class Metrics(Service):
    def __init__(self, bot: Bot, state: Path, disk: Disk, scrape_token: str | None) -> None:
        self._bot = bot
        self._store = bot.engine.store
        self._state = state
        self._disk = disk
        self._scrape_token = scrape_token
        self._standing: list[Metric] = []
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        counter = partial(Counter, namespace="zhaoban", registry=self._registry)
        histogram = partial(Histogram, namespace="zhaoban", registry=self._registry, buckets=_SECONDS)
        self._runs = counter("runs_ended", "Runs that have ended.", ["state"])
        self._actions = counter("actions_ended", "Tries, checks and undos that have ended.", ["skill", "state"])
        self._messages = counter("messages", "Outgoing messages that were delivered or died.", ["channel", "state"])
        self._run_seconds = histogram("run_duration_seconds", "From a run's start to its end.")
        self._action_seconds = histogram("action_duration_seconds", "An action's time on its node.", ["skill"])
        # A series that first appears with a 1 shows no increase.
        for ending in ENDED:
            self._runs.labels(ending)
        for channel in bot.outbox.channels:
            self._messages.labels(channel, "delivered")
            self._messages.labels(channel, "dead")
        bot.engine.observers.append(self._observe)
        bot.outbox.on_settled.append(self._settled)

    def _observe(self, turn: Turn) -> None:
        run, after = turn.run, self._store.tx.straight_after
        for subject, state, _ in turn.audit:
            if subject == "run" and state in ENDED:
                after(partial(self._count_run, state, turn.now - run.created_at))
            elif subject.startswith("action ") and state not in _NO_ENDINGS and (found := run.find(subject.split()[1])):
                after(partial(self._count_action, found[0].plan.skill, state, found[1].seconds))

    def _count_run(self, state: str, seconds: float) -> None:
        self._runs.labels(state).inc()
        self._run_seconds.observe(seconds)

    def _count_action(self, skill: str, state: str, seconds: float) -> None:
        self._actions.labels(skill, state).inc()
        if seconds:
            self._action_seconds.labels(skill).observe(seconds)

    def _settled(self, tx: Tx, row: sa.Row[Any], problem: Undelivered | None) -> None:
        channel = channel_of(row.chat) if channel_of(row.chat) in self._bot.outbox.channels else "other"
        tx.after(self._messages.labels(channel, "dead" if problem else "delivered").inc)

    @route("GET", "/metrics", who="anyone")
    async def _scrape(self, request: web.Request) -> web.Response:
        """Prometheus metrics, for the admin token or `[server] metrics_token`."""
        if not request[HAS_TOKEN] and not (self._scrape_token and has_token(request, self._scrape_token)):
            raise Refused("需要管理员令牌，或者 [server] 里的 metrics_token。", "unauthorized")
        stored = await self._store.read(lambda connection: list(self._stored(connection)))
        self._standing = [*stored, *await self._store.write(lambda tx: [*self._work(tx), *self._links()])]
        text = await asyncio.to_thread(generate_latest, self._registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def collect(self) -> list[Metric]:
        return self._standing

    def _work(self, tx: Tx) -> Iterator[Metric]:
        unended = self._bot.engine.records.open.values()
        steps = Tally(step.state for run in unended for step in run.steps)
        yield _gauges("steps", "Steps of the open runs.", "state", {state: steps[state] for state in STEP})
        holds = Tally(hold.kind for run in unended for hold in run.open_holds)
        yield _gauges("holds", "Open questions.", "kind", {kind: holds[kind] for kind in get_args(HoldKind)})
        ages = {
            state: max((tx.now - run.created_at for run in unended if run.state == state), default=0)
            for state in ("running", "waiting")
        }
        yield _gauges("oldest_run_age_seconds", "The age of the oldest open run.", "state", ages)
        yield _gauges("backlog", "How much waits in each queue.", "queue", self._bot.backlogs(tx))

    def _links(self) -> Iterator[Metric]:
        nodes = {node["name"]: node for node in self._bot.cluster.describe()}
        states = Tally(node["state"] for node in nodes.values())
        yield _gauges("nodes", "Nodes.", "state", {each: states[each] for each in ("online", "draining", "offline")})
        is_up = {name: node["state"] != "offline" for name, node in nodes.items()}
        yield _gauges("node_up", "Whether the node is heard from.", "node", is_up)
        for metric, key, about in (("slots", "slots", "Its slots."), ("busy_slots", "busy", "Its slots in use.")):
            yield _gauges(f"node_{metric}", about, "node", {name: node[key] for name, node in nodes.items()})
        yield _gauge("redis_up", "Whether Redis answers.", self._bot.cluster.link.is_up)
        connected = {name: channel.is_connected for name, channel in self._bot.outbox.channels.items()}
        yield _gauges("channel_up", "Whether messages can come in.", "channel", connected)

    def _stored(self, connection: sa.Connection) -> Iterator[Metric]:
        counts = dict(connection.execute(sa.select(runs.c.state, sa.func.count()).group_by(runs.c.state)).all())
        yield _gauges("runs", "Stored runs.", "state", {state: counts.get(state, 0) for state in RUN})
        dead = connection.execute(sa.select(sa.func.count()).where(tables.outbox.c.state == "dead")).scalar_one()
        yield _gauge("dead_messages", "Stored messages that could not be delivered.", dead)
        limits, month = self._bot.allowances.limits, f"{self._bot.people.local_time(time.time()):%Y-%m}"
        spent = connection.execute(sa.select(tables.allowances).filter_by(month=month))
        used = dict.fromkeys(limits, 0) | {(row.channel, row.pool): row.used for row in spent}
        yield _gauges("quota_used", "Of this month's allowance on a platform.", "channel pool", used)
        limited = {pool: limit for pool, limit in limits.items() if limit}
        yield _gauges("quota_limit", "This month's allowance on a platform.", "channel pool", limited)
        free, size = self._disk.usage()
        yield _gauge("disk_free_bytes", "On the disk under state/.", free)
        yield _gauge("disk_size_bytes", "Of the disk under state/.", size)
        yield _gauge("disk_full", "Whether intake has stopped for lack of room.", self._disk.is_full())
        backup = last_backup(self._state)
        yield _gauge("last_backup_timestamp_seconds", "When the last backup was taken.", backup.at if backup else 0)
