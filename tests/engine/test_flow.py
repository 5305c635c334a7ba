"""The ladder's waits, and work that must neither loop, stick nor grow faster than its plan."""

import cProfile
import pstats

import pytest

from engine import events, expressions
from engine.plan import Refused
from tests.engine.desk import PASSING, Desk
from tests.harness import step


@pytest.mark.parametrize(("unattended", "waits"), [(False, [0.2, 1, 2, 4]), (True, [0.2, 60, 240, 900])])
def test_retries_back_off_with_jitter_and_then_ask_a_person(unattended, waits):
    desk, slept = Desk(step("a", "pay"), unattended=unattended), []
    for _ in waits:
        desk.finish("a", diagnosis=PASSING)
        slept.append(desk.sleep())
    assert slept == pytest.approx(waits, rel=0.2)
    assert slept != pytest.approx(waits, rel=0.001)
    desk.finish("a", diagnosis=PASSING)
    assert (desk.hold.kind, desk.run.wake_at) == ("takeover", None)


def test_a_claim_stands_although_a_maps_keys_come_in_another_order():
    desk = Desk(step("a", "pay") | {"expressions": {"to": f"{dict.fromkeys('abcdefghij', 1)}.map(key, key)"}})
    assert desk.claim("a").state == "running"


def test_an_output_that_the_next_step_cannot_be_cleared_with_fails_that_step():
    desk = Desk(step("a", "read"), step("b", "erase", "a"))
    desk.finish("a", {"sha256": "not a hash", "name": "a/b", "size": "big"})
    assert desk.run.steps[0].state == "succeeded"
    assert desk.run.needs_person


def test_a_stalled_run_says_so_once():
    desk = Desk(step("a", "read"), step("b", "read"))
    desk.tell(*(events.Stuck(each.live.id, "no node") for each in reversed(desk.run.steps)))
    assert len(desk.seen(events.Stalled)) == 1


def test_an_undo_that_no_node_can_take_can_be_cancelled_and_asked_for_again():
    desk = Desk(step("a", "pay"))
    desk.finish("a")
    desk.tell(events.Decided("undo", "me"))
    desk.tell(events.Stuck(desk.run.steps[0].live.id, "no node"))
    assert desk.tell(events.Decided("cancel", "me")) is None
    assert (desk.run.ended, desk.run.steps[0].state) == (True, "succeeded")
    desk.tell(events.Decided("undo", "me"))
    desk.finish("a")
    assert desk.run.steps[0].state == "undone"


def test_parameters_that_could_not_be_read_back_are_refused():
    nested = {}
    for _ in range(180):
        nested = {"in": nested}
    with pytest.raises(Refused, match="嵌套"):
        Desk(step("e", "erase", what=nested))


def chain(size):
    return [step(f"s{n}", "pay", *([f"s{n - 1}"] if n else [])) for n in range(size)]


def fan_out(size):
    return [*(step(f"s{n}", "pay") for n in range(1, size)), step("join", "pay", *(f"s{n}" for n in range(1, size)))]


@pytest.mark.parametrize("shape", [chain, fan_out])
def test_ten_times_the_steps_take_ten_times_the_calls(shape):
    def calls(size):
        with cProfile.Profile() as profile:
            desk = Desk(*shape(size))
            for each in desk.run.steps:
                desk.finish(each.id)
        assert desk.run.state == "completed"
        return pstats.Stats(profile).total_calls

    assert calls(300) < 12 * calls(30)


def test_an_expression_is_handed_only_the_outputs_that_it_names():
    variables = {"item": 1, "steps": {"rate": 2, "list": object()}}
    assert expressions.evaluate("item * steps.rate", variables) == 2
    assert expressions.evaluate('steps["r" + "ate"] + steps.size()', {"steps": {"rate": 2, "list": []}}) == 4
