"""Times every request that the console's pages make, with a million steps stored.

    python -m benchmarks.console [--steps 1000000] [--per-run 4] [--database sqlite|postgresql]

One run is really carried out, and its rows are copied in SQL, spread over a year and three people. One copy in fifty
has failed. A search answers with what it has found so far, so the table also gives the time to search to the end.
"""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import sqlalchemy as sa

from bot import tables as bot_tables
from engine import tables
from engine.database import open_database
from engine.records import first_id_at
from tests.console.visitor import Visitor
from tests.harness import Site, step
from tests.servers import Postgres

YEAR = 365 * 86400
REPEATS = 9
TARGET_SECONDS = 0.2
PEOPLE = ("王芳", "李总", "张总")

WORKSPACE = """
[contacts]
"王芳" = {accounts = ["web:wang"]}
"李总" = {accounts = ["web:li"], role = "approver"}
"张总" = {accounts = ["web:zhang"], role = "admin"}
"新人" = {accounts = ["web:new"]}

[skills."bench.secret"]
people = ["李总"]
"""
PLUGIN = '''
from zhaoban import Context, skill

@skill("bench.note", effect="none")
def note(ctx: Context, text: str) -> str:
    """记一笔"""
    return text

@skill("bench.secret", effect="none")
def secret(ctx: Context) -> None:
    """保密的事"""
'''


def copies(originals, run_id, count):
    """Oldest first: each table with the rows of one more run."""
    now = time.time()
    for number in range(count):
        at = now - YEAR * (count - number) / count
        new_id, person = first_id_at(at), PEOPLE[number % len(PEOPLE)]
        state = "completed" if number % 50 else "failed"
        body = json.loads(originals[tables.runs][0]["body"]) | {"id": new_id, "state": state, "created_at": at}
        body |= {"ended_at": at + 1, "origin": body["origin"] | {"person": person}}
        compact = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        yield tables.runs, [{"id": new_id, "state": state, "person": person, "chat": None, "body": compact}]
        steps, audit = originals[tables.steps], originals[tables.audit]
        yield tables.steps, [row | {"run": new_id, "body": row["body"].replace(run_id, new_id)} for row in steps]
        yield (
            tables.audit,
            [{"run": new_id, "at": at, "entries": row["entries"].replace(run_id, new_id)} for row in audit],
        )
        reading = {"text": f"第 {number % 997} 种说法", "decision": "run" if number % 10 else "none"}
        reading |= {} if number % 10 else {"missed": True}
        said = {"chat": "web:@wang", "message": new_id, "sender": "web:wang", "received_at": at, "body": "{}"}
        compact = json.dumps(reading, ensure_ascii=False, separators=(",", ":"))
        yield bot_tables.inbox, [said | {"is_done": True, "reading": compact, "run": new_id}]
        if number % 10 == 0:
            yield (
                tables.journal,
                [{"at": at, "person": person, "event": "session.started", "subject": "", "detail": ""}],
            )


def seed(url, run_id, count):
    database = open_database(url)
    with database.begin() as sql:
        originals = {}
        for table in (tables.runs, tables.steps, tables.audit):
            originals[table] = [row._asdict() for row in sql.execute(sa.select(table).order_by(*table.primary_key))]
            sql.execute(sa.delete(table))
        pending = {}
        for table, rows in copies(originals, run_id, count):
            pending.setdefault(table, []).extend(rows)
            if len(pending[table]) >= 20_000:
                sql.execute(sa.insert(table), pending.pop(table))
        for table, rows in pending.items():
            sql.execute(sa.insert(table), rows)
        if database.dialect.name == "postgresql":
            sql.exec_driver_sql("ANALYZE")  # As its autovacuum would have done over the year.
        counts = {table.name: sql.scalar(sa.select(sa.func.count()).select_from(table)) for table in originals}
    database.dispose()
    return counts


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
    return statistics.median(samples), max(samples), f"{whole:.1f} s" if is_fruitless else ""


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--per-run", type=int, default=4)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{root / 'zhaoban.db'}"
        if options.database == "postgresql":
            server = Postgres().start()
            stack.callback(server.stop)
            url = server.new_database()
        site = Site(root, ZHAOBAN_DATABASE_URL=url)
        stack.callback(site.kill_all)
        site.write("zhaoban.toml", WORKSPACE)
        site.write("plugins/bench.py", PLUGIN)
        site.start("up", "--workers", 1)
        chain = [
            step(f"s{n}", "bench.note", *[f"s{n - 1}"][:n], text="上周的销售数据" * 5) for n in range(options.per_run)
        ]
        run = site.run(*chain, sender="wang", goal="把上周的销售数据整理成报表发给财务")
        assert run["state"] == "completed"
        site.coordinator.stop()
        print(seed(url, run["id"], options.steps // options.per_run))
        site.start("up", "--workers", 1)
        print("| Who | Request | Median, ms | Longest, ms | To the end |\n|---|---|---|---|---|")
        longest = 0
        for who, account in (("admin", "zhang"), ("member", "wang"), ("member without runs", "new")):
            visitor = Visitor.by_chat(site, account)
            for name, path, query in requests(visitor, who == "admin"):
                median, most, whole = measure(visitor, path, **query)
                longest = max(longest, most)
                print(f"| {who} | {name} | {median * 1000:.0f} | {most * 1000:.0f} | {whole} |", flush=True)
        raise SystemExit(f"The longest answer took {longest * 1000:.0f} ms." if longest > TARGET_SECONDS else 0)


if __name__ == "__main__":
    main()
