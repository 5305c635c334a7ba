"""Keeps the coordinator's skills, workflows and skill settings as the workspace has them. It imports no plugin."""

import asyncio
import socket
from contextlib import suppress
from functools import partial

from bot.service import Service
from engine.faults import not_loaded
from engine.loops import Loop, follow
from engine.store import Tx
from engine.workflow_folder import WorkflowFolder, with_publisher
from skills.plugins.library import Library
from skills.registry import reserved_names
from skills.watching import stamp
from zhaoban.catalog import builtin_specs
from zhaoban.environment import load_secrets
from zhaoban.errors import StartError
from zhaoban.sections import Settings, load_settings
from zhaoban.services.site import Site
from zhaoban.settings import FILE, SECRETS, read_file


class Reloading(Service):
    def __init__(self, site: Site) -> None:
        self._folder = site.folder.resolve()
        self._bot = site.bot
        self._host = socket.gethostname()
        self._builtin = builtin_specs()
        self._workflows = WorkflowFolder(self._folder / "workflows", site.state / "workflows.json")
        self._faults: dict[str, str] = {}
        self._settings_read: object = None
        self._lock = asyncio.Lock()
        self._plugins = Loop("plugins", retry_seconds=5)
        self._loop = asyncio.get_running_loop()
        self._bot.cluster.roster.home = self._host, str(self._folder)
        self._library = Library(self._folder, reserved_names(), self._wake)
        self._library.start()

    def _wake(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._plugins.wake)

    async def open(self) -> None:
        """Before stored work is taken up, so that it finds its skills."""
        await asyncio.to_thread(self._workflows.recall)
        while not self._library.has_started.is_set():  # noqa: ASYNC110 - a thread sets it
            await asyncio.sleep(0.01)
        await self._refresh()

    async def reload(self) -> None:
        """Returns once the workflows on disk are in force, and understood."""
        await self._refresh()
        await self._bot.engine.store.write(lambda tx: self._tell(tx, "skills", self._faults))
        await self._bot.ears.use(lambda _: None)

    async def run(self) -> None:
        try:
            await asyncio.gather(
                self._plugins.run(self.reload),
                follow(self._folder / "workflows", self.reload),
                follow(self._folder, self._reload_settings),
            )
        finally:
            self._library.stop()

    async def _refresh(self) -> None:
        async with self._lock:
            catalog, offer = self._bot.engine.catalog, self._library.offer
            specs = {spec.name: spec for spec in self._builtin} | offer.specs
            before = self._workflows.serving
            workflows, broken = await asyncio.to_thread(self._workflows.read, specs.keys())
            faults = offer.faults | {fault: fault for fault in broken}
            for workflow in workflows:
                if specs.pop(name := workflow.spec.name, None) and (plugin := offer.plugins.get(name)):
                    faults[plugin.id + name] = str(plugin.clash(name, str(workflow.path)))

            def replace(tx: Tx) -> None:
                bound = [with_publisher(tx, each, before.get(each.path.name)) for each in workflows]
                catalog.replace(specs.values(), bound)
                self._bot.cluster.roster.refresh()

            await self._bot.engine.store.write(replace)
            self._faults = {key: not_loaded(fault) for key, fault in faults.items()}

    def _tell(self, tx: Tx, subject: str, faults: dict[str, str]) -> None:
        self._bot.cluster.faults.report(tx, subject, self._host, faults)

    async def _reload_settings(self) -> None:
        marks = stamp(self._folder / FILE), stamp(self._folder / SECRETS)
        if marks == self._settings_read:
            return
        faults = {}
        try:
            if settings := await asyncio.to_thread(self._read_settings):
                await self._bot.engine.store.write(partial(self._use, settings))
        except StartError as error:
            faults[str(error)] = not_loaded(str(error))
        await self._bot.engine.store.write(lambda tx: self._tell(tx, "settings", faults))
        self._settings_read = marks

    def _read_settings(self) -> Settings | None:
        load_secrets(self._folder)
        self._library.retry()
        try:
            read_file(self._folder)
        except StartError:
            return None  # The library tells of a file that cannot be read at all.
        return load_settings(self._folder, has_workers=False)

    def _use(self, settings: Settings, tx: Tx) -> None:
        self._bot.cluster.sections = settings.for_skills
        admissions = self._bot.doorman.admissions
        if admissions.written.skills != settings.workspace.skills:
            admissions.limit_skills(tx, settings.workspace.skills)


def build(site: Site) -> list[Service]:
    return [Reloading(site)]
