"""Sends a day's events over HTTP through 1,000 rules, kills the coordinator midway, and checks from outside.

python -m benchmarks.rules [--events 200000] [--batch 1] [--database sqlite|postgresql] [--seed 1]
"""

import argparse
import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import psutil
import sqlalchemy as sa

from benchmarks.common import a_database
from engine.database import open_database
from tests.harness import Site, until

RULES_PER_SOURCE = 20
EVENTS_PER_OBJECT = 100
CONNECTIONS = 100
SETTLE_SECONDS = 120

PLUGIN = '''
import os
from zhaoban import Context, skill

@skill("bench.note")
def note(ctx: Context, subject: str, event: str, rule: str) -> None:
    """An effect that must happen once: a line in a file that the product knows nothing of."""
    with open(os.environ["WITNESS"], "a") as file:
        file.write(f"{subject} {event} {rule}\\n")
'''

RULE = """
name: {name}
source: {source}
when: payload.金额 > {least}.0 && payload.kind == "k{kind}"
priority: {priority}
steps:
  - {{skill: bench.note, params: {{subject: "${{object}}", event: "${{id}}", rule: {name}}}}}
"""


@dataclass(frozen=True)
class Sent:
    source: int
    id: str
    object: str
    kind: int
    amount: float

    @property
    def rule(self) -> str | None:
        """Worked out here, without the product. Each kind has two rules, and the stricter has the higher priority."""
        if self.amount <= 9500:
            return None
        return f"s{self.source}-r{self.kind + (RULES_PER_SOURCE // 2 if self.amount > 9900 else 0)}"

    @property
    def body(self) -> str:
        payload = {"金额": self.amount, "kind": f"k{self.kind}", "shop": "华东一店", "tags": ["online", "card"]}
        return json.dumps({"id": self.id, "object": self.object, "payload": payload}, ensure_ascii=False)


