"""Twenty minutes of mixed load and faults, to see whether anything grows. Run `python -m benchmarks.soak`.

The coordinator is never restarted, since that would hide a leak.
"""

import argparse
import itertools
import random
import signal
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

import psutil
import redis

from tests.harness import Mailbox, Site, step, until
from tests.servers import Valkey
from zhaoban.sample import write_sample

PLUGIN = '''
from zhaoban import Context, skill


@skill("soak.echo", effect="repeatable")
def echo(ctx: Context, value: int) -> int:
    """回声"""
    return value + {edit} * 0
'''
RULE = """
name: 大额
source: soak
when: payload.amount > 950
steps:
  - {skill: soak.echo, params: {value: "${payload.amount}"}}
"""
SAID = (
    "上周的销售额是多少",
    "把上周的销售按渠道汇总发到运营群",
    "把昨天的订单做成报表",
    "一分钟后提醒我喝水",
    "我有哪些定时任务",
    "今天天气不错",
)


def own_megabytes(process: psutil.Process) -> float:
    """Without mapped files, whose share changes with whatever else the machine runs."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


class Soak:
    def __init__(self, site: Site, valkey: Valkey) -> None:
        self.site, self.valkey, self.chance = site, valkey, random.Random(1)
        self.numbers, self.done = itertools.count(), Counter[str]()
        self.nodes = {name: site.worker(name) for name in ("a", "b")}

    def say(self) -> None:
        message = {"id": str(next(self.numbers)), "sender": self.chance.choice(["wang", "zhao", "chen"])}
        self.site.post("/api/chats/ops/messages", message | {"text": self.chance.choice(SAID)})

    def submit(self) -> None:
        self.site.submit(step("a", "soak.echo", value=1), step("b", "soak.echo", "a", value=2))

    def record(self) -> None:
        number = next(self.numbers)
        event = {"id": number, "object": number % 500, "payload": {"amount": self.chance.randrange(1000)}}
        self.site.post("/api/events/soak", event)

    def look(self) -> None:
        self.site.get(self.chance.choice(["/api/overview", "/api/runs", "/api/schedules", "/api/rules"]))

    def edit(self) -> None:
        self.site.write("plugins/soak.py", PLUGIN.format(edit=next(self.numbers)))

    def strike(self) -> None:
        name, fault = self.chance.choice(list(self.nodes)), self.chance.choice(["kill", "freeze", "redis"])
        if fault == "redis":
            self.valkey.stop()
            self.valkey.start()
        elif fault == "freeze":
            self.nodes[name].signal_all(signal.SIGSTOP)
            time.sleep(7)
            self.nodes[name].thaw()
        else:
            self.nodes[name].kill()
            self.nodes[name] = self.site.worker(name, wait=False)

    def repeat(self, work: Callable[[], None], pause: float, end: float) -> None:
        while time.monotonic() + pause < end:
            time.sleep(pause)
            work()
            self.done[work.__name__] += 1

    def sample(self) -> dict[str, float]:
        coordinator, info = psutil.Process(self.site.coordinator.popen.pid), self.valkey.client.info()
        nodes = [each for process in self.nodes.values() for each in process.family()]
        return {
            "coordinator MB": own_megabytes(coordinator),
            "coordinator descriptors": coordinator.num_fds(),
            "coordinator threads": coordinator.num_threads(),
            "nodes MB": sum(map(own_megabytes, nodes)),
            "Redis MB": info["used_memory"] / 1e6,
            "Redis keys": self.valkey.client.dbsize(),
            "Redis clients": info["connected_clients"],
        }

    def run(self, seconds: float) -> list[dict[str, float]]:
        end, samples = time.monotonic() + seconds, []
        pauses = {self.say: 1, self.submit: 0.2, self.record: 0.03, self.look: 1, self.edit: 20, self.strike: 45}
        threads = [threading.Thread(target=self.repeat, args=(work, pause, end)) for work, pause in pauses.items()]
        for thread in threads:
            thread.start()
        while time.monotonic() < end:
            time.sleep(5)
            with suppress(psutil.Error, redis.RedisError):  # In the middle of a fault.
                samples.append(self.sample())
        for thread in threads:
            thread.join()
        return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder:
        valkey, mailbox = Valkey(Path(folder)).start(), Mailbox()
        site = Site(Path(folder), ZHAOBAN_REDIS_URL=valkey.url)
        write_sample(site.folder, date.today(), mailbox.port)
        site.write("plugins/soak.py", PLUGIN.format(edit=0))
        site.write("rules/soak.yaml", RULE)
        try:
            site.start("serve")
            soak = Soak(site, valkey)
            samples = soak.run(minutes * 60)
            until(lambda: not site.get("/api/runs?state=running")["runs"], 60)
            unfinished = {state: len(site.get(f"/api/runs?state={state}")["runs"]) for state in ("waiting", "failed")}
        finally:
            site.kill_all()
            valkey.stop()
    print(f"done: {dict(soak.done)}; runs left: {unfinished}\nmedians of each quarter:")
    size = len(samples) // 4
    for name in samples[0]:
        quarters = (statistics.median(each[name] for each in samples[at * size : (at + 1) * size]) for at in range(4))
        print(f"{name:26}" + "".join(f"{value:9.1f}" for value in quarters))


if __name__ == "__main__":
    main()
