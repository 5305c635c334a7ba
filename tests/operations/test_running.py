"""Backups, an upgrade, metrics, logs and a full disk, with real processes."""

import json
import re
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.harness import step, until
from tests.operations.conftest import Office
from tests.system.platforms import WeCom

RULE = """
name: 退款
source: refunds
when: "true"
steps: [{skill: office.pay, params: {name: "${id}"}}]
"""
SCHEDULE = 'name: 通知\nwhen: "@yearly"\nsteps: [{skill: chat.post, params: {to: [运营群], text: 新年好}}]'


def query(office, statement):
    with closing(sqlite3.connect(office.folder / "state/zhaoban.db")) as database:
        return [row[0] for row in database.execute(statement)]


def metrics(office, token=None):
    response = office.request("GET", "/metrics", token=token)
    assert response.status == 200, response.data.decode()
    families = text_string_to_metric_families(response.data.decode())
    return {" ".join([each.name, *each.labels.values()]): each.value for family in families for each in family.samples}


def logged(office, event):
    lines = (json.loads(line) for line in office.coordinator.log.read_text().splitlines() if line.startswith("{"))
    return [line for line in lines if line["event"] == event]


def check_metrics(office):
    assert [office.request("GET", "/metrics", token=token).status for token in ("", "wrong")] == [401, 401]
    assert office.request("GET", "/api/runs", token="scrape-only").status == 401
    found = metrics(office, "scrape-only")
    expected = {
        "runs waiting": 1,
        "holds approval": 1,
        "steps pending": 1,
        "runs_ended_total completed": 1,
        "actions_ended_total office.write succeeded": 1,
        "run_duration_seconds_count": 1,
        "node_up local-1": 1,
        "channel_up web": 1,
        "disk_full": 0,
        "last_backup_timestamp_seconds": 0,
    }
    assert {name: found[f"zhaoban_{name}"] for name in expected} == expected
    manual = Path(__file__).parents[2].joinpath("docs/operations.md").read_text("utf-8").partition("## Metrics")[2]
    served = office.request("GET", "/metrics").data.decode()
    assert [name for name in re.findall(r"`(zhaoban_\w+)`", manual) if f"# TYPE {name} " not in served] == []


def check_standing_back(new, old, wecom):
    new.write("schedules/post.yaml", SCHEDULE)
    new.start("serve")
    assert new.request("POST", "/api/events/refunds", {"id": "1", "object": "订单", "payload": {}}).status == 503
    assert new.chat("@wang").ask("wang", "帮助")
    assert any(old.url in line["text"] for line in logged(new, "alert"))
    assert (new.get("/api/schedules")["schedules"], wecom.calls["aibot_subscribe"]) == ([], 1)
    new.kill_all()


@pytest.fixture
def wecom():
    with WeCom() as wecom:
        yield wecom


