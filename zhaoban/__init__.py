"""What a plugin imports. Names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skills.context import Context
    from skills.contract import skill
    from skills.errors import Failure, Invalidated, NotDone
    from skills.period import Period
    from skills.settings import Secret
    from skills.values import Contact, Dataset, File, Group, Receipt, Report, Result, Table

__all__ = [
    "Contact",
    "Context",
    "Dataset",
    "Failure",
    "File",
    "Group",
    "Invalidated",
    "NotDone",
    "Period",
    "Receipt",
    "Report",
    "Result",
    "Secret",
    "Table",
    "skill",
]

_MODULES = {
    "Context": "context",
    "skill": "contract",
    "Failure": "errors",
    "Invalidated": "errors",
    "NotDone": "errors",
    "Period": "period",
    "Secret": "settings",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'zhaoban' has no attribute {name!r}")
    return getattr(import_module(f"skills.{_MODULES.get(name, 'values')}"), name)
