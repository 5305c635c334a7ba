"""The company as zhaoban.toml describes it: people, groups, employees and data."""

from collections.abc import Iterable
from datetime import date as Date
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from skills.addresses import is_address, is_email
from skills.dataset import DatasetConfig
from skills.settings import Limits, Section

Role = Literal["member", "approver", "admin"]
"""From the least to the most that it may do."""


def highest(*roles: Role) -> Role:
    return max(roles, key=get_args(Role).index)


def _email(text: str) -> str:
    if not is_email(text):
        raise PydanticCustomError("email", "要写成 name@example.com 这样的邮箱地址")
    return text


def _address(text: str) -> str:
    if not is_address(text):
        raise PydanticCustomError("address", "要写成 web:名字、dingtalk:ID 或 wecom:ID")
    return text


def _zone(text: str) -> str:
    try:
        ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise PydanticCustomError("timezone", "要写成 Asia/Shanghai 这样的时区名") from None
    return text


Email = Annotated[str, AfterValidator(_email)]
Address = Annotated[str, AfterValidator(_address)]


class ContactConfig(Section):
    email: Email | None = None
    aliases: list[str] = []
    members: list[str] = []
    accounts: list[Address] = []
    role: Role = "member"


class GroupConfig(Section):
    chat: Address
    aliases: list[str] = []


class EmployeeConfig(Section):
    skills: list[str]
    aliases: list[str] = []

    def has(self, skill: str) -> bool:
        return any(fnmatchcase(skill, pattern) for pattern in self.skills)


def _selector(text: str) -> str:
    import cssselect

    try:
        cssselect.parse(text)
    except cssselect.SelectorError:
        raise PydanticCustomError("selector", "要写成 ul.news li 这样的 CSS 选择器") from None
    return text


Selector = Annotated[str, AfterValidator(_selector)]


class FeedConfig(Section):
    url: str
    """`{page}` in it counts from 1."""
    second: str | None = None
    """The second page's address, where the first has no number. Its last number counts up."""
    aliases: list[str] = []
    item: Selector | None = None
    """Each article of a list in HTML; the selectors below look inside it. Without this it is RSS or Atom."""
    title: Selector | None = None
    link: Selector | None = None
    date: Selector | None = None
    summary: Selector | None = None
    fields: dict[str, Selector] = {}
    next: Selector | None = None
    """The link to the next page, anywhere on the page."""
    pages: int = Field(50, ge=1, le=1000)


class SkillConfig(Limits):
    approvals: int | None = Field(None, ge=1)
    """How many approvers a step needs. Naming a number makes a low-risk skill wait for them too."""
    approval_hours: float = Field(24, gt=0, le=720)


class CalendarConfig(Section):
    """The company's departures from the statutory calendar."""

    workdays: list[Date] = []
    holidays: list[Date] = []


class Workspace(Section):
    timezone: Annotated[str, AfterValidator(_zone)] = "Asia/Shanghai"
    contacts: dict[str, ContactConfig] = {}
    groups: dict[str, GroupConfig] = {}
    employees: dict[str, EmployeeConfig] = {}
    feeds: dict[str, FeedConfig] = {}
    datasets: dict[str, DatasetConfig] = {}
    skills: dict[str, SkillConfig] = {}
    calendar: CalendarConfig = CalendarConfig()

    @cached_property
    def _people_by_account(self) -> dict[str, str]:
        return {account: name for name, contact in self.contacts.items() for account in contact.accounts}

    @cached_property
    def _people_by_email(self) -> dict[str, str]:
        return {contact.email.lower(): name for name, contact in self.contacts.items() if contact.email}

    @cached_property
    def _groups_by_chat(self) -> dict[str, str]:
        return {group.chat: name for name, group in self.groups.items()}

    @cached_property
    def _roles(self) -> dict[str, Role]:
        roles: dict[str, Role] = {}
        for role in get_args(Role)[1:]:
            holders = [name for name, contact in self.contacts.items() if contact.role == role]
            roles |= dict.fromkeys(self.with_members(holders), role)
        return roles

    @cached_property
    def _circles(self) -> dict[tuple[str, ...], frozenset[str]]:
        return {}

    def with_people(self, contacts: dict[str, ContactConfig], groups: dict[str, GroupConfig]) -> "Workspace":
        """Unlike `model_copy`, this leaves behind what was worked out from the old ones."""
        return Workspace.model_validate(dict(self) | {"contacts": contacts, "groups": groups})

    def role_of(self, name: str) -> Role:
        """The highest of a contact's own role and those of the departments that it is in."""
        return self._roles.get(name, "member")

    def is_among(self, person: str | None, names: Iterable[str]) -> bool:
        """Named in a list from the settings, or a member of a department that is."""
        key = tuple(names)
        if key not in self._circles:
            self._circles[key] = frozenset(self.with_members(key))
        return person in self._circles[key]

    def local_time(self, timestamp: float) -> datetime:
        """Without a zone, like a `Period`."""
        return datetime.fromtimestamp(timestamp, ZoneInfo(self.timezone)).replace(tzinfo=None)

    def person_of(self, account: str) -> str | None:
        return self._people_by_account.get(account)

    def contact_of(self, recipient: str) -> str | None:
        """The contact that a name or a mail address stands for."""
        return recipient if recipient in self.contacts else self._people_by_email.get(recipient.lower())

    def group_of(self, chat: str) -> str | None:
        return self._groups_by_chat.get(chat)

    def with_members(self, names: Iterable[str]) -> list[str]:
        """The names, and everyone that they include through `members`, each once."""
        found = list(dict.fromkeys(names))
        seen = set(found)
        for name in found:
            for member in self.contacts[name].members if name in self.contacts else ():
                if member not in seen:
                    seen.add(member)
                    found.append(member)
        return found

    def receivers(self, names: list[str]) -> list[str]:
        """Who gets a mail to these names: a list without an address of its own stands only for its members."""
        return [
            name
            for name in self.with_members(names)
            if not (contact := self.contacts.get(name)) or contact.email or not contact.members
        ]
