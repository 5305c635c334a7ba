"""Proposes the rest of a run. The engine decides whether the requester must confirm it."""

import asyncio
import json
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from engine.engine import Situation
from engine.plan import Step
from nlu.llm.drafts import Drafter
from nlu.llm.tools import RULES, inventory
from skills.values import Result

MAX_SHOWN = 20
MAX_RESULT_CHARACTERS = 1500

_TASK = """\
你是办公助手“照办”的规划器。一个任务做到了一半，请给出达成目标还需要的全部步骤；它们会替换“失败”和“还没做”的那些。
已完成的步骤不要重做，要用它的结果就在 after 里写它的 id。不需要改的步骤，参数原样照抄。
在 opinion 里用一句话告诉用户你的判断。例如：
{"steps": [{"id": "x", "skill": "report.build", "params": {}, "after": ["fetch"]}], "opinion": "直接做报表即可。"}"""


def _shown(step: Step) -> dict[str, Any]:
    return step.model_dump(include={"id", "skill", "params", "after"})


class LlmReplanner:
    def __init__(self, drafter: Drafter) -> None:
        self._drafter = drafter
        self._gate = drafter.gate

    async def replan(self, situation: Situation) -> tuple[list[Step], str]:
        done = situation.done[-MAX_SHOWN:]
        request = {
            "目标": situation.goal,
            "已完成": [
                _shown(step) | {"结果": Result.model_validate(output).text[:MAX_RESULT_CHARACTERS]}
                for step, output in done
            ],
            "失败": [_shown(step) | {"诊断": why.model_dump()} for step, why in situation.failed[:MAX_SHOWN]],
            "还没做": [_shown(step) for step in situation.remaining],
        }
        known = await asyncio.to_thread(inventory, self._gate, situation.origin, situation.goal)
        asked_at = datetime.fromtimestamp(situation.asked_at, ZoneInfo(self._gate.access.workspace.timezone))
        return await self._drafter.draft(
            f"{_TASK}\n{RULES}\n{known}",
            json.dumps(request, ensure_ascii=False),
            asked_at.replace(tzinfo=None),
            situation.check,
        )
