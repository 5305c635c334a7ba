"""Rules made by talking. Each is a daily query, which is a schedule, and a rule on that query's events."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import yaml

from bot.cards import Reply
from bot.errands import run_silently
from bot.rules.service import Rules
from bot.schedules.rights import Rights
from bot.schedules.talk import ScheduleTalk
from engine import versions
from engine.documents import Document
from engine.engine import Engine
from engine.plan import Origin, Refused, Step
from engine.store import Tx
from nlu.dialogue.describing import describe_watch, spelled_test
from nlu.reading import Reading, Watch
from scheduler.rules.rule import rule_in
from scheduler.schedules.queries import events_of
from scheduler.schedules.schedule import LISTED, Job, Recording, Schedule
from scheduler.schedules.timing import Timing

LOOK_BACK_DAYS = 30
CATCH_UP_DAYS = 8
WAIT_MINUTES = 12 * 60
SHOWN = 3


def _query(watch: Watch, days: int) -> list[Step]:
    figure = {"measure": watch.measure} | ({"by": watch.by} if watch.by else {})
    return [
        Step(id="fetch", skill="data.fetch", params=watch.fetch | {"period": f"最近{days}天"}),
        Step(id="daily", skill="data.daily", params=figure, after=["fetch"]),
    ]


def _condition(watch: Watch) -> str:
    if watch.limit:
        field, test = "数值", f"{watch.limit[0]} {watch.limit[1]!r}"
    elif watch.against == "week":
        field, test = "周同比", f"< {-watch.percent}" if watch.direction == "down" else f"> {watch.percent}"
    else:
        return f'{"fell" if watch.direction == "down" else "rose"}("数值", {watch.percent:g}, {watch.days})'
    values = f'daily("{field}", {watch.days})'
    return (
        f"payload.{field} {test}" if watch.days == 1 else f"size({values}) == {watch.days} && {values}.all(x, x {test})"
    )


def _actions(watch: Watch) -> list[dict[str, Any]]:
    whose = "${object}的" if watch.by else ""
    text = f"${{payload.日期}} {whose}{watch.measure}是 ${{payload.数值}}，{spelled_test(watch)}。"
    steps: list[dict[str, Any]] = []
    if watch.with_report:
        where = watch.fetch.get("where", {}) | ({watch.by: ["${object}"]} if watch.by else {})
        fetch = watch.fetch | {"period": f"最近{watch.days + 14}天"} | ({"where": where} if where else {})
        move = {key: getattr(watch, key) for key in ("percent", "days", "direction", "against")}
        figure = {"measure": watch.measure} | ({"per": "day"} if watch.limit else move)
        steps = [
            {"id": "fetch", "skill": "data.fetch", "params": fetch},
            {"id": "analyse", "skill": "data.summarize" if watch.limit else "data.trend", "params": figure},
            {"id": "report", "skill": "report.build"},
        ]
    after = ["report"] if steps else []
    sends = (("chat.post", "to", watch.groups), ("mail.send", "to", watch.mails), ("chat.remind", "who", watch.people))
    return steps + [
        {"id": skill.partition(".")[2], "skill": skill, "params": {key: names, "text": text}, "after": [*after]}
        for skill, key, names in sends
        if names
    ]


def _written(rule: dict[str, Any]) -> str:
    return yaml.safe_dump(rule, allow_unicode=True, sort_keys=False, width=1000)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


class Watches:
    def __init__(self, engine: Engine, talk: ScheduleTalk, rights: Rights, rules: Callable[[], Rules]) -> None:
        self._engine = engine
        self._talk = talk
        self._rights = rights
        self._rules = rules
        self._tasks: set[asyncio.Task[None]] = set()

    async def prepare(self, origin: Origin, reading: Reading, at: float) -> Callable[[Tx], Reply]:
        """Before a yes, tries the rule on the past. After it, puts the rule in force. Raises `Refused`."""
        assert reading.watch
        engine, watch = self._engine, self._addressed(reading.watch, origin)
        recording = Recording(
            source=f"watch-{_digest(watch.key, watch.fetch, watch.by, watch.measure)}",
            object="对象",
            id=["日期", "对象"],
            time="日期",
        )
        known = await engine.store.read(lambda sql: self._talk.chooser.at_hand(sql, origin, watch.key))
        name = (known and known.job.rule) or f"盯{watch.measure}-{_digest(watch.key)}"  # Until it has a number.
        rule = {
            "name": name,
            "description": describe_watch(watch),
            "source": recording.source,
            "owner": origin.person,
            "when": _condition(watch),
            "steps": _actions(watch),
        }
        if reading.decision != "run":
            is_live = known is not None and known.job.record == recording
            past = await self._try_on_the_past(origin, watch, recording, _written(rule), at, is_live=is_live)
            text = reading.text.replace(describe_watch(reading.watch), describe_watch(watch))
            question = f"{text}\n{past}\n就这样{'改' if known else '设'}吗？"
            return lambda _: Reply.of(replace(reading, text=question))
        job = Job(
            timing=Timing.of(watch.when),
            steps=_query(watch, CATCH_UP_DAYS),
            description=describe_watch(watch),
            owner=Origin(person=origin.person, account=origin.account, chat=origin.chat),
            wait_minutes=WAIT_MINUTES,
            record=recording,
            rule=name,
            source=reading.memory.context,
        )
        number = 0 if known else await engine.store.write(partial(self._talk.reserve, origin=origin, job=job))
        if number:
            job = job.model_copy(update={"rule": f"规则{number}-盯{watch.measure}"})
        # First the rule, which does nothing until there is a query for it.
        await self._rules().publish(_written(rule | {"name": job.rule}), origin.person)
        return partial(self._talk.watch, origin=origin, job=job, key=watch.key, reserved=number)

    def _addressed(self, watch: Watch, origin: Origin) -> Watch:
        """A rule has no chat of its own, so 我 and 大家 are given their names."""
        workspace, chat = self._engine.access.workspace, origin.chat or ""
        if origin.person not in workspace.contacts:
            raise Refused("规则要以一位联系人的名义运行。请先单聊找我登记，或者请同事来设。")
        here = [group] if "大家" in watch.people and (group := workspace.group_of(chat)) else []
        people = [
            origin.person if name in ("我", "大家") else name for name in watch.people if name != "大家" or not here
        ]
        mailed = [name for name in people if watch.with_report or self._rights.out_of_reach([name])]
        told = [name for name in people if name not in mailed]
        return replace(watch, groups=[*watch.groups, *here], mails=watch.mails + mailed, people=told)

    async def _try_on_the_past(
        self, origin: Origin, watch: Watch, recording: Recording, text: str, at: float, *, is_live: bool
    ) -> str:
        engine, rules, access = self._engine, self._rules(), self._engine.access
        query, rule = _query(watch, LOOK_BACK_DAYS + watch.days + 1), rule_in(Document("规则", text))
        limits = [f"dataset:{watch.fetch['dataset']}"]

        def check(_: Tx) -> None:
            engine.gate.admit_steps(query, origin)
            engine.gate.admit_steps(rule.steps, Origin(person=origin.person, limits=tuple(limits)))
            if origin.chat and not access.may_show(origin.chat, limits):
                raise Refused("这份数据有权限限制，请单聊找我设这条规则。")

        await engine.store.write(check)
        rows = await run_silently(engine, query[-1], "看过去的数", 60, before=query[:-1])
        events = events_of(recording, rows, at, access.workspace.timezone, limits)
        if is_live:  # A day that is stored as history here would never be judged by the rule that is in force.
            events = [each for each in events if (each.time or at) < at - CATCH_UP_DAYS * 86400]
        await engine.store.write(lambda tx: rules.record(tx, events, evaluate=False))
        replayed = (await rules.backtest(rule, at - (LOOK_BACK_DAYS + 1) * 86400)).replayed
        hits = [each for each in replayed if each.would and each.would.outcome == "matched"]
        if not hits:
            return f"过去 {LOOK_BACK_DAYS} 天里，它一次也不会触发。"
        latest = (
            f"{access.workspace.local_time(each.time):%m-%d} {each.object if watch.by else ''}"
            for each in hits[-SHOWN:]
        )
        which = "、".join(each.strip() for each in latest)
        return (
            f"过去 {LOOK_BACK_DAYS} 天里，它会触发 {len(hits)} 次（{'最近是 ' if len(hits) > SHOWN else ''}{which}）。"
        )

    def follow(self, tx: Tx, schedule: Schedule) -> None:
        """The rule goes, comes back and changes hands with its query."""
        if name := schedule.job.rule:
            stored = versions.history(tx.sql, "rule", name, 1)
            text = stored[0].text if stored and schedule.state in LISTED else None
            # What an admin wrote stays within their limits, whoever is given it.
            editor = stored[0].publisher if stored and self._engine.access.is_admin(stored[0].publisher) else None
            following = partial(self._follow, name, text, schedule.job.owner.person, editor)
            tx.after(lambda: self._tasks.add(asyncio.create_task(following())))

    async def _follow(self, name: str, text: str | None, owner: str | None, editor: str | None) -> None:
        rules = self._rules()
        current = rules.rules.get(name)
        try:
            if text is None and current:
                await rules.remove(name, None)
            elif text and (current is None or current.owner != owner):
                await rules.publish(_written(yaml.safe_load(text) | {"owner": owner}), editor)
        except (Refused, OSError) as error:
            problem = f"规则「{name}」没能跟着改过来：{error}"
            self._engine.store.post(lambda tx: self._engine.alert(tx, problem))
        finally:
            self._tasks.discard(asyncio.current_task())
