"""Gets steps out of the LLM: checked, with dates from our own grammar, and with one chance to repair them."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import structlog
from pydantic import BaseModel, Field, JsonValue, ValidationError

from engine.core.scope import SKIP
from engine.gate import Gate
from engine.plan import Refused, Step
from nlu.grammar.arguments import value_of
from nlu.reading import Speaker
from nlu.scene import Scene
from nlu.times import Calendar, find_times
from skills.builtin.signatures import UNSPOKEN
from skills.llm import MASK, Llm, LlmDown, Message, json_in
from skills.spec import Param

MAX_STEPS = 12
MAX_TIME_CHARACTERS = 100

_RESOLVED = r"\d{4}-\d\d-\d\d[\dT:]*(/\d{4}-\d\d-\d\d[\dT:]*)?"

log = structlog.get_logger()


class _Drafted(BaseModel, coerce_numbers_to_str=True, extra="forbid"):
    """It has no way to write a condition, an expression or a reference to another run."""

    id: str = ""
    skill: str
    params: dict[str, JsonValue] = {}
    after: list[str] | None = None


class _Draft(BaseModel):
    steps: list[_Drafted] = Field(max_length=MAX_STEPS)
    skip: list[str] = Field([], max_length=MAX_STEPS)
    opinion: str = ""


def shown(step: Step) -> dict[str, Any]:
    return step.model_dump(include=set(_Drafted.model_fields))


class Drafter:
    def __init__(self, llm: Llm, gate: Gate) -> None:
        self._llm = llm
        self.gate = gate
        self.calendar = Calendar(gate.access.workspace.calendar)

    async def draft(
        self, system: str, request: str, now: datetime, check: Callable[[list[Step]], object]
    ) -> tuple[list[Step], str]:
        """No steps if it has none, is too slow, or cannot give any that `check` accepts."""
        messages: list[Message] = [{"role": "system", "content": system}, {"role": "user", "content": request}]
        try:
            async with self._llm.in_time():
                for _ in range(2):
                    answer = await self._llm.ask(messages)
                    try:
                        steps, opinion = self._read(answer, request, now)
                        if steps:
                            check(steps)
                    except Refused as refusal:
                        repair = f"这个回答不能用：{refusal} 请改正后重新输出完整的 JSON；做不到就让 steps 为空。"
                        messages += [
                            {"role": "assistant", "content": answer[:4000].strip() or "{}"},
                            {"role": "user", "content": repair},
                        ]
                    else:
                        return steps, " ".join(opinion.split())[:200]
        except (LlmDown, TimeoutError) as error:
            log.warning("llm_failed", error=str(error) or "timeout")
        return [], ""

    def _read(self, answer: str, request: str, now: datetime) -> tuple[list[Step], str]:
        try:
            draft = _Draft.model_validate(json_in(answer))
        except ValidationError as error:
            raise Refused(f"{'.'.join(map(str, error.errors()[0]['loc']))}：{error.errors()[0]['msg']}") from None
        except ValueError:
            raise Refused("不是有效的 JSON。") from None
        steps: list[Step] = []
        for number, drafted in enumerate(draft.steps, 1):
            spec = self.gate.catalog.get(drafted.skill)
            if spec.name in UNSPOKEN:
                raise Refused(f"没有叫 {spec.name} 的技能。")
            params: dict[str, Any] = {
                name: value for name, value in drafted.params.items() if value not in (None, "", [], {})
            }
            if MASK in json.dumps(params):
                raise Refused("打了码的内容不能用在参数里。")
            for param in (each for each in spec.params if each.name in params):
                value = params[param.name]
                values = value if param.many and isinstance(value, list) else [value]
                if param.kind in ("period", "date", "date-time"):
                    values = [self._time(param, str(each), request, now) for each in values]
                params[param.name] = values if param.many else values[0]
            after = [step.id for step in steps[-1:]] if drafted.after is None else drafted.after
            steps.append(Step(id=drafted.id or f"new{number}", skill=spec.name, params=params, after=after))
        return [*steps, *(Step(id=name, skill=SKIP) for name in draft.skip)], draft.opinion

    def _time(self, param: Param, words: str, request: str, now: datetime) -> str:
        if re.search(r"\d{4}", words) and words not in request:
            raise Refused(f"“{words[:60]}”不是原话里的说法。时间要照抄原话，不要换算成日期。")
        if re.fullmatch(_RESOLVED, words):
            return words  # From a step that it was shown.
        spans = find_times(words[:MAX_TIME_CHARACTERS], now, self.calendar)
        if len(spans) == 1 and not words[: spans[0].start] + words[spans[0].end :].strip("的份 "):
            scene = Scene(self.gate.access.workspace, {}, self.calendar, now, Speaker())
            if value := spans[0].period if param.kind == "period" else value_of(param, words, scene):
                return str(value)
        raise Refused(f"“{words[:60]}”不是一个明确的时间。")
