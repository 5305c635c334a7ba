"""What follows from one try: success, a check, a retry, or doubt.

The rule that everything here serves: a `once` step is tried again only when its last try is over and known to have
had no effect.
"""

import zlib
from dataclasses import replace
from typing import Any

from engine.core.turn import Turn
from engine.events import (
    HANDED_ON,
    NEVER_STARTED,
    Assigned,
    Claimed,
    Lost,
    Outcome,
    Outdated,
    Progressed,
    Reported,
    SettledLate,
    Stalled,
    Stuck,
    Succeeded,
)
from engine.plan import Refused
from engine.run import Action, StepRun
from engine.states import LIVE, ActionState
from skills.errors import PAGE_TIMEOUT, Diagnosis

# Seconds before each retry. The first is on the same node, and the others are elsewhere if possible.
RETRIES_ATTENDED = (0.2, 1.0, 2.0, 4.0)
RETRIES_UNATTENDED = (0.2, 60.0, 240.0, 900.0)
# Seconds before `verify` is asked again.
RECHECKS_ATTENDED = (0.5, 1.0, 3.0)
RECHECKS_UNATTENDED = (1.0, 10.0, 60.0)
# A step that loses this many nodes may be what brings them down.
MAX_LOSSES = 10

_UNEXPLAINED = Diagnosis(code="failed", message="执行出错了。")
_NOT_SEEN = Diagnosis(code="not_verified", message="对方收下了请求，但核对时没有看到结果。", passing=True)


def happened(turn: Turn, event: Assigned | Reported | Claimed | Progressed | Lost | Stuck | Outdated) -> None:
    action_id = event.outcome.action if isinstance(event, Reported) else event.action
    found = turn.run.find(action_id)
    if not found or (isinstance(event, Reported | Claimed | Progressed) and event.holder != found[1].holder):
        turn.refuse(f"action {action_id}", "这不是该节点的任务")
        return
    step, action = found
    if isinstance(event, Reported):
        _reported(turn, step, action, event.outcome)
    elif action.state not in LIVE:
        turn.refuse(f"action {action_id}", f"{type(event).__name__} 来得太晚，它已经是 {action.state}")
    elif isinstance(event, Claimed):
        _claimed(turn, step, action)
    elif isinstance(event, Progressed):
        _progressed(turn, step, action, event)
    elif isinstance(event, Lost):
        _lost(turn, step, action)
    elif action.state != "queued":
        turn.refuse(f"action {action_id}", "它已经开始执行")
    elif isinstance(event, Assigned):
        action.node, action.holder, step.stalled = event.node, event.holder, False
        turn.touch(step)
    elif isinstance(event, Outdated):
        _block(turn, step, action, "技能的版本变了")
    elif not step.stalled:
        if not turn.run.index.stalled:
            turn.notices.append(Stalled(step, event.why))
        step.stalled = True
        turn.touch(step)
        turn.run.index.file(step)


def succeed(turn: Turn, step: StepRun, output: Any, why: str = "") -> None:
    is_late = step.state == "skipped" or turn.run.ended
    if turn.move_step(step, "succeeded", why):
        step.output, step.diagnosis, step.doubt, step.failures = output, None, False, 0
        if step.has_effect:
            step.finished = turn.run.effects = turn.run.effects + 1
            turn.run_changed = True
        turn.notices.append(SettledLate(step) if is_late else Succeeded(step))


def is_claimed(step: StepRun, action: Action) -> bool:
    """Whether an effect may be under way."""
    return action.state == "running" and action.kind != "verify" and step.has_effect


def _claimed(turn: Turn, step: StepRun, action: Action) -> None:
    if action.state == "running":
        return  # The node did not get the answer. Its ledger keeps it from starting twice.
    if action.kind == "run" and not _is_still_cleared(turn, step):
        _block(turn, step, action, "排队期间设置变了")
    else:
        turn.move_action(step, action, "running", action.node or "")


