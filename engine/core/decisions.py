"""What people, the replanner and the clock decide. The first decision to arrive wins, and later ones are refused."""

import json
from itertools import product

from engine.core import ending
from engine.core.flow import MAX_REPLANS
from engine.core.scope import SKIP, unfinished
from engine.core.tries import succeed
from engine.core.turn import Turn
from engine.events import Decided, Proposed, Reminded
from engine.plan import Refused, Step
from engine.run import Hold, Run, StepRun
from skills.errors import Diagnosis

PROPOSAL_SECONDS = 86400

_ALREADY = "这件事已经处理过了。"


def keep_time(turn: Turn) -> None:
    run = turn.run
    if run.ended:
        return
    if run.deadline_at and run.deadline_at <= turn.now:
        ending.end(turn, "failed", "超过了时限", undo=run.on_failure == "undo")
    for owner in _holders(run) if run.holds else ():
        hold = owner.hold
        if hold and hold.expires_at and hold.expires_at <= turn.now:
            turn.close(owner, "expired")
            if hold.kind in ("replan", "proposal"):
                _drop_proposal(turn, owner)
            else:
                ending.end(turn, "cancelled", "一直没有人批准" if hold.kind == "approval" else "一直没有人确认")
        elif hold and hold.remind_at and hold.remind_at <= turn.now:
            hold.remind_at = None
            turn.held(owner)
            turn.notices.append(Reminded(hold))


def decided(turn: Turn, event: Decided) -> None:
    try:
        _decide(turn, event)
    except Refused as refusal:
        turn.refuse(f"{event.choice} by {_name(event.person)}", str(refusal))
    else:
        turn.audit.append((f"{event.choice} by {_name(event.person)}", "decided", event.step or event.hold or ""))


def _name(person: str | None) -> str:
    return person or "管理员"


def _holders(run: Run) -> list[Run | StepRun]:
    everyone: list[Run | StepRun] = [run, *run.at(run.index.held)]
    return [owner for owner in everyone if owner.hold]


def _decide(turn: Turn, event: Decided) -> None:
    run = turn.run
    owner = next((each for each in _holders(run) if each.hold and each.hold.id == event.hold), None)
    hold = owner.hold if owner else None
    if event.hold and not hold:
        raise Refused(_ALREADY)
    if owner and hold and hold.kind == "approval" and event.choice in ("approve", "reject"):
        _approve(turn, owner, hold, event)
        return
    if event.person != run.origin.person and not turn.rules.is_admin(event.person):
        raise Refused(f"只有发起人（{_name(run.origin.person)}）或管理员可以决定这件事。")
    if event.choice in ("approve", "reject"):
        if not owner or not hold or hold.kind not in ("caution", "proposal"):
            raise Refused("现在没有等着确认的事。")
        _confirm(turn, owner, hold, event)
    elif event.choice == "undo":
        _undo(turn, event)
    elif event.choice == "cancel" and run.ending and run.undoing and run.index.stalled:
        ending.stop_undoing(turn)
    elif event.choice in ("cancel", "give_up"):
        if run.ended or run.ending:
            raise Refused("这个任务已经结束了。" if run.ended else "这个任务正在结束。")
        for each in _holders(run):
            turn.close(each, event.choice, event.person)
        if event.choice == "cancel":
            ending.end(turn, "cancelled", f"{_name(event.person)}取消了这个任务")
        else:
            ending.end(turn, "failed", f"{_name(event.person)}放弃了这个任务", undo=True)
    else:
        _take_over(turn, event)


