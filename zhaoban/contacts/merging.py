"""Works out how a directory changes the contacts. It adds and fills in, and never touches a role."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from bot.doorman.names import numbered
from skills.addresses import channel_of
from skills.workspace import ContactConfig, Workspace

Department = tuple[str, ...]
"""Its names from the top down."""

Judge = Callable[[str], bool | None]
"""Answers a question about whether two are the same, or gives `None` if nobody can be asked."""


@dataclass(frozen=True)
class Colleague:
    name: str
    email: str | None = None
    accounts: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    departments: tuple[Department, ...] = ()


@dataclass
class Merge:
    changes: defaultdict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """For each contact, the keys to set."""
    notes: list[str] = field(default_factory=list)


def printable(text: str) -> str:
    """Without what would steer a terminal, or be read as a `${VARIABLE}` in zhaoban.toml."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).replace("${", "{").strip()


def merge(workspace: Workspace, current: Workspace, people: list[Colleague], judge: Judge) -> Merge:
    """`workspace` is zhaoban.toml, and `current` also has those who were admitted in a chat."""
    merger = _Merger(workspace, current, people, judge)
    merger.add_departments(merger.add_people())
    return merger.result


class _Merger:
    def __init__(self, workspace: Workspace, current: Workspace, people: list[Colleague], judge: Judge) -> None:
        self.result = Merge()
        self._current, self._judge = current, judge
        self._contacts = workspace.contacts
        self._called: defaultdict[str, list[str]] = defaultdict(list)
        self._mailed: defaultdict[str, list[str]] = defaultdict(list)
        for name, contact in self._contacts.items():
            for word in dict.fromkeys((name, *contact.aliases)):
                self._called[word].append(name)
            if contact.email:
                self._mailed[contact.email.lower()].append(name)
        self._taken = {*self._called, *workspace.groups, *workspace.datasets, *workspace.employees}
        self._count = Counter(person.name for person in people)
        self._claimed: set[str] = set()
        self._listed = {account for person in people for account in person.accounts}
        self._people = [self._with_admitted_account(person) for person in people]

    def _with_admitted_account(self, person: Colleague) -> Colleague:
        """Otherwise whoever joined in a chat under this name would end up as a second contact."""
        admitted = None if person.name in self._contacts else self._current.contacts.get(person.name)
        if not admitted or not self._listed.isdisjoint(admitted.accounts):
            return person
        if set(map(channel_of, person.accounts)) & set(map(channel_of, admitted.accounts)):
            return person
        if self._judge(f"{_described(person)}和在聊天里加入的{person.name}是同一个人吗？"):
            self._listed.update(admitted.accounts)
            return replace(person, accounts=(*person.accounts, *admitted.accounts))
        self.result.notes.append(f"在聊天里加入的{person.name}算作另一个人，重启后名字后面会多一个编号。")
        return person

    def add_people(self) -> dict[str, Colleague]:
        """Gives each by the name of their contact."""
        placed: dict[str, Colleague] = {}
        # What is certain goes first, so that nobody is asked about a contact that is someone else's.
        for find in (self._by_account, self._by_name_and_email, self._by_asking):
            rest = []
            for person in self._people:
                if name := find(person):
                    self._claimed.add(name)
                    placed[name] = person
                else:
                    rest.append(person)
            self._people = rest
        for name, person in placed.items():
            self._fill_in(name, person)
        return placed

    def _owners(self, person: Colleague) -> set[str]:
        return {name for name in map(self._current.person_of, person.accounts) if name and name in self._contacts}

    def _by_account(self, person: Colleague) -> str | None:
        owners = self._owners(person)
        return min(owners) if len(owners) == 1 and not owners & self._claimed else None

    def _by_name_and_email(self, person: Colleague) -> str | None:
        both = [name for name in self._possible(person, self._called) if name in self._with_email(person)]
        return both[0] if len(both) == 1 and not self._owners(person) else None

    def _by_asking(self, person: Colleague) -> str | None:
        if self._owners(person):
            self.result.notes.append(f"跳过了{_described(person)}：账号已经写给别的联系人了。")
            return None
        possible = self._possible(person, self._called)
        if not (person.email or person.accounts):
            # Only a name is known, so the one that an earlier import gave must do.
            earlier = [name for name in possible if name == self._distinguished(person)]
            if earlier or (len(possible) == 1 and self._count[person.name] == 1):
                return (earlier or possible)[0]
        for name in dict.fromkeys([*self._with_email(person), *possible]):
            contact = self._contacts[name]
            known = _described(Colleague(name, contact.email, tuple(contact.accounts)))
            is_same = self._judge(f"{_described(person)}和已有的联系人{known}是同一个人吗？")
            if is_same is None:
                self.result.notes.append(
                    f"跳过了{_described(person)}：可能就是{known}。不带 --yes 再运行一次，我会问你。"
                )
                return None
            if is_same:
                return name
        return self._new_name(person)

    def _with_email(self, person: Colleague) -> list[str]:
        return self._possible(person, self._mailed, (person.email or "").lower())

    def _possible(self, person: Colleague, index: dict[str, list[str]], key: str | None = None) -> list[str]:
        """Two ids on one platform are two people."""
        platforms = set(map(channel_of, person.accounts))
        return [
            name
            for name in index.get(person.name if key is None else key, ())
            if name not in self._claimed
            and not self._contacts[name].members
            and platforms.isdisjoint(map(channel_of, self._current.contacts[name].accounts))
        ]

    def _distinguished(self, person: Colleague) -> str:
        return f"{person.name}（{person.departments[0][-1]}）" if person.departments else person.name

    def _new_name(self, person: Colleague) -> str:
        name = person.name
        if name in self._taken or self._count[name] > 1:
            name = self._distinguished(person)
            if name in self._taken or name == person.name:
                name = numbered(person.name, self._taken)
            meant = "指的还是原来那位" if person.name in self._contacts else "我会问是哪一位"
            self.result.notes.append(f"有重名，{_described(person)}记作{name}；只说“{person.name}”时，{meant}。")
        self._taken.add(name)
        return name

    def _fill_in(self, name: str, person: Colleague) -> None:
        contact = self._contacts.get(name, ContactConfig())
        if name not in self._contacts:
            self.result.changes[name] = {}
        if person.email and not contact.email:
            self.result.changes[name]["email"] = person.email
        elif person.email and contact.email and person.email.lower() != contact.email.lower():
            self.result.notes.append(f"{name}的邮箱保持 {contact.email}，没有改成 {person.email}。")
        self._extend(name, "accounts", contact.accounts, person.accounts)
        self._extend(
            name, "aliases", contact.aliases, (each for each in (person.name, *person.aliases) if each != name)
        )

    def _extend(self, name: str, key: str, old: list[str], more: Iterable[str]) -> None:
        if (new := list(dict.fromkeys([*old, *more]))) != list(dict.fromkeys(old)):
            self.result.changes[name][key] = new

    def add_departments(self, placed: dict[str, Colleague]) -> None:
        """A department holds its people and the departments under it. Whoever has moved leaves their old one."""
        members: defaultdict[Department, list[str]] = defaultdict(list)
        for name, person in placed.items():
            for department in person.departments:
                members[department].append(name)
        every = list(dict.fromkeys(path[:end] for path in members for end in range(1, len(path) + 1)))
        leaves = Counter(path[-1] for path in every)
        names = {path: self._department(path[-1] if leaves[path[-1]] == 1 else "".join(path[-2:])) for path in every}
        for path in every:
            if len(path) > 1:
                members[path[:-1]].append(names[path])
        imported = placed.keys() | names.values()
        for path, name in names.items():
            old, now = self._contacts[name].members if name in self._contacts else [], set(members[path])
            new = list(dict.fromkeys([*(each for each in old if each in now or each not in imported), *members[path]]))
            if new != old:
                self.result.changes[name]["members"] = new
            if absent := [each for each in old if each not in imported]:
                self.result.notes.append(
                    f"{name}里的{'、'.join(absent)}不在这次导入里，保持原样；已经离职的请自己删掉。"
                )

    def _department(self, wanted: str) -> str:
        other = f"{wanted}（部门）"
        free = [
            name
            for word in (wanted, other)
            for name in self._called.get(word, ())
            if name not in self._claimed and not self._contacts[name].accounts
        ]
        name = next((each for each in free if self._contacts[each].members), None)
        if name is None and free:
            question = (
                f"部门{wanted}就是已有的联系人{free[0]}吗？是的话，部门里的人会得到它的权限，也会收到发给它的邮件。"
            )
            name = free[0] if self._judge(question) else None
        if name is None:
            name = next((each for each in (wanted, other) if each not in self._taken), numbered(wanted, self._taken))
        self._taken.add(name)
        self._claimed.add(name)
        return name


def _described(person: Colleague) -> str:
    details = [*(path[-1] for path in person.departments[:1]), *filter(None, [person.email]), *person.accounts]
    return f"「{'，'.join([person.name, *details])}」"
