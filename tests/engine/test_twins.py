"""A request that is said again while the first waits on a card."""

import pytest

from engine.catalog import Catalog
from engine.database import open_database
from engine.engine import Engine
from engine.events import Assigned, Claimed, Decided, Outcome, Reported
from engine.plan import Origin, Plan, Refused
from engine.store import Store
from skills.errors import Diagnosis
from tests.engine.desk import rules
from tests.harness import step

ME = Origin(person="me", account="web:me", chat="web:ops", text="再发一遍")
SEND = step("r", "read"), step("s", "send", "r")


class Office:
    def __init__(self, engine):
        self.engine = engine

    async def ask(self, *steps, origin=ME):
        return await self.engine.store.write(
            lambda tx: self.engine.submit(tx, Plan(steps=steps, unattended=True), origin)
        )

    async def finish(self, run, name, status="succeeded"):
        action = run.by_id[name].live.id
        outcome = Outcome(action, status, "done", None if status == "succeeded" else Diagnosis(code="x", message="x"))
        happened = [Assigned(action, "n", "n"), Claimed(action, "n"), Reported("n", outcome)]
        await self.engine.store.write(lambda tx: self.engine.tell(tx, run.id, happened))

    async def failed_send(self, status="not_done", origin=ME):
        run = await self.ask(*SEND, origin=origin)
        await self.finish(run, "r")
        await self.finish(run, "s", status)
        assert run.hold.kind == "takeover"
        return run


@pytest.fixture
async def office(tmp_path):
    store, (_, gate) = Store(open_database(f"sqlite:///{tmp_path / 'db'}")), rules()
    assert await store.try_open()
    engine = Engine(store, gate.access.workspace, Catalog(gate.catalog.specs.values()))
    store.caches.append(engine.records)
    yield Office(engine)
    await store.close()


async def test_the_card_of_a_failed_send_cannot_send_it_a_second_time(office):
    old = await office.failed_send()
    retry = Decided("retry", "me", old.hold.id)
    await office.ask(*SEND, origin=ME.model_copy(update={"chat": "web:@me"}))
    with pytest.raises(Refused, match="处理过了"):
        await office.engine.store.write(lambda tx: office.engine.decide(tx, old.id, retry))


async def test_nor_when_the_new_request_reuses_its_result(office):
    old = await office.failed_send()
    await office.ask(step("again", "send") | {"inputs": {"content": [{"run": old.id, "step": "r"}]}})
    assert old.state == "cancelled"


async def test_a_send_in_doubt_is_not_repeated_by_asking_again(office):
    old = await office.failed_send("timeout")
    with pytest.raises(Refused, match="核实"):
        await office.ask(*SEND)
    assert (old.state, list(office.engine.records.open)) == ("waiting", [old.id])


async def test_what_is_half_done_or_does_more_is_carried_on_from_its_card(office):
    plan = step("p", "pay"), step("e", "erase", "p"), step("q", "pay", "e", to=["b"])
    old = await office.ask(*plan)
    await office.finish(old, "p")
    for steps in (plan, [step("q", "pay", to=["b"])]):
        with pytest.raises(Refused, match="还没有办完"):
            await office.ask(*steps)
    assert old.state == "waiting"


async def test_of_two_that_come_to_wait_for_approval_one_is_left(office):
    runs = [await office.ask(step("r", "read"), step("e", "erase", "r")) for _ in range(2)]
    for run in runs:
        await office.finish(run, "r")
    assert [run.state for run in runs] == ["cancelled", "waiting"]


async def test_other_data_other_people_and_schedules_are_no_twins(office):
    old = await office.failed_send()
    await office.ask(step("r", "read", value=1), SEND[1])
    for change in ({"person": "li"}, {"cause": "schedule:1"}, {"text": ""}):
        await office.failed_send(origin=ME.model_copy(update=change))
    assert old.state == "waiting"


async def test_a_send_that_waits_for_its_next_try_gives_way_too(office):
    old = await office.ask(*SEND)
    await office.finish(old, "r")
    action = old.by_id["s"].live.id
    outcome = Outcome(action, "not_done", diagnosis=Diagnosis(code="x", message="x", passing=True))
    happened = [Assigned(action, "n", "n"), Claimed(action, "n"), Reported("n", outcome)]
    await office.engine.store.write(lambda tx: office.engine.tell(tx, old.id, happened))
    assert old.by_id["s"].state == "retrying"
    await office.ask(*SEND)
    assert old.state == "cancelled"
