"""Plans through the HTTP API, on a coordinator and two real workers."""

import json
from itertools import accumulate

import pytest

from tests.harness import step, until

WORKFLOW = """
name: crm.welcome
description: 欢迎新客户
says: ["欢迎新客户{customer}"]
params:
  customer: {type: string}
  level: {type: integer, default: 1}
steps:
  - {id: greet, skill: t.echo, params: {value: "你好 ${params.customer}，等级 ${params.level}"}}
  - {id: gift, skill: t.echo, when: params.level > 1, params: {value: 送礼}}
  - {id: last, skill: t.echo, after: [greet, gift], params: {value: ["${steps.greet}", "${steps.gift}"]}}
"""


@pytest.fixture(scope="module")
def lab(shared_lab):
    shared_lab.write("workflows/welcome.yaml", WORKFLOW)
    shared_lab.start("serve")
    for name in ("a", "b"):
        shared_lab.worker(name, "--slots", 2, "--memory", 300, wait=False)
    for name in ("a", "b"):
        shared_lab.await_node(name, "online")
    return shared_lab


def states(run):
    return {each["id"]: each["state"] for each in run["steps"]}


def output(run, name):
    return next(each["output"] for each in run["steps"] if each["id"] == name)


def test_branches_run_side_by_side_and_join(lab):
    run_id = lab.submit(
        step("left", "t.wait", name="left", gate="right"),
        step("right", "t.wait", name="right", gate="left"),
        step("join", "t.echo", "left", "right") | {"expressions": {"value": "steps.left + steps.right"}},
    )
    run = lab.look(run_id)
    assert run["state"] == "completed"
    assert output(run, "join") == "leftright"
    assert {each["node"] for each in run["steps"][:2]} == {"a", "b"}


def test_a_false_condition_skips_its_branch_but_not_the_join(lab):
    run = lab.run(
        step("n", "t.echo", value=3),
        step("big", "t.echo", "n") | {"when": "steps.n > 10.5"},
        step("after_big", "t.echo", "big"),
        step("small", "t.echo", "n") | {"when": "steps.n <= 10.5"},
        step("join", "t.echo", "after_big", "small"),
    )
    assert [name for name, state in states(run).items() if state == "skipped"] == ["big", "after_big"]
    assert run["state"] == "completed"


def test_for_each_gathers_its_outputs_in_order(lab):
    each = {"for_each": "steps.list", "when": "item != 2", "expressions": {"value": "item * 10"}}
    run = lab.run(step("list", "t.echo", value=[1, 2, 3]), step("each", "t.echo", "list") | each)
    assert output(run, "each") == [10, 30]


def test_a_workflow_is_called_like_a_skill(lab):
    run = lab.run(step("w", "crm.welcome", customer="${1 + 1}"))
    assert output(run, "w") == ["你好 ${1 + 1}，等级 1", None]
    assert output(lab.run(step("w", "crm.welcome", customer="甲", level=2)), "w") == ["你好 甲，等级 2", "送礼"]


def test_a_file_moves_between_nodes_by_reference(lab):
    run = lab.run(step("w", "t.write", text="你好") | {"node": "a"}, step("r", "t.read", "w") | {"node": "b"})
    assert output(run, "r") == "你好"


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([step("a", "no.such")], "no.such"),
        ([step("a", "t.flaky", name="x")], "failures"),
        ([step("a", "t.flaky", name="x", failures="many")], "failures"),
        ([step("a", "t.echo", colour=1)], "colour"),
        ([step("a", "t.echo", "b"), step("b", "t.echo", "a")], "互相等待"),
        ([step("a", "t.echo", "ghost")], "ghost"),
        ([step("a", "t.echo"), step("a", "t.echo")], "重复"),
        ([step("a", "t.echo") | {"when": "1 +"}], "写法"),
        ([step("a", "mail.send", to=["路人"])], "路人"),
        ([step("a", "file.delete", period="2027-13")], "period"),
        ([step("a", "file.delete", period="那阵子")], "哪段时间"),
        ([step("a", "report.build")], "前一步"),
        ([step(f"s{n}", "t.echo") for n in range(1001)], "1000"),
        ([], "steps"),
    ],
)
def test_the_gate_refuses_a_bad_plan_and_says_why(lab, steps, said):
    before = lab.get("/api/runs?limit=1")["runs"]
    response = lab.request("POST", "/api/runs", {"steps": steps})
    assert response.status == 400
    assert said in response.json()["error"]
    assert lab.get("/api/runs?limit=1")["runs"] == before


