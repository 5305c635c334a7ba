"""What every section of zhaoban.toml has in common."""

import os
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler
from pydantic_core import core_schema

from skills.errors import NotDone

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSW|PWD_|_PWD|KEY|CREDENTIAL", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s:]*:[^/@\s]+(?=@)")
_revealed: set[str] = set()


class Section(BaseModel):
    """A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Limits(Section):
    """Who may ask for something and receive what comes of it. With both keys left out, anyone may."""

    people: list[str] | None = None
    groups: list[str] | None = None


class MissingVariable(NotDone):
    def __init__(self, name: str) -> None:
        hint = f"请管理员在这台机器上设置环境变量 {name} 后重启。"
        super().__init__(f"环境变量 {name} 没有设置。", code="missing_variable", hint=hint, passing=False)
        self.name = name


def expand(text: str) -> str:
    """Fills in each `${ENV}`."""
    try:
        return _VARIABLE.sub(lambda match: os.environ[match[1]], text)
    except KeyError as error:
        raise MissingVariable(error.args[0]) from None


def scrubbed(text: str) -> str:
    """Without the secrets that this process knows of, for text that is about to be logged or shown."""
    known = _revealed | {value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 6}
    for secret in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(secret, "***")
    return _URL_PASSWORD.sub("***", text).encode(errors="replace").decode()


class Secret:
    """Stays as it was written, usually `${ENV}`, until the process that uses it reveals it."""

    def __init__(self, written: str) -> None:
        self.written = written

    def reveal(self) -> str:
        value = expand(self.written)
        _revealed.add(value)
        return value

    def __repr__(self) -> str:
        return "***"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(
            cls,
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda secret: secret.written),
        )
