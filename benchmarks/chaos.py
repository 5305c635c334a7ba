"""Runs three-step runs on real processes while everything around them fails, and counts the effects from outside.

python -m benchmarks.chaos [--runs 1000] [--database sqlite|postgresql] [--seed 1] [--break claim|ledger]
"""

import argparse
import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import redis
import sqlalchemy as sa
import urllib3

from engine.database import open_database
from tests.harness import Site, step
from tests.servers import Postgres, Valkey

NODES = ("a", "b", "c")
KINDS = ("repeatable", "verifiable", "once")
FAULTS = ("kill_worker", "freeze_worker", "kill_coordinator", "restart_redis", "flush_redis", "fail_commits")
# Where in an effect each kind of fault strikes, in turn. The most dangerous come first.
MOMENTS = ("once-after", "verifiable-after", "verifiable-before", "once-before", "repeatable-after")
BATCH = 20
SETTLE_SECONDS = 90

# Run in the product's processes as `sitecustomize`, to show that the check can fail.
SABOTAGE = {
    "claim": "from engine.worker.slot import Slot\nSlot._claim = lambda self, order: None\n",
    # The ledger decides only for a node that is back within its lease.
    "ledger": "import engine.protocol\nengine.protocol.LEASE_SECONDS = 30\n"
    "from engine.worker.ledger import Ledger\nLedger.recall = lambda self, action_id: None\n",
}


@dataclass
class Verdict:
    faults: Counter = field(default_factory=Counter)
    states: Counter = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    mid_effect: int = 0
    """Faults that began while an effect was held half done."""
    repeats: int = 0
    """Extra tries of `repeatable` effects, which are allowed."""


class Storm:
    def __init__(self, site: Site, valkey: Valkey, database: sa.Engine, chance: random.Random) -> None:
        self._site, self._valkey, self._database, self._chance = site, valkey, database, chance
        site.start("serve")
        self._workers = {name: self._start(name) for name in NODES}
        for name in NODES:
            site.await_node(name, "online")
        self._timers: list[threading.Timer] = []
        self._frozen: set[str] = set()
        self._moments = {fault: itertools.cycle(MOMENTS) for fault in FAULTS}

    def _start(self, name: str):
        return self._site.worker(name, "--slots", 2, wait=False)

    def strike(self, fault: str, load: Callable[[], None]) -> bool:
        """Holds one effect of a fresh batch half done while the fault begins. Says whether it caught one."""
        trap = self._site.root / f"trap-{next(self._moments[fault])}"
        trap.touch()
        load()
        give_up_at = time.monotonic() + 20
        while trap.exists() and time.monotonic() < give_up_at:
            time.sleep(0.005)
        trap.unlink(missing_ok=True)
        caught = {path.name for path in self._site.root.glob("caught-*")}
        holders = [name for name, worker in self._workers.items() if f"caught-{worker.popen.pid}" in caught]
        self._victim = holders[0] if holders else self._chance.choice(NODES)
        getattr(self, fault)()
        return bool(holders)

    def _release(self) -> None:
        for path in self._site.root.glob("caught-*"):
            path.unlink()

    def kill_worker(self) -> None:
        """Half of the time only the node's own process dies, and its children must follow by themselves."""
        worker = self._workers[self._victim]
        worker.kill() if self._chance.random() < 0.5 or self._victim in self._frozen else worker.stop(9)
        self._release()
        self._workers[self._victim] = self._start(self._victim)

    def freeze_worker(self) -> None:
        """For longer than its lease, so that its work is taken from it."""
        name, worker = self._victim, self._workers[self._victim]
        worker.freeze()
        self._release()
        self._frozen.add(name)
        self._timers.append(
            threading.Timer(self._chance.uniform(7, 10), lambda: (worker.thaw(), self._frozen.discard(name)))
        )
        self._timers[-1].start()
        time.sleep(6)

    def kill_coordinator(self) -> None:
        self._site.coordinator.kill()
        self._release()
        self._site.start("serve")

    def restart_redis(self) -> None:
        self._valkey.stop()
        self._release()
        time.sleep(self._chance.uniform(0, 1))
        self._valkey.start()

    def flush_redis(self) -> None:
        self._release()
        for _ in range(5):
            with suppress(redis.ConnectionError):
                self._valkey.client.flushall()
            time.sleep(0.05)

    def fail_commits(self) -> None:
        """The database refuses the last write of each transaction that changes a run."""
        if self._database.dialect.name == "sqlite":
            refuse = "CREATE TRIGGER chaos BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'chaos'); END"
            relent = "DROP TRIGGER chaos"
        else:
            refuse = "ALTER TABLE audit ADD CONSTRAINT chaos CHECK (false) NOT VALID"
            relent = "ALTER TABLE audit DROP CONSTRAINT chaos"
        self._execute(refuse)
        self._release()
        time.sleep(self._chance.uniform(0.3, 1))
        self._execute(relent)

    def _execute(self, statement: str) -> None:
        while True:
            with suppress(sa.exc.OperationalError), self._database.begin() as connection:
                connection.exec_driver_sql(statement)
                return

    def calm(self) -> None:
        for timer in self._timers:
            timer.join()


