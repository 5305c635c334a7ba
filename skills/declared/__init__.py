"""Skills that zhaoban.toml declares: endpoints, scripts and the tools of MCP servers."""

from pathlib import Path
from typing import Any

from skills.contract import Skill

SECTIONS = ("endpoints", "scripts", "mcp")


def declared_skills(workspace: Path, sections: dict[str, Any]) -> tuple[list[Skill[..., Any]], dict[str, str]]:
    """From those of `SECTIONS` that the file has. Also gives what is wrong, by key, with those that it leaves out."""
    if not sections:
        return [], {}  # Most workspaces declare nothing, and need not pay for the models.
    from skills.declared.loading import Loading

    loading = Loading(workspace, sections)
    loading.load()
    return list(loading.skills.values()), loading.faults
