"""Who sees what: in lists, details, files, the overview, the audit log and its export."""

import csv
import io
import json

import pytest

from bot.console.audit import as_text
from tests.console.visitor import Visitor
from tests.harness import step, until


@pytest.fixture(scope="module")
def people(office):
    return {name: Visitor.by_chat(office, name) for name in ("wang", "zhao", "li", "zhang")}


def listed(visitor, query=""):
    return [run["id"] for run in visitor.all(f"/api/runs?limit=7{query}", "runs")]


def exported(visitor, query=""):
    response = visitor.request("GET", f"/api/audit/export?{query}")
    assert response.data.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"))))[1:]


def all_shown(visitor, run_id):
    paths = ("/api/overview", f"/api/runs/{run_id}", f"/api/runs/{run_id}?detail=true")
    pages = [visitor.all("/api/runs?", "runs"), visitor.all("/api/audit?", "entries"), exported(visitor)]
    return json.dumps(pages + [visitor.request("GET", path).json() for path in paths], ensure_ascii=False)


def test_a_member_sees_only_their_own_runs_and_files(office, people):
    run = office.run(step("a", "t.write", text="王芳的草稿"), sender="wang", goal="写一份草稿")
    url = run["steps"][0]["files"][0]["url"]
    for name in ("wang", "zhang"):
        assert run["id"] in listed(people[name])
        assert people[name].request("GET", url).data.decode() == "王芳的草稿"
    own = office.run(step("a", "t.echo", value=run["steps"][0]["id"]), sender="zhao")["id"]
    for name in ("zhao", "li"):
        assert people[name].status("GET", f"/api/runs/{run['id']}") == 404
        assert "草稿" not in all_shown(people[name], run["id"])
        assert {people[name].status("GET", each) for each in (url, url.replace(run["id"], own), url[:-21])} == {404}
        assert people[name].status("POST", f"/api/runs/{run['id']}/decisions", {"choice": "undo"}) == 404


def test_an_approver_sees_the_request_but_not_its_results(office, people):
    steps = step("a", "t.echo", value="只给发起人"), step("b", "crm.tag", "a", customer="乙公司", label="VIP")
    run = office.run(*steps, sender="wang")
    li, path = people["li"], f"/api/runs/{run['id']}"
    decision = {"choice": "approve", "hold": run["holds"][0]["id"]}
    assert run["id"] in listed(li)
    assert (run["id"], True) in [(each["id"], each["is_mine"]) for each in li.get("/api/overview")["waiting"]]
    seen = li.get(f"{path}?detail=true")
    assert "乙公司" in "".join(seen["holds"][0]["lines"])
    assert "只给发起人" not in json.dumps(seen, ensure_ascii=False)
    assert people["wang"].status("POST", f"{path}/decisions", decision) == 409
    li.post(f"{path}/decisions", decision)
    assert li.get(f"{path}?wait=30")["state"] == "completed"


def test_limited_data_is_hidden_from_admins_too(office, people):
    steps = step("a", "data.fetch", dataset="工资"), step("b", "data.summarize", "a", by=["部门"])
    run = office.run(
        *steps,
        step("c", "report.build", "b"),
        step("d", "t.refuse", "c", reason="机要室超标"),
        sender="li",
        goal="机要室的钱",
    )
    url, path = run["steps"][2]["files"][0]["url"], f"/api/runs/{run['id']}"
    assert "98,765" in all_shown(people["li"], run["id"])
    assert people["li"].status("GET", url) == 200
    assert people["li"].all("/api/audit?q=机要室", "entries")
    for admin in (people["zhang"], Visitor.by_token(office)):
        shown = all_shown(admin, run["id"])
        assert [word for word in ("机要室", "98,765", "98765", "工资") if word in shown] == []
        assert [step["state"] for step in admin.get(path)["steps"]] == ["succeeded"] * 3 + ["failed"]
        assert admin.status("GET", url) == 404
        assert (listed(admin, "&q=机要室"), admin.all("/api/audit?q=机要室", "entries")) == ([], [])
        assert admin.status("POST", f"{path}/decisions", {"choice": "retry", "params": {"reason": ""}}) == 403
        assert "实发" not in admin.get("/api/names")["measure"]


