"""Sending mail."""

from typing import Annotated, Literal

from pydantic import Field

from skills.context import Context
from skills.contract import skill
from skills.settings import Secret, Section
from skills.values import Contact, Receipt, Result
from skills.workspace import Email


class MailSettings(Section):
    host: str = Field(min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    sender: Email
    security: Literal["tls", "starttls", "none"] = "tls"
    user: str | None = None
    password: Secret | None = None


@skill("mail.send", effect="once", needs=["mail"])
def send(
    ctx: Context,
    to: Annotated[list[Contact], Field(min_length=1)],
    cc: list[Contact] | None = None,
    subject: str | None = None,
    text: str | None = None,
    content: list[Result] | None = None,
) -> Receipt:
    """发邮件"""
    raise NotImplementedError
