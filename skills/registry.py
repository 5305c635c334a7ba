"""The skills that a workspace has now, for a command or a test. What keeps running uses `plugins.library`."""

import queue
from contextlib import suppress
from pathlib import Path
from typing import Any

from skills.builtin import data, mail, report, signatures, text
from skills.builtin.browser import skills as browser
from skills.builtin.ranking import skills as ranking
from skills.builtin.speech import transcribing
from skills.builtin.web import skills as web
from skills.contract import Skill
from skills.faults import suggestion
from skills.plugins.environments import environment_of
from skills.plugins.importing import enter, import_skills, skills_in
from skills.plugins.source import Plugin, PluginError, Source, Verdict
from skills.spec import SkillSpec

__all__ = ["PluginError", "builtin_skills", "find_plugins", "load_skill", "load_specs", "reserved_names"]


def builtin_skills() -> dict[str, Skill[..., Any]]:
    """Those that run on nodes."""
    found = {each.spec.name: each for module in (data, report, mail, text, web, ranking) for each in skills_in(module)}
    return found | {each.spec.name: each for each in (*transcribing.offered(), *browser.offered())}


def reserved_names() -> set[str]:
    return {*builtin_skills(), *(spec.name for spec in signatures.WITHOUT_CODE), *signatures.UNSPOKEN}


def _sources(workspace: Path) -> list[Source]:
    from skills.plugins.finding import Finder

    return list(Finder(workspace).sources().values())


def find_plugins(workspace: Path) -> tuple[dict[str, Plugin], list[str]]:
    """By the name of each skill that loads, and what is wrong with the others. None of them runs in this process."""
    from skills.plugins.inspecting import inspect_sources

    sources, news = _sources(workspace), queue.SimpleQueue[tuple[str, Verdict]]()
    inspect_sources(sources, workspace, lambda source, verdict: news.put((source.where, verdict)))
    verdicts, reserved = dict(news.get() for _ in sources), reserved_names()
    found: dict[str, Plugin] = {}
    faults = []
    for verdict in (verdicts[source.where] for source in sources):
        faults += [verdict.fault] if verdict.fault else []
        if plugin := verdict.plugin:
            if taken := plugin.names & {*reserved, *found}:
                faults.append(str(plugin.clash(min(taken))))
            else:
                found |= dict.fromkeys((spec.name for spec in plugin.specs), plugin)
    return found, faults


def load_skill(workspace: Path, name: str) -> Skill[..., Any]:
    """Imports its plugin into this process, which enters that plugin's environment for good. Raises `PluginError`."""
    if name in (builtin := builtin_skills()):
        return builtin[name]
    if name in reserved_names():
        raise PluginError(f"{name} 要在照办里运行，不能单独试。")
    # Usually its name leads to it, and then no other plugin is waited for.
    for source in _sources(workspace):
        if f'"{name}"' in source.text and not source.requirements:
            with suppress(PluginError, KeyError):
                return _imported(Plugin(source=source), workspace)[name]
    plugins, faults = find_plugins(workspace)
    if name not in plugins:
        raise PluginError("\n".join([*faults, f"没有叫 {name} 的技能，{suggestion(name, [*builtin, *plugins])}"]))
    return _imported(plugins[name], workspace)[name]


def _imported(plugin: Plugin, workspace: Path) -> dict[str, Skill[..., Any]]:
    if environment := environment_of(plugin.source, workspace):
        enter(environment)
    return {each.spec.name: each for each in import_skills(plugin.source, workspace, plugin.modules)[0]}


def load_specs(workspace: Path | None = None) -> list[SkillSpec]:
    """Every skill that can be named in this workspace, also those that no node runs. Raises `PluginError`."""
    plugins, faults = find_plugins(workspace) if workspace else ({}, [])
    if faults:
        raise PluginError("\n".join(faults))
    own = {spec.name: spec for plugin in plugins.values() for spec in plugin.specs}
    return [*(each.spec for each in builtin_skills().values()), *own.values(), *signatures.WITHOUT_CODE]
