"""Joins a coordinator, beats, and keeps its slots supplied through any outage."""

import random
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import structlog
from filelock import FileLock, Timeout
from redis import Redis, RedisError

from engine.protocol import BEAT_SECONDS, DEBUG, REPORT, Beat, Hello, Keys, Order, Report, Welcome, connect
from engine.worker.child import Setup
from engine.worker.client import Client, Denied, Unreachable
from engine.worker.ledger import Ledger
from engine.worker.process import CannotStart
from engine.worker.rq_worker import SlotWorker
from engine.worker.runner import Runner
from engine.worker.slot import Desk, Slot
from skills.plugins.library import Library, Offer
from skills.registry import builtin_skills, reserved_names

REJOIN_SECONDS = 30
"""Joining again is harmless, and finds a coordinator that has forgotten the node."""
REJOIN_SECONDS_WITH_STANDBY = 3
"""A frozen leader's own Valkey may go on answering, so only joining again finds its successor."""
NEWS_SECONDS = 0.15
"""How soon the coordinator hears of a changed plugin."""

LOOPBACK = ("localhost", "127.0.0.1", "::1")

_INTERNAL = "节点内部出错了，详情见上面的日志。"

log = structlog.get_logger()


@dataclass(frozen=True)
class NodeOptions:
    workspace: Path
    name: str
    coordinators: list[str]
    token: str
    slots: int = 1
    employees: tuple[str, ...] = ()
    memory_mb: int | None = None
    preload: tuple[str, ...] = ()
    has_new_variables: Callable[[], bool] = lambda: False
    """Asked many times a second. It may add to the environment, and says whether it has."""
    show_debug: Callable[[float], None] = lambda _: None


@dataclass(frozen=True)
class _Line:
    redis: Redis
    keys: Keys
    welcome: Welcome
    workers: list[SlotWorker]

    def send(self, report: Report) -> None:
        self.redis.xadd(self.keys.results, {"report": REPORT.dump_json(report, exclude_defaults=True)}, maxlen=10_000)


