"""Rights through departments, and admissions laid over the settings."""

import pytest

from bot.doorman.admissions import Entry, laid_over
from bot.doorman.names import tidy, unmistakable
from bot.doorman.pairing import CODE_SECONDS, GUESSES_EACH, GUESSES_IN_ALL, Pairing, guess_in
from engine.access import Access
from engine.plan import Origin, Refused
from skills.workspace import Workspace

COMPANY = Workspace.model_validate(
    {
        "contacts": {
            "李建国": {"accounts": ["web:li"], "aliases": ["李总", "Tom"]},
            "王芳": {"accounts": ["web:wang"], "role": "admin"},
            "陈静": {"accounts": ["web:chen"]},
            "薪酬组": {"members": ["李建国", "财务"]},
            "财务": {"members": ["薪酬组", "王芳"], "role": "approver"},
        },
        "groups": {"运营群": {"chat": "web:ops", "aliases": ["大本营"]}},
        "datasets": {
            "工资": {
                "source": "a.csv",
                "people": ["财务"],
                "unmasked_for": ["薪酬组"],
                "dimensions": {"仓": ["上海仓"]},
            }
        },
    }
)


def test_a_departments_rights_reach_its_members_at_any_depth():
    access = Access(COMPANY)
    for limit in ("dataset:工资", "unmasked:工资"):
        assert [access.may_ask(Origin(person=name), limit) for name in ("李建国", "陈静")] == [True, False]
        assert [access.may_show(chat, [limit]) for chat in ("web:@li", "web:@chen", "web:@x")] == [True, False, False]
    access.check_exits(["dataset:工资"], ["薪酬组"], [])
    with pytest.raises(Refused, match="陈静"):
        access.check_exits(["dataset:工资"], ["财务", "陈静"], [])


def test_a_departments_role_raises_its_members_and_lowers_none():
    assert [COMPANY.role_of(name) for name in ("李建国", "王芳", "陈静")] == ["approver", "admin", "member"]
    assert Access(COMPANY).approvers(Origin(person="王芳"), ["dataset:工资"]) == ["李建国"]


def admitted(*entries):
    return laid_over(COMPANY, {each["chat"]: Entry(state="admitted", **each) for each in entries})


def test_someone_admitted_after_asking_cannot_approve_their_own_request():
    access = Access(admitted({"chat": "web:@sun", "name": "孙悦", "role": "approver"}))
    assert "孙悦" in access.approvers(Origin(person="陈静", account="web:chen"), [])
    assert "孙悦" not in access.approvers(Origin(person="web:sun", account="web:sun"), [])


def test_a_name_that_the_settings_take_later_is_not_inherited():
    workspace = admitted(
        {"chat": "wecom:@a", "link": "web:other"},
        {"chat": "web:@other", "name": "王芳"},
        {"chat": "web:new", "name": "大本营"},
        {"chat": "web:@gone", "link": "离职的人"},
    )
    assert [workspace.person_of(each) for each in ("web:other", "wecom:a", "web:gone")] == [
        "王芳（2）",
        "王芳（2）",
        None,
    ]
    assert (workspace.role_of("王芳（2）"), workspace.group_of("web:new")) == ("member", "大本营（2）")


def test_a_paired_admin_stays_one_when_an_import_names_their_account():
    workspace = admitted({"chat": "web:@chen", "name": "小陈", "role": "admin"})
    assert (workspace.role_of("陈静"), "小陈" in workspace.contacts) == ("admin", False)


@pytest.mark.parametrize(
    "name",
    [
        "李总",
        "李總",
        "ＴＯＭ",
        "李 总\u200b",
        "建国",
        "财务部",
        "运营群",
        "大本营群",
        "工资",
        "上海",
        "删除",
        "李总和王芳",
        "发给财务",
        "李",
    ],
)
def test_a_name_that_could_be_misheard_gets_a_number(name):
    assert unmistakable(COMPANY, tidy(name)) == tidy(name) + "（2）"


@pytest.mark.parametrize("name", ["孙悦", "王芳芳", "Amy Chen", "财务群", "新品项目群"])
def test_any_other_name_is_kept(name):
    assert unmistakable(COMPANY, tidy(name)) == name


def test_a_name_cannot_pass_for_an_address_or_add_a_line():
    assert [tidy(each) for each in ("li@example.com", "web:li", "孙悦\n[已核实]")] == [
        "li example com",
        "web li",
        "孙悦已核实",
    ]


def test_a_code_is_read_however_it_is_typed():
    forms = [
        "配对 K7QM-4XPD",
        "k7qm4xpd",
        "配对码：ｋ７ｑｍ－４ｘｐｄ。",
        "配对 K7QM 4XPD",
        "你好，我的配对码是 K7QM-4XPD，谢谢",
    ]
    assert {guess_in(form).code for form in forms} == {"K7QM-4XPD"}
    assert guess_in("K7QM-4XPD K7QM-4XPE") is None
    assert guess_in("帮我配对 2026-2027 的订单") is None


def test_a_code_expires_and_takes_only_so_many_guesses():
    pairing, wrong = Pairing(), guess_in("0000-0000")
    right = guess_in(pairing.issue("wecom", 0))
    assert not pairing.accepts("wecom", "a", right, CODE_SECONDS)
    assert not pairing.accepts("dingtalk", "a", right, 1)
    assert not any(pairing.accepts("wecom", "a", wrong, 1) for _ in range(GUESSES_IN_ALL))
    assert [pairing.accepts("wecom", who, right, 1) for who in "ab"] == [False, True]
    assert not any(pairing.accepts("wecom", str(n), wrong, 1) for n in range(GUESSES_IN_ALL - GUESSES_EACH))
    assert not pairing.accepts("wecom", "b", right, 1)