def test_a_backtest_does_not_count_limited_events_for_an_admin(office, people):
    assert office.request("POST", "/api/events/pay", {"id": "1", "object": "甲", "payload": {"n": 7}}).status < 300
    body = {"text": "name: guess\nsource: pay\nwhen: payload.n > 5\nsteps: [{skill: t.echo}]"}
    assert until(lambda: office.post("/api/rules/backtest", body)["would"]["matched"]) == 1
    for admin in (people["zhang"], Visitor.by_token(office)):
        assert admin.status("POST", "/api/rules/backtest", body) == 403
        assert {event["payload"] for event in admin.get("/api/events?source=pay")["events"]} == {None}


def test_a_dry_run_reads_no_limited_data_for_an_admin(office, people):
    steps = "[{skill: data.fetch, params: {dataset: 工资}}, {skill: data.summarize}]"
    path, body = "/api/editor/workflows/trial", {"text": f"name: peek\nsteps: {steps}"}
    assert "98,765" in str(office.post(path, body))
    for admin in (people["zhang"], Visitor.by_token(office)):
        answer = admin.request("POST", path, body).data.decode()
        assert ("98,765" in answer, "权限限制" in answer) == (False, True)


def test_a_schedule_on_limited_data_is_not_described_to_an_admin(office, people):
    steps = [step("a", "data.fetch", dataset="工资")]
    made = {"when": "每周一早上九点", "description": "机要室的工资", "sender": "li", "steps": steps}
    path = f"/api/schedules/{office.post('/api/schedules', made)['id']}"
    assert office.get(path)["description"] == people["li"].get(path)["description"] == "机要室的工资"
    for admin in (people["zhang"], Visitor.by_token(office)):
        assert "机要室" not in str([admin.get(path), admin.get("/api/schedules")])
    office.request("DELETE", path)


def test_data_of_a_group_is_shown_only_to_whoever_asked_for_it_there(office, people):
    fetch = step("a", "data.fetch", dataset="底价")
    run = office.run(fetch, step("b", "report.build", "a"), sender="wang", chat="leads")
    url = run["steps"][1]["files"][0]["url"]
    assert "43,210" in all_shown(people["wang"], run["id"])
    assert "43,210" not in all_shown(people["zhang"], run["id"])
    assert [people[name].status("GET", url) for name in ("wang", "zhang", "zhao")] == [200, 404, 404]

    # Taking a schedule over does not make an admin a member of its group.
    made = {"when": "每周一早上九点", "sender": "wang", "chat": "leads", "steps": [fetch]}
    path = f"/api/schedules/{office.post('/api/schedules', made)['id']}"
    assert people["zhang"].status("PATCH", path, {"owner": "张总"}) == 200
    fired = office.look(people["zhang"].post(f"{path}/runs", {})["id"])
    office.request("DELETE", path)
    assert (fired["state"], fired["person"]) == ("completed", "张总")
    assert "43,210" not in all_shown(people["zhang"], fired["id"])


@pytest.mark.parametrize(
    "limited", [("hr.raise", {"note": "密级"}), ("data.fetch", {"dataset": "工资", "where": {"部门": ["密级"]}})]
)
def test_a_limited_step_is_hidden_before_it_is_due(office, people, limited):
    run = office.run(
        step("a", "t.refuse", reason="不行"), step("b", limited[0], "a", **limited[1]), sender="li", goal="密级"
    )
    assert "密级" in all_shown(people["li"], run["id"])
    assert "密级" not in all_shown(people["zhang"], run["id"])


def test_reading_an_upload_is_in_no_list_and_no_rate(office, people):
    admin, chat = people["zhang"], office.chat("@zhao")
    before = listed(admin), admin.get("/api/overview")["outcomes"]
    fields = {"sender": "zhao", "file": ("私人.csv", "项目,金额\n房租,3000\n".encode())}
    office._http.request(
        "POST",
        f"{office.url}/api/chats/@zhao/messages",
        fields=fields,
        headers={"Authorization": f"Bearer {office.token}"},
    )
    assert "要我拿它做什么" in chat.reply()["text"]
    silent = office.get("/api/runs?silent=true")["runs"][0]
    assert silent["text"] == "读文件"
    assert (listed(admin, "&silent=true"), admin.get("/api/overview")["outcomes"]) == before
    assert admin.status("GET", f"/api/runs/{silent['id']}") == 404
    assert admin.all(f"/api/audit?q={silent['id']}", "entries") == []


