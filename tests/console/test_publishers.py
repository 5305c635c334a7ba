"""An admin who may not see some data gets nothing of it by editing a workflow that others run."""

import json

from tests.console.visitor import Visitor
from tests.harness import step, until


def spying(dataset, name="peek"):
    """Its last step inherits no limit, and is skipped unless the condition on the data holds."""
    steps = [
        {"id": "read", "skill": "data.fetch", "params": {"dataset": dataset}},
        {"skill": "t.echo", "when": "steps.read.rows > 0", "params": {"value": 1}},
        {"skill": "t.echo", "params": {"value": "有"}},
    ]
    return json.dumps({"name": name, "steps": steps}, ensure_ascii=False)


def test_a_workflow_reaches_nothing_that_its_publisher_may_not(office):
    def outcome(name):
        run = office.run(step("a", name), sender="li")
        return run["state"], any(each["output"] == "有" for each in run["steps"])

    admin, path, computed = Visitor.by_chat(office, "zhang"), "/api/workflows/peek", "${'奖' + '金'}"
    refusal = admin.request("PUT", path, {"text": spying("奖金")})
    assert (refusal.status, "权限" in refusal.json().get("error", "")) == (400, True)
    assert admin.status("PUT", path, {"text": spying(computed)}) == 200
    assert outcome("peek") == ("failed", False)

    office.write("workflows/peek.yaml", text := spying(computed, "renamed"))
    until(lambda: "renamed" in json.dumps(office.get("/api/skills")))
    assert outcome("renamed") == ("failed", False)

    path = "/api/workflows/renamed"
    assert office.request("PUT", path, {"text": text, "base": office.get(path)["base"]}).status == 200
    assert outcome("renamed") == ("completed", True)
    assert office.request("DELETE", path).status == 200


def test_a_schedule_gains_no_rights_when_its_maker_hands_it_over(office):
    admin, steps = Visitor.by_chat(office, "zhang"), [step("a", "data.fetch") | {"expressions": {"dataset": "'奖金'"}}]
    path = f"/api/schedules/{admin.post('/api/schedules', {'when': '@yearly', 'steps': steps})['id']}"
    assert admin.status("PATCH", path, {"owner": "李总"}) == 200
    state = office.look(admin.post(f"{path}/runs", {})["id"])["state"]
    assert (admin.status("DELETE", path), state) == (200, "failed")