class WorkerNode:
    def __init__(self, options: NodeOptions) -> None:
        self._options = options
        self._folder = options.workspace / "state" / "nodes" / options.name
        self._line: _Line | None = None
        self._failure: str | None = None
        self._stop_requests = 0
        self._builtin = {name: each.spec for name, each in builtin_skills().items()}
        self._plugins_changed = threading.Event()
        self._library = Library(options.workspace, reserved_names(), self._plugins_changed.set)
        self._faults: dict[str, str] = {}

    def request_stop(self) -> None:
        """Safe in a signal handler. The first request lets running steps finish, and the second does not."""
        self._stop_requests += 1

    def run(self) -> None:
        """Raises `CannotStart`."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            with FileLock(self._folder / "node.lock", timeout=3):
                self._serve()
        except Timeout:
            raise CannotStart(f"这个工作区里已经有一个叫 {self._options.name} 的节点在运行。") from None
        if self._failure:
            raise CannotStart(self._failure)

    def _serve(self) -> None:
        options, session = self._options, secrets.token_urlsafe(32)
        self._outlive_old_children()
        client = Client(options.coordinators)
        self._desk = Desk(Ledger(self._folder / "ledger.db"), client, session, self._send)
        memory = options.memory_mb * 2**20 if options.memory_mb else psutil.virtual_memory().total // 2
        setups = (
            Setup(options.workspace, self._folder / f"slot{n}", options.coordinators, session, options.preload)
            for n in range(options.slots)
        )
        self._slots = [Slot(self._desk, Runner(setup, memory, self._builtin, self._library)) for setup in setups]
        try:
            self._library.start()
            for child in [slot.runner.warm() for slot in self._slots]:
                child.await_ready()
            while not self._stop_requests and not self._library.has_started.wait(0.05):
                pass
            threads = [threading.Thread(target=self._work, args=(n,), daemon=True) for n in range(options.slots)]
            threads.append(threading.Thread(target=self._keep_in_touch, daemon=True))
            for thread in threads:
                thread.start()
            while not self._stop_requests and not self._failure:
                if not all(thread.is_alive() for thread in threads):
                    self._failure = self._failure or _INTERNAL
                self._plugins_changed.wait(0.05)
                self._follow_changes()
            self._drain()
        finally:
            self._library.stop()
            for slot in self._slots:
                slot.runner.kill()

    def _follow_changes(self) -> None:
        if self._options.has_new_variables():
            self._library.retry()
            for slot in self._slots:
                slot.runner.is_outdated = True
        elif not self._plugins_changed.is_set():
            return
        self._plugins_changed.clear()
        earlier, self._faults = self._faults, self._library.offer.faults
        for key in self._faults.keys() - earlier.keys():
            log.warning("plugin_not_loaded", fault=self._faults[key])
        for slot in self._slots:
            slot.tend()

    def _outlive_old_children(self) -> None:
        for path in self._folder.glob("slot*/alive*.lock"):
            while not self._stop_requests:
                with suppress(Timeout), FileLock(path, timeout=2):
                    break
                log.warning("waiting_for_earlier_step", lock=str(path))

    def _drain(self) -> None:
        desk = self._desk
        desk.is_draining = True
        self._send(Report(beat=self._beat(queued=1)))
        while desk.holding and not self._failure:
            if self._stop_requests > 1:
                with desk.lock:
                    desk.stopped |= desk.holding
            time.sleep(0.02)
        self._send(Report(beat=replace(self._beat(queued=0), gone=True)))
        self._line = None

    def _send(self, report: Report) -> None:
        """A report that is lost is asked for again."""
        if line := self._line:
            with suppress(RedisError):
                line.send(report)

    def _beat(self, queued: int) -> Beat:
        desk = self._desk
        with desk.lock:
            return Beat(list(desk.holding), dict(desk.running), queued, desk.is_draining)

    def _work(self, number: int) -> None:
        while True:
            if line := self._line:
                line.workers[number].work()
            time.sleep(0.2 if line and line is self._line else 0.02)

    def _perform(self, number: int, orders: list[Order]) -> None:
        try:
            self._slots[number].perform(orders)
        except Exception:
            # Its bookkeeping cannot be trusted now. A restart settles everything from the ledger.
            log.exception("slot_failed")
            self._failure = _INTERNAL

    def _keep_in_touch(self) -> None:
        joined_at, joined_with, problem = 0.0, None, ""
        rejoin_after = REJOIN_SECONDS if len(self._options.coordinators) == 1 else REJOIN_SECONDS_WITH_STANDBY
        while not self._failure:
            try:
                offer = self._library.offer
                if self._line is None or offer is not joined_with or time.monotonic() - joined_at > rejoin_after:
                    with suppress(*([Unreachable] if self._line else [])):
                        self._join(offer)
                        joined_with = offer
                    joined_at = time.monotonic()
                if line := self._line:
                    self._listen(line, offer)
                problem = ""
            except (Denied, Unreachable, RedisError) as error:
                if isinstance(error, Denied) and error.status != 409:
                    self._failure = f"主机不接受这个节点：{error}"
                elif str(error) != problem and not self._desk.is_draining:
                    problem = str(error)
                    log.warning("reconnecting", node=self._options.name, problem=problem)
                self._hang_up()
                time.sleep(random.uniform(0.15, 0.35))

    def _hang_up(self) -> None:
        line, self._line = self._line, None
        for worker in line.workers if line else ():
            worker.retire()

    def _join(self, offer: Offer) -> None:
        options, desk = self._options, self._desk
        if desk.is_draining and not desk.holding:
            raise Unreachable("leaving")
        hello = Hello(
            name=options.name,
            host=socket.gethostname(),
            ledger=desk.ledger.id,
            session=desk.session,
            slots=options.slots,
            employees=list(options.employees),
            skills=[*self._builtin.values(), *offer.specs.values()],
            workspace=str(options.workspace.resolve()),
            faults=offer.faults,
        )
        answer = desk.client.request("POST", "/node/join", options.token, hello.model_dump_json().encode, timeout=2)
        welcome = Welcome.model_validate_json(answer.data)
        if self._line is None or self._line.welcome != welcome:
            self._hang_up()
            keys = Keys(welcome.id, options.name)
            url = _seen_from_here(welcome.redis_url, desk.client.urls[0])
            redis = connect(url, username=keys.user, password=desk.session)
            names = (f"{keys.id}-{number}-{secrets.token_hex(3)}" for number in range(options.slots))
            workers = [SlotWorker(keys.queue, name, redis, partial(self._perform, n)) for n, name in enumerate(names)]
            self._line = _Line(redis, keys, welcome, workers)
            log.info("joined", node=options.name)

    def _listen(self, line: _Line, offer: Offer) -> None:
        """Beats once, then takes orders to stop until the next beat is due or the plugins have changed."""
        with line.redis.pipeline(transaction=False) as pipe:
            pipe.llen(f"rq:queue:{line.keys.queue}")
            for worker in line.workers:
                worker.announce(pipe)
            queued = pipe.execute()[0]
        if line is self._line:
            line.send(Report(beat=self._beat(queued)))
        until = time.monotonic() + BEAT_SECONDS * random.uniform(0.8, 1.2)
        while (left := until - time.monotonic()) > 0.01 and offer is self._library.offer:
            order: Any = line.redis.blpop([line.keys.stops], timeout=round(min(left, NEWS_SECONDS), 3))
            said = order[1].decode() if order else ""
            if said.startswith(DEBUG):
                self._options.show_debug(float(said.removeprefix(DEBUG)))
                log.debug("alive", node=self._options.name, holding=len(self._desk.holding), queued=queued)
            with self._desk.lock:
                if said in self._desk.holding:
                    self._desk.stopped.add(said)


def _seen_from_here(redis_url: str, coordinator_url: str) -> str:
    """A Redis on the coordinator's loopback is on the coordinator's host."""
    redis, coordinator = urlsplit(redis_url), urlsplit(coordinator_url)
    if redis.hostname not in LOOPBACK or coordinator.hostname in LOOPBACK:
        return redis_url
    host = f"[{coordinator.hostname}]" if ":" in (coordinator.hostname or "") else coordinator.hostname
    return redis._replace(netloc=f"{host}:{redis.port or 6379}").geturl()
