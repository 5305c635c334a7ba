"""Rules and their events."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zhaoban.commands.options import HERE, Address, Folder

if TYPE_CHECKING:
    from zhaoban.rule_admin import RuleAdmin

app = typer.Typer()
rules = typer.Typer(invoke_without_command=True)
app.add_typer(rules, name="rules")

Name = Annotated[str, typer.Argument(metavar="规则名")]
Draft = Annotated[Path, typer.Argument(metavar="文件", help="规则的 YAML 文件")]
Days = Annotated[float, typer.Option(min=0.001, max=3660, help="看最近多少天")]
Limit = Annotated[int, typer.Option(min=1, max=500, help="最多几条")]


class Answer(StrEnum):
    yes = "yes"
    no = "no"


def _admin(workspace: Path, coordinator: str | None) -> "RuleAdmin":
    from zhaoban.rule_admin import RuleAdmin

    return RuleAdmin(workspace, coordinator)


@rules.callback()
def manage(context: typer.Context, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看、回测和修改规则。"""
    if context.invoked_subcommand is None:
        _admin(workspace, coordinator).list_rules()
    else:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace, "coordinator": coordinator}}


@rules.command("list")
def list_rules(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """列出规则、没有生效的文件、来源和积压。"""
    _admin(workspace, coordinator).list_rules()


@rules.command()
def show(
    name: Name,
    outcome: Annotated[str | None, typer.Option(help="只看这种结论的：matched、held、error、undecided")] = None,
    limit: Limit = 20,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """看一条规则的内容、版本和最近的结论。"""
    _admin(workspace, coordinator).show(name, outcome, limit)


@rules.command()
def backtest(file: Draft, days: Days = 30, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """用存下的事件试一条改过的规则，看会有什么不同。不会执行任何动作。"""
    _admin(workspace, coordinator).backtest(_found(file, workspace), days)


@rules.command()
def publish(file: Draft, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """检查一条规则，让它生效。"""
    _admin(workspace, coordinator).publish(_found(file, workspace))


def _found(file: Path, workspace: Path) -> Path:
    return file if file.exists() else workspace / file


@rules.command()
def remove(name: Name, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """删除一条规则。它的历史版本还在。"""
    _admin(workspace, coordinator).remove(name)


@rules.command()
def replay(
    name: Name, days: Days = 30, limit: Limit = 100, workspace: Folder = HERE, coordinator: Address = None
) -> None:
    """补办被拦下、出错或被拒绝的事件，从最早的开始。"""
    _admin(workspace, coordinator).replay(name, days, limit)


@rules.command()
def judge(
    name: Name,
    number: Annotated[int, typer.Argument(metavar="事件编号")],
    answer: Annotated[Answer, typer.Argument(metavar="yes|no")],
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """回答一个拿不准的判断。"""
    _admin(workspace, coordinator).judge(name, number, answer is Answer.yes)


@rules.command()
def events(
    source: Annotated[str | None, typer.Option(help="只看这个来源的")] = None,
    subject: Annotated[str | None, typer.Option("--object", help="只看这个对象的，要同时写 --source")] = None,
    limit: Limit = 20,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """看最近收到的事件。"""
    _admin(workspace, coordinator).events(source, subject, limit)
