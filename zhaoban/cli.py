"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zhaoban.errors import StartError

if TYPE_CHECKING:
    from zhaoban.admin import Admin

app = typer.Typer(
    help="照办：在群里说一句话，把办公室的活办完。",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)
runs = typer.Typer(invoke_without_command=True)
node = typer.Typer(help="发放或作废节点的加入令牌。", no_args_is_help=True)
dataset = typer.Typer(help="管理数据。", no_args_is_help=True)
contacts = typer.Typer(help="导入通讯录，管理在聊天里加入的人和群。", no_args_is_help=True)
app.add_typer(contacts, name="contacts")
app.add_typer(runs, name="runs")
app.add_typer(node, name="node")
app.add_typer(dataset, name="dataset")
listener = typer.Typer(help="发放或作废 listen 用的收音令牌。", no_args_is_help=True)
app.add_typer(listener, name="listener")


def _with_secrets(workspace: Path) -> Path:
    from zhaoban.environment import load_secrets

    load_secrets(workspace)
    return workspace


Folder = Annotated[
    Path,
    typer.Option("--workspace", help="工作区文件夹", resolve_path=True, show_default=False, callback=_with_secrets),
]
Host = Annotated[str, typer.Option(help="监听的地址；要让别的机器访问，写 0.0.0.0")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="监听的端口")]
RedisPort = Annotated[int | None, typer.Option(min=1, max=65535, help="内置 Valkey 的端口，不写就随机选一个")]
Address = Annotated[str | None, typer.Option("--coordinator", help="主机的地址，不写就用工作区里的那一台")]
RunId = Annotated[str, typer.Argument(metavar="ID")]
StepId = Annotated[str | None, typer.Option(help="只处理这一步")]

HERE = Path()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="不写就是当前文件夹")] = HERE) -> None:
    """新建一个工作区。"""
    from zhaoban.init import init

    init(folder)


@app.command()
def doctor(workspace: Folder = HERE) -> None:
    """逐项检查设置、数据和各个账号，并告诉你怎么改。不发任何消息。"""
    from zhaoban.doctor import doctor

    raise typer.Exit(0 if doctor(workspace) else 1)


@app.command()
def demo(
    workspace: Folder = Path("demo-workspace"),
    host: Host = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="监听的端口，不写就找一个空闲的")] = None,
) -> None:
    """用一家示例公司试试看，不需要任何账号。"""
    import logging

    from zhaoban.demo import demo
    from zhaoban.logs import set_up_logs

    set_up_logs(logging.WARNING)
    demo(workspace, host, port)


@app.command()
def up(
    workspace: Folder = HERE,
    port: Port = 8700,
    workers: Annotated[int, typer.Option(min=0, max=64, help="本机节点的个数")] = 2,
    host: Host = "127.0.0.1",
    redis_port: RedisPort = None,
) -> None:
    """在这台机器上启动全部：主机、内置的 Valkey 和几个节点。"""
    import asyncio

    from zhaoban.coordinator import Coordinator, Options
    from zhaoban.environment import Environment
    from zhaoban.logs import set_up_logs
    from zhaoban.processes import LocalWorker

    def announce(url: str, _token: str) -> None:
        # Standard output often ends up in a log, so the token stays out of it.
        where = "环境变量 ZHAOBAN_TOKEN" if Environment().token else workspace / "state" / "token"
        print(f"照办已经启动：{url}（登录用的令牌在 {where}）", flush=True)

    set_up_logs()
    local = [LocalWorker(f"local-{number + 1}", workspace) for number in range(workers)]
    asyncio.run(Coordinator(Options(workspace, host, port, announce, redis_port, local)).run())


@app.command()
def serve(workspace: Folder = HERE, port: Port = 8700, host: Host = "127.0.0.1", redis_port: RedisPort = None) -> None:
    """只启动主机，节点另外用 worker 启动。"""
    up(workspace, port, 0, host, redis_port)


