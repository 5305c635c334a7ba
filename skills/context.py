"""What a skill gets besides its parameters."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from skills.checkpoint import Checkpoint
from skills.errors import NotDone
from skills.faults import fix
from skills.settings import Secret, expand
from skills.values import File, Table
from skills.workspace import Workspace

Section = TypeVar("Section", bound=BaseModel)


class FileKeeper(Protocol):
    def fetch(self, file: File) -> Path: ...

    def keep(self, path: Path, name: str) -> File: ...


@dataclass(slots=True)
class Part:
    """A named part of one try."""

    name: str
    state: Literal["running", "succeeded", "failed"]
    seconds: float = 0


@dataclass
class Context:
    key: str
    """The same on every try of a step, on any node. Pass it to other systems as an idempotency key."""
    folder: Path
    """This node's workspace folder, which relative paths in the settings start from."""
    scratch: Path
    """An empty folder that is removed after the step."""
    files: FileKeeper
    workspace: Workspace = field(default_factory=Workspace)
    """The time zone, and those contacts, data sets and feeds that the step's parameters name."""
    sections: dict[str, Any] = field(default_factory=dict)
    run_id: str = ""
    requester: str = ""
    unmasked: bool = False
    """Everyone that this step's output can reach may see the data set's personal details whole."""
    report: Callable[[Part | str], None] = lambda _: None
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    """How far the step has come, for its later tries."""

    def now(self) -> datetime:
        """The workspace's local time, without a zone, like a `Period`."""
        return self.workspace.local_time(time.time())

    def open(self, file: File) -> Path:
        """A local copy of one of the step's input files. Read it, do not change it."""
        return self.files.fetch(file)

    def save(self, path: Path, name: str | None = None) -> File:
        """Hands a file to the coordinator. Return the reference in the output to pass the file on."""
        return self.files.keep(path, name or path.name)

    def table(self, rows: Iterable[Mapping[str, Any]], name: str, **columns: Any) -> Table:
        """The rows as a result that can be summed, charted and sent. `columns` are keys of a data set."""
        from skills.builtin.tables.given import table_from

        return table_from(self, rows, name, **columns)

    def progress(self, text: str) -> None:
        """Says how far the work is, for anyone who asks after the run."""
        self.report(text)

    @contextmanager
    def action(self, name: str) -> Iterator[None]:
        """Names a part of the work, so that its time and any failure are recorded under that name."""
        began = time.monotonic()
        self.report(Part(name, "running"))
        try:
            yield
        except BaseException:
            self.report(Part(name, "failed", time.monotonic() - began))
            raise
        self.report(Part(name, "succeeded", time.monotonic() - began))

    def settings(self, section: str, model: type[Section]) -> Section:
        """A section of zhaoban.toml that the skill listed in `needs`."""
        hint = f"请管理员在 zhaoban.toml 里填好 [{section}]。"
        if self.sections.get(section) is None:
            raise NotDone(f"还没有配置 [{section}]。", code="not_configured", hint=hint, passing=False)
        try:
            return model.model_validate(_filled_in(self.sections[section], model))
        except ValidationError as error:
            problem = error.errors()[0]
            message = f"[{section}] 的 {'.'.join(map(str, problem['loc']))} 不对：{fix(model, problem)}"
            raise NotDone(message, code="not_configured", hint=hint, passing=False) from None


def _filled_in(written: Any, declared: Any) -> Any:
    """With each `${ENV}` read on this node. A `Secret` waits until it is revealed."""
    if Secret in (declared, *get_args(declared)):
        return written
    if isinstance(written, dict):
        types = {name: each.annotation for name, each in getattr(declared, "model_fields", {}).items()}
        return {key: _filled_in(value, types.get(key)) for key, value in written.items()}
    if isinstance(written, list):
        return [_filled_in(value, None) for value in written]
    return expand(written) if isinstance(written, str) else written