def test_an_idempotency_key_makes_one_run(lab):
    body, headers = {"steps": [step("a", "t.pay", name="keyed")]}, {"Idempotency-Key": "order-1"}
    first, second = (lab.request("POST", "/api/runs", body, headers=headers).json()["id"] for _ in range(2))
    assert first == second
    assert lab.look(first)["state"] == "completed"
    assert len(lab.lines("keyed")) == 1


def test_runs_are_listed_newest_first_in_pages(lab):
    ids = [lab.submit(step("a", "t.echo")) for _ in range(5)][::-1]
    first = lab.get("/api/runs?limit=3")
    second = lab.get(f"/api/runs?limit=2&before={first['next']}")
    assert [run["id"] for run in first["runs"] + second["runs"]] == ids


def test_a_passing_fault_is_retried_on_its_node_and_then_elsewhere_under_one_key(lab):
    run = lab.run(step("a", "t.flaky", name="flaky", failures=2))
    first, second, third = (action["node"] for action in run["steps"][0]["actions"])
    assert run["state"] == "completed"
    assert first == second != third
    assert len(set(lab.lines("flaky"))) == 1
    assert "第 1 次" in run["steps"][0]["actions"][0]["log"]
    assert "hunter2" not in json.dumps(run) + (lab.root / f"worker-{first}.log").read_text()


def test_a_permanent_error_skips_the_retries_and_can_be_retried_with_other_parameters(lab):
    run = lab.run(step("a", "t.refuse", reason="不行"), step("b", "t.echo", "a"))
    assert (run["state"], len(run["steps"][0]["actions"])) == ("waiting", 1)
    assert "不行" in lab.command("runs", "show", run["id"]).stdout
    assert lab.command("runs", "retry", run["id"], "--set", "reason=").returncode == 0
    assert states(lab.look(run["id"])) == {"a": "succeeded", "b": "succeeded"}


def test_a_once_skill_that_raises_is_left_to_a_person(lab):
    run = lab.run(step("a", "t.pay", name="doubt", then="timeout"), step("b", "t.echo", "a"))
    assert (run["state"], run["steps"][0]["in_doubt"]) == ("waiting", True)
    assert "没有重试" in lab.command("runs", "replay", "--skill", "t.pay").stdout
    lab.decide(run["id"], "done", step="a")
    assert lab.look(run["id"])["state"] == "completed"
    assert len(lab.lines("doubt")) == 1


def test_accepted_is_not_done(lab):
    good, lazy = lab.submit(step("a", "t.book", name="good")), lab.submit(step("a", "t.book", name="lazy", lazy=True))
    assert [action["kind"] for action in lab.look(good)["steps"][0]["actions"]] == ["run", "verify"]
    run = lab.look(lazy)
    assert (run["state"], run["steps"][0]["error"]["code"]) == ("waiting", "not_verified")
    assert len(lab.lines("lazy-started")) == 1


def test_giving_up_undoes_in_reverse_order(lab):
    before = len(lab.lines("undone"))
    run = lab.run(
        step("a", "t.pay", name="1st"), step("b", "t.pay", "a", name="2nd"), step("c", "t.refuse", "b", reason="x")
    )
    lab.decide(run["id"], "give_up")
    assert states(lab.await_state(run["id"], "failed")) == {"a": "undone", "b": "undone", "c": "failed"}
    assert lab.lines("undone")[before:] == ["2nd", "1st"]