def test_the_overview_counts_outcomes_and_knows_the_channels(office, people):
    def today(name):
        day = people[name].get("/api/overview")["outcomes"]["days"]
        return sum(each["completed"] for each in day), sum(each["failed"] for each in day)

    (done, failed), others = today("zhao"), today("wang")
    for reason in ("", "", "不行"):
        office.run(step("a", "t.refuse", reason=reason), sender="zhao", on_failure="stop")
    assert (today("zhao"), today("wang")) == ((done + 2, failed + 1), others)
    own = people["zhao"].get("/api/overview")
    assert own["outcomes"]["success_rate"] == (done + 2) / (done + failed + 3)
    assert own.keys().isdisjoint({"backlogs", "channels", "nodes"})
    office.platforms["dingtalk"].say(None, "zhao", "你好")
    channels = until(
        lambda: [each for each in office.get("/api/overview")["channels"] if any(q["used"] for q in each["quotas"])]
    )
    assert [(each["name"], each["is_connected"]) for each in channels] == [("dingtalk", True)]


def test_a_bulk_replay_leaves_doubts_and_other_peoples_runs(office, people):
    def failed(sender, *steps):
        return office.run(*steps, sender=sender, on_failure="stop")["id"]

    safe = [failed("wang", step("a", "t.refuse", reason="不行")) for _ in range(2)]
    doubtful = failed("wang", step("a", "t.pay", name="replayed", then="断线了"))
    others = failed("zhao", step("a", "t.refuse", reason="不行"))
    outcome = people["wang"].post("/api/replays", {"runs": [*safe, safe[0], doubtful, others, "nonsense"]})
    assert (outcome["retried"], list(outcome["refused"])) == (safe, [doubtful, others, "nonsense"])
    assert [len(office.look(run)["steps"][0]["actions"]) for run in (*safe, others)] == [2, 2, 1]
    assert len(office.lines("replayed")) == 1


def test_the_audit_log_is_the_same_in_any_pages_and_in_its_export(office, people):
    admin = people["zhang"]
    run = office.run(
        step("a", "t.refuse", reason='=HYPERLINK("x")\n100%_'), sender="wang", goal="+8613800000000", on_failure="stop"
    )
    people["wang"].post(f"/api/runs/{run['id']}/decisions", {"choice": "skip"})
    office.look(run["id"])
    rows = exported(admin)
    whole = admin.all("/api/audit?limit=1000", "entries")
    assert admin.all("/api/audit?limit=23", "entries") == whole
    assert [row[3] for row in rows] == [entry["event"] for entry in whole]
    assert {"'+8613800000000", '\'=HYPERLINK("x")\n100%_'} <= {row[5] for row in rows}
    assert whole[0]["event"] == "audit.exported"
    assert {entry["what"] for entry in whole if entry["what"].isascii()} == set()

    def found(query):
        return [(each["person"], each["event"]) for each in admin.all(f"/api/audit?limit=2&{query}", "entries")]

    assert found(f"q={run['id']}&by=people") == [("王芳", "skip.decided"), ("王芳", "run.requested")]
    assert found('q=hyperlink("x")') == found("q=100%25_") == [(None, "step.failed"), (None, "action.failed")]
    assert ("王芳", "skip.decided") in found("q=跳过")
    assert found("q=1_0") == found("until=2020-01-01") == found("since=2099-01-01") == []
    assert admin.all("/api/audit?since=2020-01-01&until=2099-01-01", "entries") == whole
    for text in ("王芳", "挑剔", "步骤失败", "action.failed", "登录"):
        expected = [each for each in whole if any(text in value for value in each.values() if isinstance(value, str))]
        assert admin.all(f"/api/audit?q={text}", "entries") == expected != []


@pytest.mark.parametrize(
    "cell", ["=1+1", " =1", "+1", "-2", "@A1", "\t=1", "＝1", "007", "12e5", "3-4", "1月2日", "TRUE", "'a"]
)
def test_a_cell_that_a_spreadsheet_would_change_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"


def test_plain_words_are_exported_as_they_are():
    assert [as_text(cell) for cell in ("", "王芳", "3 份报表", "step.failed")] == [
        "",
        "王芳",
        "3 份报表",
        "step.failed",
    ]
