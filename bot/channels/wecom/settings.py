"""The `[wecom]` section."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from skills.addresses import is_address
from skills.settings import Secret, Section


def _starting_with(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        parts = urlsplit(text)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"要写成以 {schemes[0]}:// 或 {schemes[1]}:// 开头的网址")
        return text

    return AfterValidator(check)


def _group_name(name: str) -> str:
    if not is_address(f"wecom:{name}"):
        raise ValueError("群名不能为空、带空格或以 @ 开头")
    return name


class AppSettings(Section):
    corp_id: str = Field(min_length=1)
    agent_id: int
    secret: Secret
    token: Secret
    aes_key: Secret
    """The callback's EncodingAESKey."""
    api_url: Annotated[str, _starting_with("https", "http")] = "https://qyapi.weixin.qq.com"


class WeComSettings(Section):
    bot_id: str = Field(min_length=1)
    secret: Secret
    url: Annotated[str, _starting_with("wss", "ws", "https", "http")] = "wss://openws.work.weixin.qq.com"
    name: str = Field("照办", min_length=1)
    """The bot's name in WeCom, which tells its own @ from others in a message."""
    app: AppSettings | None = None
    webhooks: dict[Annotated[str, AfterValidator(_group_name)], Secret] = {}
    """Each address makes the push-only chat `wecom:NAME`."""
