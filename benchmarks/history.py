"""A year of finished runs.

One run is really carried out, and its rows are copied in SQL, spread over the year and three people. One copy in fifty
has failed.
"""

import json
import time

import sqlalchemy as sa

from benchmarks.common import outputs
from bot import tables as bot_tables
from bot.memories import Request
from engine import tables
from engine.database import open_database
from engine.records import first_id_at
from tests.harness import step

YEAR = 365 * 86400
STEPS_A_RUN = 4
PEOPLE = ("王芳", "李总", "张总")
GOAL = "把上周的销售数据整理成报表发给财务"

_REQUEST = Request(description="取上周的销售数据，做成报表，发邮件给财务").model_dump_json()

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


def _copies(originals, count):
    """Oldest first: each table with the rows of one more run."""
    now, run_id = time.time(), originals[tables.runs][0]["id"]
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
        yield bot_tables.requests, [{"run": new_id, "body": _REQUEST}]
        if number % 10 == 0:
            yield (
                tables.journal,
                [{"at": at, "person": person, "event": "session.started", "subject": "", "detail": ""}],
            )


def _multiply(url, count):
    database = open_database(url)
    with database.begin() as sql:
        originals = {}
        for table in (tables.runs, tables.steps, tables.audit):
            originals[table] = [row._asdict() for row in sql.execute(sa.select(table).order_by(*table.primary_key))]
            sql.execute(sa.delete(table))
        pending = {}
        for table, rows in _copies(originals, count):
            pending.setdefault(table, []).extend(rows)
            if len(pending[table]) >= 20_000:
                sql.execute(sa.insert(table), pending.pop(table))
        for table, rows in pending.items():
            sql.execute(sa.insert(table), rows)
        if database.dialect.name == "postgresql":
            sql.exec_driver_sql("ANALYZE")  # As its autovacuum would have done over the year.
    database.dispose()


def write_history(site, steps):
    """Makes the workspace, and leaves it stopped."""
    site.write("zhaoban.toml", WORKSPACE)
    site.write("plugins/bench.py", PLUGIN)
    site.start("up", "--workers", 1)
    chain = [step(f"s{n}", "bench.note", *[f"s{n - 1}"][:n], text="上周的销售数据" * 5) for n in range(STEPS_A_RUN)]
    outputs(site, *chain, sender="wang", goal=GOAL)
    site.coordinator.stop()
    url = site.env.get("ZHAOBAN_DATABASE_URL", f"sqlite:///{site.folder / 'state/zhaoban.db'}")
    _multiply(url, steps // STEPS_A_RUN)
