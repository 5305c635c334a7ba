"""The environment variables, and what stands in for them in a workspace."""

import io
import os
import re
import secrets
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic_settings import BaseSettings, SettingsConfigDict

from zhaoban.errors import StartError
from zhaoban.settings import SECRETS, read_text


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ZHAOBAN_", env_ignore_empty=True, str_strip_whitespace=True)

    token: str | None = None
    redis_url: str | None = None
    database_url: str | None = None


def load_secrets(workspace: Path) -> None:
    """Puts the workspace's private file into the environment, under the variables that are really set."""
    path = workspace / SECRETS
    if not path.is_file():
        return
    values = {}
    for line in parse_stream(io.StringIO(read_text(path), newline=None)):
        if line.error or (line.key and (line.value is None or "\0" in line.original.string)):
            # The line itself may hold a secret.
            raise StartError(f"{path} 第 {line.original.line} 行：要写成 名字='值' 这样，等号和引号用半角。")
        if line.key and line.value:
            values[line.key] = line.value
    os.environ.update({name: value for name, value in values.items() if not os.environ.get(name)})


def keep_secrets(workspace: Path, values: dict[str, str]) -> None:
    path = workspace / SECRETS
    earlier = read_text(path) if path.is_file() else "# 密码和密钥，每行一个。不要发给别人，也不要提交到 Git。\n"
    escaped = {name: re.sub(r"['\\]", r"\\\g<0>", value) for name, value in values.items()}
    _write_privately(path, earlier.rstrip() + "\n" + "".join(f"{name}='{text}'\n" for name, text in escaped.items()))


def drop_secret(workspace: Path, name: str) -> None:
    lines = parse_stream(io.StringIO(read_text(path := workspace / SECRETS), newline=None))
    _write_privately(path, "".join(line.original.string for line in lines if line.key != name))


def _write_privately(path: Path, text: str) -> None:
    path.touch(0o600)
    path.chmod(0o600)
    path.write_text(text, "utf-8")


def state_folder(workspace: Path) -> Path:
    folder = workspace / "state"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def database_file(workspace: Path) -> Path:
    return workspace / "state" / "zhaoban.db"


def database_url(workspace: Path) -> str:
    return Environment().database_url or f"sqlite:///{database_file(workspace)}"


def external_mark(workspace: Path) -> Path:
    """Exists while the workspace's database is elsewhere, so that neither a start nor a backup can overlook it."""
    return workspace / "state" / "external-database"


def known_token(workspace: Path) -> str | None:
    path = workspace / "state" / "token"
    token = Environment().token or (path.read_text("utf-8").strip() if path.is_file() else None)
    if token and not (token.isascii() and token.isprintable()):
        raise StartError("ZHAOBAN_TOKEN 只能用英文字母、数字和符号。")
    return token or None


def admin_token(workspace: Path) -> str:
    """Made on the first start, unless the environment gives one."""
    if token := known_token(workspace):
        return token
    token = secrets.token_urlsafe(24)
    _write_privately(state_folder(workspace) / "token", token)
    return token


def listening_file(workspace: Path) -> Path:
    """JSON: the `host` that the coordinator listens on, and its Redis's `redis_port`."""
    return workspace / "state" / "listening"


def original_file(workspace: Path) -> Path:
    """Holds the address of a backup's coordinator, from the restore until the first start without that one."""
    return workspace / "state" / "original"


def unseen_file(workspace: Path) -> Path:
    """Names the machine of a backup's coordinator that cannot be asked from here, until an admin deletes it."""
    return workspace / "state" / "original-elsewhere"


def address_file(workspace: Path) -> Path:
    """Where the running coordinator leaves its URL, for commands on the same machine."""
    return workspace / "state" / "address"
