"""What a plugin imports. Names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skills.context import Context
    from skills.contract import Skill, skill
    from skills.errors import Failure, Invalidated, NotDone
    from skills.period import Period
    from skills.settings import Secret, Section
    from skills.values import (
        Contact,
        Dataset,
        Dimension,
        Document,
        Feed,
        File,
        Group,
        Measure,
        Receipt,
        Report,
        Result,
        Summary,
        Table,
        Url,
        Where,
    )

__all__ = [
    "Contact",
    "Context",
    "Dataset",
    "Dimension",
    "Document",
    "Failure",
    "Feed",
    "File",
    "Group",
    "Invalidated",
    "Measure",
    "NotDone",
    "Period",
    "Receipt",
    "Report",
    "Result",
    "Secret",
    "Section",
    "Skill",
    "Summary",
    "Table",
    "Url",
    "Where",
    "skill",
]

_MODULES = {
    "Context": "context",
    "skill": "contract",
    "Skill": "contract",
    "Failure": "errors",
    "Invalidated": "errors",
    "NotDone": "errors",
    "Period": "period",
    "Secret": "settings",
    "Section": "settings",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'zhaoban' has no attribute {name!r}")
    return getattr(import_module(f"skills.{_MODULES.get(name, 'values')}"), name)
