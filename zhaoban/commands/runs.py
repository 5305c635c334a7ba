"""Looking at runs, and taking them over."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zhaoban.commands.options import HERE, Address, Folder, RunId, StepId

if TYPE_CHECKING:
    from zhaoban.run_admin import RunAdmin

app = typer.Typer()
runs = typer.Typer(invoke_without_command=True)
app.add_typer(runs, name="runs")

State = Annotated[str | None, typer.Option(help="只看这种状态的，比如 waiting（等人处理）")]
Limit = Annotated[int, typer.Option(min=1, max=1000)]


def _admin(workspace: Path, coordinator: str | None) -> "RunAdmin":
    from zhaoban.run_admin import RunAdmin

    return RunAdmin(workspace, coordinator)


@runs.callback()
def list_runs(
    context: typer.Context,
    workspace: Folder = HERE,
    coordinator: Address = None,
    state: State = None,
    limit: Limit = 20,
) -> None:
    """查看任务，处理卡住的任务。"""
    if context.invoked_subcommand is None:
        _admin(workspace, coordinator).list_runs(state, limit)
    else:
        given = {"workspace": workspace, "coordinator": coordinator}
        context.default_map = {context.invoked_subcommand: given}


@runs.command("list")
def list_all(workspace: Folder = HERE, coordinator: Address = None, state: State = None, limit: Limit = 20) -> None:
    """列出最近的任务。"""
    _admin(workspace, coordinator).list_runs(state, limit)


@runs.command()
def show(run: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """看一个任务的每一步、每次尝试和全部记录。"""
    _admin(workspace, coordinator).show_run(run)


@runs.command()
def retry(
    run: RunId,
    step: StepId = None,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="参数=值", help="改一个参数再试")] = None,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """重试失败的步骤。"""
    _admin(workspace, coordinator).decide(run, "retry", step, changes)


@runs.command()
def approve(run: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """让等确认的任务继续，比如从备份恢复之后。审批只能由审批人来做。"""
    _admin(workspace, coordinator).answer(run, "approve")


@runs.command()
def reject(run: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """不让等确认的任务继续。"""
    _admin(workspace, coordinator).answer(run, "reject")


def _add_decision(choice: str, description: str) -> None:
    @runs.command(choice.replace("_", "-"), help=description)
    def decide(run: RunId, step: StepId = None, workspace: Folder = HERE, coordinator: Address = None) -> None:
        _admin(workspace, coordinator).decide(run, choice, step)


_add_decision("skip", "跳过失败的步骤。")
_add_decision("done", "把失败的步骤记为已完成。")
_add_decision("undo", "撤销任务已经做的改动。")
_add_decision("give_up", "放弃任务，并撤销已经做的改动。")
_add_decision("cancel", "停下任务，已经做的保持原样。")


@runs.command()
def replay(
    skill: Annotated[str | None, typer.Option(help="只重试卡在这个技能上的")] = None,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """重试所有等人接手的任务；可能已经生效的除外。"""
    _admin(workspace, coordinator).replay(skill)
