"""The files in `workflows/` and their versions, whether a person edits them by hand or publishes them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from bot.editor.checking import workflow_faults
from bot.editor.files import Publication, check_unchanged
from engine import journal, versions
from engine.document_folder import DocumentFolder
from engine.documents import DocumentError, text_in
from engine.engine import Engine
from engine.plan import Refused
from engine.store import Tx
from engine.workflow_folder import with_publisher
from engine.workflows import Workflow, workflow_in
from skills.saving import save_text


@dataclass(frozen=True)
class Entry:
    path: Path
    text: str
    workflow: Workflow | None
    error: str = ""


class Library:
    def __init__(self, engine: Engine, folder: Path, reload: Callable[[], Awaitable[None]]) -> None:
        self._engine = engine
        self._store = engine.store
        self.folder = folder
        self._reload = reload
        self._reader = DocumentFolder(folder, workflow_in)
        self._changing = asyncio.Lock()

    async def entries(self) -> dict[str, Entry]:
        """By name. A broken file goes by the name that is in force from it, or else by its own."""
        read = await asyncio.to_thread(lambda: [self._entry(*each) for each in self._reader.read().items()])
        in_force = {each.path.name: name for name, each in self._engine.catalog.workflows.items()}
        found: dict[str, Entry] = {}
        for entry in sorted(read, key=lambda each: each.path.name not in in_force):
            name = entry.workflow.name if entry.workflow else in_force.get(entry.path.name, entry.path.stem)
            if name in found:
                found[entry.path.name] = Entry(entry.path, entry.text, None, f"和 {found[name].path.name} 重名了。")
            else:
                found[name] = entry
        return found

    def _entry(self, file: str, found: Workflow | DocumentError) -> Entry:
        path, text = self.folder / file, ""
        if isinstance(found, Workflow):
            return Entry(path, found.document.text, found)
        with suppress(DocumentError):
            text = text_in(path)  # So that it can be mended.
        return Entry(path, text, None, str(replace(found, name=file)))

    async def entry(self, name: str) -> Entry:
        if entry := (await self.entries()).get(name):
            return entry
        raise Refused(f"没有叫 {name} 的流程。", "not_found")

    async def keep_hand_edits(self) -> None:
        def keep(tx: Tx) -> None:
            in_force = {each.path.name: each for each in self._engine.catalog.workflows.values()}
            for workflow in found:
                publisher = with_publisher(tx, workflow, in_force.get(workflow.path.name)).publisher
                versions.keep(tx, "workflow", workflow.name, workflow.document.text, publisher)

        async with self._changing:
            if found := [entry.workflow for entry in (await self.entries()).values() if entry.workflow]:
                await self._store.write(keep)

    async def publish(self, name: str, publication: Publication, person: str | None) -> int:
        """The number of the version, which is then in force. Raises `DocumentError` or `Refused`."""
        workflow = await publication.read(workflow_in)
        if faults := await self._store.write(lambda _: workflow_faults(self._engine.gate, person, workflow)):
            raise Refused(" ".join(map(str, faults[:5])))
        async with self._changing:
            entries = await self.entries()
            old, new_name = entries.get(name), workflow.name
            # A file that has never loaded has no name to keep.
            is_nameless = old and not old.workflow and name not in self._engine.catalog.workflows
            if new_name != name and (new_name in entries or not is_nameless):
                raise Refused(f"代号是 {name}，不能改成 {new_name}。要换代号，请新建一个流程。")
            check_unchanged(name, old.text if old else None, publication.base)
            if old:
                await self._store.write(lambda tx: versions.keep(tx, "workflow", new_name, old.text))
            async with versions.publishing(self._store, "workflow", new_name, publication.text, person) as number:
                await asyncio.to_thread(self._write, name, old, publication)
            await self._reload()
        return number

    def _write(self, name: str, old: Entry | None, publication: Publication) -> None:
        if old:
            check_unchanged(name, text_in(old.path) if old.path.exists() else None, publication.base)
        paths = (self.folder / f"{name[:100]}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
        try:
            save_text(old.path if old else next(path for path in paths if not path.exists()), publication.text)
        except OSError as error:
            raise Refused(f"写不进 workflows/：{error.strerror}", "unavailable") from None

    async def remove(self, name: str, person: str | None) -> None:
        """Its versions stay, so it can be brought back."""

        def record(tx: Tx) -> None:
            versions.keep(tx, "workflow", name, entry.text)
            journal.record(tx, person, "workflow.removed", name)

        async with self._changing:
            entry = await self.entry(name)
            await self._store.write(record)
            await asyncio.to_thread(entry.path.unlink, missing_ok=True)
            await self._reload()
