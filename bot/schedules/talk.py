"""Making and steering schedules by talking. Each method may raise `Refused`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from bot.cards import Reply
from bot.schedules.choosing import STATES, VERBS, Chooser, numbers_of
from bot.schedules.rights import HIDDEN, Rights
from engine.plan import Origin, Refused, Step
from engine.store import Tx
from nlu.dialogue.context import time_in
from nlu.dialogue.wiring import with_words
from nlu.facts import REMIND
from nlu.reading import Reading, Shown, Steering
from scheduler.schedules.firing import Firing
from scheduler.schedules.schedule import LISTED, Job, Schedule
from scheduler.schedules.timetable import SHOWN_SKIPS, Timetable
from scheduler.schedules.timing import Timing


class ScheduleTalk:
    def __init__(
        self, timetable: Timetable, firing: Firing, rights: Rights, describe: Callable[[list[Step]], str]
    ) -> None:
        self._timetable = timetable
        self._almanac = timetable.almanac
        self._firing = firing
        self._rights = rights
        self._describe = describe
        self.chooser = Chooser(timetable.almanac, rights)

    def make(self, tx: Tx, origin: Origin, reading: Reading, steps: list[Step]) -> Reply:
        assert reading.standing
        steps = with_words(steps, reading.standing.periods)
        lists = [step.params["who"] for step in steps if step.skill == REMIND]
        if absent := self._rights.out_of_reach(
            [str(name) for each in lists if isinstance(each, list) for name in each]
        ):
            raise Refused(
                f"{'、'.join(absent)}没有聊天账号，到时候提醒不到，所以没有设。可以改成提醒别人，或者发到群里。"
            )
        job = Job(
            timing=Timing.of(reading.standing.when),
            steps=steps,
            description=self._describe(with_words(reading.steps, reading.standing.periods)),
            owner=Origin(person=origin.person, account=origin.account, chat=origin.chat),
            wait_minutes=reading.standing.wait_minutes,
            source=reading.memory.context,
        )
        schedule, is_new, note = self._keep(tx, origin, job, reading.standing.key)
        job = schedule.proposal or schedule.job
        what = f"{job.timing.spelled()} {job.description}"
        if schedule.proposal:
            meanwhile = "批准以后才生效。" if schedule.state == "approving" else "批准之前还按原来的办。"
            return Reply(
                f"{schedule.name}：{what}\n其中有需要审批的操作，已经发给审批人，{meanwhile}",
                before=schedule.approval_run,
            )
        lines = [f"{'已设好' if is_new else '已改好'}{schedule.name}：{what}", self._timetable.outlook(schedule)]
        if job.wait_minutes:
            hours, minutes = divmod(job.wait_minutes, 60)
            lines.append(f"数据没到会等，最多等 {f'{job.wait_minutes} 分钟' if minutes else f'{hours} 小时'}。")
        if schedule.state == "paused":
            lines[1] = f"它现在是暂停的，要继续请说“恢复{schedule.name}”。"
        lines += [note, reading.text, f"不要了可以说“删除{schedule.name}”。" if is_new else ""]
        return Reply("\n".join(filter(None, lines)))

    def _keep(self, tx: Tx, origin: Origin, job: Job, key: str, reserved: int = 0) -> tuple[Schedule, bool, str]:
        """Changes the one that this talk has made, if there is one. Gives whether it is new, and a note."""
        schedule, note = self.chooser.at_hand(tx.sql, origin, key), ""
        if schedule is None:
            self._twin_check(tx, origin, job)
            return self._timetable.add(tx, job, reserved=reserved), True, note
        self._rights.check(origin, schedule)
        old = schedule.proposal or schedule.job
        if time_in(job.source) == time_in(old.source):
            job = job.model_copy(update={"timing": old.timing})  # Read again today, 每两周 would start anew.
        if self._rights.owns(origin, schedule):
            job = job.model_copy(update={"owner": schedule.job.owner})
        elif job.description == old.description and not job.rule:
            job = job.model_copy(update={"owner": schedule.job.owner, "steps": old.steps})
        else:
            note = f"它原来是{old.owner.person}设的，改了内容，以后就以你的名义办。"
        self._timetable.change(tx, schedule, job, origin.person)
        return schedule, False, note

    def _twin_check(self, tx: Tx, origin: Origin, job: Job) -> None:
        """Asked for twice, it is not made twice."""
        for twin in self.chooser.own(tx.sql, origin):
            if _is_same(twin.proposal or twin.job, job):
                state = f"（{STATES[twin.state]}）" if twin.state != "active" else ""
                raise Refused(f"已经有一样的了：{twin.name}{state}，没有再设一个。")

    def reserve(self, tx: Tx, origin: Origin, job: Job) -> int:
        """A number for a rule, whose file is named after it and must be in force before its query is."""
        self._twin_check(tx, origin, job)
        self._timetable.save(tx, schedule := Schedule(state="deleted", job=job, since=tx.now))
        return schedule.id

    def watch(self, tx: Tx, origin: Origin, job: Job, key: str, reserved: int) -> Reply:
        schedule, is_new, note = self._keep(tx, origin, job, key, reserved)
        lines = [f"{'已设好' if is_new else '已改好'}{schedule.name}：{job.description}。"]
        if schedule.state == "active":
            lines.append(f"{schedule.job.timing.spelled()} 看一次，只看已经过完的日子。")
        lines.append(f"要调整可以直接说，不要了就说“删除{schedule.name}”。" if is_new else note)
        return Reply("\n".join(lines).strip())

    def talk_behind(self, sql: sa.Connection, origin: Origin, steering: Steering, now: float) -> dict[str, Any]:
        """The stored talk of the one schedule that is meant, if it may be taken up here."""
        chosen = self.chooser.choose(sql, origin, steering, now)
        if isinstance(chosen, Reply) or len(chosen) > 1 or chosen[0].file:
            return {}
        (schedule,) = chosen
        self._rights.check(origin, schedule)
        if schedule.state not in LISTED:
            raise Refused(f"{schedule.name} {STATES[schedule.state]}，请重新设一个。")
        if self._rights.description(origin, schedule) == HIDDEN:
            raise Refused(f"{schedule.name} 的内容不能在这里显示，请到设它的地方改，或者单聊找我。")
        return (schedule.proposal or schedule.job).source

    def steer(self, tx: Tx, origin: Origin, steering: Steering) -> Reply:
        if steering.verb == "hand":
            heir = steering.rest if steering.rest not in ("", "我") else origin.person or ""
            steering = replace(steering, rest=self._rights.heir(origin, heir))
        chosen = self.chooser.choose(tx.sql, origin, steering, tx.now)
        if isinstance(chosen, Reply):
            return chosen
        for schedule in chosen:
            self._rights.check(origin, schedule)
        answers = []
        for schedule in chosen:
            try:
                answers.append(self._steer(tx, origin, steering, schedule))
            except Refused as refusal:
                answers.append(str(refusal))
        return Reply("\n".join(answers), shown=Shown(steered=numbers_of(chosen)), before=chosen[-1].approval_run)

    def _steer(self, tx: Tx, origin: Origin, steering: Steering, schedule: Schedule) -> str:
        timetable, person, name = self._timetable, origin.person, schedule.name
        if steering.verb in ("delete", "change", "hand"):
            schedule.check_not_in_file()
        match steering.verb:
            case "fire":
                self._firing.fire_now(tx, schedule, person)
                return f"好的，现在就把{name} 办一次，原来的安排不变。"
            case "pause" | "delete":
                timetable.set_state(tx, schedule, "paused" if steering.verb == "pause" else "deleted", person)
                running = "\n正在办的那一次不受影响。" if self._firing.is_running(schedule) else ""
                line = self.chooser.line(
                    origin, schedule.model_copy(update={"state": "active", "next_at": None, "behind_since": None})
                )
                return f"已{VERBS[steering.verb]}{line}{running}\n想再用就说“恢复{name}”。"
            case "skip":
                return self._skip(tx, origin, steering.rest, schedule)
            case "undo":
                timetable.undo(tx, schedule, person)
            case "resume":
                timetable.set_state(tx, schedule, "active", person)
            case "hand":
                timetable.change(tx, schedule, self._rights.handed(schedule.job, origin, steering.rest), person)
            case "change":
                words = steering.rest.removeprefix("改成")
                try:
                    timing = self._almanac.timing(words, tx.now)
                except ValueError:
                    raise Refused(f"{name} 只能改时间，请说完整，比如“把{name} 改成每天早上九点”。") from None
                if timing.once and not schedule.job.timing.once:
                    raise Refused(f"{name} 是重复执行的，请把时间说完整，比如“把{name} 改成每天早上九点”。")
                timetable.change(tx, schedule, schedule.job.retimed(timing, words), person)
        if schedule.proposal:
            return f"{name} 里有需要审批的操作，批准以后才生效。"
        done = {"resume": "已恢复", "hand": "已移交", "change": "已改好", "undo": "已撤销。现在是"}[steering.verb]
        outlook = timetable.outlook(schedule) if schedule.state == "active" else ""
        return f"{done}{self.chooser.line(origin, schedule)}\n{outlook}".strip()

    def _skip(self, tx: Tx, origin: Origin, days: str, schedule: Schedule) -> str:
        name, coming = schedule.name, schedule.due_at or schedule.next_at or 0
        if schedule.job.timing.once:
            raise Refused(f"{name} 只办一次，现在还在。不要了请说“删除{name}”。")
        if re.fullmatch("这一?[次回]", days) and self._firing.is_running(schedule):
            raise Refused(f"{name} 这一次已经在办了，要停请说“取消”。以后的可以说“跳过下一次”。")
        stretches = [(coming, coming + 1)] if days.endswith(("次", "回")) else self._almanac.stretches(days, tx.now)
        if not stretches:
            raise Refused(f"没听懂“{days}”是哪几天，{name} 还是照常。")
        skipped = self._timetable.skip(tx, schedule, stretches, origin.person)
        times = "、".join(f"{self._almanac.local(at):%m-%d %H:%M}" for at in skipped[:SHOWN_SKIPS])
        lines = [f"已跳过 {times}{' 等几次' * (len(skipped) > SHOWN_SKIPS)}，以后照常。要照发就说“撤销”。"]
        lines = lines if skipped else [f"{days}本来就没有要办的，其余照常。"]
        lines += [self.chooser.line(origin, schedule), "正在办的那一次不受影响。" * self._firing.is_running(schedule)]
        return "\n".join(lines).strip()


def _is_same(one: Job, other: Job) -> bool:
    return (one.timing, one.description, one.owner.chat) == (other.timing, other.description, other.owner.chat)
