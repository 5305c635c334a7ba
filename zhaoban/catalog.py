"""Reads the skills and workflows that a workspace has."""

from pathlib import Path

from engine.catalog import Catalog
from engine.documents import DocumentError
from engine.workflows import load_workflows
from skills.builtin.signatures import PLAN_REST, SCHEDULE_APPROVE
from skills.registry import PluginError, load_specs
from skills.spec import SkillSpec
from zhaoban.errors import StartError


def builtin_specs() -> list[SkillSpec]:
    return [*load_specs(), PLAN_REST, SCHEDULE_APPROVE]


def load_catalog(folder: Path) -> Catalog:
    """For a command: any fault stops it. The coordinator has `Reloading`."""
    try:
        return Catalog([*load_specs(folder), PLAN_REST, SCHEDULE_APPROVE], load_workflows(folder))
    except (PluginError, DocumentError) as error:
        raise StartError(str(error)) from None
