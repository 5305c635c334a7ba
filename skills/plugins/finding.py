"""Finds a workspace's sources without running any. Looking again costs a few `stat` calls while nothing changes."""

import json
import os
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from skills.faults import toml_fault
from skills.plugins.environments import WHEELS
from skills.plugins.folder import PluginFolder, python_files, text_of
from skills.plugins.source import PluginError, Source, digest
from skills.watching import stamp

GROUP = "zhaoban.skills"
INSTALL_SECONDS = 30
"""An installer fills a package's folder for a while after it has made it."""


class Finder:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace.resolve()
        self.settings_file = self._workspace / "zhaoban.toml"
        self._read: dict[str, tuple[object, list[Source]]] = {}
        self._import_path: object = None
        self.installed: object = None
        """Changes when any package is installed or removed."""

    def sources(self) -> dict[str, Source]:
        earlier, self._read = self._read, {}

        def cached(key: object, mark: object, read: Callable[[], list[Source]]) -> list[Source]:
            known = earlier.get(str(key))
            self._read[str(key)] = known = known if known and known[0] == mark else (mark, read())
            return known[1]

        folder, wheels = self._workspace / "plugins", digest(stamp(self._workspace / WHEELS))
        files = {path: mark for path in python_files(folder) if (mark := stamp(path))}
        found = [*cached(folder, (files, wheels), lambda: PluginFolder(folder, list(files)).sources(wheels))]
        self._note_installs()
        found += cached(GROUP, self.installed, _packages)
        tool_lists = [stamp(path) for path in _listed(self._workspace / "state" / "mcp") if path.suffix == ".json"]
        if mark := stamp(path := self.settings_file):
            found += cached(path, (mark, tool_lists), lambda: list(_declared(path, digest(tool_lists))))
        return {source.where: source for source in found}

    def _note_installs(self) -> None:
        marks = [mark for folder in sys.path if (mark := stamp(folder))]
        changed_at = max((mark.modified for mark in marks), default=0) / 1e9
        if marks != self._import_path or abs(time.time() - changed_at) < INSTALL_SECONDS:
            self._import_path = marks
            self.installed = [stamp(path) for folder in sys.path for path in _records(folder)]


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _records(folder: str) -> list[str]:
    try:
        return [each.path for each in os.scandir(folder or ".") if each.name.endswith((".dist-info", ".egg-info"))]
    except OSError:
        return []


def _packages() -> list[Source]:
    found: dict[str, Source] = {}
    for package in metadata.distributions():
        # One that is half installed, or whose record is damaged, must not hide the others.
        with suppress(OSError, ValueError, TypeError, KeyError):
            if targets := sorted(point.value for point in package.entry_points if point.group == GROUP):
                where = f"插件包 {package.name}"
                release = digest(package.version, package.read_text("RECORD"))
                found.setdefault(where, Source(kind="package", where=where, text="\n".join(targets), release=release))
    return list(found.values())


def _declared(path: Path, tool_lists: str) -> Iterator[Source]:
    """One for each entry, so that a slow or a broken one keeps no other from loading."""
    from skills.declared import SECTIONS

    try:
        settings = tomllib.loads(text_of(path))
    except (PluginError, tomllib.TOMLDecodeError) as error:
        fault = str(error) if isinstance(error, PluginError) else toml_fault(path, error)
        yield Source(kind="declared", where=str(path), fault=fault)
        return
    for name in SECTIONS:
        section = settings.get(name, {})
        entries = {f"{name}.{key}": {key: each} for key, each in section.items()} if isinstance(section, dict) else None
        for key, entry in ({name: section} if entries is None else entries).items():
            text, lists = json.dumps({name: entry}, default=str), tool_lists if name == "mcp" else ""
            yield Source(kind="declared", where=f"{path} 的 [{key}]", text=text, surroundings=lists)
