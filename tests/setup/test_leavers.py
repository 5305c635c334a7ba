"""Removing a person once, in zhaoban.toml or from the list, ends all that they had."""

import pytest

from bot.cards import Answer, Option
from bot.console.sessions import Sessions
from bot.doorman.admissions import Entry
from bot.doorman.door import Doorman
from engine.plan import Origin, Refused
from skills.workspace import Workspace
from tests.bot.conftest import rig  # noqa: F401

BOSS = {"张总": {"accounts": ["dingtalk:zhang"], "role": "admin"}}
WANG = {"王芳": {"accounts": ["dingtalk:wang"], "role": "approver"}}
ACCOUNTS = ("dingtalk:wang", "wecom:wang")


class Door:
    def __init__(self, running):
        self.rig, self.access, self.write = running, running.engine.access, running.store.write

    async def start(self, contacts, groups=None):
        """As a restart with this zhaoban.toml does."""
        self.access.workspace = Workspace.model_validate({"contacts": BOSS | contacts, "groups": groups or {}})
        doorman = Doorman(self.rig.store, self.rig.people, self.rig.cards, [])
        self.admissions, self.desk = doorman.admissions, doorman.desk
        await self.write(self.admissions.load)

    async def keep(self, chat, state="admitted", **fields):
        await self.write(lambda tx: self.admissions.keep(tx, Entry(chat=chat, state=state, **fields)))

    async def remove(self, name):
        return await self.write(lambda tx: self.desk.remove(tx, name))

    async def knock_and_get(self, verdict):
        await self.keep("dingtalk:@wang", "asked", label="芳芳", hold="door-1")
        assert self.people() == [None, None]
        answer = Answer("card", "dingtalk:@zhang", None, "door-1", "1", True, "", Option(label="", verdict=verdict))
        await self.write(lambda tx: self.desk.decide(tx, answer, "张总"))

    def people(self):
        return [self.access.workspace.person_of(account) for account in ACCOUNTS]


@pytest.fixture
async def door(rig):  # noqa: F811
    """王芳 paired in a chat, had a second account linked, and was imported later."""
    door = Door(rig)
    await door.start({})
    await door.keep("dingtalk:@wang", name="王芳", role="admin")
    await door.keep("wecom:@wang", link="dingtalk:wang")
    await door.start(WANG | {"财务": {"members": ["王芳", "张总"]}})
    assert (door.people(), door.access.is_admin("王芳")) == (["王芳"] * 2, True)
    return door


@pytest.mark.parametrize("left", [{}, {"王芳": {"email": "wang@example.com"}}])
async def test_deleting_someone_from_the_settings_is_enough(door, left):
    await door.start(left)
    assert (door.people(), door.access.is_admin("王芳")) == ([None, None], False)


async def test_a_leavers_linked_account_does_not_come_back_with_a_namesake(door):
    await door.keep("wecom:@wang", link="王芳")
    await door.start({})
    await door.start({"王芳": {"accounts": ["dingtalk:another"]}})
    assert door.people() == [None, None]


async def test_a_renamed_contact_keeps_what_was_admitted(door):
    await door.start({"王总": WANG["王芳"]})
    assert (door.people(), door.access.is_admin("王总")) == (["王总"] * 2, True)


async def test_deleting_a_group_from_the_settings_is_enough(door):
    await door.keep("dingtalk:ops", name="运营群")
    await door.start({}, {"运营群": {"chat": "dingtalk:ops"}})
    await door.start({})
    assert door.access.workspace.groups == {}


@pytest.mark.parametrize("said", ["王芳", "dingtalk:wang"])
async def test_removing_someone_from_the_list_is_enough(door, said):
    sessions = Sessions(door.access, "key")
    cookie, _ = await door.write(lambda tx: sessions.start(tx, Origin(person="王芳", account="dingtalk:wang")))
    assert sessions.find(cookie)
    for _ in range(2):
        await door.remove(said)
        assert (door.people(), sessions.find(cookie)) == ([None, None], None)
    assert door.access.workspace.receivers(["财务"]) == ["张总"]
    await door.start(WANG)
    assert (list(door.access.workspace.contacts), door.access.is_admin("王芳")) == (["张总"], False)


async def test_removing_a_linked_account_leaves_its_contact(door):
    await door.remove("wecom:wang")
    assert door.people() == ["王芳", None]


async def test_a_stranger_of_the_same_name_is_not_taken_for_the_contact(door):
    await door.keep("dingtalk:@other", "ignored", label="张总")
    with pytest.raises(Refused, match="dingtalk:other"):
        await door.remove("张总")


@pytest.mark.parametrize(("verdict", "name", "role"), [("link", "王芳", "approver"), ("member", "芳芳", "member")])
async def test_only_a_link_gives_someone_who_was_removed_their_rights_back(door, verdict, name, role):
    await door.remove("王芳")
    await door.knock_and_get(verdict)
    await door.start(WANG)
    assert (door.people(), door.access.workspace.role_of(name)) == ([name, None], role)


async def test_someone_removed_and_deleted_can_be_written_in_again(door):
    await door.remove("王芳")
    await door.start({})
    await door.start(WANG)
    assert door.people() == ["王芳", None]


async def test_a_contact_who_could_never_write_in_is_removed_only_from_the_settings(door):
    await door.start({"出纳": {"email": "cash@example.com"}})
    with pytest.raises(Refused, match="没有聊天账号"):
        await door.remove("出纳")
    assert "出纳" in door.access.workspace.contacts
