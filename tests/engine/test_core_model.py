"""Drives the pure core through lost, repeated, late and reordered events, against a model of the world.

Checked throughout: an effect happens once, and every run ends in a message or a question.
"""

from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from pydantic import TypeAdapter

from engine import core, events
from engine.access import Access
from engine.catalog import Catalog
from engine.clearance import Clearing
from engine.core.scope import SKIP, stays_in_place, unfinished
from engine.events import NEVER_STARTED, Outcome
from engine.gate import Gate
from engine.plan import Origin, Plan, Step
from engine.run import DERIVED, Run, StepRun
from skills.errors import Diagnosis
from skills.signature import describe_params
from skills.spec import SkillSpec
from skills.workspace import Workspace


def spec(name, effect, risk="low", **abilities):
    params, schema = describe_params({"value": int}, {"value": 0})
    return SkillSpec(
        name=name, description=name, effect=effect, risk=risk, params=params, json_schema=schema, **abilities
    )


SPECS = {
    each.name: each
    for each in (
        spec("read", "none"),
        spec("put", "repeatable", can_undo=True),
        spec("pay", "once", can_undo=True),
        spec("book", "once", can_verify=True),
        spec("erase", "once", "high"),
    )
}
WORKSPACE = Workspace.model_validate({"contacts": {"boss": {"accounts": ["web:boss"], "role": "approver"}}})
GATE = Gate(Catalog(SPECS.values()), Access(WORKSPACE), lambda _: None)
PASSING = Diagnosis(code="flaky", message="flaky", passing=True)
RUN, STEP = TypeAdapter(Run), TypeAdapter(StepRun)


@st.composite
def plans(draw):
    steps = []
    for number in range(draw(st.integers(1, 4))):
        after = draw(st.lists(st.sampled_from([each.id for each in steps]), unique=True, max_size=2)) if steps else []
        for_each = draw(st.sampled_from([None, None, None, "[1, 2]"]))
        steps.append(Step(id=f"s{number}", skill=draw(st.sampled_from(list(SPECS))), after=after, for_each=for_each))
    return Plan(steps=steps, on_failure=draw(st.sampled_from(["ask", "ask", "stop", "undo"])))


@dataclass
class Try:
    """An order as a node has it. The node may act on it however late."""

    action: str
    kind: str
    key: str
    skill: str
    holder: str
    params: dict
    stage: str = "given"
    outcome: Outcome | None = None


