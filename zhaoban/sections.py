"""The sections of zhaoban.toml that describe outside services, beside the company itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from bot.channels.dingtalk.settings import DingTalkSettings
from skills.builtin.mail import MailSettings
from skills.builtin.speech.settings import SpeechSettings
from skills.llm import LlmSettings
from skills.settings import MissingVariable, Secret
from skills.workspace import Workspace
from zhaoban.errors import StartError
from zhaoban.settings import load_workspace, read_file, suggestion, validated, wrong

Model = TypeVar("Model", bound=BaseModel)

_KNOWN = [*Workspace.model_fields, "mail", "llm", "speech", "dingtalk", "plugins"]


@dataclass(frozen=True)
class Settings:
    workspace: Workspace
    llm: LlmSettings | None
    dingtalk: DingTalkSettings | None
    for_skills: dict[str, Any]
    """What a skill may name in `needs`, with its secrets as they were written."""


def load_section(folder: Path, name: str, model: type[Model], *, is_used_here: bool = True) -> Model | None:
    raw = read_file(folder).get(name)
    if raw is None:
        return None
    section = validated(folder, model, raw, (name,))
    for key, value in section if is_used_here else ():
        try:
            if isinstance(value, Secret):
                value.reveal()
        except MissingVariable as error:
            raise StartError(wrong(folder, (name, key), f"环境变量 {error.name} 没有设置，请设置后再启动")) from None
    return section


def load_settings(folder: Path, *, has_workers: bool) -> Settings:
    """A secret that only nodes use need not be set on a coordinator without any."""
    raw = read_file(folder)
    for key in raw.keys() - _KNOWN:
        fix = "还不支持企业微信，请先删掉这一节" if key == "wecom" else "没有这个设置项，" + suggestion(key, _KNOWN)
        raise StartError(wrong(folder, (key,), fix))
    plugins = raw.get("plugins", {})
    if not isinstance(plugins, dict) or not all(isinstance(section, dict) for section in plugins.values()):
        raise StartError(wrong(folder, ("plugins",), "每个插件的设置要单独写成一节，比如 [plugins.crm]"))
    mail = load_section(folder, "mail", MailSettings, is_used_here=has_workers)
    speech = load_section(folder, "speech", SpeechSettings, is_used_here=has_workers)
    return Settings(
        load_workspace(folder),
        load_section(folder, "llm", LlmSettings),
        load_section(folder, "dingtalk", DingTalkSettings),
        plugins | {"mail": mail and mail.model_dump(mode="json"), "speech": speech and speech.model_dump(mode="json")},
    )
