"""The first commands, as real processes."""

import os
import pty
import re
import select
import signal
import socket
import subprocess
import tomllib

import psutil
import pytest

from tests.harness import ZHAOBAN, environment, until, zhaoban


def init_on_a_terminal(folder, *answers):
    """Each answer is typed once its question is on the screen. Gives the screen."""
    terminal, device = pty.openpty()
    options = {"stdin": device, "stdout": device, "stderr": device, "start_new_session": True}
    with subprocess.Popen([*ZHAOBAN, "init", str(folder)], env=environment(), **options) as process:
        screen = b""
        try:
            for awaited, answer in [*((f"{words}.*：$", answer) for words, answer in answers), ("zhaoban up", "")]:
                start = len(screen)
                while not re.search(awaited.encode(), screen[start:], re.DOTALL):
                    assert select.select([terminal], [], [], 30)[0], screen.decode()
                    screen += os.read(terminal, 4096)
                os.write(terminal, f"{answer}\n".encode())
            assert process.wait(30) == 0
        finally:
            process.kill()
            os.close(terminal)
            os.close(device)
    return screen.decode()


def test_init_asks_on_a_terminal_and_keeps_secrets_apart(tmp_path):
    screen = init_on_a_terminal(
        tmp_path,
        *[("平台", "3"), ("请输入 1 或 2", "2"), ("Bot ID", "aib-1"), ("不显示", "wecom-secret")],
        *[("哪个邮箱", "bot@example.com"), ("SMTP", "127.0.0.1"), ("端口", "587"), ("不显示", "mail-secret")],
        *[("访问地址", "http://a/b"), ("不带路径", "192.168.1.5")],
    )
    text = (tmp_path / "zhaoban.toml").read_text("utf-8")
    settings, secrets = tomllib.loads(text), tmp_path / "secrets.env"
    assert settings["wecom"] == {"bot_id": "aib-1", "secret": "${WECOM_SECRET}"}
    assert (settings["mail"]["security"], settings["mail"]["password"]) == ("starttls", "${MAIL_PASSWORD}")
    assert settings["server"] == {"url": "http://192.168.1.5:8700", "host": "0.0.0.0", "port": 8700}
    assert "-secret" not in text + screen
    assert "WECOM_SECRET='wecom-secret'\nMAIL_PASSWORD='mail-secret'" in secrets.read_text("utf-8")
    assert (secrets.stat().st_mode & 0o777, "secrets.env" in (tmp_path / ".gitignore").read_text()) == (0o600, True)


def test_skipping_every_question_is_like_having_no_terminal_and_init_never_overwrites(tmp_path):
    init_on_a_terminal(tmp_path / "asked", ("平台", ""), ("哪个邮箱", ""), ("访问地址", ""))
    assert zhaoban("init", tmp_path / "plain", stdin="1\n").returncode == 0
    settings = tmp_path / "plain" / "zhaoban.toml"
    assert settings.read_bytes() == (tmp_path / "asked" / "zhaoban.toml").read_bytes()
    settings.write_text("# mine")
    again = zhaoban("init", tmp_path / "plain", stdin="")
    assert (again.returncode, "已经存在" in again.stderr, settings.read_text()) == (1, True, "# mine")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("zhaoban.toml", "[mial]", "zhaoban.toml：mial：没有这个设置项，是不是想写 mail"),
        ("zhaoban.toml", "", "--port"),
    ],
)
def test_a_start_that_cannot_work_says_why_in_one_line(site, name, text, said):
    site.write("zhaoban.toml", "")
    site.write(name, text)
    with socket.create_server(("127.0.0.1", site.port)):
        result = site.command("up", "--port", site.port)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert said in result.stderr


def test_the_demo_prints_one_link_and_leaves_no_process_behind(site):
    demo = site.spawn("demo", "--workspace", site.folder, "--port", site.port, log="demo")
    until(lambda: "Ctrl-C" in demo.log.read_text(), 60)
    assert re.findall(r"http\S+", demo.log.read_text()) == [f"{site.url}/#token={site.token}"]
    family = demo.family()
    assert len(family) >= 4
    assert demo.stop(signal.SIGINT) == 0
    alive = psutil.wait_procs(family, timeout=3)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert "Traceback" not in demo.log.read_text()
