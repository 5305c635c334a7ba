"""`zhaoban worker`."""

import os
import re
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from engine.protocol import NODE_NAME
from engine.worker.node import LOOPBACK, NodeOptions, WorkerNode
from engine.worker.process import CannotStart
from skills.plugins.variables import PRIVATE_VARIABLES
from skills.watching import stamp
from zhaoban.environment import known_token, load_secrets
from zhaoban.errors import StartError
from zhaoban.logs import show_debug
from zhaoban.settings import SECRETS, read_file

_SLOW_TO_IMPORT = {
    "datasets": [f"skills.builtin.tables.{name}" for name in ("fetching", "reporting", "summary", "chart")],
    "speech": ["av", "openai"],
}


def work(
    folder: Path,
    name: str,
    coordinator: str,
    slots: int,
    employees: list[str],
    memory_mb: int | None,
    is_attached: bool,
) -> None:
    urls, token = coordinator.split(","), known_token(folder)
    if not folder.is_dir():
        raise StartError(f"找不到文件夹 {folder}。请先建好它，再把这台机器上的数据和插件放进去。")
    if not re.fullmatch(NODE_NAME, name):
        raise StartError("--name 只能用文字、数字、- 和 _，最长 40 个字。")
    if not all(re.fullmatch(r"https?://\S+", url) for url in urls):
        raise StartError("--coordinator 要写成 http://主机:端口 这样。")
    if token is None and (folder / "zhaoban.toml").is_file() and urlsplit(urls[0]).hostname in LOOPBACK:
        token = _await_token(folder)
    if token is None:
        raise StartError(f"需要加入令牌。请在主机上运行 zhaoban node add {name}，再把令牌放进环境变量 ZHAOBAN_TOKEN。")
    _drop_own_variables()
    os.environ["PYTHONSAFEPATH"] = "1"
    preload, secrets = _preload(folder), _Secrets(folder)
    node = WorkerNode(
        NodeOptions(folder, name, urls, token, slots, tuple(employees), memory_mb, preload, secrets.read, show_debug)
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: node.request_stop())
    if is_attached:
        threading.Thread(target=_stop_with_parent, args=(node,), daemon=True).start()
    try:
        node.run()
    except CannotStart as error:
        raise StartError(str(error)) from None


def _drop_own_variables() -> None:
    for variable in PRIVATE_VARIABLES:
        os.environ.pop(variable, None)


class _Secrets:
    """A new plugin usually comes with a new line in the workspace's private file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read = stamp(folder / SECRETS)

    def read(self) -> bool:
        """Says whether there was a new variable."""
        earlier, self._read = self._read, stamp(self._folder / SECRETS)
        if earlier == self._read:
            return False
        before = dict(os.environ)
        with suppress(StartError, OSError):
            load_secrets(self._folder)
        _drop_own_variables()
        return before != dict(os.environ)


def _await_token(folder: Path) -> str:
    """A coordinator in the same workspace makes it on its first start."""
    print("在等这个工作区的主机启动。主机不在这个工作区的话，请把加入令牌放进环境变量 ZHAOBAN_TOKEN。", flush=True)
    while (token := known_token(folder)) is None:
        time.sleep(0.2)
    return token


def _preload(folder: Path) -> tuple[str, ...]:
    """These libraries are large, so a node loads them ahead only if its workspace has a use for them."""
    try:
        settings = read_file(folder)
    except StartError:
        return ()
    return tuple(module for section, modules in _SLOW_TO_IMPORT.items() if section in settings for module in modules)


def _stop_with_parent(node: WorkerNode) -> None:
    """What is running may finish, and the next start reads its result from the ledger."""
    os.read(sys.stdin.fileno(), 1)
    node.request_stop()
    threading.Event().wait(2)
    node.request_stop()
