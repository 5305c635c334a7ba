"""The `ZHAOBAN_` variables, and what stands in for them in a workspace's `state/`."""

import os
import secrets
from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

from zhaoban.errors import StartError


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ZHAOBAN_", env_ignore_empty=True, str_strip_whitespace=True)

    token: str | None = None
    redis_url: str | None = None
    database_url: str | None = None


def state_folder(workspace: Path) -> Path:
    folder = workspace / "state"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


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
    with os.fdopen(
        os.open(state_folder(workspace) / "token", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w"
    ) as file:
        file.write(token)
    return token


def address_file(workspace: Path) -> Path:
    """Where the running coordinator leaves its URL, for commands on the same machine."""
    return workspace / "state" / "address"
