"""What admins have decided about people and groups. It is kept in SQL and lies over zhaoban.toml."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from bot import tables
from bot.doorman.names import numbered
from engine.access import Access
from engine.store import Tx
from skills.addresses import account_of, is_direct
from skills.workspace import ContactConfig, GroupConfig, Role, SkillConfig, Workspace, highest

_rows = tables.admissions


class Entry(BaseModel, frozen=True):
    chat: str
    """A group, or a person's 1:1 chat. `removed:NAME` for a removal."""
    state: Literal["seen", "asked", "admitted", "ignored", "removed"]
    """`seen` has only sent something unusable, which is not worth a card. `removed` voids a contact in zhaoban.toml."""
    label: str = ""
    """What the platform calls them."""
    caller: str = ""
    """Who spoke in a group."""
    met_in: str | None = None
    hold: str | None = None
    """Names the admins' cards."""
    name: str = ""
    link: str | None = None
    """Instead of a name of their own: a contact in zhaoban.toml, or the account of someone admitted."""
    role: Role = "member"
    decided_by: str | None = None
    is_written: bool = False
    """zhaoban.toml has named this account or group, so the admission ends when the file stops naming it."""
    accounts: tuple[str, ...] = ()
    """Those that a removed contact had."""

    def voids(self, name: str, contact: ContactConfig) -> bool:
        """A removal goes by the accounts, so it outlasts a new name and spares a namesake."""
        return any(each in self.accounts for each in contact.accounts) if contact.accounts else name == self.name


@dataclass(frozen=True)
class Register:
    """The entries at one moment, and the workspace that they make."""

    entries: Mapping[str, Entry]
    workspace: Workspace

    def name_of(self, chat: str) -> str | None:
        return self.workspace.person_of(account_of(chat)) if is_direct(chat) else self.workspace.group_of(chat)


class Admissions:
    """One of the store's caches, so that runs are resumed with everyone in place."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.written = access.workspace
        self.committed = Register({}, self.written)

    def load(self, tx: Tx) -> None:
        self._follow_file(tx)
        register = self.read(tx)
        self._publish(register)
        tx.after(partial(self._publish, register))  # An older one may still be on its way to the event loop.

    def _follow_file(self, tx: Tx) -> None:
        """Whoever has gone from zhaoban.toml leaves nothing here that could let them, or a namesake, back in."""
        entries = stored_entries(tx.sql)
        if not _deciding(entries):
            return
        register = Register(entries, laid_over(self.written, entries))
        file = self.file(register)
        for entry in _deciding(entries):
            if entry.state == "removed":
                stands = any(entry.voids(*each) for each in self.written.contacts.items())
            else:
                stands = register.name_of(entry.chat) is not None
            if not stands:
                tx.sql.execute(sa.delete(_rows).filter_by(chat=entry.chat))
            elif entry.state == "admitted" and not entry.is_written and file.name_of(entry.chat):
                tx.put(_rows, chat=entry.chat, body=entry.model_copy(update={"is_written": True}).model_dump_json())

    def file(self, register: Register) -> Register:
        """What zhaoban.toml alone says, without those who were removed."""
        return Register({}, _without_removed(self.written, register.entries))

    def flush(self, tx: Tx) -> None: ...

    def read(self, tx: Tx) -> Register:
        """With this transaction's changes, which decisions must go by."""
        entries, committed = stored_entries(tx.sql), self.committed
        # A new workspace makes the parser learn every name again.
        is_same = _deciding(entries) == _deciding(committed.entries)
        return Register(entries, committed.workspace if is_same else laid_over(self.written, entries))

    def keep(self, tx: Tx, entry: Entry) -> Register:
        tx.put(_rows, chat=entry.chat, body=entry.model_dump_json())
        return self._changed(tx)

    def drop(self, tx: Tx, chats: list[str]) -> None:
        tx.sql.execute(sa.delete(_rows).where(_rows.c.chat.in_(chats)))
        self._changed(tx)

    def limit_skills(self, tx: Tx, skills: dict[str, SkillConfig]) -> None:
        """Takes in the `[skills]` of a zhaoban.toml that has changed."""
        self.written = self.written.model_copy(update={"skills": skills})
        entries = stored_entries(tx.sql)
        tx.after(partial(self._publish, Register(entries, laid_over(self.written, entries))))

    def link_to(self, register: Register, name: str) -> str:
        """An admitted person's name may have to give way to zhaoban.toml one day. Their account stays."""
        return name if name in self.written.contacts else register.workspace.contacts[name].accounts[0]

    def _changed(self, tx: Tx) -> Register:
        register = self.read(tx)
        tx.after(partial(self._publish, register))
        return register

    def _publish(self, register: Register) -> None:
        self.committed, self._access.workspace = register, register.workspace


def stored_entries(connection: sa.Connection) -> dict[str, Entry]:
    bodies = connection.scalars(sa.select(_rows.c.body).order_by(_rows.c.chat))
    return {entry.chat: entry for entry in map(Entry.model_validate_json, bodies)}


def _deciding(entries: Mapping[str, Entry]) -> list[Entry]:
    return [entry for entry in entries.values() if entry.state in ("admitted", "removed")]


def _without_removed(written: Workspace, stored: Mapping[str, Entry]) -> Workspace:
    removals = [entry for entry in stored.values() if entry.state == "removed"]
    gone = {name for name, contact in written.contacts.items() if any(each.voids(name, contact) for each in removals)}
    if not gone:
        return written
    contacts = {
        name: contact.model_copy(update={"members": [each for each in contact.members if each not in gone]})
        for name, contact in written.contacts.items()
        if name not in gone
    }
    return written.with_people(contacts, written.groups)


def laid_over(written: Workspace, stored: Mapping[str, Entry]) -> Workspace:
    """zhaoban.toml decides who an account is and what a name means. Of two roles, the higher one counts."""
    # A removed contact's name stays taken, since the file's limits may still name it.
    sections = (written.contacts, written.groups)
    taken = {word for section in sections for name, each in section.items() for word in (name, *each.aliases)}
    written = _without_removed(written, stored)
    file, contacts, groups = Register({}, written), dict(written.contacts), dict(written.groups)
    admitted = (entry for entry in stored.values() if entry.state == "admitted")
    entries = [entry for entry in admitted if not entry.is_written or file.name_of(entry.chat)]
    owners: dict[str, str] = {}

    def free(name: str) -> str:
        name = numbered(name, taken | {entry.name for entry in entries}) if name in taken else name
        taken.add(name)
        return name

    for entry in sorted(entries, key=lambda entry: entry.link is not None):
        if not is_direct(entry.chat):
            if written.group_of(entry.chat) is None:
                groups[free(entry.name)] = GroupConfig(chat=entry.chat)
            continue
        account = account_of(entry.chat)
        name = written.person_of(account)
        if name is None and entry.link is None:
            name = free(entry.name)
        elif name is None and entry.link:
            name = entry.link if entry.link in written.contacts else owners.get(entry.link)
        if name:
            owners[account], contact = name, contacts.get(name, ContactConfig())
            accounts = list(dict.fromkeys([*contact.accounts, account]))
            contacts[name] = contact.model_copy(
                update={"accounts": accounts, "role": highest(contact.role, entry.role)}
            )
    return written.with_people(contacts, groups)