@app.command()
def worker(
    name: Annotated[str, typer.Option(help="节点的名字，重启后保持不变")],
    workspace: Folder = HERE,
    coordinator: Annotated[str, typer.Option(help="主机的地址；有备机时用逗号隔开")] = "http://127.0.0.1:8700",
    slots: Annotated[int, typer.Option(min=1, max=256, help="同时能办几件事")] = 1,
    employee: Annotated[list[str] | None, typer.Option(help="只担任这个数字员工，可以写多次")] = None,
    memory: Annotated[int | None, typer.Option(min=100, help="一步最多用多少 MB 内存，默认是本机的一半")] = None,
    attached: Annotated[bool, typer.Option("--attached", hidden=True)] = False,
) -> None:
    """让这台机器作为节点加入，替主机干活。"""
    import logging

    from zhaoban.logs import set_up_logs
    from zhaoban.worker import work

    set_up_logs(logging.ERROR if attached else logging.INFO)
    work(workspace, name, coordinator, slots, employee or [], memory, attached)


@app.command()
def parse(
    turns: Annotated[list[str] | None, typer.Argument(help="要理解的话；多句就是一段对话")] = None,
    workspace: Folder = HERE,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="从标准输入逐行读 JSON")] = False,
    time: Annotated[bool, typer.Option("--time", help="只解析时间")] = False,
) -> None:
    """看看一句话会被理解成什么，不执行任何操作。"""
    from zhaoban.parse import parse

    parse(workspace, turns or [], jsonl=jsonl, time=time)


@dataset.command("add")
def dataset_add(
    file: Annotated[Path, typer.Argument(resolve_path=True)],
    workspace: Folder = HERE,
    name: Annotated[str | None, typer.Option(help="大家怎么称呼这份数据")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="不再询问，直接写入")] = False,
) -> None:
    """看一个表格里有什么，把它加进 zhaoban.toml。"""
    from zhaoban.dataset_add import add_dataset

    add_dataset(workspace, file, name, yes)


@contacts.command("import")
def contacts_import(
    source: Annotated[str, typer.Argument(metavar="文件|dingtalk", help="一个表格，或者写 dingtalk 从钉钉读")],
    workspace: Folder = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="不再询问，直接写入；拿不准是不是同一个人的会跳过")] = False,
) -> None:
    """把同事和部门导入 zhaoban.toml，先给你看会改什么。"""
    from zhaoban.contacts.importing import import_contacts

    import_contacts(workspace, source, yes)


@contacts.command("admitted")
def contacts_admitted(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看在聊天里加入、忽略和等着决定的人和群。"""
    from zhaoban.contacts.admitted import Admitted

    Admitted(workspace, coordinator).show()


@contacts.command("remove")
def contacts_remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个在聊天里加入或忽略的人或群，立即生效。"""
    from zhaoban.contacts.admitted import Admitted

    Admitted(workspace, coordinator).remove(name)


@app.command()
def pair(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """换一个配对码，给还没有管理员的平台用。"""
    from zhaoban.contacts.admitted import Admitted

    Admitted(workspace, coordinator).pair()


def _admin(workspace: Path, coordinator: str | None) -> "Admin":
    from zhaoban.admin import Admin

    return Admin(workspace, coordinator)


@runs.callback()
def list_runs(
    context: typer.Context,
    workspace: Folder = HERE,
    coordinator: Address = None,
    state: Annotated[str | None, typer.Option(help="只看这种状态的，比如 waiting")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
) -> None:
    """查看任务，处理卡住的任务。"""
    if context.invoked_subcommand is None:
        _admin(workspace, coordinator).list_runs(state, limit)
    else:
        given = {"workspace": workspace, "coordinator": coordinator}
        context.default_map = {context.invoked_subcommand: given}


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


@app.command()
def nodes(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看各个节点。"""
    _admin(workspace, coordinator).list_nodes()


@node.command("add")
def node_add(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """给一个节点发加入令牌；它原来的令牌随即作废。"""
    _admin(workspace, coordinator).add_node(name)


@node.command("remove")
def node_remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个节点，作废它的令牌。"""
    _admin(workspace, coordinator).remove_node(name)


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
    from zhaoban.listen import ListenerAdmin

    ListenerAdmin(workspace, coordinator).add_listener(node, contact, group)


@listener.command("remove")
def listener_remove(node: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """作废一个节点的收音令牌。"""
    from zhaoban.listen import ListenerAdmin

    ListenerAdmin(workspace, coordinator).remove_listener(node)


@listener.command("list")
def listener_list(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看哪些节点有收音令牌。"""
    from zhaoban.listen import ListenerAdmin

    ListenerAdmin(workspace, coordinator).list_listeners()


def main() -> None:
    try:
        app(prog_name="zhaoban")
    except StartError as error:
        sys.exit(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"{error.filename}：不能读写（{error.strerror}）。")
