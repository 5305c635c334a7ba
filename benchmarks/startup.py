"""How long the commands take, and how much memory an idle set-up holds. Run `python -m benchmarks.startup`."""

import statistics
import tempfile
import time
from datetime import date
from pathlib import Path

from tests.harness import Site, zhaoban
from zhaoban.sample import write_sample

ROUNDS = 5
SETTLE_SECONDS = 8


def megabytes(site: Site) -> float:
    """PSS, which counts a shared page once."""
    return sum(each.memory_full_info().pss for process in site.processes for each in process.family()) / 1e6


def seconds(work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        write_sample(site.folder, date.today(), 25)
        starts = []
        try:
            for _ in range(ROUNDS + 1):
                site.kill_all()
                starts.append(seconds(site.start))
            time.sleep(SETTLE_SECONDS)
            print(f"{'zhaoban up, ready':28} {statistics.median(starts[1:]) * 1000:6.0f} ms")
            print(f"{'idle, with two nodes':28} {megabytes(site):6.0f} MB")
            commands = {"--help": lambda: zhaoban("--help")} | {
                " ".join(words): lambda words=words: site.command(*words).check_returncode()
                for words in (["runs"], ["schedules"], ["nodes"], ["parse", "上周的销售额"])
            }
            for name, command in commands.items():
                median = statistics.median(seconds(command) for _ in range(ROUNDS))
                print(f"{'zhaoban ' + name:28} {median * 1000:6.0f} ms")
        finally:
            site.kill_all()


if __name__ == "__main__":
    main()
