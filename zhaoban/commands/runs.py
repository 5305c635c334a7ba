"""Looking at runs, and taking them over."""

import json
from datetime import datetime
from typing import Annotated, Any

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder, hand_down
from zhaoban.commands.states import DELIVERIES, HOLDS, KINDS, STATES, padded
from zhaoban.errors import StartError

app = typer.Typer()
runs = typer.Typer(invoke_without_command=True)
app.add_typer(runs, name="runs")

RunId = Annotated[str, typer.Argument(metavar="ID")]
StepId = Annotated[str | None, typer.Option(help="只处理这一步")]
State = Annotated[str | None, typer.Option(help="只看这种状态的，比如 waiting（等人处理）")]
Limit = Annotated[int, typer.Option(min=1, max=1000, help="最多几个")]


@runs.callback()
def manage(
    context: typer.Context,
    workspace: Folder = HERE,
    coordinator: Address = None,
    state: State = None,
    limit: Limit = 20,
) -> None:
    """查看任务，处理卡住的任务。"""
    hand_down(context, list_runs, workspace=workspace, coordinator=coordinator, state=state, limit=limit)


@runs.command("list")
def list_runs(workspace: Folder = HERE, coordinator: Address = None, state: State = None, limit: Limit = 20) -> None:
    """列出最近的任务。"""
    admin = Admin(workspace, coordinator)
    found = admin.call("GET", "runs", limit=limit, state=state)["runs"]
    for run in found:
        at = datetime.fromisoformat(run["created_at"]).astimezone(admin.zone)
        row(run["id"], f"{at:%m-%d %H:%M}", padded(STATES[run["state"]]), run["person"] or "接口", run["text"][:60])
    if not found:
        row("没有任务。")


@runs.command()
def show(run_id: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """看一个任务的每一步、每次尝试和全部记录。"""
    from bot.console.events import spelled

    admin = Admin(workspace, coordinator)
    run = admin.call("GET", "runs", run_id, detail="true")
    row(run["id"], STATES[run["state"]], run["person"] or "接口", run["chat"] or "", run["reason"])
    for line in filter(None, (run["text"], run["opinion"])):
        row(line)
    for step in run["steps"]:
        _show_step(step)
    for hold in run["holds"]:
        row(f"{HOLDS[hold['kind']]}：{'、'.join(hold['steps'])}", *hold["lines"])
    for entry in run["audit"]:
        kind, _, name = entry["subject"].partition(" ")
        at, what = datetime.fromtimestamp(entry["at"], admin.zone), spelled(f"{kind}.{entry['event']}")
        row(f"{at:%m-%d %H:%M:%S}", what, name.removeprefix("by "), entry["detail"])
    for message in run["messages"]:
        row(f"消息 → {message['chat']}", DELIVERIES[message["state"]], message["error"] or "")


def _show_step(step: dict[str, Any]) -> None:
    row(step["id"], step["skill"], STATES[step["state"]], json.dumps(step["params"], ensure_ascii=False))
    for action in step["actions"]:
        why = action["diagnosis"]["message"] if action["diagnosis"] else action["progress"]
        row("", KINDS[action["kind"]], action["node"] or "-", STATES[action["state"]], f"{action['seconds']:.2f}s", why)
        for part in action["parts"]:
            row(f"    {part['name']}", STATES[part["state"]], f"{part['seconds']:.2f}s")
        for line in action["log"].splitlines():
            row(f"    | {line}")
    if step.get("error"):
        doubt = "（不能确定是否已经生效）" if step["in_doubt"] else ""
        row(f"  {step['error']['message'] + step['error']['hint']}{doubt}")


@runs.command()
def retry(
    run_id: RunId,
    step: StepId = None,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="参数=值", help="改一个参数再试")] = None,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """重试失败的步骤。"""
    admin = Admin(workspace, coordinator)
    params = _changed(admin, run_id, step, changes) if changes else {}
    row(run_id, _decide(admin, run_id, "retry", step=step, params=params))


def _changed(admin: Admin, run_id: str, step: str | None, changes: list[str]) -> dict[str, Any]:
    from skills.spec import SkillSpec

    if not all("=" in change for change in changes):
        raise StartError("--set 要写成 参数=值。")
    failed = {each["skill"] for each in _failed_steps(admin, run_id) if step in (None, each["id"])}
    specs = (SkillSpec.model_validate(spec) for spec in admin.call("GET", "skills")["skills"] if spec["name"] in failed)
    params = {param.name: param for spec in specs for param in spec.params}
    pairs = (change.split("=", 1) for change in changes)
    return {name: params[name].read(text) if name in params else text for name, text in pairs}


@runs.command()
def approve(run_id: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """让等确认的任务继续，比如从备份恢复之后。审批只能由审批人来做。"""
    _answer(Admin(workspace, coordinator), run_id, "approve")


@runs.command()
def reject(run_id: RunId, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """不让等确认的任务继续。"""
    _answer(Admin(workspace, coordinator), run_id, "reject")


def _answer(admin: Admin, run_id: str, choice: str) -> None:
    """The run's first open question. The coordinator refuses an approval, which only an approver can give."""
    holds = [hold for hold in admin.call("GET", "runs", run_id)["holds"] if hold["kind"] not in ("replan", "takeover")]
    if not holds:
        raise StartError(f"这个任务没有等着确认的事。请看：zhaoban runs show {run_id}")
    hold = min(holds, key=lambda each: each["kind"] == "approval")
    state = _decide(admin, run_id, choice, hold=hold["id"])
    for line in hold["lines"]:
        row(line)
    row(run_id, state)


def _add_decision(choice: str, description: str) -> None:
    @runs.command(choice.replace("_", "-"), help=description)
    def decide(run_id: RunId, step: StepId = None, workspace: Folder = HERE, coordinator: Address = None) -> None:
        row(run_id, _decide(Admin(workspace, coordinator), run_id, choice, step=step))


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
    admin, retried = Admin(workspace, coordinator), 0
    for run_id in reversed([run["id"] for run in admin.pages("runs", "before", state="waiting")]):
        if any(skill in (None, step["skill"]) for step in _failed_steps(admin, run_id)):
            try:
                _decide(admin, run_id, "retry")
                retried += 1
            except StartError as refusal:
                row(f"{run_id} 没有重试：{refusal}")
    row(f"重试了 {retried} 个任务。")


def _failed_steps(admin: Admin, run_id: str) -> list[dict[str, Any]]:
    return [step for step in admin.call("GET", "runs", run_id)["steps"] if step["state"] == "failed"]


def _decide(admin: Admin, run_id: str, choice: str, **more: object) -> str:
    """Gives the word for the run's new state."""
    return STATES[admin.call("POST", "runs", run_id, "decisions", body={"choice": choice} | more)["state"]]
