import email
import email.policy
import socket
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from skills.builtin import mail
from skills.errors import Failure, NotDone
from skills.values import Report
from skills.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:aiosmtpd")

COMPANY = Workspace(
    contacts={
        "财务": {"email": "money@example.com"},
        "李总": {"email": "li@example.com"},
        "老周": {"email": "gone@example.com"},
        "小吴": {},
        "管理层": {"members": ["李总", "老周"]},
    }
)


class Postbox:
    def __init__(self):
        self.mails, self.answer, self.hang_up_at = [], "250 OK", None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.hang_up_at == "RCPT":
            server.transport.abort()
        if address.startswith("gone"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        if self.hang_up_at == "DATA":
            server.transport.abort()
        return self.answer

    async def handle_QUIT(self, server, session, envelope):
        if self.hang_up_at == "QUIT":
            server.transport.abort()
        return "221 Bye"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def postbox():
    return Postbox()


@pytest.fixture
def serve(desk, postbox):
    """Starts a server, and returns a function that sends through it."""
    started = []

    def start(**options):
        server = Controller(postbox, "127.0.0.1", free_port(), server_hostname="localhost", **options)
        server.start()
        started.append(server)

        def send(*arguments, key="step", settings=None, **named):
            section = {"host": "127.0.0.1", "port": server.port, "sender": "bot@example.com", "security": "none"}
            ctx = desk.context(key=key, workspace=COMPANY, sections={"mail": section | (settings or {})})
            return mail.send(ctx, *arguments, **named or {"text": "你好"})

        return send

    yield start
    for server in started:
        server.stop()


def test_a_report_arrives_with_its_chinese_names(desk, serve, postbox):
    name = "销售报表_华东大区各渠道各品类明细_2026-03-01至2026-03-31.xlsx"
    file = desk.shelf.keep(desk.write("r", b"\x00.\r\n.\r\n"), name)
    content = [Report(title="销售报表" * 12, text="金额：1\n.\n完", files=[file])]
    receipt = serve()(
        ["财务", "管理层", "LI@example.com"], cc=["财务", "out@example.org"], content=content, corrected=True
    )
    [(mailboxes, message)] = postbox.mails
    assert sorted(mailboxes) == ["LI@example.com", "money@example.com", "out@example.org"]
    assert message["Subject"] == "【更正版】" + "销售报表" * 12
    assert message["To"].addresses[0].display_name == "财务"
    assert "金额：1\n.\n完" in message.get_body().get_content()
    assert [(each.get_filename(), each.get_content()) for each in message.iter_attachments()] == [
        (name, b"\x00.\r\n.\r\n")
    ]
    assert "邮件已发给：财务、李总\n已抄送：out@example.org\n没有发到：老周（被拒收，代码 550）" in receipt.text


def test_the_message_id_follows_the_key_and_a_subject_is_one_line(serve, postbox):
    send = serve()
    for key in ("a", "a", "b"):
        send(["财务"], key=key, subject="好\r\nBcc: x@example.org")
    first, again, other = (message for _, message in postbox.mails)
    assert first["Message-ID"] == again["Message-ID"] != other["Message-ID"]
    assert (first["Subject"], first["Bcc"]) == ("好 Bcc: x@example.org", None)


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_an_encrypted_login(serve, postbox, tmp_path, monkeypatch, security):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    options = {"ssl_context": context, "auth_require_tls": False} if security == "tls" else {"tls_context": context}
    send = serve(
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"sesame", handled=False), **options
    )
    settings = {"security": security, "password": "${MAIL_PASSWORD}"}
    monkeypatch.setenv("MAIL_PASSWORD", "wrong")
    with pytest.raises(NotDone, match="证书不可信"):
        send(["财务"], settings=settings)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(NotDone, match="登录") as caught:
        send(["财务"], settings=settings)
    assert not caught.value.diagnosis.passing
    monkeypatch.setenv("MAIL_PASSWORD", "sesame")
    send(["财务"], settings=settings)
    assert len(postbox.mails) == 1


@pytest.mark.parametrize(
    ("to", "server", "settings", "said", "passing"),
    [
        ("老周", {}, {}, "老周（被拒收", False),
        ("小吴", {}, {}, "不知道小吴的邮箱", False),
        ("财务", {"answer": "451 Later"}, {}, "451", True),
        ("财务", {"answer": "554 Spam"}, {}, "554", False),
        ("财务", {"hang_up_at": "RCPT"}, {}, "连接断了", True),
        ("财务", {}, {"security": "starttls"}, "加密连接", False),
        ("财务", {}, {"security": "tls"}, "加密连接", False),
    ],
)
def test_a_mail_that_certainly_did_not_go(serve, postbox, to, server, settings, said, passing):
    vars(postbox).update(server)
    with pytest.raises(NotDone, match=said) as caught:
        serve()([to], settings=settings)
    assert caught.value.diagnosis.passing == passing


def test_a_dead_server(serve):
    with pytest.raises(NotDone, match="连不上邮件服务器"):
        serve()(["财务"], settings={"port": free_port()})


def test_only_a_lost_answer_to_the_data_is_unknown(serve, postbox):
    send = serve()
    postbox.hang_up_at = "QUIT"
    assert "邮件已发给：财务" in send(["财务"]).text
    postbox.hang_up_at = "DATA"
    with pytest.raises(Failure, match="不知道是否发出") as caught:
        send(["财务"])
    assert not isinstance(caught.value, NotDone)
