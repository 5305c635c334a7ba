"""Runs a source's code in this process."""

import builtins
import importlib
import importlib.util
import json
import os
import site
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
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

    def __init__(self, name: str, path: str, text: str, given: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._text = text
        self._given = given

    def is_package(self, fullname: str) -> bool:
        return Path(self.path).name == "__init__.py"

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._given)
        super().exec_module(module)


class _KeptFinder(MetaPathFinder):
    def __init__(self, modules: Modules, **given: Any) -> None:
        self._modules = modules
        self._given = given

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if fullname not in self._modules:
            return None
        path, text = self._modules[fullname]
        loader = _KeptLoader(fullname, path, text, self._given)
        return importlib.util.spec_from_file_location(fullname, path, loader=loader)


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
    """In a package of its own, so that each plugin has the version of a shared helper that it was tried with."""
    path = Path(source.where)
    entry = path.parent if path.name == "__init__.py" else path
    root, own = f"zhaoban_plugin_{entry.name.replace('.', '_')}", entry.stem.replace(".", "_")
    modules = source.helpers | {own: (source.where, source.text)}
    for name in [name for name in sys.modules if name.partition(".")[0] == root]:
        del sys.modules[name]
    kept = {f"{root}.{name}": module for name, module in modules.items()}
    kept[root] = str(entry.with_name("__init__.py")), ""
    neighbours = modules if entry != path else source.helpers
    importing = {"__import__": _with_neighbours(root, neighbours, entry.parent)}
    sys.meta_path.insert(0, _KeptFinder(kept, __builtins__=vars(builtins) | importing))
    inner = [name for name, (_, text) in modules.items() if name.startswith(f"{own}.") and "skill(" in text]
    found = [each for name in (own, *inner) for each in _own(importlib.import_module(f"{root}.{name}"))]
    other_plugins = {f"{root}.{name}" for name in modules if name[0] != "_" and name.partition(".")[0] != own}
    return [each for each in found if each.function.__module__ not in other_plugins]


def _with_neighbours(root: str, modules: Modules, folder: Path) -> Callable[..., ModuleType]:
    """Lets `import _util` find the file beside the plugin. No such file hides a library."""

    @cache
    def is_neighbour(name: str) -> bool:
        if name not in modules:
            return False
        spec = importlib.util.find_spec(name)
        return spec is None or spec.origin is None or Path(spec.origin).resolve().is_relative_to(folder.resolve())

    def imported(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        first, _, rest = name.partition(".")
        if not level and is_neighbour(first):
            globals, level = {"__package__": root}, 1
        elif not level and first == folder.name and fromlist:
            name, globals, level = rest, {"__package__": root}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)

    return imported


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
        if isinstance(error, IndentationError):
            why += "。缩进要对齐，空格和 Tab 不要混用。"
        elif error.msg.startswith("invalid character"):
            why += "。代码里的括号、引号、逗号和冒号要用半角。"
    elif isinstance(error, SystemExit):
        why = f"加载时退出了（{why}）。"
    elif isinstance(error, ModuleNotFoundError) and source.kind == "file":
        why += "。要用别的库，请在文件开头用 “# /// script” 声明 dependencies。"
    own = {source.where, *(path for path, _ in (modules | source.helpers).values())}
    where, line = next((place for place in reversed(places) if place[0] in own), (source.where, None))
    return PluginError.at(where, why, line)
