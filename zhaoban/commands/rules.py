"""Rules and their events."""

import json
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder, hand_down
from zhaoban.commands.states import OUTCOMES, RULE_ACTIONS, STATES
from zhaoban.errors import StartError

if TYPE_CHECKING:
    from scheduler.rules.rule import Rule

BACKTESTED = 200_000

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


@rules.callback()
def manage(context: typer.Context, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看、回测和修改规则。"""
    hand_down(context, list_rules, workspace=workspace, coordinator=coordinator)


@rules.command("list")
def list_rules(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """列出规则、没有生效的文件、来源和积压。"""
    listing = Admin(workspace, coordinator).call("GET", "rules")
    for rule in listing["rules"]:
        version = f"第 {rule['version']} 版" + ("" if rule["enabled"] else "（已停用）")
        row(rule["name"], rule["source"], f"优先级 {rule['priority']}", version, _counted(rule["counts"]))
    if not listing["rules"]:
        row("还没有规则。把规则文件放进工作区的 rules/ 就会生效。")
    for problem in listing["problems"]:
        row("没有生效：" + problem["error"])
    for source in listing["sources"]:
        heard = source["last_heard_at"]
        row(f"来源 {source['name']}", f"最近收到：{_time(heard)}" if heard else "还没有收到过事件")
    row("积压：待判断 {events}，待执行 {verdicts}，执行中 {acting}".format(**listing["backlogs"]))


@rules.command()
def show(
    name: Name,
    outcome: Annotated[str | None, typer.Option(help="只看这种结论的：matched、held、error、undecided")] = None,
    limit: Limit = 20,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """看一条规则的内容、版本和最近的结论。"""
    admin = Admin(workspace, coordinator)
    rule = admin.call("GET", "rules", name)
    for line in rule["text"].splitlines():
        row(line)
    for version in rule["versions"]:
        row(f"第 {version['number']} 版", _time(version["at"]), version["person"] or "")
    row(_counted(rule["counts"]))
    for verdict in admin.call("GET", "rules", name, "verdicts", outcome=outcome, limit=limit)["verdicts"]:
        action, judgements = verdict["action"] or {}, verdict["inputs"].get("judgements", [])
        asked = [f"{each['question']}：{each['text'][:200]}" for each in judgements[-1:]]
        state = action and (STATES[action["run_state"]] if action["run_state"] else RULE_ACTIONS[action["state"]])
        details = (verdict["detail"], *asked, action.get("run"), state, action.get("detail"))
        row(*_event(verdict["event"]), OUTCOMES[verdict["outcome"]], *filter(None, details))


@rules.command()
def backtest(file: Draft, days: Days = 30, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """用存下的事件试一条改过的规则，看会有什么不同。不会执行任何动作。"""
    wish = {"text": _read(file, workspace).text, "days": days, "limit": BACKTESTED}
    result = Admin(workspace, coordinator).call("POST", "rules", "backtest", body=wish)
    for each in result["differences"]:
        row(*_event(each), f"现在：{_decision(each['now'])}", f"改后：{_decision(each['would'])}")
    scope = f"最新的 {result['events']} 条" if result["is_partial"] else f"最近 {days:g} 天的 {result['events']} 条"
    row(f"回放了{scope}事件，其中 {result['different']} 条会不同。没有执行任何动作。")
    row(f"「{result['rule']}」现在：{_counted(result['now'])}；改后：{_counted(result['would'])}")


@rules.command()
def publish(file: Draft, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """检查一条规则，让它生效。"""
    rule = _read(file, workspace)
    published = Admin(workspace, coordinator).call("PUT", "rules", rule.name, body={"text": rule.text})
    row(f"「{rule.name}」第 {published['version']} 版已经生效。")


@rules.command()
def remove(name: Name, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """删除一条规则。它的历史版本还在。"""
    Admin(workspace, coordinator).call("DELETE", "rules", name)
    row(f"已删除「{name}」。")


@rules.command()
def replay(
    name: Name, days: Days = 30, limit: Limit = 100, workspace: Folder = HERE, coordinator: Address = None
) -> None:
    """补办被拦下、出错或被拒绝的事件，从最早的开始。"""
    result = Admin(workspace, coordinator).call("POST", "rules", name, "replay", body={"days": days, "limit": limit})
    more = "可能还有，可以再运行一次。" if result["events"] == limit else ""
    row(f"重新判断了 {result['events']} 条事件：{_counted(result['outcomes'])}。{more}")


@rules.command()
def judge(
    name: Name,
    number: Annotated[int, typer.Argument(metavar="事件编号")],
    answer: Annotated[Answer, typer.Argument(metavar="yes|no")],
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """回答一个拿不准的判断。"""
    Admin(workspace, coordinator).call("POST", "rules", name, "verdicts", number, body={"answer": answer is Answer.yes})
    row("记下了。")


@rules.command()
def events(
    source: Annotated[str | None, typer.Option(help="只看这个来源的")] = None,
    subject: Annotated[str | None, typer.Option("--object", help="只看这个对象的，要同时写 --source")] = None,
    limit: Limit = 20,
    workspace: Folder = HERE,
    coordinator: Address = None,
) -> None:
    """看最近收到的事件。"""
    found = Admin(workspace, coordinator).call("GET", "events", source=source, object=subject, limit=limit)["events"]
    for event in found:
        payload = json.dumps(event["payload"], ensure_ascii=False)[:100]
        row(*_event(event), event["source"], _decision(event if event["rule"] else None), payload)
    if not found:
        row("没有事件。")


def _read(file: Path, workspace: Path) -> "Rule":
    from engine.documents import Document, DocumentError
    from scheduler.rules.rule import rule_in

    try:
        return rule_in(Document.read(file if file.exists() else workspace / file))
    except DocumentError as error:
        raise StartError(str(error)) from None


def _time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso):%m-%d %H:%M:%S}"


def _event(event: dict[str, Any]) -> tuple[str, ...]:
    return f"#{event['number']}", _time(event["time"]), event["id"], event["object"]


def _decision(decision: dict[str, Any] | None) -> str:
    if decision is None:
        return "不触发"
    return f"{OUTCOMES[decision['outcome']]}「{decision['rule']}」{decision.get('detail', '')}"


def _counted(counts: dict[str, int]) -> str:
    return "，".join(f"{word} {counts[kind]}" for kind, word in OUTCOMES.items() if counts.get(kind)) or "触发 0"
