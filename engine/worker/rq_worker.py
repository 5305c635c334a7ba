"""An RQ worker that calls one fixed function, and leaves retries, leases and results to the coordinator."""

from collections import deque
from collections.abc import Callable
from typing import Any

import structlog
from pydantic import TypeAdapter, ValidationError
from redis import Redis
from redis.client import Pipeline
from rq import Queue, SimpleWorker, worker_registration
from rq.exceptions import DequeueTimeout, DeserializationError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now

from engine.protocol import FUNCTION, LEASE_SECONDS, Order

_ORDERS = TypeAdapter(tuple[list[Order]])

log = structlog.get_logger()


class SlotWorker(SimpleWorker):
    """Nothing that a job names is ever imported or called: not its function, its callbacks or its webhooks."""

    def __init__(self, queue: str, name: str, redis: Redis, perform: Callable[[list[Order]], None]) -> None:
        super().__init__(queue, name=name, connection=redis, serializer=JSONSerializer)
        self.log.setLevel("WARNING")
        self._perform = perform
        self._finished: deque[Job] = deque()

    def _set_connection(self, connection: Redis) -> Redis:
        """RQ would lengthen its time-out, and a frozen Redis would then hold the slot past the node's lease."""
        return connection

    def retire(self) -> None:
        self._stop_requested = True

    def announce(self, pipeline: Pipeline) -> None:
        """With each heartbeat: keeps it in `rq info`, also after Redis was wiped, and clears its finished jobs."""
        self.birth_date, self.last_heartbeat = self.birth_date or now(), now()
        counts: dict[Any, Any] = {"state": self._state, "successful_job_count": self.successful_job_count}
        pipeline.hset(self.key, mapping=self.serialize() | counts)
        pipeline.expire(self.key, int(2 * LEASE_SECONDS))
        worker_registration.register(self, pipeline)
        while self._finished:
            job = self._finished.popleft()
            pipeline.lrem(self.queues[0].intermediate_queue.key, 1, job.id)
            pipeline.delete(job.key)

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        self._state = "idle"
        while not self._stop_requested:
            try:
                return Queue.dequeue_any(self.queues, 2, connection=self.connection, serializer=self.serializer)
            except DequeueTimeout:
                continue
            except Exception as error:  # noqa: BLE001 - whatever Redis holds or does, the slot starts afresh
                log.debug("dequeue_failed", error=str(error))
                break
        return None

    def execute_job(self, job: Job, queue: Queue) -> None:
        self._state = "busy"
        try:
            orders = _ORDERS.validate_python(job.args)[0] if job.func_name == FUNCTION else None
        except (DeserializationError, ValidationError):
            orders = None
        if orders is None:
            log.warning("foreign_job_refused", job=job.id)
        else:
            self._perform(orders)
            self.successful_job_count += 1
        self._finished.append(job)

    # Stock RQ spends some twenty round trips a job on what follows, and its signals and commands are the node's.

    def heartbeat(self, *_: Any, **__: Any) -> None: ...

    def check_for_suspension(self, burst: bool) -> None: ...

    def run_maintenance_tasks(self) -> None: ...

    def bootstrap(self, *_: Any, **__: Any) -> None: ...

    def teardown(self) -> None: ...

    def _install_signal_handlers(self) -> None: ...
