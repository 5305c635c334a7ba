"""The nodes and their join tokens."""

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
def node_add(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """给一个节点发加入令牌；它原来的令牌随即作废。"""
    from zhaoban.node_admin import NodeAdmin

    NodeAdmin(workspace, coordinator).add_node(name)


@node.command("remove")
def node_remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个节点，作废它的令牌。"""
    from zhaoban.node_admin import NodeAdmin

    NodeAdmin(workspace, coordinator).remove_node(name)
