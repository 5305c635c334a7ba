"""The same three workloads on stock RQ, Celery and a DBOS queue. `python -m benchmarks.peers NAME` is a worker."""

import os
import sys

NOTHING = "benchmarks.peers.nothing"
TIMEOUT = 20
DBOS_POLL_SECONDS = 0.01  # Its default is a whole second.


def nothing(*_):
    return 1


class StockRq:
    processes = 2

    def __init__(self):
        from redis import Redis
        from rq import Queue

        self._queue = Queue("stock", connection=Redis.from_url(os.environ["BENCH_REDIS"], socket_timeout=None))

    def serve(self):
        from rq import SimpleWorker

        class Worker(SimpleWorker):
            """RQ 3.1 leaves a dependent that two workers contend for to a sweep ten minutes later. This sweeps now."""

            def execute_job(self, job, queue):
                super().execute_job(job, queue)
                if queue.is_empty():
                    queue.ready_job_registry.cleanup()

        Worker([self._queue], connection=self._queue.connection).work(logging_level="ERROR")

    def _add(self, after=None):
        return self._queue.enqueue(NOTHING, depends_on=after)

    def chains(self, count):
        for last in [self._add(self._add(self._add())) for _ in range(count)]:
            assert last.latest_result(timeout=TIMEOUT).return_value == 1

    def fan_out(self, width):
        branches = self._queue.enqueue_many([self._queue.prepare_data(NOTHING)] * width)
        assert self._add(branches).latest_result(timeout=TIMEOUT).return_value == 1


class CeleryAcksLate:
    processes = 1  # With a pool of two.

    def __init__(self):
        from celery import Celery

        self._app = Celery("bench", broker=os.environ["BENCH_REDIS"], backend=os.environ["BENCH_REDIS"])
        self._app.conf.task_acks_late = True
        self._task = self._app.task(nothing, name="nothing")

    def serve(self):
        self._app.worker_main(["worker", "--concurrency=2", "--loglevel=ERROR", "--without-gossip", "--without-mingle"])

    def chains(self, count):
        from celery import chain

        for result in [chain(self._task.s() for _ in range(3)).delay() for _ in range(count)]:
            assert result.get(timeout=TIMEOUT) == 1

    def fan_out(self, width):
        from celery import chord

        assert chord(self._task.s() for _ in range(width))(self._task.s()).get(timeout=TIMEOUT) == 1


class DbosQueue:
    processes = 2

    def __init__(self):
        from dbos import DBOS

        is_worker = __name__ == "__main__"
        config = {"name": "bench", "system_database_url": os.environ["BENCH_POSTGRES"], "log_level": "ERROR"}
        DBOS(config=config | {"application_version": "1", "executor_id": str(os.getpid()), "enable_otlp": False})
        one_step = DBOS.step(name="nothing")(nothing)

        @DBOS.workflow(name="chain")
        def chain():
            return one_step(one_step(one_step()))

        @DBOS.workflow(name="branch")
        def branch():
            return 1

        @DBOS.workflow(name="fan")
        def fan(width):
            return one_step(self._results(branch, width))

        self._chain, self._fan = chain, fan
        DBOS.listen_queues(["bench"] if is_worker else [])
        DBOS.launch()
        self._queue = DBOS.register_queue("bench", polling_interval_sec=DBOS_POLL_SECONDS)
        self.close = DBOS.destroy

    def _results(self, workflow, count, *arguments):
        handles = [self._queue.enqueue(workflow, *arguments) for _ in range(count)]
        return [handle.get_result(polling_interval_sec=DBOS_POLL_SECONDS) for handle in handles]

    def serve(self):
        sys.stdin.read()

    def chains(self, count):
        assert self._results(self._chain, count) == [1] * count

    def fan_out(self, width):
        assert self._results(self._fan, 1, width) == [1]


PEERS = {"RQ SimpleWorker": StockRq, "Celery acks_late": CeleryAcksLate, "DBOS queue": DbosQueue}

if __name__ == "__main__":
    PEERS[sys.argv[1]]().serve()
