"""Works through one job's orders. An effect starts only after a committed claim and a synced intent."""

import sqlite3
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import structlog

from engine.events import NEVER_STARTED, Outcome
from engine.protocol import Order, Progress, Report
from engine.worker.client import Client, Denied, Unreachable
from engine.worker.ledger import Ledger
from engine.worker.process import CannotStart
from engine.worker.runner import Runner
from skills.errors import Diagnosis, NotDone

JOB_SECONDS = 0.05
"""What is unstarted after this long goes back, so that it can run elsewhere."""
RECENT_OUTCOMES = 256

log = structlog.get_logger()


@dataclass
class Desk:
    """What a node's slots share."""

    ledger: Ledger
    client: Client
    session: str
    send: Callable[[Report], None]
    lock: threading.Lock = field(default_factory=threading.Lock)
    holding: set[str] = field(default_factory=set)
    running: dict[str, Progress] = field(default_factory=dict)
    stopped: set[str] = field(default_factory=set)
    recent: OrderedDict[str, Outcome] = field(default_factory=OrderedDict)
    """Outcomes that the ledger does not keep, in case their report is lost."""
    is_draining: bool = False


class Slot:
    def __init__(self, desk: Desk, runner: Runner) -> None:
        self._desk = desk
        self.runner = runner
        self._todo: deque[Order] = deque()
        self._outcomes: list[Outcome] = []
        self._lock = threading.Lock()

    def tend(self) -> None:
        """From any thread. Replaces children that are dead or out of date, unless they are at work."""
        if not self._desk.is_draining and self._lock.acquire(blocking=False):
            try:
                self.runner.warm()
            finally:
                self._lock.release()

    def perform(self, orders: list[Order]) -> None:
        with self._lock:
            self._perform(orders)
        self.tend()

    def _perform(self, orders: list[Order]) -> None:
        desk = self._desk
        with desk.lock:
            self._todo.extend(order for order in orders if order.id not in desk.holding)
            desk.holding.update(order.id for order in self._todo)
        give_back_at = time.monotonic() + JOB_SECONDS
        while self._todo and not desk.is_draining and time.monotonic() < give_back_at:
            outcome = self._outcome_of(self._todo.popleft())
            self._outcomes.append(outcome)
        self._report()

    def _report(self) -> None:
        """Sends what is done, and hands back what is not started."""
        desk, report = self._desk, Report(self._outcomes)
        self._outcomes = []
        while self._todo:
            order = self._todo.popleft()
            # An order that came again may have been started here before.
            if outcome := self._recall(order):
                report.outcomes.append(outcome)
            else:
                report.returned.append(order.id)
        if report.outcomes or report.returned:
            # Let go first: the coordinator may answer with one of these ids before `send` has returned.
            with desk.lock:
                desk.holding.difference_update(report.returned)
            desk.send(report)
            with desk.lock:
                desk.holding.difference_update(outcome.action for outcome in report.outcomes)
                desk.stopped &= desk.holding

    def _recall(self, order: Order) -> Outcome | None:
        return self._desk.recent.get(order.id) or (self._desk.ledger.recall(order.id) if order.claim else None)

    def _outcome_of(self, order: Order) -> Outcome:
        desk = self._desk
        if known := self._recall(order):
            return known
        log.debug("action_taken", action=order.id, skill=order.skill, kind=order.kind, version=order.version)
        outcome = self._try(order)
        seconds = round(outcome.seconds, 3)
        log.info("action_ended", action=order.id, skill=order.skill, state=outcome.status, seconds=seconds)
        try:
            if order.claim:
                desk.ledger.record(outcome)
                return outcome
        except sqlite3.Error:
            log.exception("ledger_write_failed", action=order.id)
        with desk.lock:
            desk.recent[order.id] = outcome
            if len(desk.recent) > RECENT_OUTCOMES:
                desk.recent.popitem(last=False)
        return outcome

    def _try(self, order: Order) -> Outcome:
        desk = self._desk

        def is_unwanted() -> bool:
            self._report()
            return order.id in desk.stopped

        try:
            self.runner.prepare(order, is_unwanted)
            brief = self._claim(order) if order.claim or order.brief else None
            if order.id in desk.stopped:
                raise Denied("stopped", 409)
            if order.claim:
                desk.ledger.intend(order.id)
        except Denied:
            return Outcome(order.id, "not_done", diagnosis=NEVER_STARTED)
        except NotDone as refusal:
            return Outcome(order.id, "not_done", diagnosis=refusal.diagnosis)
        except (CannotStart, sqlite3.Error) as error:
            log.error("cannot_start_step", action=order.id, error=str(error))
            broken = Diagnosis(
                code="node_broken", message="节点出了故障。", hint="请管理员看看它的日志。", passing=True
            )
            return Outcome(order.id, "not_done", diagnosis=broken)
        progress = Progress()

        def is_stopped() -> bool:
            if order.id not in desk.running:
                with desk.lock:
                    desk.running[order.id] = progress
                self._report()
            return order.id in desk.stopped

        try:
            return self.runner.run(order, brief, progress, is_stopped)
        finally:
            with desk.lock:
                desk.running.pop(order.id, None)

    def _claim(self, order: Order) -> Any:
        desk = self._desk
        while order.id not in desk.stopped:
            try:
                brief = desk.client.request("POST", f"/node/claims/{order.id}", desk.session, timeout=5).json()
            except Unreachable:
                if desk.is_draining:
                    break
                self._report()
                time.sleep(0.2)
            else:
                return brief if order.brief else None
        raise Denied("stopped", 409)
