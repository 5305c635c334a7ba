"""A microphone beside a node."""

from pathlib import Path
from typing import Annotated

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder

app = typer.Typer()
listener = typer.Typer(help="发放或作废 listen 用的收音令牌。", no_args_is_help=True)
app.add_typer(listener, name="listener")


@app.command()
def listen(
    workspace: Folder = HERE,
    coordinator: Annotated[str, typer.Option(help="主机的地址；有备机时用逗号隔开")] = "http://127.0.0.1:8700",
    pcm: Annotated[Path | None, typer.Option(help="改从文件读 16 kHz、单声道、16 位的 PCM；- 是标准输入")] = None,
    device: Annotated[str | None, typer.Option(help="麦克风的名字，不写就用系统默认的")] = None,
) -> None:
    """在节点旁边听着：叫一声数字员工的名字，再说要办的事。"""
    from zhaoban.listen import listen

    listen(workspace, coordinator, pcm, device)


@listener.command("add")
def listener_add(
    node: str,
    contact: Annotated[str, typer.Option(help="以哪位联系人的名义说话")],
    group: Annotated[str | None, typer.Option(help="在哪个群里说；不写就是这个人的单聊")] = None,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """给一个节点发收音令牌；它原来的随即作废。"""
    admin = Admin(workspace, coordinator)
    token = admin.call("POST", "listeners", node, body={"contact": contact, "group": group})["token"]
    row("在那台机器的工作区文件夹里运行（令牌只显示这一次；地址请换成它能访问到的）：")
    row(f"    ZHAOBAN_TOKEN={token} zhaoban listen --coordinator {admin.url}")


@listener.command("remove")
def listener_remove(node: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """作废一个节点的收音令牌。"""
    Admin(workspace, coordinator).call("DELETE", "listeners", node)
    row(f"{node} 的收音令牌已经作废。")


@listener.command("list")
def listener_list(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看哪些节点有收音令牌。"""
    found = Admin(workspace, coordinator).call("GET", "listeners")["listeners"]
    for each in found:
        row(each["node"], each["contact"], each["chat"])
    if not found:
        row("还没有收音令牌。")
