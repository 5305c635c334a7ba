"""Schedules."""

from typing import TYPE_CHECKING, Annotated

import typer

from zhaoban.commands.options import HERE, Address, Folder

if TYPE_CHECKING:
    from pathlib import Path

    from zhaoban.schedule_admin import ScheduleAdmin

app = typer.Typer()
schedules = typer.Typer(invoke_without_command=True)
app.add_typer(schedules, name="schedules")

Number = Annotated[int, typer.Argument(metavar="编号", min=1)]


def _admin(workspace: "Path", coordinator: str | None) -> "ScheduleAdmin":
    from zhaoban.schedule_admin import ScheduleAdmin

    return ScheduleAdmin(workspace, coordinator)


@schedules.callback()
def listing(context: typer.Context, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看和管理定时任务。"""
    if context.invoked_subcommand is None:
        _admin(workspace, coordinator).show_all()
    else:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace, "coordinator": coordinator}}


@schedules.command("list")
def list_all(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """列出所有定时任务。"""
    _admin(workspace, coordinator).show_all()


@schedules.command()
def show(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """看一个定时任务接下来和最近的几次。"""
    _admin(workspace, coordinator).show(number)


@schedules.command()
def pause(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """暂停；暂停期间的不会补办。"""
    _admin(workspace, coordinator).change(number, paused=True)


@schedules.command()
def resume(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """恢复一个暂停或删除了的。"""
    _admin(workspace, coordinator).change(number, paused=False)


@schedules.command()
def change(
    number: Number,
    when: Annotated[str | None, typer.Option(help="比如 每个工作日早上九点，或者 '0 9 * * 1-5'")] = None,
    owner: Annotated[str | None, typer.Option(help="交给这位联系人")] = None,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """改时间，或者交给别人。"""
    if when is None and owner is None:
        raise typer.BadParameter("请给出 --when 或 --owner。")
    _admin(workspace, coordinator).change(number, when=when, owner=owner)


@schedules.command()
def run(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """现在就办一次，原来的安排不变。"""
    _admin(workspace, coordinator).fire(number)


@schedules.command()
def delete(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """删除。"""
    _admin(workspace, coordinator).delete(number)
