"""Making, listing and steering schedules by talking. Each method may raise `Refused`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from bot.cards import Option
from bot.controls import Reply
from bot.schedules.rights import HIDDEN, Rights
from engine.plan import Origin, Refused, Step
from engine.store import Tx
from nlu.dialogue.context import time_in
from nlu.dialogue.wiring import with_words
from nlu.grammar.steering import answered
from nlu.reading import Reading, Shown, Steering, Verb
from scheduler import tables
from scheduler.schedules.firing import Firing
from scheduler.schedules.matching import is_bare, matching, names_a_while, names_all, one_recipient_of_several
from scheduler.schedules.schedule import LISTED, Job, Schedule, load, schedules_where
from scheduler.schedules.timetable import SHOWN_SKIPS, Timetable
from scheduler.schedules.timing import Timing
from skills.addresses import is_direct

MAX_LISTED = 20
MAX_OFFERED = 6
MAX_LOOKED_AT = 1000

STATES = {
    "paused": "已暂停",
    "approving": "等批准",
    "orphaned": "已停，等管理员移交",
    "ended": "已结束",
    "deleted": "已删除",
}
_VERBS: dict[Verb, str] = {
    "pause": "暂停",
    "resume": "恢复",
    "delete": "删除",
    "fire": "现在执行",
    "change": "改",
    "hand": "移交",
    "skip": "跳过",
    "undo": "撤销",
}

_rows = tables.schedules


class ScheduleTalk:
    def __init__(
        self, timetable: Timetable, firing: Firing, rights: Rights, describe: Callable[[list[Step]], str]
    ) -> None:
        self._timetable = timetable
        self._almanac = timetable.almanac
        self._firing = firing
        self._rights = rights
        self._describe = describe

    def make(self, tx: Tx, origin: Origin, reading: Reading, steps: list[Step]) -> Reply:
        assert reading.standing
        steps = with_words(steps, reading.standing.periods)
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
            return Reply(f"{schedule.name}：{what}\n其中有需要审批的操作，{meanwhile}")
        lines = [f"{'已设好' if is_new else '已改好'}{schedule.name}：{what}", self._timetable.outlook(schedule)]
        if job.wait_minutes:
            hours, minutes = divmod(job.wait_minutes, 60)
            lines.append(f"数据没到会等，最多等 {f'{job.wait_minutes} 分钟' if minutes else f'{hours} 小时'}。")
        if schedule.state == "paused":
            lines[1] = f"它现在是暂停的，要继续请说“恢复{schedule.name}”。"
        lines += [note, reading.text, f"不要了可以说“删除{schedule.name}”。" if is_new else ""]
        return Reply("\n".join(filter(None, lines)))

    def _keep(self, tx: Tx, origin: Origin, job: Job, key: str) -> tuple[Schedule, bool, str]:
        """Changes the one that this talk has made, if there is one. Gives whether it is new, and a note."""
        schedule, note = self.at_hand(tx.sql, origin, key), ""
        if schedule is None:
            self.twin_check(tx, origin, job)
            return self._timetable.add(tx, job), True, note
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

    def twin_check(self, tx: Tx, origin: Origin, job: Job) -> None:
        """Asked for twice, it is not made twice."""
        for twin in self._own(tx.sql, origin):
            if _is_same(twin.proposal or twin.job, job):
                state = f"（{STATES[twin.state]}）" if twin.state != "active" else ""
                raise Refused(f"已经有一样的了：{twin.name}{state}，没有再设一个。")

    def watch(self, tx: Tx, origin: Origin, job: Job, key: str) -> Reply:
        schedule, is_new, note = self._keep(tx, origin, job, key)
        lines = [f"{'已设好' if is_new else '已改好'}{schedule.name}：{job.description}。"]
        if schedule.state == "active":
            lines.append(f"{schedule.job.timing.spelled()} 看一次，只看已经过完的日子。")
        lines.append(f"要调整可以直接说，不要了就说“删除{schedule.name}”。" if is_new else note)
        return Reply("\n".join(lines).strip())

    def _own(self, sql: sa.Connection, origin: Origin) -> list[Schedule]:
        owners = _rows.c.owner.in_([origin.person, origin.account])
        return list(schedules_where(sql, owners, _rows.c.state.in_(LISTED)))

    def _known(self, sql: sa.Connection, origin: Origin) -> list[Schedule]:
        """Their own, then the others that are theirs to know of here."""
        own, chat = self._own(sql, origin), origin.chat or ""
        others = schedules_where(sql, _rows.c.state.in_(LISTED), limit=MAX_LOOKED_AT)
        return own + [
            each
            for each in others
            if not self._rights.owns(origin, each)
            if (self._rights.may_change(origin, each) if is_direct(chat) else self._rights.is_of(chat, each))
        ]

    def at_hand(self, sql: sa.Connection, origin: Origin, key: str) -> Schedule | None:
        known = self._known(sql, origin) if key else []
        return next((each for each in known if (each.proposal or each.job).source.get("standing") == key), None)

    def _line(self, origin: Origin, schedule: Schedule) -> str:
        job = schedule.job
        notes = [STATES[schedule.state]] if schedule.state != "active" else []
        if schedule.state == "active" and schedule.next_at and not job.timing.once:
            notes.append(f"下次 {self._almanac.local(schedule.next_at):%m-%d %H:%M}")
        if schedule.due_at:
            notes.append("有一次在等着")
        elif schedule.behind_since:
            notes.append(f"{self._almanac.local(schedule.behind_since):%m-%d %H:%M} 起还没办成")
        if not self._rights.owns(origin, schedule):
            notes.append(f"{job.owner.person or '管理员'}设的")
        when = "" if job.rule else f"{job.timing.spelled()} "
        return f"{schedule.name}：{when}{self._rights.description(origin, schedule)}" + (
            f"（{'，'.join(notes)}）" if notes else ""
        )

    def listing(self, tx: Tx, origin: Origin) -> Reply:
        known, chat = self._known(tx.sql, origin), origin.chat or ""
        here = [each for each in known if is_direct(chat) or self._rights.is_of(chat, each)]
        lines = [f"· {self._line(origin, each)}" for each in here[:MAX_LISTED]]
        if len(here) > MAX_LISTED:
            lines.append(f"另外还有 {len(here) - MAX_LISTED} 个，可以在控制台里看。")
        if len(known) > len(here):
            lines.append(f"你还有 {len(known) - len(here)} 个和这个群无关，可以单聊问我。")
        if here:
            name = here[0].name
            lines.append(f"可以说“暂停{name}”“删除{name}”“现在执行{name}”或“把{name} 改到十点”。")
        text = "\n".join(lines) or "现在没有任何定时任务。比如可以说“明天下午三点提醒我开会”。"
        return Reply(text, shown=Shown(listed=_numbers(here[:MAX_LISTED])))

    def choose(self, sql: sa.Connection, origin: Origin, steering: Steering, now: float) -> list[Schedule] | Reply:
        """The schedules that are meant, or else a question."""
        known = self._known(sql, origin)
        if steering.verb == "resume":
            known = [each for each in known if each.state != "active" or each.skips] or known
        at_hand = self.at_hand(sql, origin, steering.key)
        at_hand = at_hand if at_hand and is_bare(steering.which, at_hand) else None
        found, is_sure = ([at_hand], True) if at_hand else matching(steering.which, known, self._almanac, now)
        own = [each for each in found if each is at_hand or self._rights.owns(origin, each)]
        if steering.numbers:
            found = own = [load(sql, number) for number in dict.fromkeys(steering.numbers)]
            for schedule in found:
                self._rights.check(origin, schedule)
        preface, stops = "" if found else "没找到你说的那个。", steering.verb in ("delete", "skip")
        if steering.verb == "delete" and own and all(names_a_while(steering.which, each) for each in own):
            steering, preface = replace(steering, verb="pause"), "只停几天可以说“下周的不用发了”，也可以先暂停。"
        elif stops and len(own) == 1 and (name := one_recipient_of_several(steering.which, own[0])):
            preface = f"它还发给别人。只想去掉{name}，请说“{own[0].name} 不用发给{name}了”。"
        elif (steering.numbers or (is_sure and len(own) == 1)) and not steering.is_doubtful:
            return own
        verb = _VERBS[steering.verb]
        if not known and not found:
            return Reply(f"你现在没有定时任务，没有可以{verb}的。")
        offered = (own or found or known)[:MAX_OFFERED]
        opening = f"要{verb}哪一个？" if len(offered) > 1 else f"要{verb}这一个吗？"
        if steering.verb == "skip":
            opening = f"要跳过{steering.rest}的吗？" if len(offered) == 1 else f"要跳过哪一个{steering.rest}的？"
        question = _question(steering)
        options = [Option(label=f"{verb} {each.id} 号", says=answered(question, [each.id])) for each in offered]
        if is_sure and len(own) > 1 and steering.verb not in ("change", "fire", "undo") and names_all(steering.which):
            offered, opening = own[:MAX_LISTED], f"要{verb}这 {min(len(own), MAX_LISTED)} 个吗？"
            options = [Option(label=f"全部{verb}", says=answered(question, _numbers(offered)))]
        lines = [
            preface + opening,
            *(f"· {self._line(origin, each)}" for each in offered),
        ]
        numbers = _numbers(offered)
        return Reply("\n".join(lines), options, shown=Shown(numbers, question, numbers if len(options) == 1 else ()))

    def talk_behind(self, sql: sa.Connection, origin: Origin, steering: Steering, now: float) -> dict[str, Any]:
        """The stored talk of the one schedule that is meant, if it may be taken up here."""
        chosen = self.choose(sql, origin, steering, now)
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
        chosen = self.choose(tx.sql, origin, steering, tx.now)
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
        return Reply("\n".join(answers), shown=Shown(steered=_numbers(chosen)))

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
                line = self._line(
                    origin, schedule.model_copy(update={"state": "active", "next_at": None, "behind_since": None})
                )
                return f"已{_VERBS[steering.verb]}{line}{running}\n想再用就说“恢复{name}”。"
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
        return f"{done}{self._line(origin, schedule)}\n{outlook}".strip()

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
        lines += [self._line(origin, schedule), "正在办的那一次不受影响。" * self._firing.is_running(schedule)]
        return "\n".join(lines).strip()


def _is_same(one: Job, other: Job) -> bool:
    return (one.timing, one.description, one.owner.chat) == (other.timing, other.description, other.owner.chat)


def _numbers(schedules: list[Schedule]) -> tuple[int, ...]:
    return tuple(each.id for each in schedules)


def _question(steering: Steering) -> str:
    which = "定时任务 {}"
    if steering.verb == "skip":
        return f"{which} {steering.rest}的跳过"
    if steering.verb == "hand":
        return f"把{which} 交给{steering.rest}"
    return f"把{which} {steering.rest}" if steering.verb == "change" else _VERBS[steering.verb] + which
