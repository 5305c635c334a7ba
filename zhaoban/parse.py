"""`zhaoban parse`: shows how words would be understood, and runs nothing."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, ValidationError

from engine.catalog import Catalog
from engine.plan import Step
from nlu.facts import FETCH
from nlu.reading import Memory, Reading, Speaker
from nlu.times import Calendar, time_value
from nlu.understander import MAX_LENGTH, Understander
from skills.builtin.signatures import UNSPOKEN
from skills.llm import LlmSettings
from skills.workspace import Workspace
from zhaoban.catalog import load_catalog
from zhaoban.errors import StartError
from zhaoban.sections import load_section
from zhaoban.settings import FILE, load_workspace

_DECISIONS = {"run": "执行", "confirm": "先确认", "ask": "追问", "control": "控制", "none": "不执行"}

_Reconsider = Callable[[Reading, str, datetime, Memory], Reading]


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
    catalog = load_catalog(folder)
    llm = load_section(folder, "llm", LlmSettings)
    spoken = [spec for spec in catalog.specs.values() if spec.name not in UNSPOKEN]
    understander = Understander(workspace, spoken, has_llm=llm is not None)
    with _second_opinion(llm, workspace, catalog, understander) as reconsider:

        def read(turns: list[str], now: datetime | None) -> Reading:
            return _last_reading(understander, reconsider, turns, local(now))

        if jsonl:
            _each_line(_Conversation, lambda asked: _as_json(read(asked.turns, asked.now), workspace))
        else:
            print(_readable(read(turns, None), understander, workspace))


@contextmanager
def _second_opinion(
    settings: LlmSettings | None, workspace: Workspace, catalog: Catalog, understander: Understander
) -> Iterator[_Reconsider]:
    if settings is None:
        yield lambda first, *_: first
        return
    # Imported here, so that a workspace without an LLM does not wait for them.
    import asyncio

    from engine.access import Access
    from engine.gate import Gate
    from engine.plan import Origin
    from nlu.llm.drafts import Drafter
    from nlu.llm.planner import Planner
    from skills.llm import Llm
    from zhaoban.logs import set_up_logs

    set_up_logs()
    llm = Llm(settings)
    planner = Planner(Drafter(llm, Gate(catalog, Access(workspace), lambda _: None)))
    with asyncio.Runner() as runner:
        try:
            yield lambda first, text, now, memory: runner.run(
                planner.reconsider(first, understander, Origin(text=text), now, memory, Speaker())
            )
        finally:
            runner.run(llm.close())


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


def _last_reading(understander: Understander, reconsider: _Reconsider, turns: list[str], now: datetime) -> Reading:
    """Earlier turns count as accepted: a confirmation gets a yes, unless the next turn answers or corrects it."""

    def read(text: str, memory: Memory) -> Reading:
        return understander.read(text, now=now, memory=memory, speaker=Speaker())

    reading = Reading("none", Memory())
    for turn in turns:
        memory = reading.memory
        first = read(turn, memory)
        if reading.decision == "confirm" and not first.answers:
            memory = read(reading.choices[0].says, memory).memory
            first = read(turn, memory)
        reading = reconsider(first, turn, now, memory)
    return reading


def _shown_params(step: Step, workspace: Workspace) -> dict[str, Any]:
    """An exclusion is shown as the values that remain, where the workspace lists them."""
    params: dict[str, Any] = dict(step.params)
    dataset = workspace.datasets.get(params.get("dataset", "")) if step.skill == FETCH else None
    if not dataset:
        return params
    where, exclude = dict(params.pop("where", None) or {}), dict(params.pop("exclude", None) or {})
    for name, values in list(exclude.items()):
        if remaining := [each for each in where.get(name, dataset.dimensions.get(name, ())) if each not in values]:
            where[name] = remaining
            del exclude[name]
    return params | {name: value for name, value in (("where", where), ("exclude", exclude)) if value}


def _as_json(reading: Reading, workspace: Workspace) -> dict[str, Any]:
    steps = [
        step.model_dump(exclude={"inputs"}, exclude_none=True) | {"params": _shown_params(step, workspace)}
        for step in reading.steps
    ]
    optional = {
        "steps": steps,
        "missing": reading.missing,
        "control": reading.control,
        "fires": [fire.isoformat(timespec="seconds") for fire in reading.fires],
        "text": reading.text,
        "choices": [choice.label for choice in reading.choices],
    }
    return {"decision": reading.decision} | {key: value for key, value in optional.items() if value}


def _readable(reading: Reading, understander: Understander, workspace: Workspace) -> str:
    lines = [
        f"{_DECISIONS[reading.decision]}：{reading.control or reading.text or understander.describe(reading.steps)}"
    ]
    lines += [
        f"  {step.skill} {json.dumps(_shown_params(step, workspace), ensure_ascii=False)}" for step in reading.steps
    ]
    if reading.fires:
        lines.append(f"  时间：{'、'.join(f'{fire:%Y-%m-%d %H:%M}' for fire in reading.fires)}")
    if reading.choices:
        lines.append(f"  按钮：{' | '.join(choice.label for choice in reading.choices)}")
    return "\n".join(lines)
