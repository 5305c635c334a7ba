"""The workflows in force. Their texts are kept in a file, so that a broken one's last version outlasts a restart."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine import versions
from engine.document_folder import DocumentFolder, serving
from engine.documents import Document, DocumentError
from engine.store import Tx
from engine.workflows import Workflow, workflow_in
from skills.saving import save_text


class WorkflowFolder:
    def __init__(self, folder: Path, memory: Path) -> None:
        self._folder = DocumentFolder(folder, workflow_in)
        self._memory = memory
        self._serving: dict[str, Workflow] = {}
        self._kept: dict[str, str] = {}

    @property
    def serving(self) -> Mapping[str, Workflow]:
        """By file name."""
        return self._serving

    def recall(self) -> None:
        with suppress(OSError, ValueError):
            self._kept = json.loads(self._memory.read_bytes())
        for file, text in self._kept.items():
            with suppress(DocumentError):
                self._serving[file] = workflow_in(Document(str(self._folder.path / file), text))

    def read(self, taken: Collection[str]) -> tuple[list[Workflow], list[str]]:
        """The workflows that serve from now on, and what is wrong. `taken` are the names of the other skills."""
        own = {workflow.name for workflow in self._serving.values()}

        def admit(workflow: Workflow, rival: str | None) -> Workflow:
            if rival or (workflow.name in taken and workflow.name not in own):
                raise workflow.name_taken()
            return workflow

        self._serving, faults = serving(self._folder.read(), self._serving, admit)
        if (texts := {file: workflow.document.text for file, workflow in self._serving.items()}) != self._kept:
            save_text(self._memory, json.dumps(texts))
            self._kept = texts
        return list(self._serving.values()), list(map(str, faults.values()))


def with_publisher(tx: Tx, workflow: Workflow, earlier: Workflow | None) -> Workflow:
    """`earlier` is what its file held before. A new name lifts no limit."""
    name, text = workflow.name, workflow.document.text
    if earlier and earlier.name != name:
        versions.keep(tx, "workflow", name, text, with_publisher(tx, earlier, None).publisher)
    return replace(workflow, publisher=versions.publisher_of(tx.sql, "workflow", name, text))
