"""Keeps the last good version of each source, and follows what is on disk.

It polls, because sources lie in many places: behind links, on shared drives, and wherever packages are installed.
"""

import queue
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import structlog
from pydantic import BaseModel

from skills.plugins.environments import is_ready, note_use, remove_unused
from skills.plugins.finding import Finder
from skills.plugins.inspecting import inspect_sources
from skills.plugins.source import Plugin, Source, Verdict, digest
from skills.saving import save_text
from skills.spec import SkillSpec
from skills.watching import stamp

POLL_SECONDS = 0.15
GONE_SECONDS = 0.8
"""Editors and installers remove the old version before they write the new one."""
RETRY_SECONDS = 60
"""For faults that may lie outside: an environment's mirror, or a declared server."""
RECHECK_SECONDS = 5
"""After a start, what was remembered serves at once and is looked at again this much later."""
START_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Offer:
    """Replaced, never changed, so that other threads can read it and can tell when it is new."""

    plugins: dict[str, Plugin] = field(default_factory=dict)
    """By the name of each skill."""
    specs: dict[str, SkillSpec] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """By a key that every process on this machine gives the same fault."""


class _Memory(BaseModel):
    plugins: list[Plugin] = []
    broken: list[str] = []


@dataclass
class _Entry:
    serving: Plugin | None = None
    asked: Source | None = None
    """The latest that was sent for inspection."""
    verdict: Verdict | None = None
    """On `asked`, once it has come."""
    files: dict[str, object] = field(default_factory=dict)
    fault: tuple[str, str] | None = None
    retry_at: float = float("inf")
    seen_at: float = float("-inf")

    @property
    def candidate(self) -> Plugin | None:
        new = self.verdict.plugin if self.verdict else None
        if new and self.serving and self.verdict and self.verdict.fault:
            is_edited = new.source.text != self.serving.source.text
            if is_edited and not self.serving.names <= new.names:
                return None  # The edit has broken some of its skills.
        return new


