"""Backups, retention and logs."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder

app = typer.Typer()

_File = Annotated[Path, typer.Argument(metavar="FILE", resolve_path=True, readable=False, help="备份文件")]


class _Switch(StrEnum):
    on = "on"
    off = "off"


@app.command()
def backup(file: _File, workspace: Folder = HERE) -> None:
    """把整个工作区备份成一个文件，不用停机。"""
    from zhaoban.operations.backup import back_up, outside

    back_up(workspace, file)
    print(f"已备份到 {file}（{file.stat().st_size / 2**20:.1f} MB）。里面有密码和令牌，请妥善保管。")
    if datasets := outside(workspace):
        print(f"这些数据在工作区外面，不在备份里，请另外备份：{'、'.join(datasets)}")


@app.command()
def restore(
    file: _File,
    workspace: Folder = HERE,
    sqlite: Annotated[bool, typer.Option("--sqlite", help="改用 SQLite，不用备份里写的数据库")] = False,
) -> None:
    """把备份恢复到一个空文件夹。"""
    from zhaoban.environment import database_file, unseen_file
    from zhaoban.operations.backup import outside
    from zhaoban.operations.restore import restore

    taken_at = datetime.fromtimestamp(restore(workspace, file, to_sqlite=sqlite)).astimezone()
    where = "SQLite，在工作区里" if database_file(workspace).exists() else "地址已经写在 secrets.env 里"
    print(f"已把 {taken_at:%Y-%m-%d %H:%M %Z} 的备份恢复到 {workspace}（数据库：{where}）。")
    if datasets := outside(workspace):
        print(f"这些数据读的是工作区外面的文件，请核对 zhaoban.toml 里的路径：{'、'.join(datasets)}")
    print("备份之后移除的人和节点、取消的定时任务和规则都回来了，启动后管理员会收到一份清单。")
    print(f"请先停掉原来的那一台，再运行 zhaoban up --workspace {workspace}")
    if unseen_file(workspace).exists():
        print(f"这里看不到那一台是不是还开着。确认它停了以后，请删掉 {unseen_file(workspace)}，这一台才会正式接手。")
    print("备份时没办完的事，之后可能已经办过了，所以再办之前都会先问人。")
    print("别的系统也可能重发，所以头一天里它们发来的也可能先问人。确认不会重发的话，启动后运行 zhaoban settle。")


@app.command()
def settle(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """恢复以后，确认别的系统不会再重发，新来的事件和请求就不再先问人。"""
    row(Admin(workspace, coordinator).call("POST", "restore", "settle")["text"])


@app.command()
def clean(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """马上清理过了保留期的事件、录音、文件和记录。"""
    row(Admin(workspace, coordinator).call("POST", "cleanups")["text"])


@app.command()
def debug(
    switch: Annotated[_Switch | None, typer.Argument(help="不写就只看现在的状态")] = None,
    minutes: Annotated[float, typer.Option(help="过多少分钟自动关闭")] = 30,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """打开或关闭主机和节点的调试日志，不用重启。"""
    wish = {"debug": switch is _Switch.on, "minutes": minutes} if switch else None
    admin = Admin(workspace, coordinator)
    if until := admin.call("POST" if wish else "GET", "logs", body=wish)["until"]:
        row(f"调试日志开着，{datetime.fromisoformat(until).astimezone(admin.zone):%m-%d %H:%M} 自动关闭。")
    else:
        row("调试日志关着。")