def submit(site: Site, number: int) -> str:
    """As a careful client does: again and again under one key, until it is accepted."""
    kind = KINDS[number % len(KINDS)]
    steps = [
        step("read", "chaos.read", name=str(number)),
        step("first", f"chaos.{kind}", "read", name=f"{number}-first"),
        step("second", f"chaos.{kind}", "first", name=f"{number}-second"),
    ]
    while True:
        with suppress(urllib3.exceptions.HTTPError):
            response = site.request("POST", "/api/runs", {"steps": steps}, headers={"Idempotency-Key": str(number)})
            if response.status == 200:
                return response.json()["id"]
        time.sleep(0.1)


def judge(site: Site, witness: Path, ids: list[str], verdict: Verdict) -> None:
    def is_settled(number: int, run: dict) -> bool:
        is_for_a_person = run["state"] == "waiting" and KINDS[number % len(KINDS)] == "once"
        return run["state"] == "completed" or (is_for_a_person and any(each.get("in_doubt") for each in run["steps"]))

    give_up_at = time.monotonic() + SETTLE_SECONDS
    for number, run_id in enumerate(ids):
        while not is_settled(number, run := site.look(run_id, 1)) and time.monotonic() < give_up_at:
            time.sleep(0.2)
    time.sleep(2)  # A repeat that is still on its way must be counted too.
    for number, run_id in enumerate(ids):
        run, kind = site.look(run_id, 0), KINDS[number % len(KINDS)]
        verdict.states[f"{kind} {run['state']}"] += 1
        if not is_settled(number, run):
            verdict.problems.append(f"stuck: {kind} run {run_id} is {run['state']}")
        for each in run["steps"][1:]:
            path = witness / f"{number}-{each['id']}"
            keys = path.read_text().split() if path.exists() else []
            verdict.repeats += len(keys[1:]) if kind == "repeatable" else 0
            if len(set(keys)) > 1 or (len(keys) > 1 and kind != "repeatable"):
                verdict.problems.append(f"twice: {kind} effect {path.name} of run {run_id}")
            if each["state"] == "succeeded" and not keys:
                verdict.problems.append(f"lost: {kind} effect {path.name} of run {run_id} never happened")
    listed, query = 0, "/api/runs?limit=1000"
    while query:
        page = site.get(query)
        listed, query = listed + len(page["runs"]), page["next"] and f"/api/runs?limit=1000&before={page['next']}"
    if listed != len(ids):
        verdict.problems.append(f"{listed} runs exist for {len(ids)} requests")


def chaos(
    root: Path,
    runs: int,
    seed: int,
    database_url: str | None = None,
    sabotage: str | None = None,
    faults: Sequence[str] = FAULTS,
) -> Verdict:
    witness, verdict, chance = root / "witness", Verdict(), random.Random(seed)
    witness.mkdir()
    with ExitStack() as stack:
        valkey = Valkey(root).start()
        stack.callback(valkey.stop)
        database_url = database_url or f"sqlite:///{root / 'chaos.db'}"
        site = Site(root, WITNESS=str(witness), ZHAOBAN_REDIS_URL=valkey.url, ZHAOBAN_DATABASE_URL=database_url)
        stack.callback(site.kill_all)
        site.write("zhaoban.toml", "")
        site.write("plugins/chaos.py", Path(__file__).with_name("chaos_plugin.py").read_text())
        if sabotage:
            (root / "sitecustomize.py").write_text(SABOTAGE[sabotage])
            site.env["PYTHONPATH"] = str(root)
        database = open_database(database_url)
        stack.callback(database.dispose)
        storm = Storm(site, valkey, database, chance)
        ids: list[str] = []

        def load() -> None:
            ids.extend(submit(site, number) for number in range(len(ids), min(len(ids) + BATCH, runs)))

        # Each kind once before any comes again.
        order = (fault for _ in itertools.count() for fault in chance.sample(faults, len(faults)))
        while len(ids) < runs:
            fault = next(order)
            verdict.mid_effect += storm.strike(fault, load)
            verdict.faults[fault] += 1
        storm.calm()
        judge(site, witness, ids, verdict)
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--break", dest="sabotage", choices=SABOTAGE, help="passes only if the check then fails")
    options = parser.parse_args()
    began, root = time.monotonic(), Path(tempfile.mkdtemp(prefix="zhaoban-chaos-"))
    with ExitStack() as stack:
        url = None
        if options.database == "postgresql":
            postgres = Postgres().start()
            stack.callback(postgres.stop)
            url = postgres.new_database()
        verdict = chaos(root, options.runs, options.seed, url, options.sabotage)
    seconds = time.monotonic() - began
    print(f"{options.runs} runs on {options.database}, seed {options.seed}, {seconds:.0f} s; logs in {root}")
    print("faults:", dict(verdict.faults), "; in the middle of an effect:", verdict.mid_effect)
    print("runs:", dict(sorted(verdict.states.items())), "; repeatable effects tried again:", verdict.repeats)
    print(f"{len(verdict.problems)} problems", *verdict.problems[:10], sep="\n")
    caught = any(problem.startswith("twice") for problem in verdict.problems)
    sys.exit(not caught if options.sabotage else bool(verdict.problems))


if __name__ == "__main__":
    main()