class World(RuleBasedStateMachine):
    @initialize(plan=plans(), can_replan=st.booleans())
    def start(self, plan, can_replan=False):
        self.rules = Clearing(GATE, lambda _: None, {})
        self.rules.can_replan = can_replan
        self.confirmed, self.approved, self.results = False, set(), {}
        self.now = 1.0
        self.tries = []
        self.effects, self.undos = Counter(), Counter()
        self.once_keys = set()
        self.rows = {}
        self.endings = 0
        self.asked = set()
        self.commit(core.start("r", plan, Origin(person="me", chat="web:ops"), self.rules, self.now))

    def commit(self, turn):
        """Only what the turn marked as changed is stored, and the run goes on from storage."""
        if turn.run_changed:
            self.row = RUN.dump_json(turn.run, exclude=DERIVED, exclude_defaults=True)
        self.rows |= {position: STEP.dump_json(step, exclude_defaults=True) for position, step in turn.changed.items()}
        self.run = RUN.validate_json(self.row)
        for position in sorted(self.rows):
            self.run.add(STEP.validate_json(self.rows[position]))
        assert self.run == turn.run
        self.endings += sum(isinstance(notice, events.Ended) for notice in turn.notices)
        self.asked |= {notice.hold.id for notice in turn.notices if isinstance(notice, events.Asked)}
        for closed in turn.notices:
            if isinstance(closed, events.Closed) and closed.how == "approve":
                self.confirmed |= closed.hold.kind == "proposal"
                if closed.hold.kind == "approval":
                    step = self.run.by_id[closed.hold.steps[0]]
                    self.approved |= {(name, str(step.plan.params)) for name in step.children or [step.id]}
        assert not any(" 不能变成 " in why and not subject.startswith("action") for subject, _, why in turn.audit)

    def tell(self, *happened):
        self.commit(core.advance(self.run, happened, self.rules, self.now))

    def at(self, stage):
        return [each for each in self.tries if each.stage == stage]

    def assign_all(self):
        for step in self.run.steps:
            if (action := step.live) and action.holder is None:
                holder = f"node{len(self.tries)}"
                self.tries.append(Try(action.id, action.kind, step.key, step.plan.skill, holder, step.terms.params))
                self.tell(events.Assigned(action.id, holder, holder))

    def begin(self, attempt):
        attempt.stage = "running"
        if SPECS[attempt.skill].effect != "none" and attempt.kind != "verify":
            self.tell(events.Claimed(attempt.action, attempt.holder))
            if self.run.find(attempt.action)[1].state != "running":
                attempt.stage, attempt.outcome = "over", Outcome(attempt.action, "not_done", diagnosis=NEVER_STARTED)

    def end(self, attempt, how):
        attempt.stage = "over"
        if attempt.kind == "verify" and how == "ok":
            attempt.outcome = Outcome(attempt.action, "succeeded", self.effects[attempt.key] > 0)
            return
        if how in ("ok", "error after", "timeout after") and attempt.kind != "verify":
            (self.effects if attempt.kind == "run" else self.undos)[attempt.key] += 1
            if attempt.kind == "run" and attempt.skill == "erase":
                assert (self.run.find(attempt.action)[0].id, str(attempt.params)) in self.approved
            assert self.confirmed or not attempt.params or attempt.skill == "read"
            if SPECS[attempt.skill].effect == "once":
                self.once_keys.add(attempt.key)
        status = {"ok": "succeeded", "not done": "not_done", "timeout after": "timeout"}.get(how, "failed")
        attempt.outcome = Outcome(
            attempt.action, status, "out" if how == "ok" else None, None if how == "ok" else PASSING
        )

    def report(self, attempt):
        self.tell(events.Reported(attempt.holder, attempt.outcome))

    @rule()
    def dispatch(self):
        self.assign_all()

    @precondition(lambda self: self.at("given"))
    @rule(data=st.data())
    def a_node_starts(self, data):
        self.begin(data.draw(st.sampled_from(self.at("given"))))

    @precondition(lambda self: self.at("running"))
    @rule(data=st.data(), how=st.sampled_from(["ok", "ok", "not done", "error before", "error after", "timeout after"]))
    def a_try_ends(self, data, how):
        self.end(data.draw(st.sampled_from(self.at("running"))), how)

    @precondition(lambda self: self.at("over"))
    @rule(data=st.data())
    def a_report_arrives_late_or_again(self, data):
        self.report(data.draw(st.sampled_from(self.at("over"))))

    @precondition(lambda self: self.tries)
    @rule(data=st.data())
    def a_node_goes_silent(self, data):
        self.tell(events.Lost(data.draw(st.sampled_from(self.tries)).action))

    @rule(
        how=st.sampled_from(["ok", "not done", "error before", "error after", "silent"]),
        rounds=st.sampled_from([1, 2, 7]),
    )
    def the_newest_work_goes_through(self, how, rounds):
        """A short cut to deep states, which also lets checks overtake the try that they check."""
        for _ in range(rounds):
            self.round(how)

    def round(self, how):
        self.now += 5
        self.tell()
        known = len(self.tries)
        self.assign_all()
        for attempt in self.tries[known:]:
            self.begin(attempt)
            if how == "silent" and attempt.kind != "verify":
                self.tell(events.Lost(attempt.action))
                continue
            if attempt.stage == "running":
                self.end(attempt, "ok" if attempt.kind == "verify" else how)
            self.report(attempt)

    @rule(seconds=st.sampled_from([1, 5, 5, 5, 90000]))
    def time_passes(self, seconds):
        self.now += seconds
        self.tell()

    @rule(
        data=st.data(),
        choice=st.sampled_from(["approve", "approve", "reject", "cancel", "give_up", "undo", "skip", "retry"]),
    )
    def someone_decides(self, data, choice):
        """Without naming the card, a retry carries no word that the effect did not happen."""
        hold = data.draw(st.sampled_from([None, *sorted(self.asked)])) if choice != "retry" else None
        self.tell(events.Decided(choice, "boss" if choice in ("approve", "reject") else "me", hold))

    def replanning(self):
        return self.run.hold is not None and self.run.hold.kind == "replan"

    @precondition(replanning)
    @rule(change=st.sampled_from(["none", "params", "skip"]), answer=st.sampled_from([None, "approve", "reject"]))
    def the_replanner_answers(self, change, answer):
        left = unfinished(self.run)
        steps = [step.plan for step in left if step.state == "failed" or not stays_in_place(left)]
        if change != "none":
            update = {"skill": SKIP} if change == "skip" else {"params": {"value": self.run.holds}}
            steps[0] = steps[0].model_copy(update=update)
        self.tell(events.Proposed(self.run.hold.id, steps, ""))
        if answer and self.run.hold:
            self.tell(events.Decided(answer, "me", self.run.hold.id))

    @invariant()
    def a_result_is_kept(self):
        for step in self.run.steps:
            if step.id in self.results:
                assert (step.state in ("succeeded", "undone"), step.output) == (True, self.results[step.id])
            elif step.state == "succeeded":
                self.results[step.id] = step.output

    @invariant()
    def an_effect_happens_once(self):
        assert all(self.effects[key] <= 1 and self.undos[key] <= 1 for key in self.once_keys)

    @invariant()
    def what_succeeded_happened_and_what_is_risky_was_approved(self):
        for step in self.run.steps:
            if step.has_effect and step.state == "succeeded":
                assert self.effects[step.key]
            if step.plan.skill == "erase" and self.effects[step.key]:
                assert step.granted

    @invariant()
    def an_open_run_waits_for_something(self):
        run = self.run
        assert run.ended or run.open_holds or run.wake_at or any(step.live for step in run.steps)
        assert {hold.id for hold in run.open_holds} <= self.asked
        assert not run.ended or (self.endings and not run.open_holds)

    def teardown(self):
        """Once the world behaves, the run ends or asks a person, and no effect goes unmentioned."""
        if not hasattr(self, "run"):
            return
        for _ in range(40):
            self.assign_all()
            for attempt in self.at("given"):
                self.begin(attempt)
            for attempt in self.at("running"):
                self.end(attempt, "ok")
            for attempt in self.at("over"):
                self.report(attempt)
                attempt.stage = "reported"
            if self.replanning():
                self.the_replanner_answers(change="none", answer=None)
            self.now += 10
            self.tell()
            if not self.replanning() and not any(step.live or step.wake_at for step in self.run.steps):
                break
        self.an_effect_happens_once()
        assert self.run.ended or self.run.needs_person
        last_with = {step.key: step for step in self.run.steps}  # A step that replaces another takes its key.
        for step in self.run.steps:
            if step.key in self.once_keys and step is last_with[step.key]:
                assert step.state in ("succeeded", "undone") or step.doubt


