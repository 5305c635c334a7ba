"""A run from before a restore may have gone on after its backup, so it has no effect until someone says to go on."""

from engine.core import ending, flow, tries
from engine.core.turn import Rules, Turn
from engine.events import Asked, Closed, Decided, Lost, Notice, Reminded
from engine.run import Hold, Run, StepRun
from skills.errors import Diagnosis

MARK = "restored:"
"""Begins the digest of the question whether to go on."""

_WHY = "从备份恢复"
_IN_FLIGHT = Diagnosis(code="restored", message="备份时这一步正在执行，不知道后来的结果。")


def asks_to_go_on(hold: Hold) -> bool:
    return hold.digest.startswith(MARK)


def take_up(run: Run, rules: Rules, now: float, gap: float) -> Turn:
    """Stops whatever would have an effect by itself. The `gap` since the backup does not count against a question."""
    turn = Turn(run, rules, now)
    turn.run_changed = True
    turn.audit.append(("run", "restored", _WHY))
    if run.on_failure == "undo":
        run.on_failure = "ask"
    for hold in run.open_holds:
        hold.expires_at = hold.expires_at and hold.expires_at + gap
        hold.remind_at = hold.remind_at and hold.remind_at + gap
    for step in run.at(run.index.held):
        turn.touch(step)
    for step in run.steps:
        if step.has_effect:
            _recall(turn, step)
    if run.undoing:
        ending.stop_undoing(turn)
    flow.settle(turn)
    return turn


def _recall(turn: Turn, step: StepRun) -> None:
    if (action := step.live) and tries.is_claimed(step, action):
        tries.happened(turn, Lost(action.id))
        if action.state == "unknown":
            step.diagnosis = _IN_FLIGHT
    if (action := step.live) and action.kind == "run":
        turn.move_action(step, action, "blocked", _WHY)
        turn.move_step(step, "pending", _WHY)


def decided(turn: Turn, event: Decided) -> None:
    """A yes to a question, or a retry of a named step, stands for the rest of the run. 已完成 suggests the opposite."""
    if turn.refusal or event.choice not in ("approve", "retry") or not (event.hold or event.step):
        return
    run = turn.run
    run.confirmed_at, turn.run_changed = turn.now, True
    answered = (each.hold for each in turn.notices if isinstance(each, Closed) and each.hold.id == event.hold)
    if any(map(asks_to_go_on, answered)):
        for step in run.steps:
            if step.hold and asks_to_go_on(step.hold):
                turn.close(step, "settled")


def without_echoes(run: Run, notices: list[Notice]) -> list[Notice]:
    """However many steps wait for that one answer, it is asked for once."""
    alike = [hold.id for hold in run.open_holds if asks_to_go_on(hold)] if run.holds > 1 and notices else []
    if len(alike) < 2:
        return notices
    echoes = set(sorted(alike, key=lambda name: (len(name), name))[1:])
    return [each for each in notices if not (isinstance(each, Asked | Reminded) and each.hold.id in echoes)]
