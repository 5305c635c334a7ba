"""Reads `plugins/`: each file or package in it is a plugin, together with the neighbours that it imports."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skills.decoding import decoded
from skills.plugins.environments import requirements_in
from skills.plugins.source import Modules, PluginError, Source

MAX_FILE_BYTES = 20_000_000
INIT = "__init__.py"

_IMPORT = re.compile(r"\b(?:from[ \t]+(\S+)[ \t]+)?import[ \t]+(\([^()]*\)|.*)")


def python_files(folder: Path, depth: int = 0) -> Iterator[Path]:
    """A folder in a plugin's folder counts only if it is a package, so that its data is not walked."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    except PermissionError:
        if depth:
            return
        raise
    for entry in entries:
        if entry.name.startswith((".", "~", "__pycache__")):
            continue
        if entry.name.lower().endswith(".py"):
            yield Path(entry.path)
        elif entry.is_dir() and (not depth or (not entry.is_symlink() and os.access(Path(entry, INIT), os.F_OK))):
            yield from python_files(Path(entry.path), depth + 1)


def text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PluginError.at(str(path), f"文件不能超过 {MAX_FILE_BYTES // 10**6} MB。")
        text = decoded(path.read_bytes())
    except OSError as error:
        raise PluginError.at(str(path), f"读不了这个文件（{error.strerror}）。") from None
    if text is None:
        raise PluginError.at(str(path), "这不是文本文件，请用 UTF-8 保存。")
    return text


class PluginFolder:
    def __init__(self, folder: Path, files: list[Path]) -> None:
        self._folder = folder
        self._files: dict[Path, list[Path]] = {}
        """By the file or the folder that is directly in `plugins/`."""
        for path in files:
            self._files.setdefault(folder / path.relative_to(folder).parts[0], []).append(path)
        self._by_name = {self._name(entry): entry for entry in self._files}
        self._read: dict[Path, Modules] = {}

    def sources(self, wheels: str) -> list[Source]:
        """`wheels` changes when the workspace's own wheels do."""
        # A plain folder is where people put the plugins that they have switched off.
        mains = {entry: entry if entry in files else entry / INIT for entry, files in self._files.items()}
        return [
            self._source(entry, str(main), wheels)
            for entry, main in mains.items()
            if main in self._files[entry] and not entry.name.startswith("_")
        ]

    def _source(self, entry: Path, where: str, wheels: str) -> Source:
        try:
            modules = dict(self._modules(entry))
            _, text = modules.pop(self._name(entry))
            needs = requirements_in(where, text)
            helpers = self._imported_by(entry) | modules
        except PluginError as error:
            return Source(kind="file", where=where, fault=str(error))
        surroundings = wheels if needs else ""
        return Source(
            kind="file", where=where, text=text, helpers=helpers, requirements=needs, surroundings=surroundings
        )

    def _name(self, path: Path) -> str:
        parts = path.relative_to(self._folder).with_suffix("").parts
        return ".".join(part.replace(".", "_") for part in parts).removesuffix(".__init__")

    def _modules(self, entry: Path) -> Modules:
        if entry not in self._read:
            read = {self._name(path): (str(path), text_of(path)) for path in self._files[entry]}
            self._read[entry] = {self._name(entry): (str(entry / INIT), "")} | read
        return self._read[entry]

    def _imported_by(self, entry: Path) -> Modules:
        """Judged by the words of its import lines. One too many costs only a reload."""
        entries = [entry]
        for each in entries:
            lines = (" ".join(line) for _, text in self._modules(each).values() for line in _IMPORT.findall(text))
            named = {self._by_name[word] for word in re.findall(r"\w+", " ".join(lines)) if word in self._by_name}
            entries.extend(sorted(named.difference(entries)))
        return {name: module for each in entries[1:] for name, module in self._modules(each).items()}
