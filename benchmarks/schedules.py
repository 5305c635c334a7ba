"""How late 10,000 schedules fire when they are spread over a minute, beside APScheduler on its own SQL job store.

Run `python -m benchmarks.schedules`. Ours is the time at which the firing made its run, and each run then does
a step on a real worker.
"""

import argparse
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.common import a_site, heading, percentiles, row
from tests.harness import Site, step, until

PLUGIN = '''
import time

from zhaoban import Context, skill


@skill("bench.clock", effect="none")
def clock(ctx: Context) -> float:
    """看钟"""
    return time.time()
'''
_delays: list[float] = []


def moments(count: int, seconds: float, lead: float) -> list[float]:
    first = time.time() + lead
    return [first + seconds * number / count for number in range(count)]


def ours(site: Site, count: int, seconds: float) -> tuple[list[float], list[float]]:
    site.write("zhaoban.toml", "")
    site.write("plugins/clock.py", PLUGIN)
    try:
        site.start()
        times = moments(count, seconds, lead=5 + count / 250)

        def add(at: float) -> None:
            site.post(
                "/api/schedules",
                {"when": datetime.fromtimestamp(at, UTC).isoformat(), "steps": [step("a", "bench.clock")]},
            )

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(add, times))
        time.sleep(max(0, times[-1] - time.time()))
        until(
            lambda: (
                not site.get("/api/schedules?limit=1")["schedules"] and not site.get("/api/runs?state=running")["runs"]
            )
        )
    finally:
        site.kill_all()
    with closing(sqlite3.connect(site.folder / "state" / "zhaoban.db")) as sql:
        rows = sql.execute("SELECT runs.body, steps.body FROM runs JOIN steps ON steps.run = runs.id").fetchall()
    runs = [(json.loads(run), json.loads(only)) for run, only in rows]
    assert len({run["origin"]["cause"] for run, _ in runs}) == len(runs) == count
    return (
        [run["created_at"] - run["origin"]["due_at"] for run, _ in runs],
        [only["output"] - run["origin"]["due_at"] for run, only in runs],
    )


def note_delay(at: float) -> None:
    _delays.append(time.time() - at)


def apscheduler(root: Path, count: int, seconds: float) -> list[float]:
    scheduler = BackgroundScheduler(job_defaults={"misfire_grace_time": None})
    scheduler.add_jobstore("sqlalchemy", url=f"sqlite:///{root / 'jobs.db'}")
    scheduler.start()
    times = moments(count, seconds, lead=5 + count / 400)
    for at in times:
        scheduler.add_job(note_delay, "date", [at], run_date=datetime.fromtimestamp(at, UTC))
    until(lambda: len(_delays) == count, times[-1] - time.time() + 120)
    scheduler.shutdown()
    return _delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with a_site() as site:
        fired, done = ours(site, options.count, options.seconds)
        peer = apscheduler(site.root, options.count, options.seconds)
    heading("How late", "p50 / p99 / worst, ms")
    for name, delays in (
        ("Zhaoban, run made", fired),
        ("Zhaoban, step on a worker", done),
        ("APScheduler, in-process", peer),
    ):
        row(name, percentiles(delays, 50, 99, 100))


if __name__ == "__main__":
    main()