def _approve(turn: Turn, owner: Run | StepRun, hold: Hold, event: Decided) -> None:
    assert isinstance(owner, StepRun)
    is_requester = event.person == turn.run.origin.person
    if event.choice == "reject" and is_requester:
        turn.close(owner, "cancel", event.person)
        ending.end(turn, "cancelled", f"{_name(event.person)}撤回了申请")
        return
    # The roles may have changed since the card was posted.
    try:
        consents = turn.rules.clear(turn.run, owner).consents
    except Refused:
        consents = []
    current = next((consent for consent in consents if consent.kind == "approval"), None)
    approvers = current.approvers if current else hold.approvers
    if event.person is None or event.person not in approvers:
        reason = "不能批准自己发起的操作" if is_requester else "你没有审批权限"
        raise Refused(f"{reason}，请{'或'.join(approvers)}来处理。")
    if event.choice == "reject":
        turn.close(owner, "reject", event.person)
        ending.end(turn, "cancelled", f"{event.person}拒绝了")
    elif not current or current.digest != hold.digest:
        turn.close(owner, "lapsed")
    elif event.person in hold.approved_by:
        raise Refused(f"你已经批准过了，还差 {hold.needed - len(hold.approved_by)} 个人。")
    else:
        # Someone who is no longer an approver may be back under another name.
        hold.approved_by = [*(name for name in hold.approved_by if name in approvers), event.person]
        turn.held(owner)
        if len(hold.approved_by) >= hold.needed:
            owner.granted.append(hold.digest)
            turn.close(owner, "approve", "、".join(hold.approved_by))


def _confirm(turn: Turn, owner: Run | StepRun, hold: Hold, event: Decided) -> None:
    turn.close(owner, event.choice, event.person)
    if hold.kind == "proposal" and event.choice == "approve":
        _adopt(turn, owner, hold.proposal)
    elif hold.kind == "proposal":
        _drop_proposal(turn, owner)
    elif event.choice == "approve":
        assert isinstance(owner, StepRun)
        owner.granted.append(hold.digest)
    else:
        ending.end(turn, "cancelled", f"{_name(event.person)}决定先不发")


def _undo(turn: Turn, event: Decided) -> None:
    run = turn.run
    if run.ending and run.undoing:
        raise Refused("正在撤销。")
    if run.ended:
        stuck = [step for step in run.steps if step.undo == "failed" and not step.doubt]
        if run.undoing and not stuck and not any(map(ending.is_undoable, run.steps)):
            raise Refused("已经撤销过了。")
        for step in stuck:
            step.undo, step.failures = None, 0
            turn.touch(step)
        if not any(map(ending.is_undoable, run.steps)):
            raise Refused("这个任务没有可以撤销的操作。", "nothing_to_undo")
        turn.move_run("running", "撤销")
    turn.close(run, "undo", event.person)
    ending.end(turn, "cancelled", f"{_name(event.person)}撤销了这个任务", undo=True)


def _take_over(turn: Turn, event: Decided) -> None:
    """Retries, skips or marks as done the failed steps."""
    run = turn.run
    steps = [step for step in run.steps if step.state == "failed" and event.step in (None, step.id)]
    if run.ending or (run.ended and (run.state != "failed" or run.undoing)) or not steps:
        raise Refused("没有失败了、还能接着做的步骤。")
    if any(step.doubt for step in steps) and not event.hold and not event.step:
        raise Refused("有一步不能确定是否已经生效，请先核实，再在那张卡片上选择，或者指明是哪一步。")
    if event.params:
        _change(turn, steps, event)
    turn.close(run, event.choice, event.person)
    if run.ended:
        _reopen(turn)
    for step in steps:
        if event.choice == "done":
            succeed(turn, step, step.output, f"{_name(event.person)}确认已完成")
        elif event.choice == "skip":
            _skip(turn, step, f"{_name(event.person)}跳过了")
        else:
            _try_afresh(turn, step, f"{_name(event.person)}要求重试")


def _skip(turn: Turn, step: StepRun, why: str) -> None:
    step.waived, step.output = True, None
    turn.move_step(step, "skipped", why)


def _try_afresh(turn: Turn, step: StepRun, why: str) -> None:
    step.doubt, step.failures, step.diagnosis, step.output = False, 0, None, None
    turn.move_step(step, "pending", why)


