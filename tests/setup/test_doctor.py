"""`zhaoban doctor`, against a real SMTP server and the emulators."""

import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from skills.builtin.speech import local
from tests.emulators.dingtalk import DingTalkEmulator
from tests.emulators.llm import KEY, ScriptedLlm
from tests.emulators.wecom import WeComEmulator
from tests.harness import Mailbox, free_port
from tests.voice import transcriber

DATA = '[datasets."销售"]\nsource = "销售.csv"\ndate = "日期"\nmeasures = ["金额"]\n'


@pytest.fixture
def examine(tmp_path, command):
    def examine(settings, secrets=""):
        (tmp_path / "zhaoban.toml").write_text(settings, "utf-8")
        (tmp_path / "secrets.env").write_text(secrets, "utf-8")
        return command("doctor")

    return examine


def test_no_approver_is_a_warning_and_no_fault(examine):
    code, said = examine('[contacts.a]\naccounts = ["web:a"]\n[contacts.b]\nmembers = ["a"]\n')
    assert (code, "[注意] 审批人" in said) == (0, True)
    _, said = examine('[contacts.a]\naccounts = ["web:a"]\n[contacts.b]\nmembers = ["a"]\nrole = "approver"')
    assert "[正常] 审批人" in said


def test_every_fault_is_listed_in_one_go(tmp_path, examine):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "crm.py").write_text("\n1 / 0\n")
    code, said = examine(DATA + f'[mail]\nhost = "127.0.0.1"\nport = {free_port()}\nsender = "a@example.com"')
    assert code == 1
    assert all(each in said for each in ("crm.py 第 2 行", "找不到数据文件 销售.csv", "连不上邮件服务器", "有 3 处"))


def test_wrong_settings_and_workflows_are_faults(tmp_path, examine):
    code, said = examine("[mial]")
    assert (code, "是不是想写 mail" in said) == (1, True)
    assert '[skills."mail.sned"]' in examine('[skills."mail.sned"]\napprovals = 1')[1]
    (tmp_path / "workflows").mkdir()
    (tmp_path / "workflows" / "a.yaml").write_text("steps: [")
    code, said = examine("")
    assert (code, "a.yaml" in said) == (1, True)


@pytest.mark.parametrize(
    ("table", "code", "said"),
    [
        ("日期,金额\n2026-01-05,1\n", 0, "[正常] 数据「销售」"),
        ("日期,销售额\n2026-01-05,1\n", 1, "没有「金额」这一列"),
        ("日期,金额\n2026-01-05,很多\n", 0, "[注意] 数据「销售」"),
    ],
)
def test_a_data_source_is_really_read(tmp_path, examine, table, code, said):
    (tmp_path / "销售.csv").write_text(table, "utf-8")
    result = examine(DATA)
    assert (result[0], said in result[1]) == (code, True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("password", "code", "said"), [("right-one", 0, "[正常] 邮箱"), ("wrong-one", 1, "授权码")])
def test_the_mail_login_is_tried_and_nothing_is_sent(examine, password, code, said):
    def authenticate(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password == b"right-one", handled=False)

    box = Mailbox()
    options = {"server_hostname": "localhost", "authenticator": authenticate, "auth_require_tls": False}
    server = Controller(box, hostname="127.0.0.1", port=box.port, **options)
    server.start()
    try:
        mail = f'[mail]\nhost = "127.0.0.1"\nport = {box.port}\nsecurity = "none"\nsender = "a@example.com"\n'
        result = examine(mail + 'password = "${MAIL_PASSWORD}"', f"MAIL_PASSWORD={password}")
    finally:
        server.stop()
    assert (result[0], said in result[1], password in result[1], box.mails) == (code, True, False, [])


@pytest.mark.parametrize(("key", "code", "said"), [(KEY, 0, "[正常] 大模型"), ("sk-other", 1, "api_key")])
def test_the_llm_is_asked(examine, key, code, said):
    with ScriptedLlm() as llm:
        llm.will('{"ok": true}')
        result = examine(llm.settings, f"LLM_API_KEY={key}")
    assert (result[0], said in result[1]) == (code, True)


@pytest.mark.parametrize(
    ("secrets", "code", "said"),
    [(f"ASR_KEY={transcriber.KEY}", 0, "[正常] 语音转写接口"), ("ASR_KEY=sk-other", 1, "401"), ("", 1, "ASR_KEY")],
)
def test_the_speech_endpoint_is_asked(examine, secrets, code, said):
    with transcriber.Transcriber() as server:
        server.script = lambda seconds: ""
        result = examine(server.section.replace(transcriber.KEY, "${ASR_KEY}"), secrets)
    assert (result[0], said in result[1], "sk-other" in result[1]) == (code, True, False)


@pytest.mark.parametrize(
    ("is_installed", "setting", "code", "mark"),
    [
        (True, 'local_model = "asr"', 0, "正常"),
        (True, 'local_model = "elsewhere"', 1, "有错"),
        (True, 'download_from = "modelscope"', 0, "注意"),
        (False, 'local_model = "asr"', 0, "注意"),
    ],
)
def test_the_speech_models_folder_is_looked_at(tmp_path, examine, monkeypatch, is_installed, setting, code, mark):
    monkeypatch.setattr(local, "is_installed", lambda: is_installed)
    (tmp_path / "asr").mkdir()
    for name in ("config.yaml", "model.pt"):
        (tmp_path / "asr" / name).touch()
    result = examine(f"[speech]\n{setting}")
    assert (result[0], f"[{mark}] 本机的语音模型" in result[1]) == (code, True)


def test_a_missing_dingtalk_permission_is_named(examine):
    with DingTalkEmulator() as ding:
        ding.switches.scopes.remove("qyapi_robot_sendmsg")
        section = f'client_id = "{ding.client_id}"\nclient_secret = "{ding.client_secret}"\n'
        code, said = examine(f'[dingtalk]\n{section}api_url = "{ding.url}"\noapi_url = "{ding.url}"')
    assert (code, "[有错] 钉钉权限 qyapi_robot_sendmsg" in said, "[注意] 钉钉上的管理员" in said) == (1, True, True)


def test_wecoms_credentials_are_tried_only_while_no_bot_runs(tmp_path, examine):
    (tmp_path / "state").mkdir()
    with WeComEmulator() as wecom:
        settings = f'[wecom]\nbot_id = "{wecom.bot_id}"\nsecret = "wrong"\nurl = "{wecom.url}"'
        with socket.create_server(("127.0.0.1", 0)) as running:
            (tmp_path / "state" / "address").write_text(f"http://127.0.0.1:{running.getsockname()[1]}")
            code, said = examine(settings)
            assert (code, "没有试凭证" in said) == (0, True)
        code, said = examine(settings)
        assert (code, "[有错] 企业微信" in said) == (1, True)
