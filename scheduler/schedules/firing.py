"""Fires the schedules that are due. A firing and its run commit together, so each happens once."""

from typing import Any, Protocol

import sqlalchemy as sa
import structlog

from engine import causes, events, journal
from engine.database import STORE_ERRORS
from engine.engine import Engine, RunListener
from engine.plan import Origin, Plan, Refused
from engine.run import Run
from engine.store import Tx
from scheduler import tables
from scheduler.schedules.calls import reads_of
from scheduler.schedules.queries import steps_of
from scheduler.schedules.schedule import Schedule, load, schedules_where
from scheduler.schedules.timetable import Timetable
from scheduler.schedules.timing import MAX_COUNTED
from skills.builtin.signatures import SCHEDULE_APPROVE
from skills.workspace import Workspace

AT_A_TIME = 100
LATE_SECONDS = 30
PROBE_SECONDS = 60
PATIENCE_SECONDS = 300
"""How long a firing waits behind the one before, until its owner is told."""
GIVE_WAY_SECONDS = 3600
REST_SECONDS = 6 * 3600
KEPT_SECONDS = 400 * 86400

log = structlog.get_logger()

_rows, _firings = tables.schedules, tables.firings
_THIS: dict[str, Any] = {"schedule": sa.bindparam("number"), "due_at": sa.bindparam("due")}
_SETTLE = sa.update(_firings).filter_by(**_THIS)
_TRIM = sa.delete(_firings).filter_by(schedule=sa.bindparam("number")).where(_firings.c.due_at < sa.bindparam("before"))
_NEXT_WAKE = sa.select(sa.func.min(_rows.c.wake_at))


class Herald(Protocol):
    def tell(self, tx: Tx, schedule: Schedule, text: str) -> None:
        """For its owner."""

    def started(self, tx: Tx, schedule: Schedule, run: Run) -> None: ...

    def ended(self, tx: Tx, schedule: Schedule, run: Run) -> None:
        """Raises `Refused` if what it brought is of no use."""


def lateness(workspace: Workspace, run: Run) -> str:
    """A line that marks a firing as late, or nothing."""
    due_at = run.origin.due_at
    if not due_at or not run.origin.cause.startswith(causes.SCHEDULE) or run.created_at - due_at <= LATE_SECONDS:
        return ""
    return f"（这一次晚了，原定 {workspace.local_time(due_at):%m-%d %H:%M}）\n"


