"""Starts the steps that are due, and works out the state of the run from its steps."""

from itertools import accumulate

from pydantic_core import to_json

from engine.core import ending
from engine.core.scope import is_mendable, stays_in_place, unfinished
from engine.core.tries import succeed
from engine.core.turn import MAX_EXPANDED_STEPS, Clearance, Turn
from engine.events import Ended
from engine.plan import Ref, Refused
from engine.run import Run, StepRun
from engine.states import DONE
from skills.errors import Diagnosis

MAX_REPLANS = 2
REPLAN_SECONDS = 90
MAX_GATHERED_BYTES = 10_000_000

# Answers rather than faults: neither another plan nor a takeover would change them.
_REFUSALS = ("forbidden", "no_approver", "nothing", "private_address")


def settle(turn: Turn) -> None:
    run = turn.run
    if not run.ending:
        _sweep(turn)
        _escalate(turn)
    if run.ending:
        ending.wind_down(turn)
    elif not run.index.unfinished:
        turn.move_run("completed")
        run.ended_at = turn.now
        turn.notices.append(Ended())
    turn.file_changes()
    if not run.ended:
        state = "waiting" if not _is_busy(turn) and run.open_holds else "running"
        if state != run.state:
            turn.move_run("waiting" if state == "waiting" else "running")


def _sweep(turn: Turn) -> None:
    """Looks at each step that has changed or whose time has come, and at those that were waiting for it."""
    run, index = turn.run, turn.run.index
    turn.unsettled.extend(step for step in run.at(index.timed) if step.wake_at and step.wake_at <= turn.now)
    turn.unsettled.extend(run.at(index.borrowing))
    while turn.unsettled:
        step = turn.unsettled.popleft()
        index.file(step)
        if step.state not in DONE:
            _nudge(turn, step)
            continue
        for position in index.followers.get(step.id, ()):
            _nudge(turn, run.steps[position])
        if step.parent:
            _nudge(turn, run.by_id[step.parent])


def _nudge(turn: Turn, step: StepRun) -> None:
    if step.state == "pending":
        if _is_due(turn, step):
            _begin(turn, step)
    elif step.state == "executing":
        if step.children is not None and not step.hold and _are_done(turn, step.children):
            _gather(turn, step)
    elif step.wake_at and step.wake_at <= turn.now:
        if step.state == "retrying":
            turn.move_step(step, "pending")
        elif step.state == "verifying":
            turn.queue(step, "verify")


def _are_done(turn: Turn, names: list[str]) -> bool:
    """From the back, since the last to start is usually the last to finish."""
    by_id = turn.run.by_id
    return all(by_id[name].state in DONE for name in reversed(names))


def _is_due(turn: Turn, step: StepRun) -> bool:
    if step.hold or not _are_done(turn, step.plan.after):
        return False
    outside = (turn.rules.earlier(ref) for refs in step.plan.inputs.values() for ref in refs if ref.run)
    return not any(source and source.state in ("pending", "executing", "verifying", "retrying") for source in outside)


def _is_needless(turn: Turn, step: StepRun) -> bool:
    """Everything before it was skipped, or the result that it works on will never come."""
    by_id = turn.run.by_id

    def is_absent(ref: Ref) -> bool:
        return not ref.run and by_id[ref.step].output is None

    before = [by_id[earlier] for earlier in step.plan.after]
    if before and all(earlier.state == "skipped" and not earlier.waived for earlier in before):
        return True
    return any(refs and all(map(is_absent, refs)) for refs in step.plan.inputs.values())


def _begin(turn: Turn, step: StepRun) -> None:
    if step.children is not None:
        turn.move_step(step, "executing")  # Only the gathering failed, and its items are never done twice.
        return
    if _is_needless(turn, step):
        turn.move_step(step, "skipped", "它要用的前一步没有执行")
        return
    try:
        clearance = turn.rules.clear(turn.run, step)
        if len(turn.run.steps) + len(clearance.children or ()) > MAX_EXPANDED_STEPS:
            raise Refused(f"展开后超过了 {MAX_EXPANDED_STEPS} 步，请分几次来做。", "too_large")
    except Refused as refusal:
        turn.fail(step, Diagnosis(code=refusal.code, message=str(refusal)))
        return
    step.limits, step.terms, step.pinned = clearance.limits, clearance.terms, clearance.pinned
    if clearance.terms is None:
        turn.move_step(step, "skipped", "条件不成立")
    elif not _awaits_consent(turn, step, clearance):
        turn.move_step(step, "executing")
        _launch(turn, step, clearance)


