"""Writing a mail: who gets it, what it says, and its bytes."""

import hashlib
import mimetypes
from base64 import b64encode
from dataclasses import dataclass
from email import encoders, policy
from email.header import Header
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate
from pathlib import Path

from skills.addresses import is_email
from skills.context import Context
from skills.errors import NotDone
from skills.values import Result
from skills.workspace import Workspace

MAX_ATTACHED_BYTES = 50 * 2**20
CORRECTED = "【更正版】"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def recipients(workspace: Workspace, names: list[str]) -> dict[str, str]:
    """Each mailbox once, with the name to show for it."""
    found: dict[str, tuple[str, str]] = {}
    for name in workspace.receivers(names):
        contact = workspace.contacts.get(name)
        mailbox = contact.email if contact else name
        if not mailbox or not is_email(mailbox):
            hint = f'请管理员在 zhaoban.toml 的 [contacts."{name}"] 里写上 email。'
            raise NotDone(f"不知道{name}的邮箱，邮件没有发出。", code="no_mailbox", hint=hint, passing=False)
        found.setdefault(mailbox.lower(), (mailbox, workspace.contact_of(name) or name))
    return dict(found.values())


@dataclass(frozen=True)
class Letter:
    subject: str
    body: str
    attachments: dict[str, Path]

    def encoded(self, key: str, sender: str, to: dict[str, str], cc: dict[str, str]) -> bytes:
        message = MIMEMultipart()
        message["From"] = formataddr(("照办", sender))
        for header, people in (("To", to), ("Cc", cc)):
            if people:
                named = (("" if name == box else _one_line(name), box) for box, name in people.items())
                message[header] = ", ".join(map(formataddr, named))
        message["Subject"] = Header(self.subject, "utf-8", header_name="Subject").encode()
        message["Date"] = formatdate(localtime=True)
        message["Message-ID"] = f"<{hashlib.sha256(key.encode()).hexdigest()[:32]}@{sender.partition('@')[2]}>"
        message["Auto-Submitted"] = "auto-generated"
        message.attach(MIMEText(self.body, "plain", "utf-8"))
        for name, path in self.attachments.items():
            message.attach(_attachment(name, path))
        return message.as_bytes(policy=policy.compat32.clone(linesep="\r\n"))


def write(ctx: Context, subject: str | None, text: str | None, content: list[Result], *, corrected: bool) -> Letter:
    files = list(dict.fromkeys(file for result in content for file in result.files))
    paragraphs = [text or "", *(part for result in content for part in _paragraphs(result))]
    body = "\n\n".join(filter(None, paragraphs))
    if not (body or files or subject):
        raise NotDone("没有可发的内容，邮件没有发出。", code="nothing_to_send", hint="请说明要发什么。", passing=False)
    if sum(file.size for file in files) > MAX_ATTACHED_BYTES:
        message = f"附件超过了 {MAX_ATTACHED_BYTES >> 20} MB，邮件没有发出。"
        raise NotDone(message, code="too_large", hint="请缩短时间段，或只发汇总。", passing=False)

    titles = "、".join(dict.fromkeys(result.title for result in content if result.title))
    subject = _one_line(subject or titles or (files[0].name if files else body.strip().partition("\n")[0][:40]))[:200]
    if corrected or CORRECTED in titles:
        subject = CORRECTED + subject.replace(CORRECTED, "")
        body = f"这是更正版，请以这一封为准。\n\n{body}"

    attachments: dict[str, Path] = {}
    for number, file in enumerate(files, 1):
        name = f"{number}-{file.name}" if file.name in attachments else file.name
        try:
            attachments[name] = ctx.open(file)
        except OSError as error:
            raise NotDone(f"没有取到附件 {file.name}，邮件没有发出。", code="attachment_missing") from error
    return Letter(subject, body or subject, attachments)


def _paragraphs(result: Result) -> list[str]:
    return [result.text, "" if result.caution in result.text else f"注意：{result.caution}"]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _attachment(name: str, path: Path) -> MIMEBase:
    kind = _XLSX if name.endswith(".xlsx") else mimetypes.guess_type(name)[0] or ""
    if not kind.startswith(("application/", "image/")):
        kind = "application/octet-stream"
    # `filename` is the standard's spelling; `name`, as an encoded word, is for mail programs that do not know it.
    part = MIMEBase(*kind.split("/"), name=f"=?utf-8?b?{b64encode(name.encode()).decode()}?=")
    part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", name))
    part.set_payload(path.read_bytes())
    encoders.encode_base64(part)
    return part
