"""What a restore does to runs, on the pure core."""

from types import SimpleNamespace

import pytest

from bot.rules.folders import Folder
from engine import core, events
from engine.core import restoring
from engine.plan import Origin, Plan
from engine.restores import Restore
from tests.engine.desk import Desk, rules
from tests.harness import step

DAY = 86400


def restore(desk, gap=100):
    desk.now += gap
    desk.rules.restore = Restore(desk.now - gap, desk.now)
    return restoring.take_up(desk.run, desk.rules, desk.now, gap)


def live(desk):
    return [each.id for each in desk.run.steps if each.live]


def test_one_yes_to_an_old_approval_carries_the_whole_run_through():
    desk = Desk(step("a", "erase"), step("b", "pay", "a"))
    asked = desk.hold.id
    restore(desk, gap=3 * DAY)
    desk.tell()
    assert desk.hold.id == asked
    assert desk.approve("li") is None
    desk.finish("a")
    desk.finish("b")
    assert (desk.run.state, len(desk.seen(events.Asked))) == ("completed", 1)


def test_a_refused_yes_confirms_nothing():
    desk = Desk(step("a", "erase"), step("r", "read"), step("b", "pay", "r"))
    restore(desk)
    assert desk.approve("me")
    desk.finish("r")
    assert desk.run.by_id["b"].hold.kind == "caution"


def test_reading_goes_on_and_the_first_effect_asks():
    desk = Desk(step("a", "read"), step("b", "pay", "a"), step("c", "pay", "b"))
    restore(desk)
    desk.finish("a")
    assert (desk.hold.kind, "备份" in desk.hold.lines[0], live(desk)) == ("caution", True, [])
    desk.approve("me")
    desk.finish("b")
    assert live(desk) == ["c"]


def test_many_queued_effects_are_one_question():
    desk = Desk(step("a", "pay") | {"for_each": str(list(range(12)))})
    turn = restore(desk)
    (asked,) = [each for each in restoring.without_echoes(desk.run, turn.notices) if isinstance(each, events.Asked)]
    assert live(desk) == []
    desk.tell(events.Decided("approve", "me", asked.hold.id))
    assert (len(live(desk)), desk.run.open_holds) == (12, [])


def test_an_effect_in_flight_is_in_doubt_and_done_does_not_release_the_next():
    desk = Desk(step("a", "pay"), step("b", "pay", "a"))
    desk.claim("a")
    restore(desk)
    assert (desk.hold.kind, desk.run.by_id["a"].doubt) == ("takeover", True)
    desk.tell(events.Decided("done", "me", desk.hold.id))
    assert (desk.hold.kind, live(desk)) == ("caution", [])


def test_a_ledger_that_is_older_than_reality_cannot_start_it_again():
    desk = Desk(step("a", "pay"))
    action = desk.claim("a")
    restore(desk)
    desk.tell(events.Reported("node", events.Outcome(action.id, "not_done", diagnosis=events.NEVER_STARTED)))
    assert (desk.hold.kind, live(desk)) == ("caution", [])


def test_new_actions_take_no_id_that_the_original_may_have_used():
    def paid(desk):
        desk.finish("a")
        desk.tell(events.Decided("undo", "me"))
        return {action.id for action in desk.run.steps[0].actions[1:]}

    original, restored = Desk(step("a", "pay")), Desk(step("a", "pay"))
    restore(restored)
    restored.approve("me")
    theirs, ours = paid(original), paid(restored)
    assert (len(theirs), len(ours), theirs & ours) == (1, 2, set())


def test_an_undo_does_not_go_on_by_itself():
    desk = Desk(step("a", "pay"))
    desk.finish("a")
    desk.tell(events.Decided("undo", "me"))
    assert live(desk) == ["a"]
    restore(desk)
    assert (desk.run.ended, live(desk), desk.run.by_id["a"].undo) == (True, [], "failed")


@pytest.mark.parametrize(("due_at", "state"), [(50, "waiting"), (150, "waiting"), (201, "running"), (None, "running")])
def test_a_new_run_asks_if_its_cause_predates_the_restore(due_at, state):
    clearing, gate = rules()
    clearing.restore, origin = Restore(100, 200), Origin(person="me", cause="schedule:1", due_at=due_at)
    run = core.start("r", gate.admit(Plan(steps=[step("a", "pay")]), origin), origin, clearing, 300).run
    assert run.state == state


@pytest.mark.parametrize(("taken", "asks"), [(50, True), (250, False), (None, False)])
def test_a_watched_sheet_asks_about_its_first_new_rows_after_the_restore(tmp_path, taken, asks):
    restored = Restore(100, 200)
    folder = Folder(SimpleNamespace(rules=SimpleNamespace(restore=restored)), None, None, "s", None, tmp_path)
    folder._taken = {"a.csv": f"9:{taken * 10**9}"} if taken else {}
    assert restored.covers(folder._due_at("a.csv", SimpleNamespace(modified_at=300))) == asks
