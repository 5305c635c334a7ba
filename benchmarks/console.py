"""Times the console with a million steps stored: each request of its pages, and each page in Chromium.

    python -m benchmarks.console [--steps 1000000] [--database sqlite|postgresql]

A search answers with what it has found so far, so the first table also gives the time to search to the end.
"""

import argparse
import statistics
import time
from urllib.parse import urlencode

from benchmarks.browser import Console, a_browser
from benchmarks.common import a_database, a_site, heading, row, seconds
from benchmarks.history import GOAL, YEAR, write_history
from engine.records import first_id_at
from tests.console.visitor import Visitor
from tests.harness import step

REPEATS = 9
TARGET_SECONDS = 0.2
LONG_RUN_STEPS = 1000


def timed(visitor, path, query):
    started = time.perf_counter()
    answer = visitor.get(f"{path}?{urlencode(query)}")
    return time.perf_counter() - started, answer


def measure(visitor, path, **query):
    """The median and the longest time of a request, and for a search that finds nothing the time to its end."""
    samples, answers = zip(*(timed(visitor, path, query) for _ in range(REPEATS)), strict=True)
    samples, answer, whole = list(samples), answers[-1], samples[-1]
    is_fruitless = answer.get("next") and not (answer.get("entries") or answer.get("runs"))
    while is_fruitless and answer["next"]:
        seconds, answer = timed(visitor, path, query | {"before": answer["next"]})
        samples.append(seconds)
        whole += seconds
    return statistics.median(samples), max(samples), whole if is_fruitless else None


def requests(visitor, is_admin):
    yield "overview", "/api/overview", {}
    yield "runs", "/api/runs", {"limit": 30}
    yield "failed runs", "/api/runs", {"limit": 30, "state": "failed"}
    yield "cancelled runs (none)", "/api/runs", {"limit": 30, "state": "cancelled"}
    yield "run search (nothing)", "/api/runs", {"limit": 30, "q": "查无此事"}
    for run in visitor.get(f"/api/runs?limit=1&before={first_id_at(time.time() - YEAR / 2)}")["runs"]:
        yield "an old run", f"/api/runs/{run['id']}", {"detail": "true"}
    yield "audit", "/api/audit", {"limit": 50}
    yield "audit by people", "/api/audit", {"limit": 50, "by": "people"}
    yield (
        "audit of an old day",
        "/api/audit",
        {"limit": 50, "until": time.strftime("%F", time.gmtime(time.time() - YEAR / 2))},
    )
    yield "audit search (nothing)", "/api/audit", {"limit": 50, "q": "查无此事"}
    names = ["skills", "employees", "names", "schedules"]
    for name in names + (["nodes", "misunderstood", "lessons", "workflows", "rules"] if is_admin else []):
        yield name, f"/api/{name}", {}


def time_requests(site):
    """Gives the longest."""
    heading("Who", "Request", "Median", "Longest", "To the end")
    longest = 0
    for who, account in (("admin", "zhang"), ("member", "wang"), ("member without runs", "new")):
        visitor = Visitor.by_chat(site, account)
        for name, path, query in requests(visitor, who == "admin"):
            median, most, whole = measure(visitor, path, **query)
            longest = max(longest, most)
            row(who, name, median, most, whole)
    return longest


def pages(site):
    """Each with its address, and words that it shows only once its data has come."""
    short = site.get("/api/runs?limit=1")["runs"][0]["id"]
    each = step("a", "bench.note") | {"for_each": "numbers", "expressions": {"text": "string(item)"}}
    long = site.run(each, variables={"numbers": [*range(LONG_RUN_STEPS)]})["id"]
    yield "Overview", "overview", "成功率"
    yield "Runs", "runs", GOAL
    yield "A run, with its graph", f"runs/{short}", "bench.note"
    yield f"A run of {LONG_RUN_STEPS:,} steps", f"runs/{long}", "bench.note"
    yield "Schedules", "schedules", "还没有定时任务"
    yield "Workflows", "workflows", "新建流程"
    yield "Rules", "rules", "新建规则"
    yield "Skills", "skills", "记一笔"
    yield "Nodes", "nodes", "local-1"
    yield "Sentences", "lessons", "种说法"
    yield "Audit log", "audit", GOAL


def time_pages(site):
    heading("Page in Chromium, as an admin", "First visit", "Later visits")
    with a_browser() as browser:
        for title, address, words in pages(site):
            console = Console(browser, site, "zhang")
            first, *later = (seconds(console.opening(address, words)) for _ in range(4))
            row(title, first, statistics.median(later))
            console.page.context.close()
        console = Console(browser, site, "zhang")
        for title, address in (("runs", "runs"), ("audit log", "audit")):
            console.opening(address, GOAL)()
            console.page.get_by_role("searchbox").fill("查无此事")
            row(f"A search of the {title} that finds nothing", seconds(lambda: console.shows("没有符合的")), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    with a_database(options.database) as env, a_site(**env) as site:
        write_history(site, options.steps)
        site.start("up", "--workers", 1)
        longest = time_requests(site)
        time_pages(site)
    raise SystemExit(f"The longest answer took {longest * 1000:.0f} ms." if longest > TARGET_SECONDS else 0)


if __name__ == "__main__":
    main()
