"""Which node may join, what an open breaker lets through, and where a step goes that one node cannot do."""

from types import SimpleNamespace

import pytest

from engine.breaker import PROBE_SECONDS
from engine.catalog import Catalog
from engine.dispatch import Dispatcher
from engine.events import Assigned, Claimed, Decided, Lost, Outcome, Reported
from engine.nodes import Roster
from engine.plan import Refused
from engine.protocol import Hello
from skills.contract import skill
from skills.settings import MissingVariable
from skills.workspace import Workspace
from tests.engine.desk import PASSING, Desk, pay
from tests.harness import step


@skill("wire")
def wire(ctx) -> str: ...


@wire.verify
def is_wired(ctx): ...


CATALOG = Catalog([pay.spec, wire.spec])


def join(roster, host, name="a"):
    hello = Hello(name=name, host=host, ledger="1", session=host * 32, slots=9, skills=[pay.spec, wire.spec])
    node = roster.join(SimpleNamespace(put=lambda *_, **__: None), hello, None, 0)
    roster.mark(node.id, "online", 0)
    return node


def test_a_copied_workspace_cannot_speak_for_a_node_that_is_online():
    roster = Roster(Workspace(), CATALOG)
    node = join(roster, "x")
    with pytest.raises(Refused, match="在线"):
        join(roster, "y")
    roster.mark(node.id, "lost", 0)
    assert join(roster, "y").id == node.id


def test_steps_that_always_fail_do_not_starve_a_sound_one():
    roster = Roster(Workspace(), CATALOG)
    join(roster, "x")
    dispatcher, desk = Dispatcher(CATALOG, roster), Desk(*(step(f"s{n}", "pay") for n in range(7)))
    for each in desk.run.steps:
        dispatcher.track(desk.run, each)
    for each in desk.run.steps[:-1]:
        each.failures = 1
        dispatcher.learn(Outcome(each.live.id, "not_done", diagnosis=PASSING), 0)
    probes = [[each.step.id for _, job in dispatcher.assign(n * PROBE_SECONDS) for each in job] for n in range(3)]
    assert probes == [[], ["s0"], ["s6"]]


class Office:
    """Nodes on machines of their own, of which only those in `equipped` have the secret."""

    def __init__(self, names, equipped):
        roster = Roster(Workspace(), CATALOG)
        for name in names:
            join(roster, name, name)
        self.dispatcher, self.equipped, self.now = Dispatcher(CATALOG, roster), equipped, 1.0

    def pay(self):
        """The nodes that a new step visits without any time passing."""
        self.desk = Desk(step("s", "pay"))
        return self.visits()

    def check(self):
        """The same for the check of a step whose node went silent."""
        self.desk = Desk(step("s", "wire"), settings={"specs": [wire.spec]})
        self.desk.tell(Lost(self.desk.claim("s").id))
        return self.visits()

    def visits(self):
        desk, only, names = self.desk, self.desk.run.steps[0], ""
        while only.live:
            self.dispatcher.track(desk.run, only)
            [(node, _)] = self.dispatcher.assign(self.now)
            names, action = names + node.name, only.live.id
            assert len(names) < 20
            fault = None if node.name in self.equipped else MissingVariable("KEY").diagnosis
            outcome = Outcome(action, "not_done" if fault else "succeeded", not fault, fault)
            self.dispatcher.learn(outcome, self.now)
            desk.tell(Assigned(action, node.name, node.id), Claimed(action, node.id), Reported(node.id, outcome))
            desk.tell()
        self.dispatcher.track(desk.run, only)
        return names


def test_a_node_that_lacked_a_secret_is_spared_for_a_while_and_then_gets_work_again():
    office = Office("ab", equipped="b")
    assert [office.pay() for _ in range(3)] == ["ab", "b", "b"]
    office.now, office.equipped = office.now + 60, "ab"
    assert [office.pay() for _ in range(3)] == ["a", "b", "a"]


def test_handing_a_step_on_uses_up_no_retry():
    office = Office("abcdefg", equipped="g")
    assert (office.pay(), office.desk.run.state) == ("abcdefg", "completed")


def test_a_secret_that_was_moved_is_found_at_once():
    office = Office("ab", equipped="b")
    office.pay()
    office.equipped = "a"
    assert (office.pay(), office.desk.run.state) == ("ba", "completed")


def test_what_no_node_has_goes_to_a_person_whose_retry_looks_everywhere_again():
    office = Office("abc", equipped="")
    assert (office.pay(), office.desk.run.steps[0].diagnosis.code) == ("abc", "missing_variable")
    office.equipped = "b"
    office.desk.tell(Decided("retry", "me", office.desk.hold.id))
    assert (office.visits()[-1], office.desk.run.state) == ("b", "completed")


def test_an_undo_is_handed_on_too():
    office = Office("ab", equipped="a")
    office.pay()
    office.desk.tell(Decided("undo", "me"))
    assert (office.visits(), office.desk.run.steps[0].state) == ("ba", "undone")


def test_a_check_is_handed_on_at_once_and_uses_up_no_recheck():
    office = Office("abcdefg", equipped="g")
    assert (office.check(), office.desk.run.state) == ("abcdefg", "completed")


def test_a_check_that_no_node_can_make_goes_to_a_person_and_the_step_is_not_tried_again():
    office = Office("abc", equipped="")
    rounds, desk = [office.check()], office.desk
    while not desk.run.open_holds:
        desk.sleep()
        rounds.append(office.visits())
        assert len(rounds) < 20
    (only,) = desk.run.steps
    assert ["".join(sorted(each)) for each in rounds] == ["abc"] * 4
    assert (only.doubt, [each.kind for each in only.actions].count("run")) == (True, 1)