def test_a_plan_can_ask_to_be_undone_on_failure(lab):
    run = lab.run(step("a", "t.pay", name="auto"), step("b", "t.refuse", "a", reason="x"), on_failure="undo")
    assert (run["state"], states(run)["a"]) == ("failed", "undone")


@pytest.mark.parametrize(("how", "code"), [("hang", "timeout"), ("crash", "crashed"), ("hog", "memory")])
def test_a_hang_a_crash_or_a_memory_hog_fails_that_step_alone(lab, how, code):
    bystander = lab.submit(step("a", "t.wait", name=f"by-{how}", gate=f"after-{how}") | {"node": "a"})
    run_id = lab.submit(step("a", "t.harm", how=how) | {"node": "a", "timeout": 0.3 if how == "hang" else 30})
    failure = until(lambda: lab.look(run_id, 0)["steps"][0].get("error"))
    assert failure["code"] == code
    lab.decide(run_id, "cancel")
    lab.open(f"after-{how}")
    assert lab.look(bystander)["state"] == "completed"
    assert len(lab.lines(f"by-{how}")) == 1


@pytest.mark.parametrize("how", ["deep", "long"])
def test_an_output_that_cannot_be_read_back_fails_its_step_and_no_node(lab, how):
    (only,) = lab.run(step("a", "t.odd", how=how), on_failure="stop")["steps"]
    assert (only["error"]["code"], len(only["actions"])) == ("bad_output", 1)


def test_a_skill_may_remove_its_scratch_folder(lab):
    assert lab.run(step("a", "t.odd", how="tidy"))["state"] == "completed"


def test_an_async_skill_is_awaited(lab):
    assert output(lab.run(step("a", "t.later", name="later")), "a") == "好了"
    assert len(lab.lines("later")) == 1


def test_progress_shows_and_cancelling_stops_the_running_step(lab):
    run_id = lab.submit(step("a", "t.wait", name="cancelled", gate="never"), step("b", "t.pay", "a", name="not-paid"))
    until(lambda: lab.look(run_id, 0)["steps"][0].get("progress") == "在等")
    parts = lab.look(run_id, 0)["steps"][0]["actions"][0]["parts"]
    assert [(part["name"], part["state"]) for part in parts] == [("准备", "succeeded"), ("等门开", "running")]
    lab.decide(run_id, "cancel")
    assert states(lab.await_state(run_id, "cancelled")) == {"a": "cancelled", "b": "cancelled"}
    until(lambda: any(entry["event"] == "refused" for entry in lab.look(run_id, 0)["audit"]))


def test_a_cancelled_effect_is_stopped_before_it_happens(lab):
    run_id = lab.submit(step("a", "t.pay", name="stopped", before="too-late"))
    lab.await_line("stopped-started")
    lab.decide(run_id, "cancel")
    assert lab.await_state(run_id, "cancelled")["steps"][0]["in_doubt"]
    lab.open("too-late")
    assert lab.run(step("a", "t.echo"))["state"] == "completed"
    assert lab.lines("stopped") == []


def test_a_run_has_a_deadline(lab):
    run = lab.run(step("a", "t.wait", name="late", gate="never"), deadline=0.3)
    assert (run["state"], run["reason"]) == ("failed", "超过了时限")


def most_at_once(lines):
    return max(accumulate(1 if line == "+" else -1 for line in lines))


def test_a_skill_can_be_exclusive_on_a_node_or_limited_across_them(lab):
    assert lab.run(*(step(f"s{n}", "t.exclusive", name="solo") for n in range(6)))["state"] == "completed"
    assert [most_at_once(lab.lines(path.name)) for path in lab.witness.glob("solo-*")] == [1, 1]
    assert lab.run(*(step(f"s{n}", "t.limited", name="pair") for n in range(6)))["state"] == "completed"
    assert most_at_once(lab.lines("pair")) == 2