def test_a_restored_backup_stands_back_then_takes_over_and_repeats_nothing_unasked(offices, wecom, tmp_path):
    old, new, file = offices("old"), offices("new"), tmp_path / "b"
    old.furnish('[server]\nmetrics_token = "scrape-only"' + wecom.settings())
    old.write("rules/refund.yaml", RULE)
    old.start("up", "--workers", 1)
    assert "自动关闭" in old.command("debug", "on").stdout
    until(lambda: logged(old, "alive"))
    card = old.chat().ask("wang", "给老陈打上重点标签")
    written = old.run(step("a", "office.write", text="便条"))
    check_metrics(old)
    assert [line["run"] for line in logged(old, "run_completed")] == [written["id"]]
    assert logged(old, "step_succeeded")
    assert [line["run"] for line in logged(old, "action_taken")] == [written["id"]]
    assert "老陈" not in old.coordinator.log.read_text()
    old.post("/api/logs", {"debug": True, "minutes": 0.001})
    until(lambda: logged(old, "debug_logs_off"))

    in_flight = old.submit(step("a", "office.pay", name="定金", gate="go"))
    until(old.effects)
    queued = old.submit(step("a", "office.pay", name="尾款"))
    for name in ("退款一", "退款二"):  # The second waits for the first, and has no run yet.
        old.post("/api/events/refunds", {"id": name, "object": "订单", "payload": {}})
    until(lambda: len(old.get("/api/runs")["runs"]) == 5)
    old.command("backup", file)
    (tmp_path / "go").touch()
    assert old.look(queued)["state"] == "completed"
    until(lambda: len(old.effects()) == 4)
    assert metrics(old)["zhaoban_last_backup_timestamp_seconds"] > 0
    until(lambda: {"logs.debug_on", "backup.made"} <= set(query(old, "SELECT event FROM journal")))

    wecom.wait_connected()
    new.command("restore", file)
    check_standing_back(new, old, wecom)
    old.kill_all()
    stopped_at = time.time()
    new.start("up", "--workers", 1)
    until(lambda: new.get("/api/schedules")["schedules"] and wecom.calls["aibot_subscribe"] == 2)
    assert query(new, "SELECT resumed_at FROM restores")[0] > stopped_at  # The original was at work until then.
    chat = new.chat()
    until(lambda: any("备份" in each["text"] for each in chat.replies()))
    chat = new.chat()
    chat.click("li", card, "批准")
    until(lambda: any("已给老陈打上重点标签" in each["text"] for each in chat.replies()), what=chat.replies)
    holds = [new.look(each)["holds"][0] for each in (in_flight, queued)]
    assert [hold["kind"] for hold in holds] == ["takeover", "caution"]
    for _ in range(2):
        newest = until(lambda: (run := new.get("/api/runs")["runs"][0])["state"] == "waiting" and run)["id"]
        new.decide(newest, "reject", hold=new.look(newest)["holds"][0]["id"])
    new.post("/api/events/refunds", {"id": "退款三", "object": "订单", "payload": {}, "time": time.time()})
    until(lambda: len(new.effects()) == 6)
    assert new.effects() == ["定金", "尾款", "退款一", "退款二", "老陈=重点", "退款三"]
    new.post("/api/events/refunds", {"id": "重发", "object": "订单", "payload": {}})
    until(lambda: len(runs := new.get("/api/runs")["runs"]) == 8 and runs[0]["state"] == "waiting")
    again = {"id": "again", "sender": "wang", "text": "给老周打上重点标签", "time": stopped_at}
    new.post("/api/chats/@wang/messages", again)
    until(lambda: len(runs := new.get("/api/runs")["runs"]) == 9 and runs[0]["state"] == "waiting")
    assert new.look(new.get("/api/runs")["runs"][0]["id"])["holds"][0]["kind"] == "caution"
    new.command("settle")
    new.post("/api/events/refunds", {"id": "退款四", "object": "另一单", "payload": {}})
    until(lambda: new.effects()[-1] == "退款四")
    assert "尾款" in new.command("runs", "approve", queued).stdout
    new.await_state(queued, "completed")
    assert new.chat().download({"url": f"/api/files/{written['steps'][0]['output']['sha256']}/a"}) == "便条".encode()
    assert "0 个文件" in new.command("clean").stdout


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """From a dump that the product wrote at migration 0001. Where a tmpfs can be mounted, its disk is a small one."""
    root = tmp_path_factory.mktemp("upgraded")
    office = Office(root, root)
    with suppress(FileNotFoundError):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", office.folder], check=False)
    try:
        office.furnish(f"[server]\nport = {office.port}")
        dump = Path(__file__).with_name("schema_0001.sql").read_text("utf-8")
        (office.folder / "state").mkdir()
        with closing(sqlite3.connect(office.folder / "state/zhaoban.db")) as database:
            database.executescript(
                re.sub(r'(?<=_at":)[\d.]+(?=,"expires_at)|(?<=expires_at":)[\d.]+', f"{time.time() + 3600}", dump)
            )
        office.spawn("serve", "--workspace", office.folder, log="coordinator")
        until(office.is_healthy, 60)
        office.found = [office.look(run["id"], 0) for run in office.get("/api/runs")["runs"]]
        office.node = office.worker("later")
        office.await_state(office.found[0]["id"], "completed")
        yield office
    finally:
        office.close()
        if office.folder.is_mount():
            subprocess.run(["umount", "-l", office.folder], check=True)


def test_a_workspace_from_the_first_schema_opens_whole(upgraded):
    office = upgraded
    stalled, approval, takeover, done = office.found
    assert (done["state"], done["steps"][0]["output"], len(done["audit"])) == ("completed", 7, 5)
    assert (takeover["holds"][0]["kind"], takeover["steps"][0]["in_doubt"]) == ("takeover", True)
    assert f'"run": "{stalled["id"]}"' in office.node.log.read_text()
    chat = office.chat()
    chat.click("li", chat.replies()[0], "批准")
    office.await_state(approval["id"], "completed")
    assert [each for each in office.effects() if each != "定金"] == ["尾款", "老陈=重点"]


def test_a_full_disk_stops_intake_and_accepted_work_finishes(upgraded):
    office = upgraded
    if not office.folder.is_mount():
        pytest.skip("mounting a tmpfs needs root on Linux")
    admin, said = office.chat("@zhang"), {"id": "1", "sender": "wang", "text": "帮助"}
    accepted = office.submit(
        step("a", "office.pay", name="定金", gate="go"), step("b", "office.write", "a", text="收据")
    )
    until(lambda: "定金" in office.effects() and (office.folder / "state/reserve").exists())
    with suppress(OSError), (office.folder / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))
    for path, body in (("/api/runs", {"steps": [step("a", "office.count", n=1)]}), ("/api/chats/ops/messages", said)):
        response = office.request("POST", path, body)
        assert (response.status, "磁盘满了" in response.json()["error"]) == (507, True)
    assert (office.is_healthy(), metrics(office)["zhaoban_disk_full"]) == (False, 1)
    until(lambda: any("磁盘满了" in each["text"] for each in admin.replies()))
    (office.witness / "go").touch()
    office.await_state(accepted, "completed")

    (office.folder / "filler").unlink()
    until(office.is_healthy)
    assert office.post("/api/chats/ops/messages", said)["duplicate"] is False
    assert (office.effects().count("定金"), query(office, "PRAGMA integrity_check")) == (1, ["ok"])
