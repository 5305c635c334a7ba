"""`zhaoban skill run`: calls one skill in this process, with no coordinator and no approval."""

import asyncio
import hashlib
import inspect
import json
import logging
import secrets
import shutil
import tempfile
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import typer
from pydantic_core import to_jsonable_python

from engine.periods import with_dates
from engine.plan import Refused
from skills.context import Context, Part
from skills.contract import Skill
from skills.errors import Failure, NotDone
from skills.faults import suggestion
from skills.registry import PluginError, load_skill
from skills.settings import scrubbed
from skills.spec import Param, SkillSpec
from skills.values import File, Result, files_in, portable_name
from skills.workspace import Workspace
from zhaoban.admin import row
from zhaoban.asking import agrees
from zhaoban.environment import state_folder
from zhaoban.errors import StartError
from zhaoban.settings import FILE, load_workspace, read_file

Kind = Literal["run", "verify", "undo"]


@dataclass
class _Keeper:
    workspace: Path
    paths: dict[File, Path] = field(default_factory=dict)

    def fetch(self, file: File) -> Path:
        return self.paths[file]

    def keep(self, path: Path, name: str) -> File:
        with path.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        file = File(sha256=sha256, name=portable_name(name), size=path.stat().st_size)
        kept = self.paths[file] = state_folder(self.workspace) / "trials" / sha256[:12] / file.name
        kept.parent.mkdir(parents=True, exist_ok=True)
        if not kept.exists():
            shutil.copyfile(path, kept)
        return file


