"""Making and trying a plugin."""

from typing import Annotated

import typer

from zhaoban.commands.options import HERE, Folder
from zhaoban.errors import StartError

app = typer.Typer()
skill = typer.Typer(help="新建一个插件，或者单独试一个技能。", no_args_is_help=True)
app.add_typer(skill, name="skill")

Name = Annotated[str, typer.Argument(metavar="名字", help="技能的名字，比如 crm.tag")]


@skill.command()
def new(
    name: Name,
    title: Annotated[str | None, typer.Option(help="示例里那本台账的中文名")] = None,
    workspace: Folder = HERE,
) -> None:
    """写一个能直接用的插件和它的测试，照着改就行。"""
    from zhaoban.rehearsal.scaffold import new_plugin

    new_plugin(workspace, name, title)


@skill.command()
def run(
    name: Name,
    params: Annotated[list[str] | None, typer.Argument(metavar="[参数=值]...")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="会改动数据的技能也不用先问")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="只核对是否已经生效")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="撤销")] = False,
    key: Annotated[str | None, typer.Option(help="技能拿到的 ctx.key，不写就新取一个")] = None,
    workspace: Folder = HERE,
) -> None:
    """就在这里运行一个技能，不用启动照办。"""
    from zhaoban.rehearsal.trial import try_skill

    if verify and undo:
        raise StartError("--verify 和 --undo 只能用一个。")
    try_skill(workspace, name, params or [], "verify" if verify else "undo" if undo else "run", key, yes)
