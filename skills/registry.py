"""The skills that a workspace has now, for a command or a test. What keeps running uses `plugins.library`."""

from pathlib import Path
from typing import Any

from skills.builtin import data, mail, report, signatures, text
from skills.builtin.browser import skills as browser
from skills.builtin.ranking import skills as ranking
from skills.builtin.speech import transcribing
from skills.builtin.web import skills as web
from skills.contract import Skill
from skills.plugins.importing import import_skills, line_of, modules_of, skills_in
from skills.plugins.source import PluginError, Source, name_taken
from skills.spec import SkillSpec

__all__ = ["PluginError", "builtin_skills", "find_skills", "load_skills", "load_specs", "reserved_names"]


def builtin_skills() -> dict[str, Skill[..., Any]]:
    """Those that run on nodes."""
    found = {each.spec.name: each for module in (data, report, mail, text, web, ranking) for each in skills_in(module)}
    return found | {each.spec.name: each for each in (*transcribing.offered(), *browser.offered())}


def reserved_names() -> set[str]:
    return {*builtin_skills(), *(spec.name for spec in signatures.WITHOUT_CODE), *signatures.UNSPOKEN}


def find_skills(workspace: Path) -> tuple[dict[str, Skill[..., Any]], list[str]]:
    """The skills that load, and what is wrong with the others. Environments are built if need be."""
    from skills.plugins.finding import Finder

    found, reserved, faults = builtin_skills(), reserved_names(), []
    for source in Finder(workspace).sources().values():
        try:
            skills, fault = ([], source.fault) if source.fault else _loaded(source, workspace)
            for each in skills:
                if each.spec.name in reserved or each.spec.name in found:
                    raise name_taken(source, each.spec.name, line_of(each, source))
        except PluginError as error:
            skills, fault = [], str(error)
        found |= {each.spec.name: each for each in skills}
        faults += [fault] if fault else []
    return found, faults


def _loaded(source: Source, workspace: Path) -> tuple[list[Skill[..., Any]], str]:
    if not source.requirements:
        return import_skills(source, workspace, modules_of(source))
    from skills.plugins.inspecting import inspect_source
    from skills.plugins.proxies import Proxy

    verdict = inspect_source(source, workspace)
    return [Proxy(spec, source, workspace) for spec in (verdict.plugin.specs if verdict.plugin else ())], verdict.fault


def load_skills(workspace: Path | None = None) -> dict[str, Skill[..., Any]]:
    """The skills that a node with this workspace can run. Raises `PluginError` with every fault."""
    found, faults = find_skills(workspace) if workspace else (builtin_skills(), [])
    if faults:
        raise PluginError("\n".join(faults))
    return found


def load_specs(workspace: Path | None = None) -> list[SkillSpec]:
    """Every skill that can be named in this workspace, also those that no node runs."""
    return [*(each.spec for each in load_skills(workspace).values()), *signatures.WITHOUT_CODE]