class Firing(RunListener):
    """It never starts a run from inside another's turn: it asks the timer to call."""

    def __init__(self, engine: Engine, timetable: Timetable, herald: Herald) -> None:
        self._engine = engine
        self._timetable = timetable
        self._almanac = timetable.almanac
        self._herald = herald
        engine.listeners.append(self)

    def tick(self, tx: Tx) -> float | None:
        """Gives the time of the next call."""
        for schedule in schedules_where(tx.sql, _rows.c.wake_at <= tx.now, limit=AT_A_TIME, by="wake_at"):
            try:
                self._advance(tx, schedule)
            except STORE_ERRORS:
                raise
            except Exception:  # One schedule must not keep the others from firing.
                log.exception("firing_failed", schedule=schedule.id)
                schedule.state, schedule.due_at = "paused", None
                self._timetable.save(tx, schedule)
                self._engine.alert(tx, f"{schedule.name} 遇到内部错误，已经暂停，请看主机的日志。")
        at: float | None = tx.sql.scalar(_NEXT_WAKE)
        return at

    def _advance(self, tx: Tx, schedule: Schedule) -> None:
        if schedule.state == "active" and schedule.next_at and schedule.next_at <= tx.now:
            self._take_due(tx, schedule)
        if not schedule.due_at or not self._is_ready(tx, schedule):
            self._timetable.save(tx, schedule)
            return
        due_at, schedule.due_at = schedule.due_at, None
        try:
            self._start(tx, schedule, due_at, is_planned=True)
        except Refused as refusal:
            self._refuse(tx, schedule, due_at, refusal)

    def _take_due(self, tx: Tx, schedule: Schedule) -> None:
        """Only the latest of those that are due is kept."""
        due, schedule.next_at = self._almanac.missed(schedule.timing, schedule.since, tx.now)
        schedule.since = max([schedule.since, *due])
        if not due or not self._log(tx, schedule, due[-1], "waiting"):
            return
        if schedule.due_at:
            why = "数据一直没到" if schedule.probe or self._previous(schedule) is None else "上一次一直没办完"
            self._settle(tx, schedule, schedule.due_at, state="skipped", note=why)
            self._complain(tx, schedule, "behind", f"{self._spelled(schedule.due_at)} 那一次跳过了：{why}。")
        if skipped := due[:-1]:
            count = f"{MAX_COUNTED} 多" if len(skipped) >= MAX_COUNTED else str(len(skipped))
            times = "、".join(map(self._spelled, skipped[:3])) + ("等" if len(skipped) > 3 else "")
            self._log(tx, schedule, skipped[0], "skipped", f"照办没有在运行，从这一次起共跳过 {count} 次")
            text = f"照办停过一阵，跳过了 {count} 次（{times}），现在只补办 {self._spelled(due[-1])} 这一次。"
            self._herald.tell(tx, schedule, text)
        schedule.due_at, schedule.probe = due[-1], None
        schedule.behind_since = schedule.behind_since or max(due[-1], tx.now - LATE_SECONDS)
        tx.sql.execute(_TRIM, {"number": schedule.id, "before": tx.now - KEPT_SECONDS})

    def _previous(self, schedule: Schedule) -> Run | None:
        return self._engine.records.open.get(schedule.run or "")

    def is_running(self, schedule: Schedule) -> bool:
        return self._previous(schedule) is not None

    def _is_ready(self, tx: Tx, schedule: Schedule) -> bool:
        assert schedule.due_at
        job = schedule.job
        if (previous := self._previous(schedule)) and not self._gives_way(tx, schedule, previous):
            schedule.look_at = tx.now + PATIENCE_SECONDS
            if previous.needs_person or tx.now - schedule.due_at >= PATIENCE_SECONDS:
                why = "还在等人处理" if previous.needs_person else "还没办完"
                text = f"上一次{why}，{self._spelled(schedule.due_at)} 这一次要等它结束再办。"
                self._complain(tx, schedule, "behind", text)
            return False
        deadline = schedule.due_at + job.wait_minutes * 60
        return tx.now >= deadline or self._has_data(tx, schedule, deadline)

    def _gives_way(self, tx: Tx, schedule: Schedule, previous: Run) -> bool:
        """Yesterday's report, which nobody has dealt with and which has done nothing, must not block today's."""
        if _has_acted(previous) or not previous.needs_person or tx.now - previous.created_at < GIVE_WAY_SECONDS:
            return False
        self._engine.tell(tx, previous.id, [events.Superseded("一直没有人处理，下一次的时间到了，这一次不再办")])
        schedule.told["card"] = previous.created_at
        return previous.ended

    def _has_data(self, tx: Tx, schedule: Schedule, deadline: float) -> bool:
        assert schedule.due_at
        probe = self._engine.records.get(tx, schedule.probe) if schedule.probe else None
        reads = reads_of(self._engine.gate, schedule.job.steps)
        if not reads or (probe and probe.state == "completed" and not cautions_of(probe)):
            return True
        schedule.look_at = deadline
        # The longer it has waited, the less often it looks.
        again_at = (
            probe
            and probe.ended_at
            and probe.ended_at + min(max(PROBE_SECONDS, (probe.ended_at - schedule.due_at) / 10), 900)
        )
        if again_at and tx.now < again_at:
            schedule.look_at = min(deadline, again_at)
            self._settle(tx, schedule, schedule.due_at, note="在等数据")
            due, until = self._spelled(schedule.due_at), self._spelled(deadline)
            if not schedule.job.record:
                self._complain(tx, schedule, "waiting", f"{due} 这一次的数据还没到，到了就办，最晚等到 {until}。")
        elif probe is None or probe.ended:
            origin = Origin(
                text=f"看看{schedule.name} 的数据到了没有", cause=f"{causes.PROBE}{schedule.id}", due_at=schedule.due_at
            )
            try:
                probe = self._engine.submit(tx, Plan(steps=reads, on_failure="stop", deadline=600), origin)
            except Refused:
                return True  # The firing itself will say why.
            schedule.probe, schedule.look_at = probe.id, tx.now if probe.ended else deadline
        return False

    def fire_now(self, tx: Tx, schedule: Schedule, person: str | None) -> Run:
        """Beside its firings. Its approval does not cover this, so a risky step asks."""
        if schedule.state in ("approving", "deleted"):
            raise Refused(
                f"{schedule.name} {'还在等批准' if schedule.state == 'approving' else '已经删除'}。", "conflict"
            )
        if self._previous(schedule) or schedule.due_at:
            raise Refused(f"{schedule.name} 上一次还没办完，等它结束再试。", "conflict")
        schedule.before = None  # Or 撤销 would take back a change that came before this.
        run = self._start(tx, schedule, tx.now, is_planned=False)
        journal.record(tx, person, "schedule.fired", schedule.cause, run.id)
        return run

    def _start(self, tx: Tx, schedule: Schedule, due_at: float, *, is_planned: bool) -> Run:
        plan = Plan(steps=steps_of(schedule.job, self._engine.catalog), unattended=is_planned)
        if is_planned and _was_just_asked(schedule, tx.now):
            plan = plan.model_copy(update={"on_failure": "stop"})
        approved = (
            schedule.approved if is_planned and schedule.approved and self._timetable.is_approved(schedule) else ()
        )
        about = {"text": schedule.job.description, "cause": schedule.cause, "due_at": due_at, "approved": approved}

        def note(run: Run) -> None:
            schedule.run, schedule.probe = run.id, None
            self._timetable.save(tx, schedule)
            started = {
                "state": "running",
                "run": run.id,
                "note": "晚了" if lateness(self._engine.access.workspace, run) else "",
            }
            if not self._settle(tx, schedule, due_at, **started):
                self._log(tx, schedule, due_at, "running", "手动执行", run.id)
            self._herald.started(tx, schedule, run)

        return self._engine.submit(tx, plan, self._timetable.owner_now(schedule.job).model_copy(update=about), note)

    def _refuse(self, tx: Tx, schedule: Schedule, due_at: float, refusal: Refused) -> None:
        self._settle(tx, schedule, due_at, state="refused", note=str(refusal))
        if refusal.code == "forbidden":
            schedule.state = "orphaned"
            journal.record(tx, None, "schedule.orphaned", schedule.cause)
            name = schedule.name
            advice = f"请说“把{name} 交给某某”或“接手{name}”；不要了就说“删除{name}”"
            if schedule.file:
                advice = f"请改 schedules/{schedule.file} 里的 owner"
            owner = schedule.job.owner.person or "管理员"
            self._engine.alert(tx, f"{owner}设的{name} 已经停了：{refusal}\n要继续，{advice}。")
        self._complain(tx, schedule, refusal.code, f"{self._spelled(due_at)} 这一次没有办：{refusal}")
        self._timetable.save(tx, schedule)

    def _complain(self, tx: Tx, schedule: Schedule, kind: str, text: str) -> None:
        if tx.now - schedule.told.get(kind, 0) >= REST_SECONDS:
            schedule.told[kind] = tx.now
            self._herald.tell(tx, schedule, text)

    def _spelled(self, at: float) -> str:
        return f"{self._almanac.local(at):%m-%d %H:%M}"

    def _log(
        self, tx: Tx, schedule: Schedule, due_at: float, state: str, note: str = "", run: str | None = None
    ) -> bool:
        """False for a firing that has happened already, on a clock that has since been put back."""
        row = {"schedule": schedule.id, "due_at": due_at, "state": state, "note": note, "run": run}
        insert = tx.insert(_firings).on_conflict_do_nothing().returning(_firings.c.schedule)
        return tx.sql.scalar(insert, row) is not None

    def _settle(self, tx: Tx, schedule: Schedule, due_at: float, **change: str) -> bool:
        return bool(tx.sql.execute(_SETTLE, {"number": schedule.id, "due": due_at, **change}).rowcount)

    def notice(self, tx: Tx, run: Run, notice: events.Notice) -> None:
        if not isinstance(notice, events.Ended):
            return
        cause = run.origin.cause
        if run.steps[0].plan.skill == SCHEDULE_APPROVE.name:
            self._timetable.approval_ended(tx, run)
        if not cause.startswith((causes.SCHEDULE, causes.PROBE)):
            return
        schedule = load(tx.sql, int(cause.partition(":")[2]))
        schedule.look_at = tx.now
        if cause == schedule.cause:
            self._conclude(tx, schedule, run)
        self._timetable.save(tx, schedule)

    def _conclude(self, tx: Tx, schedule: Schedule, run: Run) -> None:
        due_at = run.origin.due_at or 0
        fails_again = run.unattended and run.state == "failed" and _was_just_asked(schedule, run.created_at)
        if fails_again and not _has_acted(run):
            self._settle(tx, schedule, due_at, state="failed")
            return
        try:
            self._herald.ended(tx, schedule, run)
        except Refused as refusal:
            self._settle(tx, schedule, due_at, state="failed", note=str(refusal))
            if not run.unattended:
                schedule.told = {}  # Whoever asked for it is answered.
            self._complain(tx, schedule, "result", str(refusal))
        else:
            self._settle(tx, schedule, due_at, state=run.state)
            if run.state == "completed":
                schedule.behind_since, schedule.told = schedule.due_at, {}


def _has_acted(run: Run) -> bool:
    return any(step.has_effect and (step.state == "succeeded" or step.doubt) for step in run.steps)


def _was_just_asked(schedule: Schedule, at: float) -> bool:
    """Its owner left a card about a failure unanswered, and is not sent another every hour."""
    return at - schedule.told.get("card", 0) < REST_SECONDS


def cautions_of(run: Run) -> list[str]:
    outputs = (step.output for step in run.steps if isinstance(step.output, dict))
    return [str(output["caution"]) for output in outputs if output.get("caution")]