def write_rules(site: Site, sources: int) -> None:
    for source in range(sources):
        for number in range(RULES_PER_SOURCE):
            priority, kind = divmod(number, RULES_PER_SOURCE // 2)
            name, least = f"s{source}-r{number}", 9900 if priority else 9500
            text = RULE.format(name=name, source=f"s{source}", least=least, kind=kind, priority=priority)
            site.write(f"rules/{name}.yaml", text)


def make_events(count: int, sources: int, chance: random.Random) -> list[list[Sent]]:
    """For each connection. An object keeps to one, which is what gives its events an order."""
    lanes: list[list[Sent]] = [[] for _ in range(CONNECTIONS)]
    for number in range(count):
        subject = chance.randrange(max(count // EVENTS_PER_OBJECT, CONNECTIONS))
        amount = chance.randint(1, 10_000) - chance.choice((0, 0.25))
        kind, lane = chance.randrange(RULES_PER_SOURCE // 2), subject % CONNECTIONS
        lanes[lane].append(Sent(lane % sources, f"e{number}", f"o{subject}", kind, amount))
    return lanes


class Sender:
    """Speaks HTTP/1.1 over plain sockets, since a client library would take much of the two cores."""

    def __init__(self, site: Site, batch: int, kill_after: int) -> None:
        self._site, self._batch, self._kill_after = site, batch, kill_after
        self._is_halfway = asyncio.Event()
        self.acknowledged = self.sent_again = 0
        self.downtime = 0.0

    async def send_all(self, lanes: list[list[Sent]]) -> None:
        await asyncio.gather(self._kill_midway(), *map(self._send, lanes))

    async def _kill_midway(self) -> None:
        await self._is_halfway.wait()
        started = time.monotonic()
        self._site.coordinator.kill()
        await asyncio.to_thread(self._site.start, "serve")
        self.downtime = time.monotonic() - started

    def _request(self, events: list[Sent]) -> bytes:
        path, body = f"/api/events/s{events[0].source}", events[0].body.encode()
        if self._batch > 1:
            path, body = f"{path}/batch", f"[{','.join(event.body for event in events)}]".encode()
        headers = f"Host: localhost\r\nAuthorization: Bearer {self._site.token}\r\nContent-Type: application/json"
        return f"POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    async def _send(self, events: list[Sent]) -> None:
        done = 0
        while done < len(events):
            try:
                reader, writer = await asyncio.open_connection("127.0.0.1", self._site.port)
            except OSError:
                await asyncio.sleep(0.2)
                continue
            try:
                while some := events[done : done + self._batch]:
                    writer.write(self._request(some))
                    head = await reader.readuntil(b"\r\n\r\n")
                    body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
                    if head[9:12] in (b"429", b"503"):
                        self.sent_again += len(some)
                        await asyncio.sleep(0.2)
                        continue
                    assert head[9:12] == b"200", body.decode()
                    done += len(some)
                    self.acknowledged += len(some)
                    if self.acknowledged >= self._kill_after:
                        self._is_halfway.set()
            except (OSError, asyncio.IncompleteReadError):
                self.sent_again += len(some)
            finally:
                writer.close()


def problems_in(lanes: list[list[Sent]], stored: list[str], effects: list[str]) -> list[str]:
    events = [event for lane in lanes for event in lane]
    expected = [f"{event.object} {event.id} {event.rule}" for event in events if event.rule]
    problems = []
    for what, due, found in (("events", [event.id for event in events], stored), ("effects", expected, effects)):
        for fault, lines in (("lost", Counter(due) - Counter(found)), ("extra", Counter(found) - Counter(due))):
            if lines:
                problems.append(f"{lines.total()} {what} {fault}, such as {next(iter(lines))}")
    due_order, order = defaultdict(list), defaultdict(list)
    for by_object, lines in ((due_order, expected), (order, effects)):
        for line in lines:
            by_object[line.split()[0]].append(line)
    if not problems and (mixed := [subject for subject in order if order[subject] != due_order[subject]]):
        problems.append(f"{len(mixed)} objects out of order, such as {mixed[0]}")
    return problems


@dataclass
class Figures:
    seconds: float
    recorded_after: float
    downtime: float
    sent_again: int
    effects: int
    effects_before_the_end: int
    cpu_seconds: float
    """Of the restarted coordinator alone."""
    problems: list[str]


def measure(root: Path, count: int, sources: int, batch: int, seed: int, url: str | None = None) -> Figures:
    witness = root / "witness"
    witness.touch()
    site = Site(root, WITNESS=str(witness), **({"ZHAOBAN_DATABASE_URL": url} if url else {}))
    site.write("zhaoban.toml", "")
    site.write("plugins/note.py", PLUGIN)
    write_rules(site, sources)
    lanes, sender = make_events(count, sources, random.Random(seed)), Sender(site, batch, count // 2)
    try:
        site.start("serve")
        site.worker("a", "--slots", 4)
        until(lambda: len(site.get("/api/rules")["rules"]) == sources * RULES_PER_SOURCE)
        started = time.monotonic()
        asyncio.run(sender.send_all(lanes))
        recorded_after, early = time.monotonic() - started, len(witness.read_text().splitlines())
        while any(site.get("/api/rules")["backlogs"].values()):
            if time.monotonic() > started + recorded_after + SETTLE_SECONDS:
                break
            time.sleep(0.5)
        seconds, cpu = time.monotonic() - started, sum(psutil.Process(site.coordinator.popen.pid).cpu_times()[:2])
    finally:
        site.kill_all()
    database = open_database(url or f"sqlite:///{site.folder / 'state/zhaoban.db'}")
    with database.connect() as connection:
        stored = list(connection.scalars(sa.text("SELECT key FROM events")))
    database.dispose()
    effects = witness.read_text().splitlines()
    problems = problems_in(lanes, stored, effects)
    return Figures(seconds, recorded_after, sender.downtime, sender.sent_again, len(effects), early, cpu, problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--batch", type=int, default=1, help="events in one request")
    parser.add_argument("--database", choices=("sqlite", "postgresql"), default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with a_database(options.database) as env, tempfile.TemporaryDirectory() as root:
        figures = measure(Path(root), options.events, 50, options.batch, options.seed, env.get("ZHAOBAN_DATABASE_URL"))
    print(f"{options.events} events, {options.batch} to a request, {figures.effects} effects: {figures.seconds:.1f} s")
    print(f"all were recorded after {figures.recorded_after:.1f} s, with {figures.effects_before_the_end} effects done")
    print(f"down for {figures.downtime:.1f} s; {figures.sent_again} events were sent again")
    print(f"the second coordinator used {figures.cpu_seconds:.1f} s of CPU")
    print("\n".join(figures.problems) or "none lost, repeated or out of order")
    sys.exit(bool(figures.problems))


if __name__ == "__main__":
    main()