def _change(turn: Turn, steps: list[StepRun], event: Decided) -> None:
    if event.choice != "retry" or len(steps) > 1:
        raise Refused("改参数只能用于重试某一步，请指明是哪一步。")
    step = steps[0]
    expressions = {name: text for name, text in step.plan.expressions.items() if name not in event.params}
    plan = step.plan.model_copy(update={"params": step.plan.params | event.params, "expressions": expressions})
    turn.rules.check_change(turn.run, plan)
    step.plan, step.pinned = plan, None
    _void_standing_approvals(turn)


def _void_standing_approvals(turn: Turn) -> None:
    """They were given for the schedule's own plan. After a change to any step, a send may carry other data."""
    turn.run.origin = turn.run.origin.model_copy(update={"approved": ()})
    turn.run_changed = True


def _reopen(turn: Turn) -> None:
    run = turn.run
    turn.move_run("running", "重试")
    run.reason, run.ended_at = "", None
    for step in run.steps:
        if step.state == "cancelled":
            turn.move_step(step, "failed" if step.doubt else "pending" if step.children is None else "executing")


def proposed(turn: Turn, event: Proposed) -> None:
    run = turn.run
    owner = next((each for each in _holders(run) if each.hold and each.hold.id == event.hold), None)
    if not owner or not owner.hold or owner.hold.kind != "replan":
        turn.refuse(f"replan {event.hold}", _ALREADY)
        return
    concerned = owner.hold.steps
    run.opinion = event.opinion
    turn.close(owner, "settled")
    if not event.steps:
        _drop_proposal(turn, owner)
        return
    try:
        steps, news = turn.rules.review(run, event.steps, _replaced(run, owner))
    except Refused as refusal:
        turn.refuse(f"replan {event.hold}", str(refusal))
        run.opinion = f"大模型给的办法不能用：{refusal}"
        _drop_proposal(turn, owner)
        return
    if news:
        turn.ask(owner, "proposal", concerned, lines=news, proposal=steps, expires_at=turn.now + PROPOSAL_SECONDS)
    else:
        _adopt(turn, owner, steps)


def _replaced(run: Run, owner: Run | StepRun) -> list[StepRun]:
    return unfinished(run) if owner is run else []


def _drop_proposal(turn: Turn, owner: Run | StepRun) -> None:
    if isinstance(owner, StepRun):
        turn.fail(owner, Diagnosis(code="no_plan", message="没能定下接下来怎么做。"))
    turn.run.replans = MAX_REPLANS


def _adopt(turn: Turn, owner: Run | StepRun, steps: list[Step]) -> None:
    _void_standing_approvals(turn)
    # Not by what is left to do, which may have changed while the proposal waited. New steps have new ids.
    if steps[0].id in turn.run.by_id:
        _mend(turn, steps)
        return
    replaced = _replaced(turn.run, owner)
    for old in replaced:
        old.waived = True
        turn.move_step(old, "skipped", "换成了新的计划")
    keys: dict[str, str] = {}
    # Unchanged steps choose first, so that a new step of the same skill cannot take their keys.
    for is_exact, plan in product((True, False), steps):
        alike = (old for old in replaced if old.plan.skill == plan.skill and plan.id not in keys)
        if twin := next((old for old in alike if not is_exact or old.plan.params == plan.params), None):
            replaced.remove(twin)
            keys[plan.id] = twin.key
    parent = owner.id if isinstance(owner, StepRun) else None
    added = [turn.add(plan, keys.get(plan.id), parent=parent).id for plan in steps]
    if isinstance(owner, StepRun):
        owner.children = added
        turn.touch(owner)


def _mend(turn: Turn, plans: list[Step]) -> None:
    for plan in plans:
        step = turn.run.by_id[plan.id]
        if plan.skill == SKIP:
            _skip(turn, step, "新的计划不做这一步")
        else:
            changes = {name: value for name, value in plan.params.items() if value != step.plan.params.get(name)}
            step.plan, step.pinned = plan, None
            _try_afresh(turn, step, f"按新的计划重试 {json.dumps(changes, ensure_ascii=False)}")
