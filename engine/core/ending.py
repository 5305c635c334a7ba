"""Ends a run early: stops what is running, then undoes what is done, last first."""

from typing import Literal

from engine.core.tries import is_claimed, succeed
from engine.core.turn import Turn
from engine.events import Ended, Stop
from engine.run import StepRun
from skills.errors import Diagnosis

_UNDO_STOPPED = Diagnosis(code="stopped", message="撤销被取消了。")


def end(turn: Turn, state: Literal["failed", "cancelled"], reason: str = "", *, undo: bool = False) -> None:
    run = turn.run
    run.ending, run.reason, run.undoing, run.deadline_at = state, reason, undo or run.undoing, None
    turn.run_changed = True
    turn.close(run, "lapsed")
    for step in run.steps:
        turn.close(step, "lapsed")
        _stop(turn, step)


def _stop(turn: Turn, step: StepRun) -> None:
    if step.state not in ("pending", "executing", "verifying", "retrying"):
        return
    if action := step.live:
        turn.stops.append(Stop(action))
        if is_claimed(step, action):
            return  # Only its node can say how far it got.
        turn.move_action(step, action, "invalidated", "任务已终止")
    last_try = step.last_try
    if step.state == "verifying" and last_try and last_try.state == "succeeded":
        succeed(turn, step, step.output, "没有来得及核对")
    else:
        turn.move_step(step, "cancelled")


def stop_undoing(turn: Turn) -> None:
    """Leaves in place whatever no node has started to undo. It can be undone later."""
    for step in filter(is_undoable, turn.run.steps):
        action = step.live
        if action and action.state == "running":
            continue
        if action:
            turn.move_action(step, action, "invalidated", _UNDO_STOPPED.message)
        step.undo, step.diagnosis, step.wake_at = "failed", _UNDO_STOPPED, None
        turn.touch(step)


def wind_down(turn: Turn) -> None:
    run = turn.run
    assert run.ending
    turn.file_changes()
    if run.index.working or run.index.stalled:
        return
    if run.undoing and (step := max(filter(is_undoable, run.steps), key=lambda step: step.finished, default=None)):
        if not step.wake_at or step.wake_at <= turn.now:
            step.undo = "due"
            turn.queue(step, "undo")
        return
    turn.move_run(run.ending, run.reason)
    run.ending, run.ended_at = None, turn.now
    turn.notices.append(Ended())


def is_undoable(step: StepRun) -> bool:
    return (
        step.state == "succeeded"
        and step.has_effect
        and bool(step.terms and step.terms.can_undo)
        and step.undo != "failed"
    )
