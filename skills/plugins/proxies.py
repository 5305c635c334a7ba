"""Stand-ins for the skills of a plugin that has its own environment, for commands and tests that call them directly."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from skills.context import Context, Part
from skills.contract import Skill
from skills.errors import Diagnosis, Failure, NotDone
from skills.plugins.inspecting import Guest
from skills.plugins.source import Source
from skills.signature import Signature
from skills.spec import SkillSpec
from skills.values import File

_GIVEN = ("key", "folder", "scratch", "workspace", "sections", "run_id", "requester", "unmasked")


@dataclass(frozen=True)
class _Unread(Signature):
    def parse(self, params: dict[str, Any]) -> dict[str, Any]:
        """Their types exist only where the plugin runs, and are checked there."""
        return params


class Proxy(Skill[..., Any]):
    """Each call runs in a new process, and gives its output as JSON would."""

    def __init__(self, spec: SkillSpec, source: Source, workspace: Path) -> None:
        self.spec = spec
        self.signature = _Unread(spec.params, spec.json_schema, spec.returns, SkillSpec)
        self.function = partial(self._call, "function")
        self.verifier = partial(self._call, "verifier") if spec.can_verify else None
        self.undoer = partial(self._call, "undoer") if spec.can_undo else None
        self._about = {"source": source, "workspace": workspace.resolve()}

    def _call(self, function: str, ctx: Context, /, **params: Any) -> Any:
        context = {name: getattr(ctx, name) for name in _GIVEN}
        call = {"skill": self.spec.name, "function": function, "params": params, "context": context}
        with Guest(is_quiet=False) as guest:
            guest.send(self._about | {"call": call})
            while True:
                match guest.receive(self.spec.timeout):
                    case ["returned", output]:
                        return output
                    case ["failed", is_not_done, diagnosis]:
                        failure = (NotDone if is_not_done else Failure)(diagnosis["message"])
                        failure.diagnosis = Diagnosis.model_validate(diagnosis)
                        raise failure
                    case ["raised", error]:
                        raise RuntimeError(error)
                    case ["gone"]:
                        raise Failure("运行这一步的进程意外退出了。", code="crashed")
                    case ["silent"]:
                        raise Failure(f"超过 {self.spec.timeout:g} 秒还没有做完。", code="timeout")
                    case request:
                        guest.send(_answer(ctx, request))


def _answer(ctx: Context, request: list[Any]) -> object:
    match request:
        case ["fetch", file]:
            return ctx.open(File.model_validate(file))
        case ["keep", path, name]:
            return ctx.save(Path(path), name)
        case ["load"]:
            return ctx.checkpoint.load()
        case ["save", text]:
            ctx.checkpoint.save(text)
        case ["report", news]:
            ctx.report(news if isinstance(news, str) else Part(**news))
    return None
