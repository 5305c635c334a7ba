"""The libraries that a plugin declares (PEP 723), installed in a folder of their own."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import time
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from pydantic import VERSION as PYDANTIC

from skills.plugins.source import PluginError, Source, digest
from skills.plugins.variables import for_plugins

WHEELS = "wheels"
BUILD_SECONDS = 900
KEEP_SECONDS = 86400
SHARED = ("zhaoban", "pydantic", "pydantic-core", "annotated-types", "typing-extensions", "typing-inspection")
"""The contract is made of these, so a plugin gets the product's own."""

_BLOCK = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)*)# ///[ \t]*$", re.MULTILINE)


def requirements_in(where: str, code: str) -> tuple[str, ...]:
    """What has to be installed for this code. Raises `PluginError`."""
    code = code.replace("\r\n", "\n")
    opening = re.search(r"^# /// script[ \t]*$", code, re.MULTILINE)
    if opening is None:
        return ()
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet
    from packaging.utils import canonicalize_name

    try:
        if not (block := _BLOCK.match(code, opening.start())):
            raise ValueError("每一行都要以“# ”开头，最后一行是“# ///”")
        header = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1]))
        listed, python = header.get("dependencies", []), str(header.get("requires-python", ""))
        if not isinstance(listed, list):
            raise ValueError('dependencies 要写成列表，比如 ["requests>=2"]')
        if not SpecifierSet(python).contains(platform.python_version(), prereleases=True):
            raise ValueError(f"它要 Python {python}，而照办用的是 {platform.python_version()}")
        _check_shared("它", map(str, listed))
    except ValueError as error:
        raise PluginError.at(where, f"依赖声明不能用：{error}", _line(code)) from None
    return tuple(sorted(each for each in listed if canonicalize_name(Requirement(each).name) not in SHARED))


def _line(code: str) -> int:
    return code.partition("# /// script")[0].count("\n") + 1


def _check_shared(who: str, requirements: Iterable[str]) -> None:
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    for wanted in map(Requirement, requirements):
        if canonicalize_name(wanted.name) in SHARED and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            version = metadata.version(wanted.name)
            if not wanted.specifier.contains(version, prereleases=True):
                raise ValueError(f"{who}要 {wanted.name}{wanted.specifier}，但这个库只能和照办共用，现在是 {version}")


def environment_of(source: Source, workspace: Path) -> Path | None:
    """The folder exists once it is whole. Plugins that need the same libraries share it."""
    if not source.requirements:
        return None
    name = digest(source.requirements, sys.implementation.cache_tag, sysconfig.get_platform(), PYDANTIC)
    return _home(workspace) / name


def _home(workspace: Path) -> Path:
    return workspace.resolve() / "state" / "environments"


def note_use(sources: Iterable[Source], workspace: Path) -> None:
    for folder in filter(None, (environment_of(source, workspace) for source in sources)):
        with suppress(OSError):
            os.utime(folder)


def remove_unused(workspace: Path) -> None:
    """Not at once, since another node of this workspace may be finishing a step in one."""
    for folder in _home(workspace).glob("*/"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(folder.rename(folder.with_suffix(".old")))


def is_ready(source: Source, workspace: Path) -> bool:
    folder = environment_of(source, workspace)
    return folder is None or folder.is_dir()


def build(source: Source, workspace: Path) -> None:
    """Unless it is there already. Raises `PluginError`."""
    from filelock import FileLock

    folder = environment_of(source, workspace)
    if folder is None or folder.is_dir():
        return
    draft = folder.with_suffix(".new")
    try:
        folder.parent.parent.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if folder.is_dir():
                return
            # The standard mark of a folder that backups may leave out.
            (folder.parent / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n", "utf-8")
            try:
                _install(source.requirements, draft, workspace.resolve())
                for package in metadata.distributions(path=[str(draft)]):
                    _check_shared(f"{package.name} ", package.requires or ())
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except (OSError, ValueError) as error:
        raise PluginError.at(source.where, f"它的依赖没装上：{error}", _line(source.text)) from None


def _install(requirements: tuple[str, ...], folder: Path, workspace: Path) -> None:
    from uv import find_uv_bin

    from skills.plugins.mirrors import for_uv, pip_settings

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (shared := folder / "shared.txt").write_text("\n".join(SHARED), "utf-8")
    pip = pip_settings(os.environ)
    links = [str(workspace / WHEELS)] if (workspace / WHEELS).is_dir() else []
    links += [*filter(None, os.environ.get("UV_FIND_LINKS", "").split(","))]
    links += [each for each in map(os.path.expanduser, pip.get("find-links", "").split()) if _may_exist(each)]
    command = [find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--compile-bytecode"]
    command += ["--python", sys.executable, "--target", str(folder), "--excludes", shared.as_uri()]
    command += [f"--find-links={link}" for link in links]
    # Local wheels are tried alone first, since uv gives up when it cannot reach an index.
    is_offline = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    for options in [["--no-index"]] if is_offline else [["--no-index"], []] if links else [[]]:
        try:
            done = subprocess.run(
                [*command, *options, "--", *requirements],
                env=for_uv(pip, for_plugins()),
                cwd=workspace,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=BUILD_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ValueError(f"超过 {BUILD_SECONDS // 60} 分钟还没有装完。") from None
        if not done.returncode:
            return
    said = " ".join(done.stderr.decode(errors="replace").split())
    raise ValueError(f"{said[:900]}\n请检查包名、版本和 pip 的镜像；不能联网的话，把 wheel 文件放进工作区的 {WHEELS}。")


def _may_exist(link: str) -> bool:
    """pip passes over a missing folder, and uv does not."""
    return "://" in link or Path(link).exists()
