"""The `[dingtalk]` section."""

from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, TypeAdapter

from skills.settings import Secret, Section


def _base_url(text: str) -> str:
    try:
        return str(TypeAdapter(HttpUrl).validate_python(text)).rstrip("/")
    except ValueError:
        raise ValueError("要写成以 https:// 或 http:// 开头的网址") from None


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class DingTalkSettings(Section):
    client_id: str = Field(min_length=1)
    client_secret: Secret
    api_url: BaseUrl = "https://api.dingtalk.com"
    oapi_url: BaseUrl = "https://oapi.dingtalk.com"
    card_template_id: str | None = None
    """The company's own card template, in place of DingTalk's public one."""
    monthly_messages: int = Field(3000, gt=0)
    """The company's allowance of Webhook and Stream messages. The default is the free edition's."""
    monthly_calls: int = Field(5000, gt=0)
    """Its allowance of API calls."""
