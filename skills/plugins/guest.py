"""The process in which a plugin is tried, so that nothing it does can reach the one that asks.

Each request and each answer is a line of JSON. Any other line is Python's own report of a hang or a crash.
"""

import asyncio
import faulthandler
import inspect
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from skills.checkpoint import Checkpoint
from skills.context import Context
from skills.errors import Failure, NotDone
from skills.plugins.environments import environment_of
from skills.plugins.importing import enter, import_skills, line_of, modules_of
from skills.plugins.source import Plugin, PluginError, Source, Verdict
from skills.schemas import validator_of
from skills.spec import SkillSpec
from skills.values import File
from skills.workspace import Workspace

MAX_SPEC_BYTES = 2_000_000


class _Host:
    """Takes over standard input and output, so that a plugin's `print` and `input` cannot disturb them."""

    def __init__(self) -> None:
        self.requests, self.answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def say(self, *message: object) -> None:
        self.answers.write(to_json(message) + b"\n")
        self.answers.flush()

    def ask(self, *message: object) -> Any:
        self.say(*message)
        return json.loads(self.requests.readline())

    def fetch(self, file: File) -> Path:
        return Path(self.ask("fetch", file))

    def keep(self, path: Path, name: str) -> File:
        return File.model_validate(self.ask("keep", path.resolve(), name))


class _HostsCheckpoint(Checkpoint):
    def __init__(self, host: _Host) -> None:
        self._host = host

    def load(self) -> Any:
        return self._host.ask("load")

    def save(self, text: str) -> None:
        self._host.ask("save", text)


def _inspect(host: _Host, source: Source, workspace: Path, seconds: float) -> Verdict:
    modules = modules_of(source)
    host.say("loading", [path for path, _ in modules.values()])
    faulthandler.dump_traceback_later(seconds, exit=True, file=host.answers)
    try:
        skills, fault = import_skills(source, workspace, modules)
    except PluginError as error:
        return Verdict(fault=str(error))
    finally:
        faulthandler.cancel_dump_traceback_later()
    lines = {each.spec.name: line for each in skills if (line := line_of(each, source))}
    for each in skills:
        try:
            if len(written := each.spec.model_dump_json()) > MAX_SPEC_BYTES:
                raise ValueError("太大了")
            validator_of(SkillSpec.model_validate_json(written))
        except ValueError as error:
            why = f"技能 {each.spec.name} 的参数定义无法使用：{error}"
            return Verdict(fault=str(PluginError.at(source.where, why, lines.get(each.spec.name))))
    plugin = Plugin(source=source, modules=modules, specs=[each.spec for each in skills], lines=lines)
    return Verdict(plugin=plugin if skills or not fault else None, fault=fault)


def _call(host: _Host, source: Source, workspace: Path, call: dict[str, Any]) -> None:
    given = call["context"]
    given |= {name: Path(given[name]) for name in ("folder", "scratch")}
    given["workspace"] = Workspace.model_validate(given["workspace"])
    context = Context(
        **given, files=host, report=lambda news: host.ask("report", news), checkpoint=_HostsCheckpoint(host)
    )
    try:
        skill = next(each for each in import_skills(source, workspace, {})[0] if each.spec.name == call["skill"])
        value = getattr(skill, call["function"])(context, **skill.arguments(call["params"]))
        host.say("returned", asyncio.run(value) if inspect.iscoroutine(value) else value)
    except Failure as failure:
        host.say("failed", isinstance(failure, NotDone), failure.diagnosis)
    except Exception as error:  # noqa: BLE001 - a skill may raise anything
        with suppress(OSError):
            sys.excepthook(type(error), error, error.__traceback__)
        host.say("raised", f"{type(error).__name__}: {error}")


def main() -> None:
    host, leave = _Host(), os._exit
    faulthandler.enable(host.answers)
    os._exit = sys.exit  # type: ignore[assignment]  # So that leaving at import has a line to name.
    for line in host.requests:
        request = json.loads(line)
        source, workspace = Source.model_validate(request["source"]), Path(request["workspace"])
        if environment := environment_of(source, workspace):
            enter(environment)
        if "call" in request:
            _call(host, source, workspace, request["call"])
        else:
            host.say("verdict", _inspect(host, source, workspace, request["seconds"]))
    leave(0)  # Without waiting for a plugin's threads.


if __name__ == "__main__":
    main()
