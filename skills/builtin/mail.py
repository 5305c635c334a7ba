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
    corrected: Annotated[bool, Field(description="更正版")] = False,
) -> Receipt:
    """发邮件"""
    from skills.builtin import letter, smtp

    settings = ctx.settings("mail", MailSettings)
    direct = letter.recipients(ctx.workspace, to)
    copied = {
        mailbox: name for mailbox, name in letter.recipients(ctx.workspace, cc or []).items() if mailbox not in direct
    }
    written = letter.write(ctx, subject, text, content or [], corrected=corrected)
    refused = smtp.deliver(settings, direct | copied, written.encoded(ctx.key, settings.sender, direct, copied))

    lines = []
    for label, people in (("邮件已发给", direct), ("已抄送", copied)):
        if reached := [name for mailbox, name in people.items() if mailbox not in refused]:
            lines.append(f"{label}：{'、'.join(reached)}")
    if refused:
        lines.append(f"没有发到：{'、'.join(refused.values())}")
    lines.append(f"主题：{written.subject}")
    return Receipt(text="\n".join(lines), title=written.subject)
