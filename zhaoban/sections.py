"""The sections of zhaoban.toml that describe outside services, beside the company itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.wecom.settings import WeComSettings
from skills.builtin.browser.settings import BrowserSettings
from skills.builtin.mail import MailSettings
from skills.builtin.speech.settings import SpeechSettings
from skills.builtin.web.addresses import places
from skills.builtin.web.settings import WebSettings
from skills.faults import suggestion
from skills.llm import LlmSettings
from skills.settings import MissingVariable, Secret, Section
from skills.workspace import Workspace
from zhaoban.errors import StartError
from zhaoban.settings import load_workspace, read_file, unset, validated, wrong

Model = TypeVar("Model", bound=BaseModel)

_FOR_SKILLS: dict[str, type[BaseModel]] = {
    "mail": MailSettings,
    "speech": SpeechSettings,
    "llm": LlmSettings,
    "web": WebSettings,
    "browser": BrowserSettings,
}
_KNOWN = [
    *Workspace.model_fields,
    *_FOR_SKILLS,
    "dingtalk",
    "wecom",
    "server",
    "plugins",
    "endpoints",
    "scripts",
    "mcp",
    "sources",
    "rules",
    "credentials",
    "retention",
]


class ServerSettings(Section):
    url: str | None = Field(None, pattern=r"^https?://[^/\s]+$")
    """Where phones and nodes reach the coordinator."""
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8700, ge=0, le=65535)
    """Where `up` and `serve` listen, unless they are told otherwise."""
    metrics_token: Secret | None = None
    """Opens `/metrics` and nothing else."""


@dataclass(frozen=True)
class Settings:
    workspace: Workspace
    llm: LlmSettings | None
    dingtalk: DingTalkSettings | None
    wecom: WeComSettings | None
    server: ServerSettings
    for_skills: dict[str, Any]
    """What a skill may name in `needs`, with its secrets as they were written."""


def load_section(folder: Path, name: str, model: type[Model], *, is_used_here: bool = True) -> Model | None:
    raw = read_file(folder).get(name)
    if raw is None:
        return None
    section = validated(folder, model, raw, (name,))
    if is_used_here:
        _check_secrets(folder, section, (name,))
    return section


def _check_secrets(folder: Path, value: object, key: tuple[str, ...]) -> None:
    if isinstance(value, BaseModel | dict):
        for name, item in dict(value).items():
            _check_secrets(folder, item, (*key, name))
    elif isinstance(value, Secret):
        try:
            value.reveal()
        except MissingVariable as error:
            raise StartError(wrong(folder, key, unset(error.name))) from None


def _with_feeds(web: WebSettings, workspace: Workspace) -> WebSettings:
    """A host that a feed names may be read, although it is private."""
    named = sorted({place for feed in workspace.feeds.values() for place in places(feed.url)})
    hosts = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in named]
    return web.model_copy(update={"allow": [*web.allow, *hosts]})


def load_settings(folder: Path, *, has_workers: bool) -> Settings:
    """A secret that only nodes use need not be set on a coordinator without any."""
    raw = read_file(folder)
    for key in raw.keys() - _KNOWN:
        raise StartError(wrong(folder, (key,), "没有这个设置项，" + suggestion(key, _KNOWN)))
    plugins = raw.get("plugins", {})
    if not isinstance(plugins, dict) or not all(isinstance(section, dict) for section in plugins.values()):
        raise StartError(wrong(folder, ("plugins",), "每个插件的设置要单独写成一节，比如 [plugins.crm]"))
    sections = {
        name: load_section(folder, name, model, is_used_here=has_workers and name in ("mail", "speech"))
        for name, model in _FOR_SKILLS.items()
    }
    workspace = load_workspace(folder)
    sections["web"] = _with_feeds(load_section(folder, "web", WebSettings) or WebSettings(), workspace)
    return Settings(
        workspace,
        load_section(folder, "llm", LlmSettings),
        load_section(folder, "dingtalk", DingTalkSettings),
        load_section(folder, "wecom", WeComSettings),
        load_section(folder, "server", ServerSettings) or ServerSettings(),
        plugins | {name: section and section.model_dump(mode="json") for name, section in sections.items()},
    )