def _is_still_cleared(turn: Turn, step: StepRun) -> bool:
    try:
        clearance = turn.rules.clear(turn.run, step)
    except Refused:
        return False
    if not clearance.terms or not step.terms:
        return False
    # No setting can change the parameters, but CEL may list a map's keys in another order each time.
    is_same = replace(clearance.terms, params=step.terms.params) == step.terms
    return is_same and all(each.digest in step.granted for each in clearance.consents)


def _block(turn: Turn, step: StepRun, action: Action, why: str) -> None:
    turn.move_action(step, action, "blocked", why)
    diagnosis = Diagnosis(code="blocked", message=why + "。")
    if action.kind == "run":
        turn.move_step(step, "pending", why)
    elif action.kind == "verify":
        _doubt(turn, step, diagnosis)
    else:
        step.undo, step.diagnosis = "failed", diagnosis


def _progressed(turn: Turn, step: StepRun, action: Action, event: Progressed) -> None:
    if action.state == "queued" and not step.has_effect:
        turn.move_action(step, action, "running", action.node or "")
    if (action.progress, action.parts) != (event.text, event.parts):
        action.progress, action.parts = event.text, event.parts
        turn.touch(step)


def _lost(turn: Turn, step: StepRun, action: Action) -> None:
    assert step.terms
    silence = Diagnosis(code="node_lost", message=f"{action.node} 在执行时失联了。")
    claimed = is_claimed(step, action)
    if claimed and step.terms.effect == "once":
        turn.move_action(step, action, "unknown", silence.message)
        if action.kind == "undo":
            step.undo, step.doubt, step.diagnosis = "failed", True, silence
        else:
            _uncertain(turn, step, silence)
        return
    turn.move_action(step, action, "invalidated", silence.message)
    action.diagnosis = silence
    losses = sum(each.diagnosis is not None and each.diagnosis.code == silence.code for each in step.actions)
    if action.kind == "run" and not turn.run.ending and losses % MAX_LOSSES == 0:
        turn.fail(step, Diagnosis(code="node_killer", message=f"做这一步的节点已经失联了 {losses} 次。", passing=True))
    elif not turn.run.ending or action.kind == "undo":
        turn.queue(step, action.kind)
    else:
        step.doubt |= claimed
        turn.move_step(step, "cancelled")


def _reported(turn: Turn, step: StepRun, action: Action, outcome: Outcome) -> None:
    to: ActionState = "failed" if outcome.status == "not_done" else outcome.status
    diagnosis = None if to == "succeeded" else outcome.diagnosis or _UNEXPLAINED
    if diagnosis and diagnosis.invalidated and outcome.status == "not_done":
        to = "invalidated"
    if not turn.move_action(step, action, to, diagnosis.message if diagnosis else action.node or ""):
        return
    action.diagnosis, action.seconds, action.parts, action.log = diagnosis, outcome.seconds, outcome.parts, outcome.log
    if action.kind == "verify":
        _verified(turn, step, outcome)
    elif action.kind == "undo":
        _undone(turn, step, outcome, diagnosis)
    elif action is step.last_try and (step.state == "executing" or step.doubt):
        _tried(turn, step, outcome, diagnosis)
    elif diagnosis is None and step.state not in ("succeeded", "undone"):
        _overtaken(turn, step, outcome)


def _overtaken(turn: Turn, step: StepRun, outcome: Outcome) -> None:
    """A person asked for another try, and now the silent node says that the first one worked."""
    action = step.live
    if step.state not in ("pending", "executing") or (action and is_claimed(step, action)):
        turn.notices.append(SettledLate(step))
        return
    if action:
        turn.move_action(step, action, "invalidated", "上一次其实成功了")
    turn.close(step, "settled")
    succeed(turn, step, outcome.output)


def _tried(turn: Turn, step: StepRun, outcome: Outcome, diagnosis: Diagnosis | None) -> None:
    assert step.terms
    if check := step.live:
        # Only a check that starts after the try is over can say no.
        turn.move_action(step, check, "invalidated", "节点已经报告了结果")
    is_open = not turn.run.ending and not turn.run.ended and step.state != "skipped"
    if diagnosis is None:
        if step.terms.can_verify and is_open:
            step.output = outcome.output
            _verify(turn, step)
        else:
            succeed(turn, step, outcome.output)
    elif outcome.status == "not_done" or (step.terms.effect != "once" and is_open):
        step.doubt = False
        _retry(turn, step, diagnosis)
    else:
        _uncertain(turn, step, diagnosis)


