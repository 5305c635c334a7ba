"""`zhaoban parse`: shows how words would be understood, and runs nothing."""

import json
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, ValidationError

from nlu.reading import Memory, Reading, Speaker
from nlu.times import Calendar, time_value
from nlu.understander import MAX_LENGTH, Understander
from skills.registry import load_specs
from skills.workspace import Workspace
from zhaoban.errors import StartError
from zhaoban.settings import FILE, load_workspace

_DECISIONS = {"run": "执行", "confirm": "先确认", "ask": "追问", "control": "控制", "none": "不执行"}


class _Conversation(BaseModel):
    now: datetime | None = None
    turns: list[str] = Field(min_length=1)


class _TimeQuestion(BaseModel):
    now: datetime | None = None
    text: str = Field(max_length=MAX_LENGTH)


def parse(folder: Path, turns: list[str], *, jsonl: bool, time: bool) -> None:
    if not jsonl and not turns:
        raise StartError("请给出要理解的话，比如：zhaoban parse 把上周的销售数据整理成报表")
    workspace = Workspace() if time and not (folder / FILE).is_file() else load_workspace(folder)
    zone = ZoneInfo(workspace.timezone)

    def local(now: datetime | None) -> datetime:
        now = now or datetime.now(zone)
        return now.astimezone(zone).replace(tzinfo=None) if now.tzinfo else now

    if time:
        calendar = Calendar(workspace.calendar)
        if jsonl:
            _each_line(_TimeQuestion, lambda asked: {"value": time_value(asked.text, local(asked.now), calendar)})
        for text in () if jsonl else turns:
            print(time_value(text[:MAX_LENGTH], local(None), calendar) or "没有读出确定的时间")
        return
    understander = Understander(workspace, load_specs(folder))
    if jsonl:
        _each_line(_Conversation, lambda asked: _as_json(_last_reading(understander, asked.turns, local(asked.now))))
    else:
        print(_readable(_last_reading(understander, turns, local(None)), understander))


def _each_line(model: type[BaseModel], answer: Callable[[Any], dict[str, Any]]) -> None:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        try:
            result = answer(model.model_validate_json(line))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "JSON"
            result = {"error": f"第 {number} 行的 {where} 有误：{problem['msg']}"}
        sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode() + b"\n")
        sys.stdout.buffer.flush()


def _last_reading(understander: Understander, turns: list[str], now: datetime) -> Reading:
    """Earlier turns count as accepted: a confirmation gets a yes, unless the next turn answers or corrects it."""

    def read(text: str, memory: Memory) -> Reading:
        return understander.read(text, now=now, memory=memory, speaker=Speaker())

    reading = read(turns[0], Memory())
    for turn in turns[1:]:
        following = read(turn, reading.memory)
        if reading.decision == "confirm" and not following.answers:
            following = read(turn, read(reading.choices[0].says, reading.memory).memory)
        reading = following
    return reading


def _as_json(reading: Reading) -> dict[str, Any]:
    steps = [step.model_dump(exclude={"inputs"}, exclude_none=True) for step in reading.steps]
    optional = {
        "steps": steps,
        "missing": reading.missing,
        "control": reading.control,
        "fires": [fire.isoformat(timespec="seconds") for fire in reading.fires],
        "text": reading.text,
        "choices": [choice.label for choice in reading.choices],
    }
    return {"decision": reading.decision} | {key: value for key, value in optional.items() if value}


def _readable(reading: Reading, understander: Understander) -> str:
    lines = [
        f"{_DECISIONS[reading.decision]}：{reading.control or reading.text or understander.describe(reading.steps)}"
    ]
    lines += [f"  {step.skill} {json.dumps(step.params, ensure_ascii=False)}" for step in reading.steps]
    if reading.fires:
        lines.append(f"  时间：{'、'.join(f'{fire:%Y-%m-%d %H:%M}' for fire in reading.fires)}")
    if reading.choices:
        lines.append(f"  按钮：{' | '.join(choice.label for choice in reading.choices)}")
    return "\n".join(lines)
