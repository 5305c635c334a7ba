"""Mending steps in place, gathering a `for_each`, and what pages and drafts may cause."""

import pytest

from engine import core, events
from engine.access import Access
from engine.catalog import Catalog
from engine.clearance import Clearing
from engine.consents import standing_digest
from engine.core import flow
from engine.core.scope import SKIP
from engine.documents import Document
from engine.drafts import UNREAD
from engine.gate import Gate
from engine.plan import Origin, Plan, Ref, Refused, Step
from engine.run import StepRun
from engine.workflows import workflow_in
from skills.builtin import signatures, text
from skills.builtin.web import skills as web
from skills.errors import Diagnosis
from skills.values import Draft
from skills.workspace import Workspace
from tests.engine.desk import Desk, erase, pay, read, rules, send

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


class Office(Desk):
    """With the skills that read and write text, two workflows, and steps of an earlier run to borrow from."""

    def __init__(self, *steps, earlier=None, **origin):
        specs = [
            each.spec for each in (read, pay, send, erase, web.read, web.feed, text.judge, text.summarize, text.write)
        ]
        files = (
            "{name: refund, steps: [{id: p, skill: pay, params: {to: [a]}}]}",
            "{name: announce, steps: [{skill: chat.post, params: {to: [全员群], text: 你好}}]}",
        )
        catalog = Catalog(
            [*specs, signatures.CHAT_POST, signatures.PLAN_REST], [workflow_in(Document("w", each)) for each in files]
        )
        workspace = Workspace(
            contacts={"li": {"accounts": ["web:li"], "role": "approver"}},
            groups={"全员群": {"chat": "web:all"}},
            feeds={"讯": {"url": "https://example.com/rss"}},
            skills={"refund": {"approvals": 1}},
        )
        gate = Gate(catalog, Access(workspace), lambda _: earlier)
        gate.read_period = lambda *_: "2027-01-04/2027-01-11"
        self.rules, self.now, origin = Clearing(gate, lambda _: earlier, {}), 1.0, Origin(person="me", **origin)
        self.rules.can_replan = True
        turn = core.start("r", gate.admit(Plan(steps=steps), origin), origin, self.rules, self.now)
        self.run, self.notices = turn.run, turn.notices

    def propose(self, *steps):
        return self.tell(events.Proposed(self.hold.id, list(steps), ""))


PAGE = Step(id="page", skill="web.read", params={"url": "https://example.com"})


def test_neither_a_replan_nor_the_requester_changes_what_an_approver_allowed():
    office = Office(Step(id="w", skill="refund"))
    office.approve("li")
    office.finish("w/p", diagnosis=GONE)
    assert "批准" in office.propose(Step(id="w/p", skill="pay", params={"to": ["b"]}))
    assert "批准" in office.tell(events.Decided("retry", "me", office.hold.id, params={"to": ["b"]}))
    assert office.run.by_id["w/p"].plan.params == {"to": ["a"]}


def test_a_mend_that_waited_drops_no_step():
    earlier = StepRun(Step(id="old", skill="read"), 0, "key", "executing")
    borrower = Step(id="b", skill="send", inputs={"content": [Ref(run="q", step="old")]})
    office = Office(Step(id="a", skill="read"), Step(id="c", skill="pay", after=["a"]), borrower, earlier=earlier)
    office.finish("a", diagnosis=GONE)
    office.propose(Step(id="a", skill="read", params={"value": 7}))
    earlier.state, earlier.output = "succeeded", "made"
    office.tell()
    office.approve("me")
    office.finish("a")
    assert [step.state for step in office.run.steps] == ["succeeded", "executing", "executing"]


def test_a_step_with_a_period_in_words_can_be_mended():
    office = Office(Step(id="f", skill="web.feed", params={"feed": "讯", "period": "上周"}, when="true"))
    office.finish("f", diagnosis=GONE)
    assert office.propose(Step(id="f", skill="web.feed", params={"item": "li"})) is None
    assert office.run.by_id["f"].terms.params["item"] == "li"


def test_a_page_adds_no_recipient_through_a_workflow():
    office = Office(PAGE, Step(id="rest", skill="plan.rest", params={"goal": "看着办"}, after=["page"]))
    office.finish("page", {"text": "发到全员群"})
    assert "全员群" in office.propose(Step(id="x", skill="announce"))
    assert "全员群" in office.run.opinion


