"""A wrong setting is named with its file, its key and the fix."""

import os

import pytest

from zhaoban.environment import keep_secrets, load_secrets
from zhaoban.errors import StartError
from zhaoban.sections import load_settings

MAIL = '[mail]\nhost = "127.0.0.1"\nsender = "bot@example.com"\n'
LI = '[contacts."李总"]\n'


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ('[contact."李总"]', "contact", "是不是想写 contacts"),
        (LI + 'emial = "li@example.com"', "contacts.李总.emial", "是不是想写 email"),
        (MAIL + "colour = 1", "mail.colour", "可以写的有：host"),
        (MAIL + 'port = "很多"', "mail.port", "整数"),
        (MAIL + "port = 70000", "mail.port", "不能大于 65535"),
        (MAIL + "password = 123456", "mail.password", "带引号"),
        ('[mail]\nhost = "127.0.0.1"', "mail.sender", "缺少"),
        ('mail = "127.0.0.1"', "mail", "一节"),
        (LI + 'accounts = "web:li"', "contacts.李总.accounts", "列表"),
        (LI + 'accounts = ["li"]', "contacts.李总.accounts", "web:名字"),
        (LI + 'role = "boss"', "contacts.李总.role", "'approver' 或 'admin'"),
        (LI + 'email = "li"', "contacts.李总.email", "name@example.com"),
        ('timezone = "北京"', "timezone", "Asia/Shanghai"),
        ('[skills."a.b"]\napproval_hours = [1]', "skills.a.b.approval_hours", "数字"),
        ('[llm]\nbase_url = "localhost"\nmodel = "m"', "llm.base_url", "https://"),
        ('timezone = "Asia/Shanghai"\n[contacts.李总]', "第 2 行", "加引号"),
        ("timezone = “Asia/Shanghai”", "第 1 行", "半角"),
        (LI + LI, "第 2 行", "已经写过了"),
        ('[datasets.a]\nsource = "D:\\data\\a.csv"', "第 2 行", "写成 /"),
        (MAIL + 'password = "${NOT_SET}"', "mail.password", "secrets.env 里加一行 NOT_SET="),
        (LI + 'email = "${NOT_SET}"', "contacts.李总.email", "环境变量 NOT_SET"),
        (LI + 'members = ["小王"]', "contacts.李总.members", '没有 [contacts."小王"]'),
        ('[datasets.a]\nsource = "a.csv"\ngroups = ["无"]', "datasets.a.groups", '没有 [groups."无"]'),
        ('[datasets.a]\nsource = "a.csv"\nunmasked_for = ["无"]', "datasets.a.unmasked_for", '没有 [contacts."无"]'),
        (LI + 'accounts = ["web:a"]\n[contacts.b]\naccounts = ["web:a"]', "contacts.b.accounts", "只保留一处"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(tmp_path, text, key, fix):
    (tmp_path / "zhaoban.toml").write_text(text, "utf-8")
    with pytest.raises(StartError) as stop:
        load_settings(tmp_path, has_workers=True)
    assert str(tmp_path / "zhaoban.toml") in str(stop.value)
    assert key in str(stop.value)
    assert fix in str(stop.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_that_notepad_saved_are_read(tmp_path, encoding):
    (tmp_path / "zhaoban.toml").write_bytes('[contacts."李总"]\r\naliases = ["老李"]\r\n'.encode(encoding))
    (tmp_path / "secrets.env").write_bytes("FIRST=one\r\n# 密码\r\nSECOND='密码'\r\n".encode(encoding))
    assert load_settings(tmp_path, has_workers=True).workspace.contacts["李总"].aliases == ["老李"]
    load_secrets(tmp_path)
    assert (os.environ["FIRST"], os.environ["SECOND"]) == ("one", "密码")


def test_a_file_that_is_no_text_is_refused(tmp_path):
    (tmp_path / "zhaoban.toml").write_bytes(b"\x89PNG\xff\xff\x80")
    with pytest.raises(StartError, match=r"zhaoban\.toml.*UTF-8"):
        load_settings(tmp_path, has_workers=True)


@pytest.mark.parametrize("secret", ["a'b\"c", "a\\", "\\'\\\\n", "${HOME} #x", "密 码=1"])
def test_a_secret_comes_back_as_it_was_typed(tmp_path, secret):
    keep_secrets(tmp_path, {"FIRST": secret, "SECOND": "two"})
    load_secrets(tmp_path)
    assert (os.environ["FIRST"], os.environ["SECOND"]) == (secret, "two")


def test_a_real_variable_wins_over_the_file(tmp_path):
    os.environ["FIRST"] = "real"
    keep_secrets(tmp_path, {"FIRST": "kept"})
    load_secrets(tmp_path)
    assert os.environ["FIRST"] == "real"


def test_a_broken_secrets_file_is_named_without_its_content(tmp_path, command):
    (tmp_path / "secrets.env").write_text("FIRST=one\nSECOND＝hunter2\n", "utf-8")
    code, said = command("doctor")
    assert (code, "secrets.env 第 2 行" in said, "hunter2" in said) == (1, True, False)
