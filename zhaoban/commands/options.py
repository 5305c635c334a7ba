"""The options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def _with_secrets(workspace: Path) -> Path:
    from zhaoban.environment import load_secrets

    load_secrets(workspace)
    return workspace


Folder = Annotated[
    Path,
    typer.Option("--workspace", help="工作区文件夹", resolve_path=True, show_default=False, callback=_with_secrets),
]
Address = Annotated[str | None, typer.Option("--coordinator", help="主机的地址，不写就用工作区里的那一台")]

HERE = Path()


def hand_down(context: typer.Context, listing: Callable[..., None], **options: object) -> None:
    """A group's options are the defaults of its command, which is `listing` if none is named."""
    if context.invoked_subcommand is None:
        listing(**options)
    else:
        context.default_map = {
            context.invoked_subcommand: {name: options[name] for name in ("workspace", "coordinator")}
        }
