"""The commands for nodes."""

import json
import shlex
from pathlib import Path
from urllib.parse import quote, urlsplit

from zhaoban.address import EVERYWHERE, http_url, is_loopback, own_address
from zhaoban.admin import Admin, row
from zhaoban.environment import listening_file
from zhaoban.errors import StartError
from zhaoban.sections import ServerSettings, load_section
from zhaoban.settings import FILE
from zhaoban.states import NODES


class NodeAdmin(Admin):
    def __init__(self, folder: Path, url: str | None) -> None:
        super().__init__(folder, url)
        self._own_folder = None if url and not is_loopback(urlsplit(url).hostname) else folder

    def list_nodes(self) -> None:
        nodes = self._call("GET", "/nodes")["nodes"]
        for node in nodes:
            serves, load = "、".join(node["employees"]) or "所有数字员工", f"{node['busy']}/{node['slots']}"
            row(node["name"], NODES[node["state"]], node["host"] or "还没有加入", load, serves)
            row("", *(name + ("（版本不一致）" if name in node["mismatched"] else "") for name in node["skills"]))
        if not nodes:
            row("还没有节点。")

    def add_node(self, name: str) -> None:
        # First, since a new token revokes the old one.
        url, notes = self._way_in()
        token = self._invite(name)
        row("在那台机器上建一个文件夹，进去运行（令牌只显示这一次）：")
        row(f"    ZHAOBAN_TOKEN={token} zhaoban worker --name {name} --coordinator {shlex.quote(url)}")
        for note in notes:
            row(note)

    def save_token(self, name: str, file: Path) -> None:
        if file.exists() and not file.read_bytes().startswith(b"zbn_") and file.stat().st_size:
            raise StartError(f"{file} 里已经有别的内容，我没有改动它。")
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(0o600)
        file.chmod(0o600)
        file.write_text(self._invite(name), "utf-8")
        row(f"{name} 的加入令牌已写进 {file}。")

    def _invite(self, name: str) -> str:
        return str(self._call("POST", f"/nodes/{quote(name, safe='')}/token")["token"])

    def _way_in(self) -> tuple[str, list[str]]:
        """The address for another machine, and what to know about it."""
        folder = self._own_folder
        if folder is None or not listening_file(folder).is_file() or not (folder / FILE).is_file():
            return self._url, []
        listening = json.loads(listening_file(folder).read_text("utf-8"))
        if is_loopback(listening["host"]):
            return self._url, [
                "注意：主机现在只监听本机，所以这条命令只能在这台机器上用。",
                '要加别的机器，请在 zhaoban.toml 的 [server] 里写上 url 和 host = "0.0.0.0"，重启后再运行一次。',
            ]
        server = load_section(folder, "server", ServerSettings, is_used_here=False) or ServerSettings()
        ports = f"那台机器还要能访问 Redis 的 {listening['redis_port']} 端口，有防火墙的话请一并放行。"
        if server.url and not is_loopback(urlsplit(server.url).hostname):
            return server.url, [ports]
        if listening["host"] not in EVERYWHERE:
            return self._url, [ports]
        url = http_url(own_address() or "127.0.0.1", urlsplit(self._url).port or 80)
        return url, [ports, "这个地址是按本机的网卡猜的。不对的话，请在 zhaoban.toml 的 [server] 里写上 url。"]

    def remove_node(self, name: str) -> None:
        self._call("DELETE", f"/nodes/{quote(name, safe='')}")
        row(f"已移除 {name}，它的令牌不能再用了。")
