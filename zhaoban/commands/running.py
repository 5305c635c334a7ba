"""Starting the coordinator and the nodes."""

from pathlib import Path
from typing import Annotated

import typer

from zhaoban.commands.options import HERE, Folder

app = typer.Typer()

_Host = Annotated[
    str | None, typer.Option(help="监听的地址，不写就用 [server] 的 host 或 127.0.0.1；对外开放写 0.0.0.0")
]
_RedisPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="内置 Valkey 的端口，不写就自动选；对外开放时是 --port 加 1")
]
_Port = Annotated[int | None, typer.Option(min=0, max=65535, help="监听的端口，不写就用 [server] 的 port 或 8700")]


@app.command()
def demo(
    workspace: Folder = Path("demo-workspace"),
    host: Annotated[str, typer.Option(help="监听的地址；要让别的机器访问，写 0.0.0.0")] = "127.0.0.1",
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
    port: _Port = None,
    workers: Annotated[int, typer.Option(min=0, max=64, help="本机节点的个数")] = 2,
    host: _Host = None,
    redis_port: _RedisPort = None,
) -> None:
    """在这台机器上启动全部：主机、内置的 Valkey 和几个节点。"""
    import asyncio

    from zhaoban.coordinator import Coordinator, Options
    from zhaoban.environment import Environment
    from zhaoban.logs import set_up_logs
    from zhaoban.processes import LocalWorker
    from zhaoban.sections import ServerSettings, load_section

    def announce(url: str, _token: str) -> None:
        # Standard output often ends up in a log, so the token stays out of it.
        where = "环境变量 ZHAOBAN_TOKEN" if Environment().token else workspace / "state" / "token"
        print(f"照办已经启动：{url}（登录用的令牌在 {where}）", flush=True)

    set_up_logs()
    server = load_section(workspace, "server", ServerSettings) or ServerSettings()
    host, port = host or server.host, server.port if port is None else port
    local = [LocalWorker(f"local-{number + 1}", workspace) for number in range(workers)]
    asyncio.run(Coordinator(Options(workspace, host, port, announce, redis_port, local)).run())


@app.command()
def serve(workspace: Folder = HERE, port: _Port = None, host: _Host = None, redis_port: _RedisPort = None) -> None:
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
