"""The coordinator's side of Redis. It only carries: whatever is lost here is sent again from SQL."""

import queue
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_core import to_json
from redis import RedisError
from redis.client import Pipeline
from rq import Queue
from rq.serializers import JSONSerializer

from engine.protocol import DEBUG, FUNCTION, REPORT, Keys, Order, Report, connect

_NODE_COMMANDS = (
    "blmove blpop client|info client|setname del exec exists expire hexists hgetall hset info llen "
    "lrem multi ping sadd select srem xadd"
)
_KEEP_SECONDS = 86400
_READ_COUNT = 200

log = structlog.get_logger()

Heard = Callable[[list[tuple[str, Report]], float, bool], None]
"""Takes reports by node id, the monotonic time up to which all have been read, and whether there was an outage."""


class _Serializer(JSONSerializer):
    """Also writes dataclasses."""

    @staticmethod
    def dumps(value: Any, *_: Any, **__: Any) -> bytes:
        return to_json(value)


class Link:
    def __init__(self, url: str) -> None:
        self.url = url
        self.is_up = False
        self._redis = connect(url)
        self._errands: queue.SimpleQueue[Callable[[Pipeline], object] | None] = queue.SimpleQueue()
        self._queues: dict[Keys, Queue] = {}
        self._streams: dict[str, str] = {}
        self._wake = f"zhaoban:wake:{secrets.token_hex(4)}"
        self._is_closed = False

    def check(self) -> None:
        """Raises `RedisError` unless the server is there and lets us make users."""
        self._redis.acl_deluser(self._wake)
        self.is_up = True

    def start(self, heard: Heard) -> None:
        threading.Thread(target=self._listen, args=(heard,), name="redis-in", daemon=True).start()
        threading.Thread(target=self._speak, name="redis-out", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._errands.put(None)

    def admit(self, keys: Keys, password_hash: str) -> None:
        """Blocks. Lets a node use its own keys and nothing else."""
        rules = ["reset", "on", f"#{password_hash}", *(f"~{pattern}" for pattern in keys.patterns)]
        self._redis.execute_command("ACL SETUSER", keys.user, *rules, *(f"+{name}" for name in _NODE_COMMANDS.split()))  # type: ignore[no-untyped-call]

    def expel(self, keys: Keys) -> None:
        """Nothing of it is left behind."""

        def remove(pipe: Pipeline) -> None:
            queue = f"rq:queue:{keys.queue}"
            pipe.acl_deluser(keys.user)
            pipe.delete(queue, f"{queue}:intermediate", keys.results, keys.stops)
            pipe.srem("rq:queues", queue)

        self._errands.put(remove)

    def follow(self, nodes: list[Keys]) -> None:
        self._streams = {keys.results: keys.id for keys in nodes}
        self._errands.put(lambda pipe: (pipe.xadd(self._wake, {"": ""}, maxlen=1), pipe.expire(self._wake, 60)))

    def push(self, keys: Keys, orders: list[Order]) -> None:
        def enqueue(pipe: Pipeline) -> None:
            if keys not in self._queues:
                self._queues[keys] = Queue(keys.queue, connection=self._redis, serializer=_Serializer)
            target, job_id = self._queues[keys], f"{keys.id}-{secrets.token_hex(8)}"
            job = target.create_job(
                FUNCTION, args=(orders,), job_id=job_id, description=orders[0].skill, ttl=_KEEP_SECONDS
            )
            target.enqueue_job(job, pipeline=pipe)

        self._errands.put(enqueue)

    def stop(self, keys: Keys, action_id: str) -> None:
        self._errands.put(lambda pipe: (pipe.rpush(keys.stops, action_id), pipe.expire(keys.stops, 60)))

    def show_debug(self, keys: Keys, seconds: float) -> None:
        self.stop(keys, f"{DEBUG}{seconds}")

    def empty(self, keys: Keys) -> None:
        self._errands.put(lambda pipe: pipe.delete(f"rq:queue:{keys.queue}", f"rq:queue:{keys.queue}:intermediate"))

    def _speak(self) -> None:
        while errand := self._errands.get():
            try:
                with self._redis.pipeline() as pipe:
                    pipe.multi()  # Otherwise RQ does, which fails once another errand has come first.
                    errand(pipe)
                    while not self._errands.empty() and (errand := self._errands.get()):
                        errand(pipe)
                    pipe.execute()
            except Exception as error:  # noqa: BLE001 - no job would ever be pushed again without this thread
                log.warning("redis_write_failed", error=str(error))
            if self._is_closed:
                return

    def _listen(self, heard: Heard) -> None:
        positions: dict[str, Any] = {}
        read_up_to = trimmed_at = time.monotonic()
        while not self._is_closed:
            began, streams = time.monotonic(), self._streams
            try:
                positions = {key: positions.get(key, "0") for key in (*streams, self._wake)}
                answer: Any = self._redis.xread(dict(positions), count=_READ_COUNT, block=500)  # type: ignore[arg-type]
            except RedisError as error:
                if self.is_up and not self._is_closed:
                    log.warning("redis_unreachable", error=str(error))
                self.is_up, positions = False, {}
                time.sleep(0.3)
                continue
            reports = []
            for key, entries in answer:
                positions[key.decode()] = entries[-1][0]
                if node_id := streams.get(key.decode()):
                    reports += [(node_id, report) for _, fields in entries if (report := _parsed(fields))]
            # If we were deaf or frozen, the nodes' silence says nothing of them.
            was_out = not self.is_up or time.monotonic() - read_up_to > 2.5
            self.is_up, read_up_to = True, began
            heard(reports, time.monotonic() if was_out else began, was_out)
            if began - trimmed_at > 1:
                trimmed_at = began
                self._trim({key: position for key, position in positions.items() if position != "0"})

    def _trim(self, read: dict[str, bytes]) -> None:
        self._errands.put(lambda pipe: [pipe.xtrim(key, minid=last, approximate=False) for key, last in read.items()])


def _parsed(fields: dict[bytes, bytes]) -> Report | None:
    try:
        return REPORT.validate_json(fields.get(b"report", b""))
    except ValidationError as error:
        log.warning("bad_report", error=str(error.errors(include_input=False)[0]))
        return None
