"""A second opinion on a message that the templates could not settle."""

import asyncio
import json
from dataclasses import replace
from datetime import date, datetime

from engine.plan import Origin, Refused, Step
from nlu.dialogue.context import Context
from nlu.dialogue.describing import MAX_STEPS
from nlu.dialogue.suggestions import MAX_SUGGESTIONS
from nlu.llm.discretion import is_limited
from nlu.llm.drafts import Drafter, shown
from nlu.llm.tools import RULES, inventory
from nlu.reading import Choice, Memory, Reading, Speaker
from nlu.times import TimeSpan, find_times
from nlu.understander import Understander
from skills.llm import masked
from skills.period import Period

_TASK = """\
你是办公助手“照办”的规划器，把用户的一句话变成要执行的步骤。闲聊、评论、提问或“不要做”都不是指令，steps 为空。
结果总会回到当前的聊天里，不用为此加步骤。例如用户说“上周卖得咋样，弄个表给张三”：
{"steps": [{"id": "a", "skill": "data.fetch", "params": {"dataset": "销售", "period": "上周"}, "after": []}, \
{"id": "b", "skill": "report.build", "params": {}, "after": ["a"]}, \
{"id": "c", "skill": "mail.send", "params": {"to": ["张三"]}, "after": ["b"]}]}"""
_CHAIN = "刚才的步骤（要接着用就在 after 里写它的 id，不要重复列出）："


class Planner:
    def __init__(self, drafter: Drafter) -> None:
        self._drafter = drafter
        self._gate = drafter.gate

    async def reconsider(
        self,
        first: Reading,
        understander: Understander,
        origin: Origin,
        now: datetime,
        memory: Memory,
        speaker: Speaker,
    ) -> Reading:
        """The LLM's plan if the templates were unsure and it has one that passes the gate, or else their reading."""
        if not _is_open(first, memory, now):
            return first
        chain = understander.chain(memory, now)
        if any(is_limited(self._gate, step) for step in chain):
            chain = []
        steps = await self._plan(origin, now, chain)
        if not steps:
            examples = [Choice(each, each) for each in understander.examples(speaker, effects=False)[:MAX_SUGGESTIONS]]
            return replace(first, choices=first.choices or examples or [Choice("帮助", "帮助")])
        reuse = frozenset(step.id for step in steps if step in chain)
        reading = understander.propose(steps, now=now, memory=memory, speaker=speaker, reuse=reuse)
        if reading.decision == "run":
            reading = replace(reading, text=f"我是这样理解的：{understander.describe(steps).strip()}。")
        return reading

    async def _plan(self, origin: Origin, now: datetime, chain: list[Step]) -> list[Step]:
        """In order, with the steps of `chain` that they build on."""
        spans = find_times(origin.text, now, self._drafter.calendar)
        if not all(isinstance(span.value, date | Period) for span in spans):
            return []  # A recurrence or a vague time is for our grammar to settle or to ask about.
        spans_ahead = find_times(origin.text, now, self._drafter.calendar, prefer="future")

        def whole(steps: list[Step]) -> list[Step]:
            steps = [*_built_on(steps, chain), *steps]
            if len(steps) > MAX_STEPS:
                raise Refused(f"最多 {MAX_STEPS} 步。")  # A confirmation spells out no more.
            by_id = {step.id: step for step in steps}
            return [by_id[step.id] for step in self._gate.admit_steps(steps, origin) if step.id in by_id]

        def check(steps: list[Step]) -> None:
            used = json.dumps([step.params for step in whole(steps)], ensure_ascii=False)
            for span in spans:
                words = origin.text[span.start : span.end]
                readings = [span, *(each for each in spans_ahead if each.start == span.start)]
                if words not in used and not any(f'"{form}"' in used for each in readings for form in _forms(each)):
                    raise Refused(f"原话里的时间“{words}”没有用上。")

        def prompt() -> tuple[str, str]:
            earlier = json.dumps(masked([shown(step) for step in chain]), ensure_ascii=False)
            preface = f"{_CHAIN}{earlier}\n用户说：" if chain else ""
            return f"{_TASK}\n{RULES}\n{inventory(self._gate, origin, origin.text)}", preface + masked(origin.text)

        steps, _ = await self._drafter.draft(*await asyncio.to_thread(prompt), now, check)
        return whole(steps) if steps else []


def _is_open(first: Reading, memory: Memory, now: datetime) -> bool:
    if first.fires or first.answers:
        return False
    if first.decision == "ask" and not first.unsure:
        context = Context.of(memory, now)
        return context.adopted and not context.facts  # It may be about a plan that the templates cannot follow.
    return first.unsure


def _forms(span: TimeSpan) -> list[str]:
    return [str(span.period), *([span.value.isoformat()] if isinstance(span.value, date) else ())]


def _built_on(steps: list[Step], chain: list[Step]) -> list[Step]:
    needed = {name for step in steps for name in step.after} - {step.id for step in steps}
    for step in reversed(chain):
        if step.id in needed:
            needed.update(step.after)
    return [step for step in chain if step.id in needed]
