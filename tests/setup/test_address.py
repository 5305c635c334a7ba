"""The address that phones and nodes reach: how `init` writes it and `doctor` checks it."""

import re
import tomllib
from importlib.resources import files

import pytest

from zhaoban.errors import StartError
from zhaoban.setup.init import init


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ({}, None),
        ({"port": 9000}, {"host": "127.0.0.1", "port": 9000}),
        ({"host": "0.0.0.0"}, {"host": "0.0.0.0", "port": 8700}),
        ({"url": "192.168.1.5"}, {"url": "http://192.168.1.5:8700", "host": "0.0.0.0", "port": 8700}),
        (
            {"url": " HTTP：//192。168。1。5：９０００/"},
            {"url": "http://192.168.1.5:9000", "host": "0.0.0.0", "port": 9000},
        ),
        ({"url": "[fd00::5]", "port": 9000}, {"url": "http://[fd00::5]:9000", "host": "::", "port": 9000}),
        ({"url": "localhost:9000"}, {"url": "http://localhost:9000", "host": "localhost", "port": 9000}),
        ({"url": "https://bot.example.com/"}, {"url": "https://bot.example.com", "host": "127.0.0.1", "port": 8700}),
        ({"url": "bot:9000", "host": "10.0.0.5"}, {"url": "http://bot:9000", "host": "10.0.0.5", "port": 9000}),
    ],
)
def test_init_leaves_loopback_only_when_asked(tmp_path, given, written):
    init(tmp_path, **given)
    assert tomllib.loads((tmp_path / "zhaoban.toml").read_text("utf-8")).get("server") == written


@pytest.mark.parametrize(
    "given",
    [{"url": url} for url in ("ftp://a", "http://a/b", "a:99999", "a:0", "0.0.0.0", "me:pw@a", "a b", "[::1", "a;ls")]
    + [{"host": "0.0.0.0:8700"}],
)
def test_init_writes_nothing_for_what_is_no_address(tmp_path, given):
    with pytest.raises(StartError, match="地址"):
        init(tmp_path / "new", **given)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("server", "code", "said"),
    [
        ("", 0, "只有本机能访问"),
        ('host = "0.0.0.0"', 0, "手机打不开"),
        ('url = "http://192.168.1.5:8700"', 1, "只监听本机"),
        ('url = "http://192.168.1.5:9000"\nhost = "0.0.0.0"', 1, "端口是 9000"),
        ('url = "https://bot.example.com"', 0, "[正常] 访问地址"),
    ],
)
def test_doctor_finds_an_address_that_cannot_lead_here(tmp_path, command, server, code, said):
    (tmp_path / "zhaoban.toml").write_text(f"[server]\n{server}", "utf-8")
    result = command("doctor")
    assert (result[0], said in result[1]) == (code, True)


def test_doctor_checks_rules_schedules_sources_endpoints_and_the_browser(tmp_path, command):
    steps = "steps: [{skill: chat.post, params: {to: [运营群], text: 好}}]"
    written = {
        "rules/good.yaml": f"name: 好\nsource: shop\nwhen: payload.amount > 1\n{steps}",
        "rules/bad.yaml": f"name: 坏\nsource: shop\nwhen: payload.amount >\n{steps}",
        "schedules/good.yaml": f"when: 每天早上9点\n{steps}",
        "schedules/bad.yaml": f"when: 改天再说\n{steps}",
        "zhaoban.toml": '[sources.shop]\ntoken = "${NO_TOKEN}"\n[endpoints."a.b"]\nurll = ""\n[browser]\npath = "nil"',
    }
    for name, text in written.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    code, said = command("doctor")
    assert (code, "有 4 处" in said) == (1, True)
    for each in ("[正常] 规则 good", "[有错] 规则 bad", "[正常] 定时任务 good", "[有错] 定时任务 bad"):
        assert each in said
    assert all(each in said for each in ("NO_TOKEN", "urll", "找不到 Chromium"))


def test_the_starters_examples_of_other_systems_work_once_uncommented(tmp_path, command):
    starter = files("zhaoban.setup").joinpath("starter.toml").read_text("utf-8")
    examples = re.findall(r"^# \[(?:server|sources|endpoints|browser).*\n(?:# .*\n)*", starter, re.MULTILINE)
    (tmp_path / "zhaoban.toml").write_text(re.sub(r"(?m)^# ", "", "".join(examples)), "utf-8")
    (tmp_path / "secrets.env").write_text("SHOP_TOKEN=a-long-enough-token\nSHOP_PASSWORD=b")
    code, said = command("doctor")
    assert (len(examples), code) == (4, 0), said
