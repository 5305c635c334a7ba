"""`zhaoban init`. On a terminal it asks for the accounts, and nothing is written until it has every answer."""

import re
import shlex
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import tomlkit
import typer

from skills.addresses import is_email
from zhaoban.address import URL_FIX, is_loopback, own_address, public_url, server_section
from zhaoban.environment import keep_secrets
from zhaoban.errors import StartError
from zhaoban.settings import FILE, SECRETS
from zhaoban.setup.bundle_installer import MODEL

_PLATFORMS = {
    "1": ("dingtalk", "client_id", "Client ID", "client_secret", "Client Secret"),
    "2": ("wecom", "bot_id", "Bot ID", "secret", "Secret"),
}
_WHERE = {
    "dingtalk": "在钉钉开发者后台打开你的应用，“凭证与基础信息”里有这两项。",
    "wecom": "在企业微信里打开智能机器人的 API 模式，选“长连接”，那里有这两项。",
}
_SECURITY = {465: "tls", 994: "tls", 587: "starttls"}


class _Answers:
    def __init__(self) -> None:
        self.sections: dict[str, dict[str, str | int]] = {}
        self.secrets: dict[str, str] = {}

    def ask_platform(self) -> None:
        choice = _ask("用哪个平台？1 钉钉，2 企业微信", _PLATFORMS.__contains__, "请输入 1 或 2。")
        if not choice:
            return
        section, id_key, id_label, secret_key, secret_label = _PLATFORMS[choice]
        typer.echo(_WHERE[section])
        if not (own_id := _ask(id_label, _is_one_word, "这里只有英文字母、数字和符号，请重新复制。")):
            return
        if secret := self._secret(secret_label, f"{section}_{secret_key}".upper()):
            self.sections[section] = {id_key: own_id, secret_key: secret}
        else:
            typer.echo("没有填密钥，这个平台先不接入。")

    def ask_mail(self) -> None:
        if not (sender := _ask("用哪个邮箱发邮件", is_email, "要写成 name@example.com 这样。")):
            return
        host = _ask("SMTP 服务器", _is_host, "只写服务器的名字，比如 smtp.example.com。")
        if not host:
            typer.echo("没有填服务器，邮箱先不配置。")
            return
        port = int(_ask("端口", lambda text: text.isdecimal() and 0 < int(text) < 65536, "请输入 1 到 65535。", "465"))
        security = _SECURITY.get(port) or _ask(
            "加密方式：tls、starttls 或 none", ("tls", "starttls", "none").__contains__, "请从这三个里选。", "starttls"
        )
        self.sections["mail"] = {"host": host, "port": port, "security": security, "sender": sender}
        if password := self._secret("邮箱的密码或授权码", "MAIL_PASSWORD"):
            self.sections["mail"]["password"] = password

    def _secret(self, label: str, variable: str) -> str | None:
        """What zhaoban.toml says in its place."""
        if value := _ask(
            f"{label}（输入时不显示）", str.isprintable, "里面有看不见的字符，请重新输入。", is_hidden=True
        ):
            self.secrets[variable] = value
            return f"${{{variable}}}"
        return None


def init(folder: Path, url: str | None = None, host: str | None = None, port: int | None = None) -> None:
    settings = folder / FILE
    if settings.exists():
        raise StartError(f"{settings} 已经存在，我没有改动它。要检查它，请运行 zhaoban doctor。")
    server = server_section(url, host, port)
    for name in ("data", "plugins", "workflows", "rules", "schedules"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    answers = _Answers()
    if sys.stdin.isatty() and sys.stdout.isatty():
        typer.echo("有几个问题。直接回车就是跳过，以后可以在 zhaoban.toml 里补上。")
        answers.ask_platform()
        answers.ask_mail()
        server = server_section(url or _ask_url(), host, port)
    _ignore_in_git(folder / ".gitignore")
    if answers.secrets:
        keep_secrets(folder, answers.secrets)
    bundled = Path(sys.prefix) / MODEL
    speech: dict[str, str | int] = {"local_model": str(bundled)} if bundled.is_dir() else {}
    settings.write_bytes(_filled_in(answers.sections | {"server": server, "speech": speech}).encode())

    where = f"--workspace {shlex.quote(str(folder))}"
    kept = f"密码和密钥在 {folder / SECRETS}，只有你能读。" if answers.secrets else ""
    print(f"\n工作区建好了，设置在 {settings}。{kept}\n接下来加上数据和通讯录（也可以以后再加），检查一遍，再启动：\n")
    for command in ("dataset add 表格.xlsx", "contacts import 通讯录.xlsx", "doctor", "up"):
        print(f"    zhaoban {command} {where}")
    if server:
        print(f"\n{_reach(server)}")


def _ask_url() -> str:
    example = own_address() or "192.168.1.5"
    typer.echo(f"要在手机上打开控制台或者加别的机器，就填这台机器的地址（比如 {example}），或者反向代理的 https 地址。")
    return _ask("访问地址（跳过就只有本机能访问）", lambda text: public_url(text) is not None, URL_FIX)


def _reach(server: dict[str, str | int]) -> str:
    listens = f"它会监听 {server['host']} 的 {server['port']} 端口"
    if not is_loopback(str(server["host"])):
        return f"{listens}，同一个网络里的设备都连得到。连接不加密，请只在公司内网这样用。"
    if server.get("url") and not is_loopback(urlsplit(str(server["url"])).hostname):
        return f"{listens}。请让反向代理把 {server['url']} 转到这里，样例在源代码的 deploy/nginx.conf。"
    return f"{listens}，只有本机能访问。"


def _ask(question: str, is_valid: Callable[[str], bool], fix: str, default: str = "", is_hidden: bool = False) -> str:
    while True:
        text = str(typer.prompt(question, default, is_hidden, prompt_suffix="：", show_default=bool(default))).strip()
        if not text or is_valid(text):
            return text or default
        typer.echo(fix)


def _is_one_word(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text) is not None and "${" not in text


def _is_host(text: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9.-]+", text) is not None


def _ignore_in_git(path: Path) -> None:
    content = path.read_bytes() if path.exists() else b""
    if missing := [line for line in (b"state/", SECRETS.encode()) if line not in content.splitlines()]:
        path.write_bytes(b"\n".join([*content.splitlines(), *missing, b""]))


def _filled_in(sections: dict[str, dict[str, str | int]]) -> str:
    """The starter file, in which each answered section takes the place of its commented example."""
    text = files("zhaoban.setup").joinpath("starter.toml").read_text("utf-8")
    for name, values in sections.items():
        example = re.search(rf"^# \[{name}\]\n(# .*\n)*", text, re.MULTILINE)
        assert example
        if values:
            text = text.replace(example[0], tomlkit.dumps({name: values}))
    return text
