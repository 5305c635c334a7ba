"""The process in which a plugin is tried, so that nothing it does can reach the one that asks.

Each request and each answer is a line of JSON. Any other line is Python's own report of a hang or a crash.
"""

import faulthandler
import json
import os
import sys
from pathlib import Path

from pydantic_core import to_json

from skills.plugins.environments import environment_of
from skills.plugins.importing import enter, import_skills, line_of, modules_of
from skills.plugins.source import Plugin, PluginError, Source, Verdict
from skills.schemas import validator_of
from skills.spec import SkillSpec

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


def main() -> None:
    host, leave = _Host(), os._exit
    faulthandler.enable(host.answers)
    os._exit = sys.exit  # type: ignore[assignment]  # So that leaving at import has a line to name.
    for line in host.requests:
        request = json.loads(line)
        source, workspace = Source.model_validate(request["source"]), Path(request["workspace"])
        if environment := environment_of(source, workspace):
            enter(environment)
        host.say("verdict", _inspect(host, source, workspace, request["seconds"]))
    leave(0)  # Without waiting for a plugin's threads.


if __name__ == "__main__":
    main()
