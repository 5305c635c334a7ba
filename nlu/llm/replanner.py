"""Proposes the rest of a run. The engine decides whether the requester must confirm it."""

import asyncio
import json
from typing import Any

from engine.engine import Situation
from engine.gate import sources
from engine.plan import Step
from nlu.llm.discretion import is_limited
from nlu.llm.drafts import MAX_STEPS, Drafter, shown
from nlu.llm.tools import RULES, inventory
from skills.builtin.signatures import UNSPOKEN
from skills.llm import masked
from skills.values import Result

MAX_SHOWN = 20
MAX_RESULT_CHARACTERS = 1500

_TASK = """\
你是办公助手“照办”的规划器。一个任务做到了一半，请给出达成目标还需要的全部步骤；它们会替换“失败”和“还没做”的那些。
已完成的步骤不要重做，要用它的结果就在 after 里写它的 id。不需要改的步骤，参数原样照抄。
在 opinion 里用一句话告诉用户你的判断。例如：
{"steps": [{"id": "x", "skill": "report.build", "params": {}, "after": ["fetch"]}], "opinion": "直接做报表即可。"}"""


def _is_plain(step: Step) -> bool:
    """Whether the LLM could write it again. If not, a replan would lose its condition or what it works on."""
    is_computed = step.when or step.for_each or step.expressions
    return not is_computed and step.skill not in UNSPOKEN and not any(ref.run for ref in sources(step))


class LlmReplanner:
    def __init__(self, drafter: Drafter) -> None:
        self._drafter = drafter
        self._gate = drafter.gate

    async def replan(self, situation: Situation) -> tuple[list[Step], str]:
        replaced = [*(step for step, _ in situation.failed), *situation.remaining]
        if len(replaced) > MAX_STEPS or any(is_limited(self._gate, step) or not _is_plain(step) for step in replaced):
            return [], ""
        asked_at = self._gate.access.workspace.local_time(situation.asked_at)
        prompt = await asyncio.to_thread(self._prompt, situation)
        return await self._drafter.draft(*prompt, asked_at, situation.check)

    def _prompt(self, situation: Situation) -> tuple[str, str]:
        request = {
            "目标": situation.goal,
            "已完成": [shown(step) | {"结果": _excerpt(output)} for step, output in situation.done[-MAX_SHOWN:]],
            "失败": [shown(step) | {"诊断": why.model_dump()} for step, why in situation.failed],
            "还没做": [shown(step) for step in situation.remaining],
        }
        known = inventory(self._gate, situation.origin, situation.goal)
        return f"{_TASK}\n{RULES}\n{known}", json.dumps(masked(request), ensure_ascii=False)


def _excerpt(output: Any) -> str:
    # Masked before the last cut, which could leave the half of a number or a secret that is no longer recognised.
    return str(masked(Result.model_validate(output).text[: 2 * MAX_RESULT_CHARACTERS]))[:MAX_RESULT_CHARACTERS]
