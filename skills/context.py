"""What a skill gets besides its parameters."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from skills.errors import NotDone
from skills.values import File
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

    def now(self) -> datetime:
        """The workspace's local time, without a zone, like a `Period`."""
        return datetime.now(ZoneInfo(self.workspace.timezone)).replace(tzinfo=None)

    def open(self, file: File) -> Path:
        """A local copy of one of the step's input files. Read it, do not change it."""
        return self.files.fetch(file)

    def save(self, path: Path, name: str | None = None) -> File:
        """Hands a file to the coordinator. Return the reference in the output to pass the file on."""
        return self.files.keep(path, name or path.name)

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
        if self.sections.get(section) is None:
            hint = f"请管理员在 zhaoban.toml 里填好 [{section}] 后重启。"
            raise NotDone(f"还没有配置 [{section}]。", code="not_configured", hint=hint, passing=False)
        return model.model_validate(self.sections[section])
