"""The command line. Each command imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="照办：在群里说一句话，把办公室的活办完。", add_completion=False, rich_markup_mode=None)

Folder = Annotated[Path, typer.Option("--workspace", help="工作区文件夹", resolve_path=True)]


@app.command()
def init() -> None:
    """新建一个工作区。"""


@app.command()
def parse(
    turns: Annotated[list[str] | None, typer.Argument(help="要理解的话；多句就是一段对话")] = None,
    workspace: Folder = Path(),
    jsonl: Annotated[bool, typer.Option("--jsonl", help="从标准输入逐行读 JSON")] = False,
    time: Annotated[bool, typer.Option("--time", help="只解析时间")] = False,
) -> None:
    """看看一句话会被理解成什么，不执行任何操作。"""
    from zhaoban.parse import parse

    parse(workspace, turns or [], jsonl=jsonl, time=time)


def main() -> None:
    app()