def _uncertain(turn: Turn, step: StepRun, diagnosis: Diagnosis) -> None:
    assert step.terms
    step.diagnosis = diagnosis
    if step.terms.can_verify and not turn.run.ending and not turn.run.ended and step.state != "skipped":
        _verify(turn, step)
    else:
        _doubt(turn, step, diagnosis)


def _verify(turn: Turn, step: StepRun) -> None:
    step.doubt, step.checks = True, 0
    if step.state != "verifying":
        turn.move_step(step, "verifying")
    turn.queue(step, "verify")


def _verified(turn: Turn, step: StepRun, outcome: Outcome) -> None:
    last_try = step.last_try
    assert step.terms
    assert last_try
    if outcome.status == "succeeded" and outcome.output is True:
        succeed(turn, step, step.output, "已核对")
        return
    if outcome.diagnosis and outcome.diagnosis.code == HANDED_ON:
        step.wake_at = turn.now
        return
    rechecks = RECHECKS_UNATTENDED if turn.run.unattended else RECHECKS_ATTENDED
    if step.checks < len(rechecks):
        step.wake_at = turn.now + rechecks[step.checks]
        step.checks += 1
        return
    was_accepted = last_try.state == "succeeded"
    diagnosis = _NOT_SEEN if was_accepted else step.diagnosis or _UNEXPLAINED
    # An accepted request may still take effect, and a silent node may yet wake.
    is_over = last_try.state in ("failed", "timeout")
    if outcome.status == "succeeded" and outcome.output is False and (is_over or step.terms.effect != "once"):
        step.doubt, step.output = False, None
        _retry(turn, step, diagnosis)
    else:
        _doubt(turn, step, diagnosis)


def _doubt(turn: Turn, step: StepRun, diagnosis: Diagnosis) -> None:
    step.doubt, step.diagnosis = True, diagnosis
    if step.state in ("executing", "verifying"):
        turn.move_step(step, "cancelled" if turn.run.ending else "failed", diagnosis.message)


def _retry(turn: Turn, step: StepRun, diagnosis: Diagnosis) -> None:
    step.diagnosis = diagnosis
    if turn.run.ending or turn.run.ended or step.state == "skipped":
        if step.state in ("executing", "verifying"):
            turn.move_step(step, "cancelled")
    elif (delay := _backoff(turn, step, diagnosis)) is not None:
        turn.move_step(step, "retrying", diagnosis.message)
        step.wake_at = turn.now + delay
    else:
        turn.fail(step, diagnosis)
        if turn.run.hold:
            turn.close(turn.run, "settled")  # It asked whether the effect had happened, which is now known.


def _backoff(turn: Turn, step: StepRun, diagnosis: Diagnosis) -> float | None:
    """Counts the failure, and gives the seconds to the next try if there is one."""
    if diagnosis.code in (NEVER_STARTED.code, HANDED_ON):
        return 0
    delays: tuple[float, ...] = RETRIES_UNATTENDED if turn.run.unattended else RETRIES_ATTENDED
    if diagnosis.code == PAGE_TIMEOUT and not turn.run.unattended:
        delays = delays[:1]
    step.failures += 1
    if not diagnosis.passing or step.failures > len(delays):
        return None
    jitter = zlib.crc32(step.actions[-1].id.encode()) / 2**32
    return delays[step.failures - 1] * (0.8 + 0.4 * jitter)


def _undone(turn: Turn, step: StepRun, outcome: Outcome, diagnosis: Diagnosis | None) -> None:
    assert step.terms
    step.diagnosis = diagnosis
    step.doubt = diagnosis is not None and outcome.status != "not_done" and step.terms.effect == "once"
    if diagnosis is None:
        step.undo = None
        turn.move_step(step, "undone")
    elif step.doubt or step.undo != "due" or (delay := _backoff(turn, step, diagnosis)) is None:
        step.undo = "failed"
    else:
        step.wake_at = turn.now + delay
