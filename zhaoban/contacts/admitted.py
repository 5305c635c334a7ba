"""Pairing codes, and the people and groups that were admitted in a chat. Both belong to the running coordinator."""

from urllib.parse import quote

from bot.doorman.pairing import CODE_SECONDS, PLATFORMS
from zhaoban.admin import Admin
from zhaoban.errors import StartError


def show_codes(codes: dict[str, str]) -> None:
    for channel, code in codes.items():
        print(
            f"\n{PLATFORMS[channel]}上还没有管理员。请在{PLATFORMS[channel]}里单独对机器人说：\n\n    配对 {code}\n\n"
            f"说的人就是管理员。只能用一次，{CODE_SECONDS // 60} 分钟内有效；过期了就运行 zhaoban pair。",
            flush=True,
        )


class Admitted(Admin):
    def pair(self) -> None:
        if not (codes := self._call("POST", "/pairing")["codes"]):
            raise StartError("不需要配对：没有配置钉钉或企业微信，或者上面已经有管理员了。")
        show_codes(codes)

    def show(self) -> None:
        rows = self._call("GET", "/admissions")["admissions"]
        for row in rows:
            print(
                row["name"], row["state"], row["address"], row["decided_by"] and f"经手：{row['decided_by']}", sep="  "
            )
        if not rows:
            print("除了 zhaoban.toml 里写的，还没有别人。")

    def remove(self, name: str) -> None:
        print(self._call("DELETE", f"/admissions/{quote(name, safe='')}")["text"])
