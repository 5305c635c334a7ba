"""Schedules."""

from typing import Annotated, Any

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder, hand_down
from zhaoban.commands.states import FIRINGS, SCHEDULES, padded

app = typer.Typer()
schedules = typer.Typer(invoke_without_command=True)
app.add_typer(schedules, name="schedules")

Number = Annotated[int, typer.Argument(metavar="编号", min=1)]


@schedules.callback()
def manage(context: typer.Context, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看和管理定时任务。"""
    hand_down(context, list_schedules, workspace=workspace, coordinator=coordinator)


@schedules.command("list")
def list_schedules(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """列出所有定时任务。"""
    found = list(Admin(workspace, coordinator).pages("schedules", "after"))
    for schedule in found:
        _show(schedule)
    if not found:
        row("没有定时任务。")


@schedules.command()
def show(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """看一个定时任务接下来和最近的几次。"""
    schedule = Admin(workspace, coordinator).call("GET", "schedules", number)
    _show(schedule)
    for firing in schedule["firings"]:
        row("", _minute(firing["due"]), padded(FIRINGS[firing["state"]]), firing["run"] or "", firing["note"])


@schedules.command()
def pause(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """暂停；暂停期间的不会补办。"""
    _change(Admin(workspace, coordinator), number, paused=True)


@schedules.command()
def resume(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """恢复一个暂停或删除了的。"""
    _change(Admin(workspace, coordinator), number, paused=False)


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
    _change(Admin(workspace, coordinator), number, when=when, owner=owner)


@schedules.command()
def run(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """现在就办一次，原来的安排不变。"""
    started = Admin(workspace, coordinator).call("POST", "schedules", number, "runs")
    row(f"已经开始：zhaoban runs show {started['id']}")


@schedules.command()
def delete(number: Number, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """删除。"""
    Admin(workspace, coordinator).call("DELETE", "schedules", number)
    row(f"已删除。想再用：zhaoban schedules resume {number}")


def _change(admin: Admin, number: int, **changes: object) -> None:
    schedule = admin.call("PATCH", "schedules", number, body=changes)
    _show(schedule)
    if schedule["awaits_approval"]:
        row("其中有需要审批的操作，批准以后才生效。")


def _show(schedule: dict[str, Any]) -> None:
    file = f"（schedules/{schedule['file']}）" if schedule["file"] else ""
    state, owner = padded(SCHEDULES[schedule["state"]]), schedule["owner"] or "管理员"
    row(schedule["id"], state, owner, schedule["when"], schedule["description"] + file)
    if schedule["next"]:
        row("", "接下来：" + "、".join(map(_minute, schedule["next"])))


def _minute(iso: str) -> str:
    return iso[:16].replace("T", " ")
