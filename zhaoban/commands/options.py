"""The options that commands share."""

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
Host = Annotated[str, typer.Option(help="监听的地址；要让别的机器访问，写 0.0.0.0")]
RedisPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="内置 Valkey 的端口，不写就自动选；对外开放时是 --port 加 1")
]
Address = Annotated[str | None, typer.Option("--coordinator", help="主机的地址，不写就用工作区里的那一台")]
RunId = Annotated[str, typer.Argument(metavar="ID")]
StepId = Annotated[str | None, typer.Option(help="只处理这一步")]

HERE = Path()
