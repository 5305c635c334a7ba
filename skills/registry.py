"""Finds the skills that a workspace has: the built-in ones and its plugins."""

import importlib.util
import sys
import tomllib
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from skills.builtin import data, mail, report, signatures, text
from skills.builtin.browser import skills as browser
from skills.builtin.speech import transcribing
from skills.builtin.web import skills as web
from skills.contract import Skill
from skills.declared import SECTIONS, declared_skills
from skills.decoding import decoded
from skills.spec import SkillSpec


class PluginError(Exception):
    """A plugin file cannot be loaded. The message names the file and the line."""


def load_skills(workspace: Path | None = None) -> dict[str, Skill[..., Any]]:
    """The skills that a node with this workspace can run."""
    found = {each.spec.name: each for module in (data, report, mail, text, web) for each in _skills_in(module)}
    found |= {each.spec.name: each for each in (*transcribing.offered(), *browser.offered())}
    reserved = {spec.name for spec in signatures.WITHOUT_CODE}
    for path in sorted((workspace / "plugins").glob("[!._]*.py")) if workspace else ():
        for each in _skills_in(_import(path)):
            name = each.spec.name
            if name in reserved or found.setdefault(name, each) is not each:
                raise PluginError(f"{path}：已经有一个叫 {name} 的技能了，请换个名字。")
    if workspace and (path := workspace / "zhaoban.toml").is_file():
        settings = tomllib.loads(decoded(path.read_bytes()) or "")
        declared, faults = declared_skills(workspace, {name: settings[name] for name in SECTIONS if name in settings})
        for key, fault in faults.items():
            raise PluginError(f"{path}：{key}：{fault}")
        found |= {each.spec.name: each for each in declared}
    return found


def load_specs(workspace: Path | None = None) -> list[SkillSpec]:
    """Every skill that can be named in this workspace, also those that no node runs."""
    return [*(each.spec for each in load_skills(workspace).values()), *signatures.WITHOUT_CODE]


def _skills_in(module: ModuleType) -> list[Skill[..., Any]]:
    return [value for value in vars(module).values() if isinstance(value, Skill)]


def _import(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"zhaoban_plugin_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise PluginError(f"{path} 第 {line} 行：{type(error).__name__}: {error}") from error
    return module
