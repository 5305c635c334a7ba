"""Decides what a run does next. It does no I/O and reads no clock: a run, events and the time in, a `Turn` out."""

from collections.abc import Iterable

from engine import events
from engine.core import decisions, ending, flow, restoring, tries
from engine.core.turn import Rules, Turn
from engine.plan import Origin, Plan
from engine.run import Run

__all__ = ["Rules", "Turn", "advance", "start"]


def start(run_id: str, plan: Plan, origin: Origin, rules: Rules, now: float) -> Turn:
    """A new run of a plan that has passed the gate."""
    deadline_at = now + plan.deadline if plan.deadline else None
    run = Run(run_id, origin, now, on_failure=plan.on_failure, unattended=plan.unattended, deadline_at=deadline_at)
    turn = Turn(run, rules, now)
    for step in plan.steps:
        turn.add(step, scope=plan.variables)
    turn.move_run("running")
    flow.settle(turn)
    return turn


def advance(run: Run, happened: Iterable[events.Event], rules: Rules, now: float) -> Turn:
    """Applies the events, and whatever the time has brought."""
    turn = Turn(run, rules, now)
    decisions.keep_time(turn)
    for event in happened:
        if isinstance(event, events.Decided):
            decisions.decided(turn, event)
            restoring.decided(turn, event)
        elif isinstance(event, events.Proposed):
            decisions.proposed(turn, event)
        elif isinstance(event, events.Superseded):
            if not run.ended and not run.ending:
                ending.end(turn, "cancelled", event.reason)
        else:
            tries.happened(turn, event)
    if not run.ended:
        flow.settle(turn)
    turn.file_changes()
    return turn
