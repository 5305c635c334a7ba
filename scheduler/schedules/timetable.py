"""Makes and changes schedules. Each method belongs in a unit of work, and may raise `Refused`."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any

import sqlalchemy as sa

from engine import journal
from engine.clearance import Pin
from engine.engine import Engine
from engine.events import Outcome, Superseded
from engine.plan import Origin, Plan, Refused, Step
from engine.run import Action, Run, StepRun
from engine.store import Tx
from scheduler import tables
from scheduler.schedules.calls import limits_of, reads_of, risks_of, spelled_out
from scheduler.schedules.schedule import LISTED, Job, Schedule, State, load, save, schedules_where
from scheduler.schedules.timing import Almanac, Stretch
from skills.addresses import is_direct
from skills.builtin.signatures import SCHEDULE_APPROVE
from skills.values import Receipt

MAX_PER_PERSON = 200
SHOWN_SKIPS = 3
CLOCK_FAULT_SECONDS = 3 * 3600

_rows = tables.schedules


class Timetable:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        workspace = engine.access.workspace
        self.almanac = Almanac(workspace)
        basis = f"{workspace.timezone} {workspace.calendar} {version('holidays')}"
        self._basis = hashlib.sha256(basis.encode()).hexdigest()[:12]
        self.wake: Callable[[float], None] = lambda _: None
        """Asks the timer for a call no later than that."""
        self.on_changed: Callable[[Tx, Schedule], None] = lambda *_: None
        engine.gate.read_period = self.almanac.period
        engine.pinners[SCHEDULE_APPROVE.name] = self._pin
        engine.local_skills[SCHEDULE_APPROVE.name] = self._approve

    def save(self, tx: Tx, schedule: Schedule) -> None:
        if schedule.state == "active" and schedule.next_at is None and schedule.due_at is None:
            schedule.state = "ended"
        save(tx, schedule, self._basis)
        if at := schedule.wake_at:
            tx.after(partial(self.wake, at))

    def recount(self, tx: Tx) -> None:
        """After a change of time zone or calendar."""
        for schedule in schedules_where(tx.sql, _rows.c.state == "active", _rows.c.basis != self._basis):
            self._count_from(schedule, schedule.since)
            self.save(tx, schedule)

    def follow_clock(self, tx: Tx) -> None:
        """A clock that ran far ahead and was put right must not silence a schedule until that day comes."""
        for schedule in schedules_where(tx.sql, _rows.c.since > tx.now + CLOCK_FAULT_SECONDS):
            passed_over = sa.delete(tables.firings).filter_by(schedule=schedule.id, state="skipped")
            tx.sql.execute(passed_over.where(tables.firings.c.due_at > tx.now))
            self._count_from(schedule, tx.now)
            self.save(tx, schedule)

    def _count_from(self, schedule: Schedule, since: float) -> None:
        schedule.since, schedule.next_at = since, next(self.almanac.fires(schedule.timing, since), None)

    def owner_now(self, job: Job) -> Origin:
        """Raises `Refused` if the bot would no longer work for them there."""
        workspace, owner = self._engine.access.workspace, job.owner
        if owner.chat and not is_direct(owner.chat) and workspace.group_of(owner.chat) is None:
            raise Refused("设它的那个群已经不再启用。", "forbidden")
        person = workspace.person_of(owner.account) if owner.account else owner.person
        if person is None and owner.person == owner.account:
            return owner  # The admin token, or a member of the group who never was a contact.
        if person not in workspace.contacts:
            raise Refused(f"{owner.person}已经不在联系人里了。", "forbidden")
        return owner.model_copy(update={"person": person})

    def is_approved(self, schedule: Schedule) -> bool:
        """As its addresses, skills and workflows are now."""
        return {*risks_of(self._engine.gate, schedule.job.steps).digests} <= {*schedule.approved}

    def _check(self, tx: Tx, job: Job) -> None:
        gate = self._engine.gate
        first = next(self.almanac.fires(job.timing, tx.now), None)
        if first is None:
            raise Refused(f"{job.timing.spelled()} 已经过了，以后不会再到这个时间。")
        gate.admit(Plan(steps=job.steps), self.owner_now(job).model_copy(update={"due_at": first}))
        if job.wait_minutes and not reads_of(gate, job.steps):
            raise Refused("这件事不取数据，没有什么可以等的。")

    def add(self, tx: Tx, job: Job, file: str | None = None, reserved: int = 0) -> Schedule:
        """`reserved` is the number of a row that has been set aside for it."""
        self._check(tx, job)
        person = job.owner.person
        if person and not file:
            own = sa.select(sa.func.count()).where(_rows.c.owner == person, _rows.c.state.in_(LISTED))
            if (tx.sql.scalar(own) or 0) >= MAX_PER_PERSON:
                raise Refused(f"每个人最多设 {MAX_PER_PERSON} 个定时任务，请先删掉一些不用的。", "too_large")
        schedule = Schedule(id=reserved, state="approving", job=job, file=file, since=tx.now)
        self._put(tx, schedule, job, person, "made")
        return schedule

    def change(self, tx: Tx, schedule: Schedule, job: Job, person: str | None) -> None:
        """A change that needs approval leaves the schedule as it is until then."""
        self._check(tx, job)
        schedule.remember(person)
        self._put(tx, schedule, job, person, "changed")
        self.on_changed(tx, schedule)

    def _put(self, tx: Tx, schedule: Schedule, job: Job, person: str | None, event: str) -> None:
        gate, old = self._engine.gate, schedule.job
        risks = risks_of(gate, job.steps)
        is_covered = (job.timing, job.steps, job.owner) == (old.timing, old.steps, old.owner)
        must_ask = bool(risks.digests) and not (is_covered and {*risks.digests} <= {*schedule.approved})
        if must_ask and len(gate.access.approvers(job.owner, limits_of(gate, job.steps))) < risks.approvals:
            raise Refused(
                f"这件事需要发起人以外的 {risks.approvals} 位审批人批准，但现在没有这么多合适的审批人，所以没有设上。"
                '请管理员在 zhaoban.toml 里给联系人加上 role = "approver"。',
                "no_approver",
            )
        self._withdraw(tx, schedule, "定时任务改过了，这次申请作废")
        if must_ask:
            schedule.proposal = job
        else:
            self._adopt(tx, schedule, job, risks.digests)
        self.save(tx, schedule)
        journal.record(tx, person, f"schedule.{event}", schedule.cause, job.timing.spelled())
        if must_ask:
            step = Step(id="approve", skill=SCHEDULE_APPROVE.name, params={"schedule": str(schedule.id)})

            def note(run: Run) -> None:
                schedule.approval_run = run.id
                self.save(tx, schedule)

            self._engine.submit(tx, Plan(steps=[step], on_failure="stop"), job.owner, note)

    def _adopt(self, tx: Tx, schedule: Schedule, job: Job, approved: list[str]) -> None:
        is_retimed = job.timing != schedule.job.timing or schedule.state != "active"
        # An approval that comes after the one time that it was for still lets it run.
        since = schedule.since if job.timing.once else tx.now
        schedule.job, schedule.approved = job, tuple(approved)
        schedule.state = "paused" if schedule.state == "paused" else "active"
        if is_retimed:
            self._count_from(schedule, since)

    def _withdraw(self, tx: Tx, schedule: Schedule, why: str) -> None:
        asking, schedule.proposal, schedule.approval_run = schedule.approval_run, None, None
        if asking:
            self.save(tx, schedule)
            self._engine.tell(tx, asking, [Superseded(why)])

    def set_state(self, tx: Tx, schedule: Schedule, state: State, person: str | None) -> None:
        """Pauses, resumes or deletes it. Nothing is made up for the time that it was not active."""
        if schedule.state == "approving" and state != "deleted":
            raise Refused(f"{schedule.name} 还在等批准。", "conflict")
        if state == "paused" and schedule.state in ("ended", "deleted"):
            raise Refused(f"{schedule.name} 已经不在了，不用暂停。", "conflict")
        schedule.remember(person)
        if state == "active":
            if schedule.file and not schedule.job.source:
                raise Refused(f"schedules/{schedule.file} 已经不在了，把它放回去就会恢复。", "conflict")
            self._check(tx, schedule.job)
            if not self.is_approved(schedule):
                schedule.state = "approving"
                self._put(tx, schedule, schedule.job, person, "active")
                return
            if schedule.state != "active" or schedule.skips:
                schedule.skips = schedule.skips if schedule.state in ("paused", "deleted") else ()
                self._count_from(schedule, tx.now)
        else:
            self._drop_waiting(tx, schedule, "暂停了" if state == "paused" else "删除了")
        if state == "deleted":
            self._withdraw(tx, schedule, "定时任务已经删除")
        schedule.state = state
        self.save(tx, schedule)
        journal.record(tx, person, f"schedule.{state}", schedule.cause)
        self.on_changed(tx, schedule)

    def follow_rules(self, tx: Tx, gone: Mapping[str, str | None], person: str | None) -> None:
        """A spoken rule's query takes the rule's new name, or goes with it: it would else seem to keep watch."""
        for schedule in schedules_where(tx.sql, _rows.c.state.in_(LISTED), _rows.c.body.contains('"rule":')):
            if (rule := schedule.job.rule) is None or rule not in gone:
                continue
            if name := gone[rule]:
                schedule.rename_rule(name)
                self.save(tx, schedule)
                continue
            self.set_state(tx, schedule, "deleted", person)
            if person is None:  # Its file may have been moved by mistake, and putting that back is not enough.
                way_back = f"要恢复：zhaoban schedules resume {schedule.id}"
                self._engine.alert(tx, f"「{rule}」删除了，{schedule.name} 不再盯着数据。{way_back}")

    def _drop_waiting(self, tx: Tx, schedule: Schedule, note: str) -> None:
        waiting = sa.update(tables.firings).filter_by(schedule=schedule.id, state="waiting")
        tx.sql.execute(waiting.values(state="skipped", note=note))
        schedule.due_at = schedule.probe = schedule.behind_since = None

    def skip(self, tx: Tx, schedule: Schedule, stretches: list[Stretch], person: str | None) -> list[float]:
        """Leaves out the firings in these stretches, and gives the first few of them."""
        if schedule.state != "active":
            why = "还在等批准" if schedule.state == "approving" else "现在是停着的"
            raise Refused(f"{schedule.name} {why}，没有跳过。等它生效了请再说一次。", "conflict")
        waiting = [at for at in [schedule.due_at] if at and any(start <= at < end for start, end in stretches)]
        skipped = waiting + [
            at
            for start, end in sorted(stretches)
            for at in islice(self.almanac.fires(schedule.timing, max(start - 1, schedule.since)), SHOWN_SKIPS + 1)
            if start <= at < end
        ]
        schedule.remember(person)
        schedule.skips = tuple(dict.fromkeys(each for each in (*schedule.skips, *stretches) if each[1] > tx.now))
        if waiting:
            self._drop_waiting(tx, schedule, "说好了这次不办")
        self._count_from(schedule, schedule.since)
        self.save(tx, schedule)
        journal.record(tx, person, "schedule.changed", schedule.cause, "跳过几次")
        return skipped

    def undo(self, tx: Tx, schedule: Schedule, person: str | None) -> None:
        """Takes back the last change, if this person made it."""
        before = schedule.before
        if before is None or before.person != person:
            raise Refused(f"{schedule.name} 没有你可以撤销的改动。", "nothing")
        if before.job != schedule.job or schedule.proposal:
            if schedule.job.rule:
                raise Refused(f"规则的改动不能撤销，请直接改回去，比如“把{schedule.name} 改成30%”。", "conflict")
            self.change(tx, schedule, before.job, person)
        elif before.state != schedule.state:
            state: State = before.state if before.state in ("paused", "deleted") else "active"
            if state == "paused" and schedule.state == "deleted":
                self.set_state(tx, schedule, "active", person)
            self.set_state(tx, schedule, state, person)
        else:
            journal.record(tx, person, "schedule.changed", schedule.cause, "撤销")
        if schedule.skips != before.skips:
            schedule.skips = before.skips
            self._count_from(schedule, tx.now)
        schedule.before = None
        self.save(tx, schedule)

    def _proposed(self, run: Run, params: dict[str, Any]) -> tuple[Schedule, Job]:
        number = str(params["schedule"])
        schedule = load(self._engine.store.tx.sql, int(number) if number.isdecimal() and len(number) < 19 else 0)
        if schedule.proposal is None or schedule.approval_run not in (None, run.id):
            raise Refused(f"{schedule.name} 没有等着批准的内容。", "nothing")
        return schedule, schedule.proposal

    def _pin(self, run: Run, params: dict[str, Any], _: Any) -> Pin:
        (_, job), gate = self._proposed(run, params), self._engine.gate
        risks = risks_of(gate, job.steps)
        lines = [f"时间：{job.timing.spelled()}", f"要办的事：{spelled_out(gate, job.steps)}", *risks.lines]
        lines.append("批准后，到时间就照这些内容办，不再逐次审批")
        return Pin(risks.digests, lines, limits_of(gate, job.steps), risks.approvals)

    def _approve(self, tx: Tx, run: Run, step: StepRun, action: Action) -> None:
        schedule, job = self._proposed(run, step.plan.params)
        schedule.proposal = schedule.approval_run = None
        self._adopt(tx, schedule, job, step.pinned)
        self.save(tx, schedule)
        journal.record(tx, job.owner.person, "schedule.approved", schedule.cause, run.id)
        self.on_changed(tx, schedule)
        text = f"已经批准，{schedule.name} 生效了。{self.outlook(schedule)}"
        self._engine.finish(tx, Outcome(action.id, "succeeded", Receipt(text=text).model_dump(mode="json")))

    def approval_ended(self, tx: Tx, run: Run) -> None:
        """Without a yes, a new schedule is dropped and a changed one stays as it was."""
        with suppress(Refused):
            schedule, _ = self._proposed(run, run.steps[0].plan.params)
            if schedule.approval_run == run.id:
                schedule.proposal = schedule.approval_run = None
                schedule.state = "deleted" if schedule.state == "approving" else schedule.state
                self.save(tx, schedule)

    def outlook(self, schedule: Schedule) -> str:
        """Its next firings, for a reply."""
        timing = schedule.timing
        fires = self.almanac.upcoming(timing, schedule.since)
        if timing.once or not fires:
            return ""
        times = "、".join(f"{fire:%Y-%m-%d}（周{'一二三四五六日'[fire.weekday()]}）{fire:%H:%M}" for fire in fires)
        text = f"接下来{'三' if len(fires) == 3 else f' {len(fires)} '}次：{times}"
        if timing.follows_holidays and not self.almanac.calendar.knows(year := fires[-1].year):
            text += f"\n注意：还没有 {year} 年的放假调休安排，暂时只避开周末和法定节日当天。"
        return text
