"""Keeps the last good version of each file in `workflows/`, also across a restart."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from engine.documents import Document, DocumentError, documents_in
from engine.workflows import Workflow, workflow_in
from skills.saving import save_text
from skills.watching import stamp

_Version = tuple[Document, Workflow]


class WorkflowFolder:
    def __init__(self, folder: Path, memory: Path) -> None:
        self._folder = folder
        self._memory = memory
        self._serving: dict[Path, _Version] = {}
        self._read: dict[Path, tuple[object, _Version | str]] = {}
        self._kept: dict[str, str] = {}

    def recall(self) -> None:
        with suppress(OSError, ValueError):
            self._kept = json.loads(self._memory.read_bytes())
        for name, text in self._kept.items():
            with suppress(DocumentError):
                document = Document(str(self._folder / name), text)
                self._serving[self._folder / name] = document, workflow_in(document)

    def read(self, taken: Collection[str]) -> tuple[list[Workflow], list[str]]:
        """The workflows that serve from now on, and what is wrong. A name stays with whatever had it first."""
        self._read = {path: self._current(path) for path in documents_in(self._folder)}
        serving = {path: version for path, version in self._serving.items() if path in self._read}
        faults = {path: new for path, (_, new) in self._read.items() if isinstance(new, str)}
        waiting = {path: new for path, (_, new) in self._read.items() if not isinstance(new, str)}
        while waiting:
            owners = {workflow.spec.name: path for path, (_, workflow) in serving.items()}
            before = len(waiting)
            for path, (_, workflow) in list(waiting.items()):
                name = workflow.spec.name
                if owners.get(name) == path or (name not in owners and name not in taken):
                    owners[name], serving[path] = path, waiting.pop(path)
            if len(waiting) == before:
                break
        for path, (document, workflow) in waiting.items():
            faults[path] = str(document.fault(["name"], f"已经有一个叫 {workflow.spec.name} 的技能了，请换个名字。"))
        self._serving = serving
        self._keep({path.name: document.text for path, (document, _) in serving.items()})
        return [workflow for _, workflow in serving.values()], list(faults.values())

    def _current(self, path: Path) -> tuple[object, _Version | str]:
        mark = stamp(path)
        if (known := self._read.get(path)) and known[0] == mark:
            return known
        try:
            document = Document.read(path)
            return mark, (document, workflow_in(document))
        except DocumentError as error:
            return mark, str(error)
        except OSError as error:
            return mark, f"{path}：读不了这个文件（{error.strerror}）。"

    def _keep(self, texts: dict[str, str]) -> None:
        if texts != self._kept:
            save_text(self._memory, json.dumps(texts))
            self._kept = texts
