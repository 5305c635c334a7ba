"""`zhaoban up` in a copy of a workspace that is cut off from the company's chats, mail, database and secrets."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit

from engine.worker.client import Client
from skills.processes import end
from zhaoban.environment import address_file
from zhaoban.settings import FILE, SECRETS, read_file

MEMBER, APPROVER, GROUP = "测试员", "测试审批人", "测试群"
START_SECONDS = 120

_LIVE_SECTIONS = ("dingtalk", "wecom", "mail", "llm", "speech", "server", "sources")
# What starts by itself has no place in a conversation.
_LEFT_BEHIND = ("state", SECRETS, "rules", "schedules")


class Stage:
    def __init__(self, workspace: Path | None, root: Path) -> None:
        self.folder = root / "workspace"
        self._log = root / "zhaoban.log"
        self._token = secrets.token_hex(16)
        self._process: subprocess.Popen[bytes] | None = None
        self.settings: dict[str, Any] = {}
        if workspace:
            _copy(workspace, self.folder)
            if (workspace / FILE).is_file():
                self.settings = {key: each for key, each in read_file(workspace).items() if key not in _LIVE_SECTIONS}
        self.folder.mkdir(exist_ok=True)
        cast = {"contacts": {MEMBER: {}, APPROVER: {"role": "approver"}}, "groups": {GROUP: {}}}
        self.configure(cast)

    def configure(self, settings: dict[str, Any]) -> None:
        if self._process:
            raise RuntimeError("照办已经启动了，configure 要写在第一句话之前。")
        self.settings = _merged(self.settings, settings)

    def address(self, section: str, name: str) -> str:
        """The web name that a contact or a group has here."""
        names = list(self.settings[section])
        if name not in names:
            raise LookupError(f"工作区的 {section} 里没有 {name}。")
        return f"{section}{names.index(name)}"

    def request(self, method: str, path: str, body: bytes = b"") -> bytes:
        return self._client.request(method, path, self._token, lambda: body).data

    @cached_property
    def _client(self) -> Client:
        everyone = {
            "contacts": {
                name: {"accounts": [f"web:{self.address('contacts', name)}"]}
                for name, contact in self.settings["contacts"].items()
                if contact.get("accounts") or not contact.get("members")
            },
            "groups": {name: {"chat": f"web:{self.address('groups', name)}"} for name in self.settings["groups"]},
        }
        (self.folder / FILE).write_text(tomlkit.dumps(_merged(self.settings, everyone)), "utf-8")
        env = {name: value for name, value in os.environ.items() if not name.startswith("ZHAOBAN_")}
        command = [sys.executable, "-P", "-m", "zhaoban", "up", "--port", "0", "--workers", "1"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, "--workspace", str(self.folder)],
                env=env | {"ZHAOBAN_TOKEN": self._token, "PYTHONUTF8": "1"},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + START_SECONDS
        while "照办已经启动" not in self.log():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"照办没能启动：\n{self.log()}")
            time.sleep(0.05)
        return Client([address_file(self.folder).read_text("utf-8")])

    def log(self) -> str:
        return self._log.read_text("utf-8", "replace") if self._process else ""

    def close(self) -> str:
        """Ends all that it started, and gives the log."""
        if self._process:
            end(self._process)
        return self.log()


def _copy(workspace: Path, target: Path) -> None:
    def left_behind(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [
            path.name
            for path in paths
            if (path.parent == workspace and path.name in _LEFT_BEHIND)
            or path.name in (".git", "__pycache__")
            or (path.is_dir() and os.path.exists(path / "pyvenv.cfg"))  # noqa: PTH110 - a folder may be unreadable
            or target.is_relative_to(path)
        ]

    shutil.copytree(workspace, target, ignore=left_behind, ignore_dangling_symlinks=True)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