class Library:
    def __init__(self, workspace: Path, reserved: Collection[str], on_change: Callable[[], None]) -> None:
        self._workspace = workspace.resolve()
        self._reserved = reserved
        self._on_change = on_change
        self._finder = Finder(workspace)
        self._file = self._workspace / "state" / "plugins.json"
        self._entries: dict[str, _Entry] = {}
        self._verdicts: queue.SimpleQueue[tuple[Source, Verdict]] = queue.SimpleQueue()
        self._found: dict[str, Source] = {}
        self._stuck: set[str] = set()
        self._is_stopped = self._has_published = False
        self.offer = Offer()
        self.has_started = threading.Event()
        """Set once all has loaded that is worth waiting for: not an environment, nor what is stuck or was broken."""

    def start(self) -> None:
        threading.Thread(target=self._follow, name="plugins", daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True

    def retry(self) -> None:
        """Looks at the broken sources again, since their surroundings have changed."""
        for entry in list(self._entries.values()):
            if entry.fault:
                entry.retry_at = 0

    def _follow(self) -> None:
        awaited, problem, give_up_at = None, "", time.monotonic() + START_SECONDS
        while not self._is_stopped:
            try:
                awaited = self._recall() if awaited is None else awaited
                self._look()
                problem = ""
            except Exception as error:
                # What is serving goes on serving.
                if str(error) != problem:
                    log.exception("plugins_not_read")
                problem = str(error)
                time.sleep(POLL_SECONDS)
            if problem or time.monotonic() > give_up_at or not any(map(self._is_loading, awaited or ())):
                self.has_started.set()

    def _is_loading(self, where: str) -> bool:
        return where in self._entries and not self._entries[where].verdict and where not in self._stuck

    def _recall(self) -> list[str]:
        """Gives the sources that a start should wait for."""
        memory = _Memory()
        with suppress(OSError, ValueError):
            memory = _Memory.model_validate_json(self._file.read_bytes())
        self._found = self._finder.sources()
        note_use([*self._found.values(), *(plugin.source for plugin in memory.plugins)], self._workspace)
        for plugin in memory.plugins:
            if is_ready(plugin.source, self._workspace) and plugin.names.isdisjoint(self._reserved):
                entry = self._entries[plugin.source.where] = _Entry(plugin)
                if self._found.get(plugin.source.where) == plugin.source:
                    entry.asked, entry.verdict = plugin.source, Verdict(plugin=plugin)
                    entry.retry_at = time.monotonic() + RECHECK_SECONDS
        return [
            where
            for where, source in self._found.items()
            if source.edition not in memory.broken and is_ready(source, self._workspace)
        ]

    def _look(self) -> None:
        with suppress(queue.Empty):
            self._take(self._verdicts.get(timeout=POLL_SECONDS if self.has_started.is_set() else 0.02))
            while True:
                self._take(self._verdicts.get_nowait())
        installed, earlier, now = self._finder.installed, self._found, time.monotonic()
        found = self._found = self._finder.sources()
        if installed != self._finder.installed:
            self.retry()
        due = []
        for where, source in found.items():
            entry = self._entries.setdefault(where, _Entry())
            entry.seen_at = now
            is_edited = any(stamp(path) not in (mark, None) for path, mark in entry.files.items())
            # What differs from a moment ago may be half written.
            if source == earlier.get(where) and (source != entry.asked or is_edited or now >= entry.retry_at):
                entry.asked, entry.verdict, entry.files, entry.retry_at = source, None, {}, float("inf")
                due.append(source)
        inspect_sources(
            due, self._workspace, lambda *news: self._verdicts.put(news), lambda source: self._stuck.add(source.where)
        )
        for where, entry in list(self._entries.items()):
            is_declared = entry.serving and entry.serving.source.kind == "declared"
            if is_declared and str(self._finder.settings_file) in found:
                entry.seen_at = now  # The file cannot be read, which does not say that the section is gone.
            if now - entry.seen_at > GONE_SECONDS:
                del self._entries[where]
        self._publish(self._admit())

    def _take(self, news: tuple[Source, Verdict]) -> None:
        source, verdict = news
        entry = self._entries.get(source.where)
        if entry is None or entry.asked is not source:
            return
        entry.verdict, entry.files = verdict, {path: stamp(path) for path in verdict.files}
        # A server may fail in a new way without any edit.
        key = f"{source.edition}:{digest(verdict.fault) if source.kind == 'declared' else ''}"
        entry.fault = (key, verdict.fault) if verdict.fault else None
        if verdict.fault and (source.requirements or source.kind == "declared"):
            entry.retry_at = time.monotonic() + RETRY_SECONDS

    def _admit(self) -> dict[str, str]:
        """Lets each new version serve unless it takes a name that is in use. Gives those clashes."""
        new = {
            where: plugin
            for where, entry in self._entries.items()
            if (plugin := entry.candidate) and plugin is not entry.serving
        }
        clashes = {}
        while clash := self._first_clash(new):
            plugin, name, owner = clash
            del new[plugin.source.where]
            # A skill that moves between files, or a file that is renamed, is in both for a moment.
            if not owner or self._is_settled(owner):
                clashes[digest(plugin.source.edition, name)] = str(plugin.clash(name, owner))
        for where, plugin in new.items():
            self._entries[where].serving = plugin
        return clashes

    def _is_settled(self, where: str) -> bool:
        entry = self._entries[where]
        return entry.asked is not None and self._found.get(where) == entry.asked and entry.verdict is not None

    def _first_clash(self, new: dict[str, Plugin]) -> tuple[Plugin, str, str] | None:
        if not new:
            return None
        owners = dict.fromkeys(self._reserved, "")
        for where, entry in self._entries.items():
            if entry.serving:
                owners |= dict.fromkeys(entry.serving.names & new.get(where, entry.serving).names, where)
        for where, plugin in new.items():
            for spec in plugin.specs:
                if owners.setdefault(spec.name, where) != where:
                    return plugin, spec.name, owners[spec.name]
        return None

    def _publish(self, clashes: dict[str, str]) -> None:
        serving = [entry.serving for entry in self._entries.values() if entry.serving]
        faults = clashes | dict(entry.fault for entry in self._entries.values() if entry.fault)
        plugins = {spec.name: plugin for plugin in serving for spec in plugin.specs}
        if self._has_published and (plugins, faults) == (self.offer.plugins, self.offer.faults):
            return
        self._has_published = True
        in_use = (plugin.source for plugin in (*self.offer.plugins.values(), *serving))
        note_use([*in_use, *self._found.values()], self._workspace)
        self.offer = Offer(plugins, {spec.name: spec for plugin in serving for spec in plugin.specs}, faults)
        self._on_change()
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        broken = [key.partition(":")[0] for key in faults]
        save_text(self._file, _Memory(plugins=serving, broken=broken).model_dump_json())
        remove_unused(self._workspace)
