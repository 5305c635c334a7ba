"""What the benchmarks share: a site that is cleared away, a clock, checks, and tables."""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.harness import Site
from tests.servers import Postgres


@contextmanager
def a_site(kind=Site, **env):
    with tempfile.TemporaryDirectory() as root:
        site = kind(Path(root), **env)
        try:
            yield site
        finally:
            site.kill_all()


@contextmanager
def a_database(kind):
    """The variables that put a site on `sqlite` or `postgresql`."""
    if kind == "sqlite":
        yield {}
        return
    server = Postgres().start()
    try:
        yield {"ZHAOBAN_DATABASE_URL": server.new_database()}
    finally:
        server.stop()


def check(is_right, result):
    """So that a quick error cannot pass as a time."""
    if not is_right:
        raise AssertionError(f"Not the expected result: {str(result)[:2000]}")


def holds(text, *words):
    check(all(word in text for word in words), f"{words} are not all in: {text}")


def printed(process):
    """What a command printed, if it succeeded."""
    check(process.returncode == 0, process)
    return process.stdout


def outputs(site, *steps, **options):
    """Runs a plan through the API, and gives each step's output by its id."""
    run = site.get(f"/api/runs/{site.submit(*steps, **options)}?wait=60")
    if run["state"] != "completed":
        check(False, [each for each in site.look(run["id"], 0)["steps"] if each["state"] != "succeeded"])
    return {each["id"]: each["output"] for each in run["steps"]}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median(work, rounds=5):
    return statistics.median(seconds(work) for _ in range(rounds))


def percentiles(samples, *which):
    """In milliseconds."""
    ordered = sorted(samples)
    return " / ".join(f"{ordered[min(len(ordered) * each // 100, len(ordered) - 1)] * 1000:.1f}" for each in which)


def _cell(value):
    if isinstance(value, float):
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.{0 if value >= 0.01 else 1}f} ms"
    return "" if value is None else str(value)


def row(*cells):
    """Of a Markdown table. A float is a time in seconds."""
    print("|", " | ".join(map(_cell, cells)), "|", flush=True)


def heading(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")
