"""Times steps that do nothing on Zhaoban and on its peers, with two workers each, in one run.

    python -m benchmarks.engine [--rounds 5] [--alone] [--stored 1000000]

Zhaoban is driven over its HTTP API with default durability, and each peer through its own client.
"""

import argparse
import asyncio
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import aiohttp

from benchmarks.peers import PEERS
from tests.harness import Process, Site, step
from tests.servers import Postgres, Valkey

CHAINS = 300
WIDTH = 200
SAMPLES = 100

PLUGIN = """
from zhaoban import Context, skill

@skill("bench.none", effect="none")
def without_effect(ctx: Context) -> int:
    return 1

@skill("bench.once")
def once(ctx: Context) -> int:
    return 1
"""


class Zhaoban:
    def __init__(self, site, skill, runner):
        self._skill, self._runner = skill, runner

        async def connect():
            return aiohttp.ClientSession(site.url, headers={"Authorization": f"Bearer {site.token}"})

        self._http = runner.run(connect())

    def close(self):
        self._runner.run(self._http.close())

    async def _run(self, steps):
        async with self._http.post("/api/runs", json={"steps": steps}) as response:
            run_id = (await response.json())["id"]
        async with self._http.get(f"/api/runs/{run_id}?wait=60") as response:
            assert (await response.json())["steps"][-1]["output"] == 1

    def chains(self, count):
        steps = [step("a", self._skill), step("b", self._skill, "a"), step("c", self._skill, "b")]

        async def all_at_once():
            await asyncio.gather(*(self._run(steps) for _ in range(count)))

        self._runner.run(all_at_once())

    def fan_out(self, width):
        branches = [step(f"s{number}", self._skill) for number in range(width)]
        self._runner.run(self._run([*branches, step("join", self._skill, *(each["id"] for each in branches))]))


def seconds(work, size):
    began = time.perf_counter()
    work(size)
    return time.perf_counter() - began


def report(name, system, rounds):
    system.chains(CHAINS // 10)
    latencies = sorted(seconds(system.chains, 1) for _ in range(SAMPLES))
    rate = statistics.median(3 * CHAINS / seconds(system.chains, CHAINS) for _ in range(rounds))
    fan_out = statistics.median(seconds(system.fan_out, WIDTH) for _ in range(rounds))
    p50, p95 = latencies[SAMPLES // 2], latencies[SAMPLES * 95 // 100]
    print(f"| {name} | {rate:,.0f} | {fan_out * 1000:.0f} | {p50 * 1000:.1f} / {p95 * 1000:.1f} |", flush=True)


def multiply_history(database, steps):
    """Copies the finished runs under new, older ids until there are that many steps."""
    with closing(sqlite3.connect(database)) as sql, sql:
        for number in range(1, steps // sql.execute("SELECT count(*) FROM steps").fetchone()[0] + 1):
            prefix = f"0{number:03x}"
            sql.execute(
                "INSERT INTO runs SELECT ? || id, state, person, chat, body FROM runs WHERE id >= '1'", [prefix]
            )
            sql.execute(
                "INSERT INTO steps SELECT ? || run, position, skill, state, body FROM steps WHERE run >= '1'", [prefix]
            )
            sql.execute(
                "INSERT INTO audit (run, at, entries) SELECT ? || run, at, entries FROM audit WHERE run >= '1'",
                [prefix],
            )
        return sql.execute("SELECT count(*) FROM steps").fetchone()[0]


def time_zhaoban(root, rounds, stored):
    site = Site(root)
    site.write("zhaoban.toml", "")
    site.write("plugins/bench.py", PLUGIN)

    def time_skills(*skills, label=""):
        site.start("up", "--workers", 2)
        with asyncio.Runner() as runner:
            for skill in skills:
                with closing(Zhaoban(site, f"bench.{skill}", runner)) as system:
                    report(f"Zhaoban, `{skill}` steps{label}", system, rounds)
        site.coordinator.stop()

    try:
        time_skills("none", "once")
        if stored:
            count = multiply_history(site.folder / "state" / "zhaoban.db", stored)
            os.sync()
            time_skills("none", label=f", {count:,} steps stored")
    finally:
        site.kill_all()


def time_peers(root, rounds):
    with ExitStack() as servers:
        valkey, postgres = Valkey(root).start(), Postgres().start()
        servers.callback(valkey.stop)
        servers.callback(postgres.stop)
        valkey.client.config_set("appendonly", "yes")  # Their only record is in Redis.
        os.environ.update(BENCH_REDIS=valkey.url, BENCH_POSTGRES=postgres.new_database(), DO_NOT_TRACK="1")
        for name, peer in PEERS.items():
            with ExitStack() as workers:
                system = peer()
                workers.callback(getattr(system, "close", lambda: None))
                for _ in range(peer.processes):
                    command = [sys.executable, "-m", "benchmarks.peers", name]
                    workers.callback(Process(command, root / "peers.out", stdin=subprocess.PIPE).kill)
                time.sleep(4)
                report(name, system, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5, help="the median of this many is shown")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--stored", type=int, default=1_000_000, help="also time it with this many finished steps")
    options = parser.parse_args()
    print(f"| | steps/s | {WIDTH}-way fan-out, ms | 3-step chain, p50 / p95 ms |\n|---|---|---|---|")
    # Not in the system's temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix=".bench-") as root:
        time_zhaoban(Path(root), options.rounds, options.stored)
        if not options.alone:
            time_peers(Path(root), options.rounds)


if __name__ == "__main__":
    main()
