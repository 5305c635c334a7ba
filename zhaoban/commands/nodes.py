"""The nodes and their join tokens."""

from pathlib import Path
from typing import Annotated

import typer

from zhaoban.commands.options import HERE, Address, Folder

app = typer.Typer()
node = typer.Typer(help="发放或作废节点的加入令牌。", no_args_is_help=True)
app.add_typer(node, name="node")


@app.command()
def nodes(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看各个节点。"""
    from zhaoban.node_admin import NodeAdmin

    NodeAdmin(workspace, coordinator).list_nodes()


@node.command("add")
def node_add(
    name: str,
    workspace: Folder = HERE,
    coordinator: Address = None,
    save: Annotated[Path | None, typer.Option(help="不显示令牌，把它写进这个文件，比如节点的 state/token")] = None,
) -> None:
    """给出让一台机器加入的命令；这个名字原来的令牌随即作废。"""
    from zhaoban.node_admin import NodeAdmin

    admin = NodeAdmin(workspace, coordinator)
    if save:
        admin.save_token(name, save)
    else:
        admin.add_node(name)


@node.command("remove")
def node_remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个节点，作废它的令牌。"""
    from zhaoban.node_admin import NodeAdmin

    NodeAdmin(workspace, coordinator).remove_node(name)
