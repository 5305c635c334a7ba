"""Runs a source's code in this process."""

import importlib
import importlib.util
import json
import os
import site
import sys
import traceback
from contextlib import suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType, ModuleType
from typing import Any

from skills.contract import Skill
from skills.plugins.source import Modules, PluginError, Source, name_taken

_PRODUCT = ("zhaoban", "skills", "engine")


class _KeptLoader(SourceFileLoader):
    """Runs the text that was kept, under the path that it came from."""

    def __init__(self, name: str, path: str, text: str) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)


def _kept(name: str, path: str, text: str) -> ModuleSpec:
    spec = importlib.util.spec_from_file_location(name, path, loader=_KeptLoader(name, path, text))
    assert spec
    return spec


class _KeptFinder(MetaPathFinder):
    def __init__(self, modules: Modules) -> None:
        self._modules = modules

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return _kept(fullname, *self._modules[fullname]) if fullname in self._modules else None


def enter(environment: Path) -> None:
    """From now on this process imports a library from the environment, if it is there, and not from the product's."""
    installed = {*site.getsitepackages(), site.getusersitepackages()}
    at = next((index for index, folder in enumerate(sys.path) if folder in installed), len(sys.path))
    before = len(sys.path)
    site.addsitedir(str(environment))
    sys.path[at:] = sys.path[before:] + sys.path[at:before]
    provided = {path.name.partition(".")[0] for path in environment.iterdir()} - {*_PRODUCT, *sys.stdlib_module_names}
    for name in [name for name in sys.modules if name.partition(".")[0] in provided]:
        del sys.modules[name]
    for variable, folder in (("PYTHONPATH", environment), ("PATH", environment / "bin")):
        os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def modules_of(source: Source) -> Modules:
    """The Python files of a package as they are now. None of them is run."""
    importlib.invalidate_caches()
    modules: Modules = {}
    for target in source.text.split("\n") if source.kind == "package" else ():
        for name, path in _files_of(target.partition(":")[0].strip()):
            with suppress(OSError, SyntaxError, UnicodeError):
                modules[name] = str(path), importlib.util.decode_source(path.read_bytes())
    return modules


def _files_of(module: str) -> list[tuple[str, Path]]:
    """Of the outermost real package that holds the module, since a namespace is shared with others."""
    parts = module.split(".")
    for name in (".".join(parts[: length + 1]) for length in range(len(parts))):
        spec = importlib.util.find_spec(name) if name else None
        if spec is None:
            break
        if spec.origin is None:
            continue
        origin = Path(spec.origin)
        if spec.submodule_search_locations is None:
            return [(name, origin)] if origin.suffix == ".py" else []
        inner = ((path.relative_to(origin.parent).with_suffix("").parts, path) for path in origin.parent.rglob("*.py"))
        return [(".".join([name, *names]).removesuffix(".__init__"), path) for names, path in inner]
    return []


def import_skills(source: Source, workspace: Path, modules: Modules) -> tuple[list[Skill[..., Any]], str]:
    """Also gives what is wrong with those that a declared source leaves out. Raises `PluginError`."""
    importlib.invalidate_caches()
    try:
        if source.kind == "declared":
            from skills.declared import declared_skills

            found, faults = declared_skills(workspace, json.loads(source.text))
            named = (PluginError.at(str(workspace / "zhaoban.toml"), f"{key}：{why}") for key, why in faults.items())
            return found, "\n".join(map(str, named))
        found = _in_file(source) if source.kind == "file" else _in_package(source, modules)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise _located(error, source, modules) from error
    by_name: dict[str, Skill[..., Any]] = {}
    for each in found:
        if by_name.setdefault(each.spec.name, each) is not each:
            raise name_taken(source, each.spec.name, line_of(each, source))
    return list(by_name.values()), ""


def skills_in(holder: object) -> list[Skill[..., Any]]:
    """Of a module, of a list, or the skill itself."""
    values = vars(holder).values() if isinstance(holder, ModuleType) else holder
    return [each for each in ([holder] if not hasattr(values, "__iter__") else values) if isinstance(each, Skill)]


def line_of(skill: Skill[..., Any], source: Source) -> int | None:
    code = getattr(skill.function, "__code__", None)
    return code.co_firstlineno if code and code.co_filename == source.where else None


def _own(holder: object) -> list[Skill[..., Any]]:
    """A plugin may import a built-in skill in order to call it."""
    found = [each for each in skills_in(holder) if not str(each.function.__module__).startswith("skills.builtin.")]
    for each in found:
        _ = each.spec  # What is wrong with it is then the plugin's fault.
    return found


def _in_file(source: Source) -> list[Skill[..., Any]]:
    spec = _kept(f"zhaoban_plugin_{Path(source.where).stem.replace('.', '_')}", source.where, source.text)
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return _own(module)


def _in_package(source: Source, modules: Modules) -> list[Skill[..., Any]]:
    sys.meta_path.insert(0, _KeptFinder(modules))
    found = []
    for target in source.text.split("\n"):
        if not (skills := _own(resolve_name(target.partition("[")[0].replace(" ", "")))):
            raise TypeError(f"入口 {target} 里没有技能，它要指向一个带 @skill 的模块或函数")
        found += skills
    return found


def _located(error: BaseException, source: Source, modules: Modules) -> PluginError:
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    why = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 1))
        why = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        why = f"加载时退出了（{why}）。"
    elif isinstance(error, ModuleNotFoundError) and source.kind == "file":
        why += "。要用别的库，请在文件开头用 “# /// script” 声明 dependencies。"
    own = {source.where, *(path for path, _ in modules.values())}
    where, line = next((place for place in reversed(places) if place[0] in own), (source.where, None))
    return PluginError.at(where, why, line)