TestWorld = World.TestCase
TestWorld.settings = settings(
    max_examples=400, stateful_step_count=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("skill", SPECS)
@pytest.mark.parametrize("how", ["ok", "error before", "error after", "silent"])
def test_each_kind_of_effect_under_each_lasting_fault(skill, how):
    world = World()
    world.start(plan=Plan(steps=[Step(id="s", skill=skill)]))
    for hold in world.run.open_holds:
        world.tell(events.Decided("approve", "boss", hold.id))
    for _ in range(30):
        world.round(how)
    world.teardown()
    assert world.run.state == "completed" or how != "ok"


@pytest.mark.parametrize("skill", SPECS)
@pytest.mark.parametrize("for_each", [None, "[1, 2]"], ids=["replaced", "mended in place"])
@pytest.mark.parametrize("change", ["none", "params", "skip"])
def test_each_kind_of_effect_after_each_kind_of_replan(skill, for_each, change):
    world = World()
    world.start(plan=Plan(steps=[Step(id="s", skill=skill, for_each=for_each)]), can_replan=True)

    def go_on(how):
        for hold in world.run.open_holds:
            if hold.kind == "approval":
                world.tell(events.Decided("approve", "boss", hold.id))
        world.round(how)

    for _ in range(6):
        go_on("not done")
    world.the_replanner_answers(change=change, answer="approve")
    for _ in range(3):
        go_on("ok")
    world.teardown()
    assert (world.run.state == "completed") == (change != "skip" or bool(for_each))
