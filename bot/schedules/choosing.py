"""Which schedules a person may know of in a chat, and which of them their words mean."""

from dataclasses import replace

import sqlalchemy as sa

from bot.cards import Option, Reply
from bot.schedules.rights import Rights
from engine.plan import Origin
from engine.store import Tx
from nlu.grammar.steering import answered
from nlu.reading import Shown, Steering, Verb
from scheduler import tables
from scheduler.schedules.matching import (
    is_bare,
    matching,
    names_a_while,
    names_all,
    names_one_time_of_several,
    one_recipient_of_several,
)
from scheduler.schedules.schedule import LISTED, Schedule, load, schedules_where
from scheduler.schedules.timing import Almanac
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
VERBS: dict[Verb, str] = {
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


class Chooser:
    def __init__(self, almanac: Almanac, rights: Rights) -> None:
        self._almanac = almanac
        self._rights = rights

    def own(self, sql: sa.Connection, origin: Origin) -> list[Schedule]:
        owners = _rows.c.owner.in_([origin.person, origin.account])
        return list(schedules_where(sql, owners, _rows.c.state.in_(LISTED)))

    def known(self, sql: sa.Connection, origin: Origin) -> list[Schedule]:
        """Their own, then the others that are theirs to know of here."""
        own, chat = self.own(sql, origin), origin.chat or ""
        others = schedules_where(sql, _rows.c.state.in_(LISTED), limit=MAX_LOOKED_AT)
        return own + [
            each
            for each in others
            if not self._rights.owns(origin, each)
            if (self._rights.may_change(origin, each) if is_direct(chat) else self._rights.is_of(chat, each))
        ]

    def at_hand(self, sql: sa.Connection, origin: Origin, key: str) -> Schedule | None:
        known = self.known(sql, origin) if key else []
        return next((each for each in known if (each.proposal or each.job).source.get("standing") == key), None)

    def line(self, origin: Origin, schedule: Schedule) -> str:
        job = schedule.job
        notes = [STATES[schedule.state]] if schedule.state != "active" else []
        if schedule.state == "active" and schedule.next_at and not job.timing.once:
            notes.append(f"下次 {self._almanac.local(schedule.next_at):%m-%d %H:%M}")
        if schedule.proposal and schedule.state != "approving":
            notes.append("有改动在等批准")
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
        known, chat = self.known(tx.sql, origin), origin.chat or ""
        here = [each for each in known if is_direct(chat) or self._rights.is_of(chat, each)]
        lines = [f"· {self.line(origin, each)}" for each in here[:MAX_LISTED]]
        if len(here) > MAX_LISTED:
            lines.append(f"另外还有 {len(here) - MAX_LISTED} 个，可以在控制台里看。")
        if len(known) > len(here):
            lines.append(f"你还有 {len(known) - len(here)} 个和这个群无关，可以单聊问我。")
        if here:
            name = here[0].name
            lines.append(f"可以说“暂停{name}”“删除{name}”“现在执行{name}”或“把{name} 改到十点”。")
        text = "\n".join(lines) or "现在没有任何定时任务。比如可以说“明天下午三点提醒我开会”。"
        return Reply(text, shown=Shown(listed=numbers_of(here[:MAX_LISTED])))

    def choose(self, sql: sa.Connection, origin: Origin, steering: Steering, now: float) -> list[Schedule] | Reply:
        """The schedules that are meant, or else a question."""
        known = self.known(sql, origin)
        if steering.verb == "resume":
            known = [each for each in known if each.state != "active" or each.skips] or known
        at_hand = self.at_hand(sql, origin, steering.key)
        found, is_sure = matching(steering.which, known, self._almanac, now)
        # 把提醒删了 passes over the report at hand if there is a reminder.
        is_other = at_hand not in found and ("规则" in steering.which or (is_sure and "提醒" in steering.which))
        at_hand = at_hand if at_hand and is_bare(steering.which, at_hand) and not is_other else None
        found, is_sure = ([at_hand], True) if at_hand else (found, is_sure)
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
        elif (
            steering.verb == "delete" and len(own) == 1 and names_one_time_of_several(steering.which, own[0].job.timing)
        ):
            preface = f"它还有别的时间。只想去掉一个，请说“把{own[0].name} 改成”，再加上要留下的时间。"
        elif (steering.numbers or (is_sure and len(own) == 1)) and not steering.is_doubtful:
            return own
        verb = VERBS[steering.verb]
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
            options = [Option(label=f"全部{verb}", says=answered(question, numbers_of(offered)))]
        lines = [
            preface + opening,
            *(f"· {self.line(origin, each)}" for each in offered),
        ]
        numbers = numbers_of(offered)
        return Reply("\n".join(lines), options, shown=Shown(numbers, question, numbers if len(options) == 1 else ()))


def numbers_of(schedules: list[Schedule]) -> tuple[int, ...]:
    return tuple(each.id for each in schedules)


def _question(steering: Steering) -> str:
    which = "定时任务 {}"
    if steering.verb == "skip":
        return f"{which} {steering.rest}的跳过"
    if steering.verb == "hand":
        return f"把{which} 交给{steering.rest}"
    return f"把{which} {steering.rest}" if steering.verb == "change" else VERBS[steering.verb] + which
