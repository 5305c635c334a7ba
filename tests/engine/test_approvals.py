"""A yes covers exactly what its card showed, and only while the card stands."""

import pytest

from engine import events
from skills.errors import Diagnosis
from tests.engine.desk import Desk, erase
from tests.harness import step

ERASE = step("e", "erase", what="old")


def is_queued(desk):
    return desk.run.by_id["e"].live is not None


def test_it_reminds_once_and_then_expires():
    desk = Desk(ERASE, settings={"approval_hours": 10})
    card = desk.hold.id
    assert (desk.sleep(), len(desk.seen(events.Reminded))) == (2 * 3600, 1)
    assert (desk.sleep(), len(desk.seen(events.Reminded))) == (8 * 3600, 1)
    assert (desk.run.state, desk.run.reason, len(desk.seen(events.Ended))) == ("cancelled", "一直没有人批准", 1)
    assert desk.tell(events.Decided("approve", "li", card))
    assert not is_queued(desk)


def test_a_yes_after_the_expiry_is_refused_even_if_no_alarm_has_rung():
    desk = Desk(ERASE)
    desk.now = desk.hold.expires_at
    assert desk.approve("li")
    assert desk.run.state == "cancelled"


def test_several_approvers_are_different_people_and_not_the_requester():
    desk = Desk(ERASE, settings={"approvals": 2})
    assert "自己" in desk.approve("me")
    assert desk.approve("li") is None
    assert "还差 1" in desk.approve("li")
    assert not is_queued(desk)
    desk.approve("zhao")
    assert is_queued(desk)


def test_the_yes_of_someone_who_is_no_approver_any_more_does_not_count():
    desk = Desk(ERASE, settings={"approvals": 2})
    desk.hold.approved_by.append("renamed")
    desk.approve("li")
    assert (is_queued(desk), desk.hold.approved_by) == (False, ["li"])


def test_one_no_outweighs_a_yes():
    desk = Desk(ERASE, settings={"approvals": 2})
    desk.approve("li")
    desk.tell(events.Decided("reject", "zhao", desk.hold.id))
    assert (desk.run.state, is_queued(desk)) == ("cancelled", False)


def test_too_few_approvers_is_said_at_once():
    desk = Desk(ERASE, settings={"approvals": 3})
    assert (desk.run.state, desk.run.steps[0].diagnosis.code) == ("failed", "no_approver")


@pytest.mark.parametrize(("changes", "asks_again"), [({}, False), ({"what": "new"}, True)])
def test_a_retry_asks_again_only_if_the_parameters_change(changes, asks_again):
    desk = Desk(ERASE)
    desk.approve("li")
    desk.finish("e", diagnosis=Diagnosis(code="no", message="no"))
    desk.tell(events.Decided("retry", "me", desk.hold.id, params=changes))
    assert [hold.lines[0] for hold in desk.run.open_holds] == ["what：new"] * asks_again
    assert is_queued(desk) != asks_again


CHANGES = pytest.mark.parametrize(
    "change",
    [{"specs": [type(erase.spec)(**erase.spec.model_dump() | {"timeout": 1})]}, {"approvals": 2}],
    ids=["version", "number of approvers"],
)


@CHANGES
def test_an_open_card_lapses(change):
    desk = Desk(ERASE)
    old = desk.hold
    desk.reconfigure(**change)
    desk.approve("li")
    assert [closed.how for closed in desk.seen(events.Closed)] == ["lapsed"]
    assert desk.hold.digest != old.digest
    assert not is_queued(desk)


@CHANGES
def test_a_yes_lapses_while_the_step_is_queued(change):
    desk = Desk(ERASE)
    desk.approve("li")
    desk.reconfigure(**change)
    assert (desk.claim("e").state, desk.hold.kind) == ("blocked", "approval")


def test_a_computed_map_is_the_same_each_time():
    desk = Desk(step("e", "erase") | {"expressions": {"what": str(dict.fromkeys("abcdefgh", 1))}})
    desk.approve("li")
    assert desk.claim("e").state == "running"


def test_a_card_shows_a_text_that_goes_beside_a_file():
    desk = Desk(step("a", "read"), step("b", "read"), step("e", "erase", "a", "b"))
    desk.finish("a", {"sha256": "0" * 64, "name": "表.xlsx", "size": 1})
    desk.finish("b", "附言")
    assert "内容：表.xlsx、附言" in desk.hold.lines


def test_the_question_of_a_for_each_shows_every_items_caution():
    each = {"for_each": "steps.list", "expressions": {"content": "item"}}
    desk = Desk(step("list", "read"), step("s", "send", "list") | each)
    desk.finish("list", [{"text": "", "files": [], "caution": words} for words in ("太旧", "缺一天")])
    assert desk.hold.lines == ["太旧", "缺一天"]