def _awaits_consent(turn: Turn, step: StepRun, clearance: Clearance) -> bool:
    consent = next((each for each in clearance.consents if each.digest not in step.granted), None)
    if consent:
        turn.ask(
            step,
            consent.kind,
            [step.id],
            lines=consent.lines,
            digest=consent.digest,
            approvers=consent.approvers,
            needed=consent.needed,
            remind_at=turn.now + min(consent.seconds / 2, 7200),
            expires_at=turn.now + consent.seconds,
        )
    return consent is not None


def _launch(turn: Turn, step: StepRun, clearance: Clearance) -> None:
    if clearance.plans_the_rest:
        turn.ask(step, "replan", [step.id], expires_at=turn.now + REPLAN_SECONDS)
    elif clearance.children is not None:
        step.children = [
            turn.add(child.plan, parent=step.id, scope=child.scope, granted=child.granted, limits=step.limits).id
            for child in clearance.children
        ]
    else:
        turn.queue(step, "run")


def _gather(turn: Turn, step: StepRun) -> None:
    children = [turn.run.by_id[child] for child in step.children or ()]
    outputs = [child.output for child in children if child.state == "succeeded"]
    step.limits = sorted({*step.limits, *(limit for child in children for limit in child.limits)})
    sizes = accumulate(len(to_json(output)) for output in outputs)
    if step.plan.for_each and any(size > MAX_GATHERED_BYTES for size in sizes):
        message = f"每一项都做完了，但结果加起来超过了 {MAX_GATHERED_BYTES // 10**6} MB，没法交给后面的步骤。"
        turn.fail(step, Diagnosis(code="too_large", message=message, hint="请分几次来做，或把大的结果存成文件。"))
    else:
        succeed(turn, step, outputs if step.plan.for_each else outputs[-1] if outputs else None)


def _is_busy(turn: Turn) -> bool:
    return bool(turn.run.index.timed or turn.run.index.working)


def _escalate(turn: Turn) -> None:
    """The ladder above retries. It is climbed once nothing else can move, so that one question covers every failure."""
    run = turn.run
    failed = run.at(run.index.failed)
    ids = [step.id for step in failed]
    if run.hold and run.hold.steps != ids:
        turn.close(run, "settled")
    if not failed or run.hold:
        return
    in_doubt = any(step.doubt for step in failed)
    if run.on_failure != "ask" and not in_doubt:
        ending.end(turn, "failed", undo=run.on_failure == "undo")
    elif _is_busy(turn):
        return
    elif not in_doubt and _may_replan(turn, failed):
        run.replans += 1
        turn.ask(run, "replan", ids, expires_at=turn.now + REPLAN_SECONDS)
    elif not in_doubt and _is_plain_failure(turn, failed):
        ending.end(turn, "failed")
    else:
        turn.ask(run, "takeover", ids)


def _may_replan(turn: Turn, failed: list[StepRun]) -> bool:
    run = turn.run
    is_refusal = any(step.diagnosis and step.diagnosis.code in _REFUSALS for step in failed)
    is_alone = not any(step.hold or step.live for step in run.steps)
    if not turn.rules.can_replan or run.replans >= MAX_REPLANS or not is_alone or is_refusal:
        return False
    return all(map(is_mendable, failed)) or not stays_in_place(unfinished(run))


def _is_plain_failure(turn: Turn, failed: list[StepRun]) -> bool:
    """Nothing is half done and a retry cannot help, so someone who is waiting needs an answer rather than a choice."""
    run = turn.run
    if all(step.diagnosis and step.diagnosis.code in _REFUSALS for step in failed):
        return not any(step.has_effect and step.state == "succeeded" for step in run.steps)
    return (
        run.origin.chat is not None
        and not run.unattended
        and not any(step.diagnosis and step.diagnosis.passing for step in failed)
        and not all(_is_one_among_good_items(run, step) for step in failed)
        and not any(step.has_effect and (step.state == "succeeded" or step.hold or step.live) for step in run.steps)
    )


def _is_one_among_good_items(run: Run, step: StepRun) -> bool:
    """Skipping it would still leave a result."""
    while step.parent:
        step = run.by_id[step.parent]
        if step.plan.for_each and any(run.by_id[item].state == "succeeded" for item in step.children or ()):
            return True
    return False