class _Shown(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(f"| {record.getMessage()}")


def try_skill(folder: Path, name: str, pairs: list[str], kind: Kind, key: str | None, is_confirmed: bool) -> None:
    """Exits with 1 unless it worked."""
    workspace = load_workspace(folder) if (folder / FILE).is_file() else Workspace()
    skill, keeper = _find(folder, name), _Keeper(folder)
    function = {"run": skill.function, "verify": skill.verifier, "undo": skill.undoer}[kind]
    if function is None:
        raise StartError(f"{name} 没有 {kind}。")
    arguments, spec = _arguments(skill, pairs, keeper, workspace), skill.spec
    has_effect = spec.effect != "none" and kind != "verify"
    if has_effect and not is_confirmed:
        _confirm(f"{'撤销' if kind == 'undo' else ''}「{spec.title}」会真的生效，而且不经过审批。要继续吗？")
    logging.getLogger().addHandler(_Shown())
    logging.getLogger().setLevel(logging.INFO)
    with tempfile.TemporaryDirectory() as scratch:
        own_key, sections = key or f"trial-{secrets.token_hex(6)}", _sections(folder, spec)
        ctx = Context(own_key, folder, Path(scratch), keeper, workspace, sections, run_id="trial", report=_report)
        if has_effect and kind == "run" and not key and (spec.can_verify or spec.can_undo):
            _say(f"以后要核对（--verify）或撤销（--undo）这一次，请带上 --key {ctx.key}")

        def call(chosen: Any, may_have_effect: bool) -> Any:
            try:
                value = chosen(ctx, **arguments)
                return asyncio.run(value) if inspect.iscoroutine(value) else value
            except Exception as error:  # noqa: BLE001 - a skill may raise anything
                _diagnose(error, keeper, may_have_effect)
                raise typer.Exit(1) from None

        value = call(function, has_effect)
        if kind == "run":
            _show(value, keeper)
        elif kind == "undo":
            _say("已撤销。")
        if kind == "verify" or (kind == "run" and skill.verifier):
            is_there = value if kind == "verify" else call(skill.verifier, False)
            _say("核对：已经生效。" if is_there else "核对：没有看到结果。")
            raise typer.Exit(0 if is_there else 1)


def _find(folder: Path, name: str) -> Skill[..., Any]:
    if (folder / FILE).is_file() and "mcp" in (settings := read_file(folder)):
        from skills.declared.loading import Loading
        from skills.declared.tools import identifier

        # Whoever is trying a server out has probably just changed it.
        for lister, _ in Loading(folder, settings).servers():
            if identifier(lister.name) == name.partition(".")[0] and (fault := lister.ask().fault):
                raise StartError(fault)
    try:
        return load_skill(folder, name)
    except PluginError as error:
        raise StartError(str(error)) from None


def _confirm(question: str) -> None:
    if not agrees(question):
        raise StartError("没有执行。不想被问的话，请加上 --yes。")


def _arguments(skill: Skill[..., Any], pairs: list[str], keeper: _Keeper, workspace: Workspace) -> dict[str, Any]:
    params = {param.name: param for param in skill.spec.params}
    given = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise StartError(f"{pair}：要写成 参数=值。")
        if name not in params:
            raise StartError(f"{skill.spec.name} 没有参数 {name}，{suggestion(name, list(params) or ['（无）'])}")
        param = params[name]
        is_text = param.kind == "string" and not param.many
        given[name] = _earlier_result(param, text, keeper) if param.flows else text if is_text else param.read(text)
    if missing := [param for name, param in params.items() if param.required and name not in given]:
        raise StartError("还缺参数：" + " ".join(f"{param.name}={param.label or '…'}" for param in missing))
    try:
        if any(param.kind == "period" for param in params.values()):
            from scheduler.schedules.timing import Almanac

            given = with_dates(skill.spec, given, time.time(), Almanac(workspace).period)
        return skill.arguments(given)
    except (Refused, NotDone) as refusal:
        raise StartError(str(refusal)) from None


def _earlier_result(param: Param, text: str, keeper: _Keeper) -> Any:
    """Text, or `@path` for a file."""
    if param.kind == "Table":
        raise StartError(f"{param.name} 要用前一步取到的表格，请用 zhaoban_chat 在对话里试。")
    result = {"files": [keeper.keep(Path(text[1:]), Path(text[1:]).name)]} if text.startswith("@") else {"text": text}
    return [result] if param.many else result


def _sections(folder: Path, spec: SkillSpec) -> dict[str, Any]:
    if not spec.needs or not (folder / FILE).is_file():
        return {}
    from zhaoban.sections import load_settings

    for_skills = load_settings(folder, has_workers=False).for_skills
    return {name: for_skills.get(name) for name in spec.needs}


def _report(news: Part | str) -> None:
    if isinstance(news, str):
        _say(f"… {news}")
    elif news.state != "running":
        _say(f"… {news.name}：{'好了' if news.state == 'succeeded' else '没有成功'}（{news.seconds:.2f} 秒）")


def _show(value: Any, keeper: _Keeper) -> None:
    try:
        output = to_jsonable_python(value)
        json.dumps(output, allow_nan=False)
    except ValueError:
        raise StartError("技能做完了，但它的结果不能写成 JSON。") from None
    result = Result.model_validate(output)
    _say(result.text or "办好了。")
    if result.caution:
        _say(f"注意：{result.caution}")
    for file in dict.fromkeys(files_in(output)):
        _say(f"文件：{keeper.paths.get(file, file.name)}")


def _diagnose(error: Exception, keeper: _Keeper, may_have_effect: bool) -> None:
    if isinstance(error, Failure):
        told = error.diagnosis
        _say(f"没有成功（{told.code}）：{told.message}{told.hint}")
        if told.screenshot:
            _say(f"截图：{keeper.paths.get(told.screenshot)}")
        for control in told.controls:
            _say(f"· {control}")
    else:
        frames = error.__traceback__ and error.__traceback__.tb_next
        _say("程序出错了：\n" + "".join(traceback.format_exception(type(error), error, frames)))
    if may_have_effect:
        _say("没有生效。" if isinstance(error, NotDone) else "不能确定是否已经生效，再试之前请先核实。")


def _say(text: str) -> None:
    for line in scrubbed(text).splitlines():
        row(line)
