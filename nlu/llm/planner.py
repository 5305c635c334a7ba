"""A second opinion on a message that the templates could not settle."""

import asyncio
import json
from datetime import datetime

from engine.plan import Origin, Refused, Step
from nlu.llm.drafts import Drafter
from nlu.llm.tools import RULES, inventory
from nlu.reading import Memory, Reading, Speaker
from nlu.times import find_times
from nlu.understander import Understander

_TASK = """\
你是办公助手“照办”的规划器，把用户的一句话变成要执行的步骤。闲聊、评论、提问或“不要做”都不是指令，steps 为空。
结果总会回到当前的聊天里，不用为此加步骤。例如用户说“上周卖得咋样，弄个表给张三”：
{"steps": [{"id": "a", "skill": "data.fetch", "params": {"dataset": "销售", "period": "上周"}, "after": []}, \
{"id": "b", "skill": "report.build", "params": {}, "after": ["a"]}, \
{"id": "c", "skill": "mail.send", "params": {"to": ["张三"]}, "after": ["b"]}]}"""
_CHAIN = "刚做过的步骤（要接着用就在 after 里写它的 id，不要重复列出）："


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
        """The LLM's plan if it has one that passes the gate, or else the first reading."""
        spans = find_times(origin.text, now, self._drafter.calendar)
        if first.fires or any(span.period is None for span in spans):
            return first  # A schedule or a vague time is for our grammar to settle or to ask about.
        chain = understander.chain(memory, now)
        request = origin.text
        if chain:
            shown = [step.model_dump(include={"id", "skill", "params", "after"}) for step in chain]
            request = f"{_CHAIN}{json.dumps(shown, ensure_ascii=False)}\n用户说：{request}"

        def check(steps: list[Step]) -> None:
            whole = [*_built_on(steps, chain), *steps]
            self._gate.admit_steps(whole, origin)
            used = json.dumps([step.params for step in whole], ensure_ascii=False)
            for span in spans:
                if str(span.period) not in used and (words := origin.text[span.start : span.end]) not in used:
                    raise Refused(f"原话里的时间“{words}”没有用上。")

        known = await asyncio.to_thread(inventory, self._gate, origin, origin.text)
        steps, _ = await self._drafter.draft(f"{_TASK}\n{RULES}\n{known}", request, now, check)
        if not steps:
            return first
        earlier = _built_on(steps, chain)
        reuse = frozenset(step.id for step in earlier)
        return understander.propose([*earlier, *steps], now=now, memory=memory, speaker=speaker, reuse=reuse)


def _built_on(steps: list[Step], chain: list[Step]) -> list[Step]:
    needed = {name for step in steps for name in step.after} - {step.id for step in steps}
    for step in reversed(chain):
        if step.id in needed:
            needed.update(step.after)
    return [step for step in chain if step.id in needed]
