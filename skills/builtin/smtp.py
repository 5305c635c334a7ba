"""Handing a mail to the server, and knowing afterwards whether it went.

A server takes a mail only at the line that ends its data. Whatever fails before that line is `NotDone`.
"""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from skills.errors import Failure, NotDone

if TYPE_CHECKING:
    from skills.builtin.mail import MailSettings

CONNECT_SECONDS = 10
ANSWER_SECONDS = 60
_QUIT_SECONDS = 2
_BLOCK_BYTES = 2**16
_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_CHECK = "请管理员检查 zhaoban.toml 里 [mail] 的 {}。"


def deliver(settings: "MailSettings", people: dict[str, str], message: bytes) -> dict[str, str]:
    """Sends to the mailboxes in `people`. Returns those that were refused, each with its name and the reason."""
    with _session(settings) as server:
        try:
            _log_in(server, settings)
            refused = _address(server, settings.sender, people, len(message))
            _expect(server.docmd("DATA")[0], "这封邮件", accepted=354)
            data = re.sub(rb"(?m)^\.", b"..", message.removesuffix(b"\r\n")) + b"\r\n"
            # In blocks, so that the time-out limits a stall and not the whole upload.
            for start in range(0, len(data), _BLOCK_BYTES):
                server.send(data[start : start + _BLOCK_BYTES])
        except OSError as error:
            raise NotDone("和邮件服务器的连接断了，邮件没有发出。", code="mail_disconnected") from error
        try:
            code = server.docmd(".")[0]
        except OSError:
            code = -1
        if 400 <= code < 600:
            raise _refusal(code, "这封邮件")
        if not 200 <= code < 300:
            hint = "请先问问收件人有没有收到，再决定要不要重发。"
            raise Failure("邮件已经交给服务器，但没有等到答复，不知道是否发出。", code="mail_unconfirmed", hint=hint)
        return refused


@contextmanager
def _session(settings: "MailSettings") -> Iterator[smtplib.SMTP]:
    server = _connect(settings)
    try:
        _allow(server, ANSWER_SECONDS)
        yield server
    finally:
        with suppress(OSError):
            _allow(server, _QUIT_SECONDS)
            server.quit()
        server.close()


def _allow(server: smtplib.SMTP, seconds: float) -> None:
    if server.sock:
        server.sock.settimeout(seconds)


def _connect(settings: "MailSettings") -> smtplib.SMTP:
    # With a name to greet by, smtplib makes no reverse look-up, which can take many seconds.
    address = (settings.host, settings.port or _PORTS[settings.security], settings.sender.partition("@")[2])
    server: smtplib.SMTP | None = None
    try:
        if settings.security == "tls":
            server = smtplib.SMTP_SSL(*address, timeout=CONNECT_SECONDS, context=ssl.create_default_context())
        else:
            server = smtplib.SMTP(*address, timeout=CONNECT_SECONDS)
        if settings.security == "starttls":
            server.starttls(context=ssl.create_default_context())
        server.ehlo_or_helo_if_needed()
    except (OSError, UnicodeError) as error:
        if server:
            server.close()
        raise _unreachable(error) from error
    return server


def _unreachable(error: Exception) -> NotDone:
    if isinstance(error, ssl.SSLCertVerificationError):
        message, hint = "邮件服务器的证书不可信，邮件没有发出。", _CHECK.format("host 是否和证书一致")
    elif isinstance(error, ssl.SSLError | smtplib.SMTPNotSupportedError) and not isinstance(error, ssl.SSLEOFError):
        message, hint = "没能和邮件服务器建立加密连接，邮件没有发出。", _CHECK.format("security 和 port")
    elif isinstance(error, smtplib.SMTPResponseException):
        return _refusal(error.smtp_code, "连接")
    else:
        hint = "请管理员看看邮件服务器是否在运行，以及 [mail] 的 host、port 和 security 是否写对。"
        return NotDone("连不上邮件服务器，邮件没有发出。", code="mail_unreachable", hint=hint)
    return NotDone(message, code="mail_tls", hint=hint, passing=False)


def _log_in(server: smtplib.SMTP, settings: "MailSettings") -> None:
    if settings.password is None:
        return
    hint = _CHECK.format("user 和 password（很多邮箱要填授权码，而不是登录密码）")
    try:
        server.login(settings.user or settings.sender, settings.password.reveal())
    except smtplib.SMTPServerDisconnected:
        raise
    except (smtplib.SMTPException, UnicodeError) as error:
        passing = 400 <= getattr(error, "smtp_code", 0) < 500
        raise NotDone("登录邮件服务器失败，邮件没有发出。", code="mail_login", hint=hint, passing=passing) from None


def _address(server: smtplib.SMTP, sender: str, people: dict[str, str], size: int) -> dict[str, str]:
    _expect(server.mail(sender, [f"SIZE={size}"] if server.has_extn("size") else [])[0], "发件")
    codes = {mailbox: code for mailbox in people if (code := server.rcpt(mailbox)[0]) not in (250, 251)}
    refused = {
        mailbox: f"{people[mailbox]}（{'暂时不收' if code < 500 else '被拒收'}，代码 {code}）"
        for mailbox, code in codes.items()
    }
    if len(refused) == len(people):
        raise NotDone(
            f"邮件没有发出：{'、'.join(refused.values())}。",
            code="mail_recipients_refused",
            hint="请管理员核对收件人的邮箱地址。",
            passing=any(code < 500 for code in codes.values()),
        )
    return refused


def _expect(code: int, what: str, accepted: int = 250) -> None:
    if code != accepted:
        raise _refusal(code, what)


def _refusal(code: int, what: str) -> NotDone:
    """The server's own words stay out of it, since they may repeat anything that was sent."""
    if code == 552:
        hint = "多半是附件太大。请缩短时间段，或只发汇总。"
    elif code < 500:
        hint = "服务器暂时不收，可以稍后再试。"
    else:
        hint = _CHECK.format("sender、user 和 password，或把这个代码告诉邮箱服务商")
    message = f"邮件服务器拒绝了{what}（代码 {code}），邮件没有发出。"
    return NotDone(message, code="mail_refused", hint=hint, passing=code < 500)
