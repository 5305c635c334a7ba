"""`zhaoban contacts import`."""

import openpyxl
import pytest

from tests.emulators.dingtalk import DingTalkEmulator
from zhaoban.settings import load_workspace

SETTINGS = """# 开头的话
[contacts."李总"]  # 老板
email = "li@example.com"
accounts = [
    "web:li",  # 网页
]
role = "approver"

[groups."运营群"]
chat = "web:ops"

[contacts."管理层"]
members = ["李总"]
role = "approver"
"""
HEAD = "姓名,部门,邮箱,钉钉UserID\n"


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "zhaoban.toml").write_text(SETTINGS, "utf-8")
    return tmp_path / "zhaoban.toml"


@pytest.fixture
def take(tmp_path, settings, command):
    def take(text, *options, answers="", encoding="utf-8"):
        (tmp_path / "people.csv").write_bytes(text.encode(encoding))
        code, said = command("contacts", "import", tmp_path / "people.csv", *options, answers=answers)
        return code, said, load_workspace(tmp_path).contacts

    return take


def test_people_and_departments_are_added_and_nothing_else_changes(take, settings):
    table = HEAD + "李总,管理层,LI@example.com,007\n陈 静,销售部/华东区;管理层,chen@example.com,a7\n"
    _, said, _ = take(table, answers="n\n")
    assert ("+ 陈静" in said, "李总  账号加上 dingtalk:007" in said, "从 member 变成 approver" in said) == (True,) * 3
    assert settings.read_text("utf-8") == SETTINGS

    _, _, contacts = take(table, answers="y\n", encoding="gbk")
    assert (contacts["李总"].accounts, contacts["李总"].role) == (["web:li", "dingtalk:007"], "approver")
    assert [contacts[name].members for name in ("管理层", "销售部", "华东区")] == [
        ["李总", "陈静"],
        ["华东区"],
        ["陈静"],
    ]
    written = settings.read_text("utf-8")
    assert all(comment in written for comment in ("# 开头的话", "# 老板", "# 网页"))
    assert "没有改动" in take(table, "--yes")[1]
    assert settings.read_text("utf-8") == written


@pytest.mark.parametrize("details", [("a@example.com,1", "b@example.com,2"), (",", ",")])
def test_two_people_of_one_name_stay_two(take, details):
    table = HEAD + f"王芳,财务部,{details[0]}\n王芳,销售部,{details[1]}\n"
    _, _, contacts = take(table, "--yes")
    assert [name for name, each in contacts.items() if each.aliases == ["王芳"]] == ["王芳（财务部）", "王芳（销售部）"]
    assert (contacts["销售部"].members, "王芳" in contacts) == (["王芳（销售部）"], False)
    assert take(table, "--yes")[2] == contacts


@pytest.mark.parametrize("row", ["李总,,,9", "李建国,,li@example.com,9"])
def test_an_account_joins_a_contact_only_if_the_admin_says_so(take, settings, row):
    _, said, _ = take(HEAD + row, "--yes")
    assert ("跳过了" in said, settings.read_text("utf-8")) == (True, SETTINGS)
    _, _, contacts = take(HEAD + row, answers="n\ny\n")
    assert [each.role for each in contacts.values() if "dingtalk:9" in each.accounts] == ["member"]
    settings.write_text(SETTINGS, "utf-8")
    assert take(HEAD + row, answers="y\ny\n")[2]["李总"].accounts == ["web:li", "dingtalk:9"]


def test_whoever_moves_leaves_their_old_department(take):
    take(HEAD + "甲一,财务部,,1\n乙二,财务部,,2\n丙三,财务部,,3\n", "--yes")
    _, said, contacts = take(HEAD + "甲一,财务部,,1\n乙二,销售部,,2\n", "--yes")
    assert (contacts["财务部"].members, contacts["销售部"].members) == (["甲一", "丙三"], ["乙二"])
    assert "丙三不在这次导入里" in said


def test_a_name_stays_text(take):
    _, _, contacts = take(HEAD + '"a""]\nrole=""admin",${HOME},,1\n', "--yes")
    assert (contacts['a"] role="admin'].role, contacts["{HOME}"].members) == ("member", ['a"] role="admin'])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("工号,部门\n1,财务部\n", "没有「姓名」"),
        (HEAD + "王芳,,wang,1\n", "第 2 行：wang 不是一个邮箱"),
        (HEAD + "王芳,,,1.62346E+16\n", "当成了数字"),
        (HEAD + "王芳,,,1\n陈静,,,1\n", "不止一个人"),
        (HEAD, "一个人也没有"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(take, settings, table, cause):
    code, said, _ = take(table, "--yes")
    assert (code, cause in said, settings.read_text("utf-8")) == (1, True, SETTINGS)


def test_an_export_with_instructions_and_merged_cells_is_read(tmp_path, settings, command):
    settings.write_bytes((SETTINGS + '[wecom]\nurl = "ws://127.0.0.1:9"\n').replace("\n", "\r\n").encode("utf-16"))
    book = openpyxl.Workbook()
    for row in (["填写须知："], [], ["部门", "姓名", "帐号"], ["仓储部", "孙悦", "SunYue"], [None, "周凯", 1024]):
        book.active.append(row)
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "通讯录.xlsx")
    assert command("contacts", "import", tmp_path / "通讯录.xlsx", "--yes")[0] == 0
    contacts = load_workspace(tmp_path).contacts
    assert (contacts["仓储部"].members, contacts["周凯"].accounts) == (["孙悦", "周凯"], ["wecom:1024"])


def test_the_directory_comes_from_dingtalk(tmp_path, settings, command):
    assert "client_id" in command("contacts", "import", "dingtalk")[1]
    with DingTalkEmulator() as ding:
        section = f'client_id = "{ding.client_id}"\nclient_secret = "{ding.client_secret}"\n'
        settings.write_text(f'{SETTINGS}[dingtalk]\n{section}api_url = "{ding.url}"\noapi_url = "{ding.url}"', "utf-8")
        ding.employ("s1", "孙悦", "sun@example.com", ["华东/销售部"])
        ding.employ("s2", "周凯", "", ["华南/销售部"])
        assert command("contacts", "import", "dingtalk", "--yes")[0] == 0
        ding.switches.scopes.remove("qyapi_get_department_member")
        code, said = command("contacts", "import", "dingtalk")
    assert (code, "qyapi_get_department_member" in said) == (1, True)
    contacts = load_workspace(tmp_path).contacts
    assert (contacts["孙悦"].email, contacts["周凯"].accounts) == ("sun@example.com", ["dingtalk:s2"])
    assert contacts["华东销售部"].members == ["孙悦"]
