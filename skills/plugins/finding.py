"""Finds a workspace's sources without running any. Looking again costs a few `stat` calls while nothing changes."""

import json
import os
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import metadata
from pathlib import Path

from skills.decoding import decoded
from skills.plugins.environments import WHEELS, requirements_in
from skills.plugins.source import PluginError, Source, digest
from skills.watching import stamp

GROUP = "zhaoban.skills"
MAX_FILE_BYTES = 20_000_000
INSTALL_SECONDS = 30
"""An installer fills a package's folder for a while after it has made it."""


class Finder:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace.resolve()
        self.settings_file = self._workspace / "zhaoban.toml"
        self._read: dict[str, tuple[object, list[Source]]] = {}
        self._import_path: object = None
        self._installing_until = 0.0
        self.installed: object = None
        """Changes when any package is installed or removed."""

    def sources(self) -> dict[str, Source]:
        earlier, self._read = self._read, {}

        def cached(key: object, mark: object, read: Callable[[], list[Source]]) -> list[Source]:
            known = earlier.get(str(key))
            self._read[str(key)] = known = known if known and known[0] == mark else (mark, read())
            return known[1]

        found = []
        wheels = stamp(self._workspace / WHEELS)
        for path in _listed(self._workspace / "plugins"):
            if path.suffix.lower() == ".py" and not path.name.startswith((".", "_", "~")) and (mark := stamp(path)):
                found += cached(path, (mark, wheels), partial(_file, path, wheels))
        self._note_installs()
        found += cached(GROUP, self.installed, _packages)
        tool_lists = [stamp(path) for path in _listed(self._workspace / "state" / "mcp") if path.suffix == ".json"]
        if mark := stamp(path := self.settings_file):
            found += cached(path, (mark, tool_lists), lambda: list(_declared(path, digest(tool_lists))))
        return {source.where: source for source in found}

    def _note_installs(self) -> None:
        if (marks := [stamp(folder) for folder in sys.path]) != self._import_path:
            self._import_path, self._installing_until = marks, time.monotonic() + INSTALL_SECONDS
        if time.monotonic() < self._installing_until:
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


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PluginError.at(str(path), f"文件不能超过 {MAX_FILE_BYTES // 10**6} MB。")
        text = decoded(path.read_bytes())
    except OSError as error:
        raise PluginError.at(str(path), f"读不了这个文件（{error.strerror}）。") from None
    if text is None:
        raise PluginError.at(str(path), "这不是文本文件，请用 UTF-8 保存。")
    return text


def _file(path: Path, wheels: object) -> list[Source]:
    try:
        text = _text(path)
        needs = requirements_in(str(path), text)
    except PluginError as error:
        return [Source(kind="file", where=str(path), fault=str(error))]
    surroundings = digest(wheels) if needs else ""
    return [Source(kind="file", where=str(path), text=text, requirements=needs, surroundings=surroundings)]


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
        settings = tomllib.loads(_text(path))
    except (PluginError, tomllib.TOMLDecodeError) as error:
        fault = error if isinstance(error, PluginError) else PluginError.at(str(path), f"不是有效的 TOML：{error}")
        yield Source(kind="declared", where=str(path), fault=str(fault))
        return
    for name in SECTIONS:
        section = settings.get(name, {})
        entries = {f"{name}.{key}": {key: each} for key, each in section.items()} if isinstance(section, dict) else None
        for key, entry in ({name: section} if entries is None else entries).items():
            text, lists = json.dumps({name: entry}, default=str), tool_lists if name == "mcp" else ""
            yield Source(kind="declared", where=f"{path} 的 [{key}]", text=text, surroundings=lists)
