"""The commands for nodes."""

from urllib.parse import quote

from zhaoban.admin import Admin, row


class NodeAdmin(Admin):
    def list_nodes(self) -> None:
        nodes = self._call("GET", "/nodes")["nodes"]
        for node in nodes:
            serves, load = "、".join(node["employees"]) or "所有数字员工", f"{node['busy']}/{node['slots']}"
            row(node["name"], node["state"], node["host"] or "还没有加入", load, serves)
            row("", *(name + ("（版本不一致）" if name in node["mismatched"] else "") for name in node["skills"]))
        if not nodes:
            row("还没有节点。")

    def add_node(self, name: str) -> None:
        token = self._call("POST", f"/nodes/{quote(name, safe='')}/token")["token"]
        row("在那台机器的工作区文件夹里运行（令牌只显示这一次；地址请换成它能访问到的）：")
        row(f"    ZHAOBAN_TOKEN={token} zhaoban worker --name {name} --coordinator {self._url}")

    def remove_node(self, name: str) -> None:
        self._call("DELETE", f"/nodes/{quote(name, safe='')}")
        row(f"已移除 {name}，它的令牌不能再用了。")