def test_a_slow_step_in_a_batch_holds_up_nothing(lab):
    lab.open("open")
    lab.run(*(step(f"s{n}", "t.wait", name="warm", gate="open") for n in range(60)))
    quick = [step(f"s{n}", "t.wait", name="quick", gate="open") for n in range(99)]
    run_id = lab.submit(step("slow", "t.wait", name="slow", gate="released"), *quick)
    until(lambda: list(states(lab.look(run_id, 0)).values()).count("succeeded") == 99)
    lab.open("released")
    assert lab.look(run_id)["state"] == "completed"


def test_a_dead_dependency_opens_a_breaker(lab):
    ids = [lab.submit(step("a", "t.depend", name="crm")) for _ in range(30)]
    lab.await_line("crm", 10)
    assert lab.look(ids[-1], wait=9)["state"] == "running", "without a breaker its five tries would be spent"
    assert len(lab.lines("crm")) < 30 * 2 + 10
    lab.open("crm-up")
    # On a slow machine the oldest step, which takes every other probe, has spent its tries on them.
    spent = [run_id for run_id in ids if lab.look(run_id)["state"] == "waiting"]
    assert len(spent) <= 1
    for run_id in spent:
        lab.decide(run_id, "retry")
    assert {lab.look(run_id)["state"] for run_id in ids} == {"completed"}


def test_dead_letters_are_replayed_in_bulk(lab):
    ids = [lab.submit(step("a", "t.flaky", name=f"letter{n}", failures=5)) for n in range(3)]
    assert {lab.look(run_id)["state"] for run_id in ids} == {"waiting"}
    assert "重试了 3 个" in lab.command("runs", "replay", "--skill", "t.flaky").stdout
    assert {lab.look(run_id)["state"] for run_id in ids} == {"completed"}


def test_an_api_run_needs_approval_too_and_a_for_each_gets_one_card(lab):
    approver = lab.chat("@li")
    each = {"for_each": '["甲", "乙"]', "expressions": {"customer": "item"}}
    run = lab.run(step("tag", "crm.tag", label="重点") | each, sender="zhang")
    card = approver.reply()
    assert run["state"] == "waiting"
    assert all(word in card["text"] for word in ("甲", "乙", "重点"))
    for sender in (None, "zhang", "wang"):
        decision = {"choice": "approve", "hold": run["holds"][0]["id"], "sender": sender}
        assert lab.request("POST", f"/api/runs/{run['id']}/decisions", decision).status == 409
    assert lab.lines("tags") == []
    approver.click("li", card, "批准")
    lab.await_state(run["id"], "completed")
    assert sorted(lab.lines("tags")) == ["乙=重点", "甲=重点"]


def test_only_the_admin_token_opens_the_api(lab):
    join_token = lab.post("/api/nodes/spare/token")["token"]
    for token in ("", "wrong", join_token):
        for method, path in (
            ("GET", "/api/runs"),
            ("GET", "/api/chats/ops/messages"),
            ("POST", "/api/runs"),
            ("GET", "/api/nodes"),
        ):
            assert lab.request(method, path, token=token).status == 401
    assert lab.request("GET", "/healthz", token="").status == 200


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"sender": "wang"}', b'{"sender": "wang", "text": "\\ud800"}', b"[" * 100_000]
)
def test_a_malformed_message_gets_a_400(lab, body):
    response = lab.request("POST", "/api/chats/ops/messages", body)
    assert response.status == 400
    assert response.json()["error"]


def test_a_reminder_succeeds_on_delivery(lab):
    group, private = lab.chat("leads"), lab.chat("@li")
    run = lab.run(step("r", "chat.remind", who=["我", "李总"], text="三点开会"), sender="wang", chat="leads")
    assert run["state"] == "completed"
    assert group.reply()["text"] == private.reply()["text"] == "王芳让我提醒：三点开会"
    assert "找不到" in lab.run(step("r", "chat.remind", who=["大家"], text="开会"))["steps"][0]["error"]["message"]
