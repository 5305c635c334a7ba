"""Which node may join, and what an open breaker lets through."""

from types import SimpleNamespace

import pytest

from engine.breaker import PROBE_SECONDS
from engine.catalog import Catalog
from engine.dispatch import Dispatcher
from engine.events import Outcome
from engine.nodes import Roster
from engine.plan import Refused
from engine.protocol import Hello
from skills.workspace import Workspace
from tests.engine.desk import PASSING, Desk, pay
from tests.harness import step

CATALOG = Catalog([pay.spec])


def join(roster, host):
    hello = Hello(name="a", host=host, ledger="1", session=host * 32, slots=9, skills=[pay.spec])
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
