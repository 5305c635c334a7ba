"""Where skills come from, as data that can be kept and sent to another process."""

import hashlib
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel

from skills.settings import scrubbed
from skills.spec import SkillSpec

Modules = dict[str, tuple[str, str]]
"""The path and the text of each module, by name."""


class PluginError(Exception):
    """A plugin cannot be loaded. The message names the file and the line."""

    @classmethod
    def at(cls, where: str, why: str, line: int | None = None) -> Self:
        return cls(scrubbed(f"{where} 第 {line} 行：{why}" if line else f"{where}：{why}")[:1500])


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Source(BaseModel, frozen=True):
    """What was found on disk. It is loaded, kept and replaced as a whole."""

    kind: Literal["file", "package", "declared"]
    where: str
    """Tells it from the others, also in messages: the path of a file, or the name of a package or of a section."""
    text: str = ""
    """A file's code, a package's entry points, or a section as JSON."""
    helpers: Modules = {}
    """The other files of a plugin's folder, and those in `plugins/` that it imports. Named as from there."""
    release: str = ""
    """Changes when a package is installed again."""
    requirements: tuple[str, ...] = ()
    """What its own environment must hold. Empty if it needs none."""
    surroundings: str = ""
    """Changes when it is worth another look, though it has not changed itself."""
    fault: str = ""
    """What is wrong, if that shows without running it."""

    @cached_property
    def edition(self) -> str:
        return digest(self.where, self.text, self.helpers, self.release, self.fault)


class Plugin(BaseModel, frozen=True):
    """A source that has loaded, with all that it takes to load the same version again whatever is on disk by then."""

    source: Source
    modules: Modules = {}
    specs: list[SkillSpec] = []
    lines: dict[str, int] = {}
    """Where each skill of a file is defined."""

    @cached_property
    def id(self) -> str:
        return digest(self.source.edition, self.modules, [spec.version for spec in self.specs])

    @cached_property
    def names(self) -> set[str]:
        return {spec.name for spec in self.specs}

    def clash(self, name: str, other: str = "") -> PluginError:
        return name_taken(self.source, name, self.lines.get(name), other)


class Verdict(BaseModel, frozen=True):
    """What came of loading a source. A declared one may have both skills and a fault."""

    plugin: Plugin | None = None
    fault: str = ""
    files: list[str] = []
    """A package's modules, which may be edited in place."""


def name_taken(source: Source, name: str, line: int | None, other: str = "") -> PluginError:
    return PluginError.at(source.where, f"已经有一个叫 {name} 的技能了{other and f'（{other}）'}，请换个名字。", line)
