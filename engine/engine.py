"""The shell around the core: keeps runs, and carries out what each turn asks for.

A method that takes a `Tx` belongs in a unit of work.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, TypeVar

import structlog

from engine import core, twins
from engine.access import Access
from engine.alarms import Alarms
from engine.catalog import Catalog
from engine.clearance import INTERNAL, Clearing, Pinner
from engine.core import restoring
from engine.database import STORE_ERRORS
from engine.events import (
    Asked,
    Assigned,
    Claimed,
    Decided,
    Event,
    Notice,
    Outcome,
    Proposed,
    Reminded,
    Reported,
    Superseded,
)
from engine.gate import Gate
from engine.plan import Origin, Plan, Ref, Refused, Step
from engine.records import Records
from engine.restores import REDELIVERY_SECONDS, last_restore
from engine.run import Action, Hold, Run, StepRun, run_of
from engine.situation import Situation, situation_of
from engine.store import Store, Tx
from engine.waiters import Waiters
from skills.errors import Diagnosis
from skills.workspace import Workspace

T = TypeVar("T")

COORDINATOR = "coordinator"

log = structlog.get_logger()


class RunListener:
    """Called inside the unit of work, so what it writes commits with the change."""

    def notice(self, tx: Tx, run: Run, notice: Notice) -> None:
        """What has happened to a run."""

    def alert(self, tx: Tx, text: str) -> None:
        """For the admin."""


LocalSkill = Callable[[Tx, Run, StepRun, Action], None]
"""Starts an action in the coordinator, and sees that `Engine.finish` follows. It is called again after a restart."""


class Replanner(Protocol):
    async def replan(self, situation: Situation) -> tuple[list[Step], str]:
        """The steps that remain, which may come `after` those that are done, and an opinion for the requester."""


class Engine:
    def __init__(self, store: Store, workspace: Workspace, catalog: Catalog) -> None:
        self.store = store
        self.catalog = catalog
        self.access = Access(workspace)
        self.gate = Gate(catalog, self.access, self._earlier)
        self.records = Records()
        self.listeners: list[RunListener] = []
        self.observers: list[Callable[[core.Turn], None]] = []
        self.local_skills: dict[str, LocalSkill] = {}
        self.pinners: dict[str, Pinner] = {}
        self.is_paused = False
        """Alarms wait, while the coordinator is still finding its skills or taking up a restore."""
        self.rules = Clearing(self.gate, self._earlier, self.pinners)
        self._twins = twins.Twins(
            catalog, self.local_skills, self.pinners, lambda name: self.records.get(store.tx, name)
        )
        self._replanner: Replanner | None = None
        self._followers: defaultdict[str, set[str]] = defaultdict(set)
        self._alarms = Alarms(store, self.tell, lambda: self.is_paused)
        self._waiters = Waiters()
        self._tasks: set[asyncio.Task[None]] = set()

    def use_replanner(self, replanner: Replanner) -> None:
        self._replanner, self.rules.can_replan = replanner, True

    def load(self, tx: Tx) -> None:
        self.records.load(tx)
        self.rules.restore = last_restore(tx.sql)
        self._followers.clear()
        self._alarms.forget()
        for run in self.records.open.values():
            self._follow(run)
            self._alarms.set(tx, run)

    def resume(self, tx: Tx) -> None:
        """Takes up what the last coordinator was doing in its own memory."""
        for run in list(self.records.open.values()):
            for step in run.steps:
                if (action := step.live) and action.holder == COORDINATOR:
                    self._start_locally(tx, run, step, action)
            for hold in run.open_holds:
                if hold.kind == "replan":
                    self._ask_replanner(tx, run, hold)

    def take_up_restored(self, tx: Tx, gap: float) -> None:
        """Once, at the first start after a restore."""
        self.rules.restore = last_restore(tx.sql)
        for run in list(self.records.open.values()):
            if not run.ended:
                self._carry_out(tx, restoring.take_up(run, self.rules, tx.now, gap))

    def _is_from_backup(self, tx: Tx) -> bool:
        return self.rules.restore is not None and self.rules.restore.covers(tx.asked_at)

    def run(self, tx: Tx, run_id: str) -> Run:
        run = self.records.get(tx, run_id)
        if run is None:
            raise Refused(f"没有 {run_id} 这个任务。", "not_found")
        return run

    def _earlier(self, ref: Ref) -> StepRun | None:
        run = self.records.get(self.store.tx, ref.run or "")
        return run.by_id.get(ref.step) if run else None

    def submit(self, tx: Tx, plan: Plan, origin: Origin, on_created: Callable[[Run], None] | None = None) -> Run:
        """Raises `Refused`. `on_created` sees the run before any listener does."""
        if self._is_from_backup(tx):
            origin = origin.model_copy(update={"due_at": tx.asked_at})
        elif self.rules.restore and tx.first_sent:
            origin = origin.model_copy(update={"happened_at": tx.first_sent})
        plan = self.gate.admit(plan, origin)
        if twins.was_said(origin):
            self._make_way(tx, self._twins.among(self.records.open.values(), origin, plan.steps))
        turn = core.start(self.records.new_id(), plan, origin, self.rules, tx.now)
        self._follow(turn.run)
        if on_created:
            on_created(turn.run)
        self._carry_out(tx, turn)
        return turn.run

    def _make_way(self, tx: Tx, waiting: list[tuple[Run, bool]]) -> None:
        """Ends the twins of a new request, or else refuses it."""
        if twin := next((run for run, can_end in waiting if not can_end), None):
            if twin.hold:
                for listener in self.listeners:
                    self._notify(tx, listener, twin, Reminded(twin.hold))
            raise Refused(twins.objection(twin), "conflict")
        self._replace(tx, waiting)

    def _replace(self, tx: Tx, waiting: list[tuple[Run, bool]]) -> None:
        for run, can_end in waiting:
            if can_end:
                self.tell(tx, run.id, [Superseded(twins.REPLACED)])

    def tell(self, tx: Tx, run_id: str, events: Iterable[Event] = ()) -> str | None:
        """Gives the reason if an event was refused."""
        run = self.records.get(tx, run_id)
        if run is None:
            return f"没有 {run_id} 这个任务。"
        turn = core.advance(run, events, self.rules, tx.now)
        self._carry_out(tx, turn)
        return turn.refusal

    def tell_each(self, tx: Tx, events: Iterable[tuple[str, Event]]) -> None:
        """Takes events with the ids of their actions."""
        by_run = defaultdict(list)
        for action_id, event in events:
            by_run[run_of(action_id)].append(event)
        for run_id, alike in by_run.items():
            self.tell(tx, run_id, alike)

    def decide(self, tx: Tx, run_id: str, decision: Decided) -> Run:
        run = self.run(tx, run_id)
        if decision.choice not in ("reject", "cancel"):
            self._check_is_fresh(tx, run)
        if refusal := self.tell(tx, run_id, [decision]):
            raise Refused(refusal, "conflict")
        self._follow(run)
        return run

    def _check_is_fresh(self, tx: Tx, run: Run) -> None:
        """The original of a restored copy may have had the same answer, and acted on it."""
        if self._is_from_backup(tx):
            raise Refused("你的这个答复是照办从备份恢复之前的，这件事可能已经办过了。请核实后再答复一次。", "conflict")
        if (restore := self.rules.restore) and restore.covers(run.created_at) and restore.covers(tx.first_sent):
            why = "照办刚从备份恢复，分不清这个答复是不是平台重发的，这件事可能已经办过了。"
            raise Refused(f"{why}请先核实，过 {REDELIVERY_SECONDS // 60} 分钟再答复一次。", "conflict")

    def finish(self, tx: Tx, outcome: Outcome) -> None:
        """Ends a local skill's action."""
        self.tell(tx, run_of(outcome.action), [Reported(COORDINATOR, outcome)])

    def alert(self, tx: Tx, text: str) -> None:
        tx.after(partial(log.warning, "alert", text=text))
        for listener in self.listeners:
            listener.alert(tx, text)

    def _follow(self, run: Run) -> None:
        for step in run.at(run.index.borrowing):
            for ref in (ref for refs in step.plan.inputs.values() for ref in refs):
                if ref.run:
                    self._followers[ref.run].add(run.id)

    def _carry_out(self, tx: Tx, turn: core.Turn) -> None:
        run = turn.run
        self.records.note(turn)
        for observer in self.observers:
            observer(turn)
        self._alarms.set(tx, run)
        if turn.run_changed and (run.ended or run.needs_person):
            tx.after(partial(self._waiters.wake, run.id))
            if run.needs_person and twins.was_said(run.origin):  # Neither was waiting yet when the other was said.
                self._replace(tx, self._twins.of(run, self.records.open.values()))
        for notice in restoring.without_echoes(run, turn.notices) if self.rules.restore else turn.notices:
            for listener in self.listeners:
                self._notify(tx, listener, run, notice)
        for notice in turn.notices:
            if isinstance(notice, Asked) and notice.hold.kind == "replan":
                self._ask_replanner(tx, run, notice.hold)
        for step in turn.changed.values():
            if step.plan.skill in self.local_skills and (action := step.live) and action.holder is None:
                self.tell(tx, run.id, [Assigned(action.id, COORDINATOR, COORDINATOR), Claimed(action.id, COORDINATOR)])
                if action.state == "running":
                    self._start_locally(tx, run, step, action)
        if turn.changed and run.id in self._followers:
            for follower in self._followers.pop(run.id):
                self.tell(tx, follower)
                if not run.ended:
                    self._follow(self.run(tx, follower))

    def _notify(self, tx: Tx, listener: RunListener, run: Run, notice: Notice) -> None:
        """A listener that cannot cope with one run must not keep its results, or others', from being committed."""
        try:
            listener.notice(tx, run, notice)
        except STORE_ERRORS:
            raise
        except Exception:
            log.exception("listener_failed", run=run.id)
            self.alert(tx, f"任务 {run.id} 有一条消息没能生成，发起人可能还在等。请看：zhaoban runs show {run.id}")

    def _start_locally(self, tx: Tx, run: Run, step: StepRun, action: Action) -> None:
        try:
            self.local_skills[step.plan.skill](tx, run, step, action)
        except STORE_ERRORS:
            raise
        except Exception:
            log.exception("local_skill_failed", action=action.id)
            self.finish(tx, Outcome(action.id, "failed", diagnosis=Diagnosis(code="internal", message=INTERNAL)))

    def _ask_replanner(self, tx: Tx, run: Run, hold: Hold) -> None:
        if self._replanner is None or self.access.is_limited(run.limits):
            self.tell(tx, run.id, [Proposed(hold.id, [], "")])  # Limited data never goes to an LLM.
            return
        situation = situation_of(self.gate, run, hold)
        tx.after(partial(self._start_replanning, self._replanner, hold.id, situation))

    def _start_replanning(self, replanner: Replanner, hold_id: str, situation: Situation) -> None:
        async def replan() -> None:
            try:
                steps, opinion = await replanner.replan(situation)
            except Exception:
                log.exception("replan_failed", run=run_of(hold_id))
                steps, opinion = [], ""
            self.store.post(lambda tx: self.tell(tx, run_of(hold_id), [Proposed(hold_id, steps, opinion)]))

        task = asyncio.create_task(replan())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def look(self, run_id: str, view: Callable[[Run], T], wait: float = 0) -> T:
        """`view` of a run, once it has ended or needs a person, or else after `wait` seconds."""

        def if_settled(tx: Tx) -> list[T]:
            run = self.run(tx, run_id)
            return [view(run)] if run.ended or run.needs_person else []

        if wait > 0:
            with self._waiters.watching(run_id) as woken:
                if settled := await self.store.write(if_settled):
                    return settled[0]
                await asyncio.wait([woken], timeout=wait)
        return await self.store.write(lambda tx: view(self.run(tx, run_id)))
