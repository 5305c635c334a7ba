"""Replanning the items of a `for_each`, and gathering their outputs."""

from engine import events
from engine.core import flow
from engine.core.scope import SKIP
from engine.plan import Step
from skills.errors import Diagnosis
from tests.engine.desk import Desk

GONE = Diagnosis(code="gone", message="gone")


def stuck():
    desk = Desk(
        Step(id="each", skill="read", for_each="[1, 2]", expressions={"value": "item"}),
        Step(id="pay", skill="pay", after=["each"]),
    )
    desk.rules.can_replan = True
    desk.finish("each[0]", "one")
    desk.finish("each[1]", diagnosis=GONE)
    return desk


def test_doing_without_an_item_waits_for_the_requester():
    desk = stuck()
    desk.tell(events.Proposed(desk.hold.id, [Step(id="each[1]", skill=SKIP)], ""))
    assert (desk.hold.kind, desk.run.by_id["pay"].state) == ("proposal", "pending")
    desk.approve("me")
    assert (desk.run.by_id["each"].output, desk.run.by_id["pay"].state) == (["one"], "executing")


def test_reading_something_else_waits_and_touches_only_the_failed_items():
    desk = stuck()
    desk.tell(events.Proposed(desk.hold.id, [Step(id="each", skill="read", params={"value": 7})], ""))
    assert desk.hold.kind == "proposal"
    desk.approve("me")
    assert [desk.run.by_id[name].terms.params["value"] for name in ("each[0]", "each[1]")] == [1, 7]


def test_a_step_that_has_not_failed_cannot_be_changed():
    desk = stuck()
    desk.tell(events.Proposed(desk.hold.id, [Step(id="pay", skill="pay", params={"to": ["x"]})], ""))
    assert (desk.hold.kind, desk.run.by_id["pay"].plan.params) == ("takeover", {})


def test_too_much_to_gather_fails_and_a_retry_repeats_no_item(monkeypatch):
    monkeypatch.setattr(flow, "MAX_GATHERED_BYTES", 10)
    desk = Desk(Step(id="each", skill="pay", for_each="[1]"))
    desk.finish("each[0]", "x" * 20)
    desk.tell(events.Decided("retry", "me", desk.hold.id))
    assert (desk.run.by_id["each"].diagnosis.code, desk.hold.kind) == ("too_large", "takeover")
    assert [len(step.actions) for step in desk.run.steps] == [0, 1]