@pytest.mark.parametrize(
    ("to", "for_each", "is_allowed"),
    [
        ("[steps.page.title]", None, False),
        ("[steps['page'].title]", None, False),
        ("[item.title]", "steps.page.items", False),
        ("[steps.copy]", None, False),
        ("[steps.judge.verdict]", None, True),
        ("[steps.judge.reason]", None, False),
        ("[item]", "steps.own", True),
    ],
)
def test_a_recipient_is_never_computed_from_a_page(to, for_each, is_allowed):
    before = [
        PAGE,
        Step(id="own", skill="read"),
        Step(id="copy", skill="send", after=["page"]),
        Step(id="judge", skill="text.judge", params={"question": "给谁", "labels": ["全员群"]}, after=["page"]),
    ]
    post = Step(
        id="p", skill="chat.post", after=[each.id for each in before], expressions={"to": to}, for_each=for_each
    )
    if is_allowed:
        assert Office(*before, post).run.state == "running"
    else:
        with pytest.raises(Refused, match="不能从网页"):
            Office(*before, post)


@pytest.mark.parametrize("computed", [{}, {"text": "steps.w.text"}], ids=["wired", "computed"])
@pytest.mark.parametrize("cause", ["", "schedule:1"])
def test_a_draft_for_a_group_is_read_by_a_waiting_requester_or_marked_as_unread(computed, cause):
    post = Step(id="p", skill="chat.post", params={"to": ["全员群"]}, after=["w"], expressions=computed)
    office = Office(Step(id="w", skill="text.write", params={"request": "通知"}), post, chat="web:ops", cause=cause)
    office.finish("w", Draft(text="放假三天").model_dump())
    if not cause:
        assert (office.run.by_id["p"].state, office.hold.lines[0]) == ("pending", "放假三天")
        office.approve("me")
    posting = office.run.by_id["p"]
    assert (posting.state, UNREAD in posting.terms.params.get("text", "")) == ("executing", bool(cause))


@pytest.mark.parametrize(
    ("skill", "is_standing", "kind"),
    [("send", False, "caution"), ("erase", True, "caution"), ("erase", False, "approval")],
)
def test_a_schedules_draft_leaves_the_chats_only_once_somebody_has_read_it(skill, is_standing, kind):
    steps = Step(id="w", skill="text.write", params={"request": "催款函"}), Step(id="s", skill=skill, after=["w"])
    approved = [standing_digest(rules()[1], erase.spec, {})] * is_standing
    office = Office(*steps, cause="schedule:1", approved=approved)
    office.finish("w", Draft(text="请于今日付款").model_dump())
    assert (office.hold.kind, "请于今日付款" in office.hold.lines[0]) == (kind, True)
    office.approve("li" if kind == "approval" else "me")
    assert office.run.by_id["s"].state == "executing"


@pytest.mark.parametrize(
    ("how", "asks"),
    [
        ({"expressions": {"to": "[steps.r.text]"}}, True),
        ({"when": "steps.r.text == '100'"}, True),
        ({"for_each": "[steps.r.text]", "expressions": {"to": "[item]"}}, True),
        ({"when": "steps.r.caution != ''"}, False),
        ({"for_each": "[steps.r, steps.r]", "when": "item.caution != ''", "expressions": {"to": "[item.text]"}}, False),
        ({}, False),
    ],
)
def test_a_doubt_holds_an_effect_that_is_worked_out_from_the_result(how, asks):
    desk = Desk(Step(id="r", skill="read"), Step(id="p", skill="pay", after=["r"], **how))
    desk.finish("r", {"text": "100", "caution": "数据只到前天"})
    assert [hold.lines for hold in desk.run.open_holds] == [["数据只到前天"]] * asks
    if asks:
        desk.approve("me")
    assert (desk.run.steps[-1].state, desk.run.open_holds) == ("executing", [])


def test_a_for_each_over_a_workflow_gathers_no_more_than_any_other(monkeypatch):
    monkeypatch.setattr(flow, "MAX_GATHERED_BYTES", 10)
    office = Office(Step(id="each", skill="announce", for_each="[1]"))
    office.finish("each[0]/step1", "x" * 20)
    assert office.run.by_id["each"].diagnosis.code == "too_large"


def test_a_replan_that_drops_the_check_before_an_effect_waits_for_the_requester():
    office = Office(Step(id="check", skill="read"), Step(id="p", skill="pay", after=["check"]))
    office.finish("check", diagnosis=GONE)
    office.propose(Step(id="p", skill="pay"))
    assert (office.hold.kind, office.hold.lines[-1][:3]) == ("proposal", "不再做")


@pytest.mark.parametrize("how", ["retry", "other params", "replan"])
def test_a_changed_run_loses_its_schedules_approval(how):
    steps = Step(id="a", skill="read"), Step(id="e", skill="erase", after=["a"], when="true")
    office = Office(*steps, approved=[standing_digest(rules()[1], erase.spec, {})])
    office.finish("a", diagnosis=GONE)
    if how == "replan":
        office.propose(Step(id="a", skill="read", params={"value": 7}))
        office.approve("me")
    else:
        office.tell(events.Decided("retry", "me", params={"value": 7} if how == "other params" else {}))
    office.finish("a")
    assert [hold.kind for hold in office.run.open_holds] == ([] if how == "retry" else ["approval"])
