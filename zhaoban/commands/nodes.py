"""The nodes and their join tokens."""

import json
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder
from zhaoban.commands.states import NODES
from zhaoban.errors import StartError

app = typer.Typer()
node = typer.Typer(help="发放或作废节点的加入令牌。", no_args_is_help=True)
app.add_typer(node, name="node")


@app.command()
def nodes(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看各个节点。"""
    found = Admin(workspace, coordinator).call("GET", "nodes")["nodes"]
    for each in found:
        serves, load = "、".join(each["employees"]) or "所有数字员工", f"{each['busy']}/{each['slots']}"
        row(each["name"], NODES[each["state"]], each["host"] or "还没有加入", load, serves)
        row("", *(name + ("（版本不一致）" if name in each["mismatched"] else "") for name in each["skills"]))
    if not found:
        row("还没有节点。")


@node.command()
def add(
    name: str,
    workspace: Folder = HERE,
    coordinator: Address = None,
    save: Annotated[Path | None, typer.Option(help="不显示令牌，把它写进这个文件，比如节点的 state/token")] = None,
) -> None:
    """给出让一台机器加入的命令；这个名字原来的令牌随即作废。"""
    admin = Admin(workspace, coordinator)

    def invite() -> str:
        """After whatever may fail, since a new token revokes the old one."""
        return str(admin.call("POST", "nodes", name, "token")["token"])

    if save:
        _make_private(save)
        save.write_text(invite(), "utf-8")
        row(f"{name} 的加入令牌已写进 {save}。")
        return
    url, notes = _way_in(workspace, admin.url, is_given=bool(coordinator))
    command = f"    ZHAOBAN_TOKEN={invite()} zhaoban worker --name {name} --coordinator {shlex.quote(url)}"
    for line in ("在那台机器上建一个文件夹，进去运行（令牌只显示这一次）：", command, *notes):
        row(line)


@node.command()
def remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个节点，作废它的令牌。"""
    Admin(workspace, coordinator).call("DELETE", "nodes", name)
    row(f"已移除 {name}，它的令牌不能再用了。")


def _make_private(file: Path) -> None:
    if file.exists() and not file.read_bytes().startswith(b"zbn_") and file.stat().st_size:
        raise StartError(f"{file} 里已经有别的内容，我没有改动它。")
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(0o600)
    file.chmod(0o600)


def _way_in(folder: Path, url: str, *, is_given: bool) -> tuple[str, list[str]]:
    """The address for another machine, and what to know about it. `url` is the one that this command uses."""
    from zhaoban.address import EVERYWHERE, http_url, is_loopback, own_address
    from zhaoban.environment import listening_file
    from zhaoban.sections import ServerSettings, load_section
    from zhaoban.settings import FILE

    is_elsewhere = is_given and not is_loopback(urlsplit(url).hostname)
    if is_elsewhere or not listening_file(folder).is_file() or not (folder / FILE).is_file():
        return url, []
    listening = json.loads(listening_file(folder).read_text("utf-8"))
    if is_loopback(listening["host"]):
        return url, [
            "注意：主机现在只监听本机，所以这条命令只能在这台机器上用。",
            '要加别的机器，请在 zhaoban.toml 的 [server] 里写上 url 和 host = "0.0.0.0"，重启后再运行一次。',
        ]
    server = load_section(folder, "server", ServerSettings, is_used_here=False) or ServerSettings()
    ports = f"那台机器还要能访问 Redis 的 {listening['redis_port']} 端口，有防火墙的话请一并放行。"
    if server.url and not is_loopback(urlsplit(server.url).hostname):
        return server.url, [ports]
    if listening["host"] not in EVERYWHERE:
        return url, [ports]
    guess = http_url(own_address() or "127.0.0.1", urlsplit(url).port or 80)
    return guess, [ports, "这个地址是按本机的网卡猜的。不对的话，请在 zhaoban.toml 的 [server] 里写上 url。"]
