"""Sees every message first, and answers those that are about who may use the bot."""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial

import sqlalchemy as sa

from bot import tables
from bot.cards import Answer, Cards
from bot.channels.base import Incoming
from bot.doorman import names
from bot.doorman.admissions import Admissions, Entry, Register
from bot.doorman.desk import Desk
from bot.doorman.pairing import Guess, Pairing, guess_in
from bot.inbox import Overtaken, Response
from bot.people import People
from engine.access import Access
from engine.plan import Origin, Refused
from engine.store import Store, Tx
from skills.addresses import channel_of, direct_chat, is_direct, local_id
from skills.workspace import Workspace

_SWITCH = re.compile(r"\s*(启用|停用)(本群|这个群)[\s。！!]*")
_LIST = re.compile(r"\s*准入名单[\s。？?]*")
_REMOVE = re.compile(r"\s*从名单里?移除\s*(\S.{0,200}?)[\s。]*")
_ASK_AGAIN = "请在运行照办的电脑上执行 zhaoban pair，换一个新的。"


class Doorman:
    def __init__(self, store: Store, people: People, cards: Cards, channels: Iterable[str]) -> None:
        self._people = people
        self._platforms = [name for name in channels if name != "web"]
        self._pairing = Pairing()
        self.admissions = Admissions(people.access)
        self.desk = Desk(self.admissions, people, cards)
        store.caches.insert(0, self.admissions)

    def issue_codes(self) -> dict[str, str]:
        """A new one for each platform on which no admin has an account."""
        lacking = (name for name in self._platforms if not has_admin_on(self._people.workspace, name))
        return {name: self._pairing.issue(name, time.monotonic()) for name in lacking}

    def screen(self, message: Incoming, origin: Origin, answer: Answer | None) -> Response | None:
        """The whole response, or `None` for a message that may go on to be understood."""
        work = self._work_for(message, origin, answer)
        return work and partial(self._respond, origin.chat or message.chat, work)

    def _respond(self, chat: str, work: Callable[[Tx], str | None], tx: Tx) -> None:
        try:
            text = work(tx)
        except Overtaken:
            raise
        except Refused as refusal:
            text = str(refusal)
        if text:
            self.desk.say(tx, chat, text)

    def _work_for(self, message: Incoming, origin: Origin, answer: Answer | None) -> Callable[[Tx], str | None] | None:
        assert origin.chat
        assert origin.person
        chat, person = origin.chat, origin.person
        if (guess := guess_in(message.text)) and (pairing := self._pairing_for(message, guess)):
            return pairing
        if (switch := _SWITCH.fullmatch(message.text)) and not is_direct(chat):
            return partial(self._switch, message, person, switch[1] == "启用")
        if is_direct(chat) and chat != direct_chat(message.sender):
            return lambda _: "这是别人的单聊，我不能在这里为你办事。"
        if not self._people.is_served(message.sender, chat):
            return partial(self._knock, message, chat, chat)
        if message.problem:
            return None
        if answer and answer.option.verdict:
            return lambda tx: self.desk.decide(tx, answer, person)
        if is_direct(chat) and self._people.access.is_admin(person):
            if _LIST.fullmatch(message.text):
                return self._list
            if removal := _REMOVE.fullmatch(message.text):
                return lambda tx: self.desk.remove(tx, removal[1])
        if self._needs_a_name(message, answer):
            return partial(self._knock, message, direct_chat(message.sender), chat)
        return None

    def _needs_a_name(self, message: Incoming, answer: Answer | None) -> bool:
        """Anyone in a served group may ask for things, but approving and limited data are for contacts."""
        workspace, met = self._people.workspace, self.admissions.committed.entries.get(direct_chat(message.sender))
        if workspace.person_of(message.sender) or (met and met.state in ("asked", "ignored")):
            return False
        if answer:
            return answer.is_open and answer.option.label == "批准"
        limited = ((name, *each.aliases) for name, each in workspace.datasets.items() if each.people is not None)
        return any(word in message.text for words in limited for word in words)

    def _knock(self, message: Incoming, chat: str, met_in: str, tx: Tx) -> str | None:
        """Each thing is said once, since every message costs quota."""
        register = self.admissions.read(tx)
        if register.name_of(chat):
            raise Overtaken
        entry = _entry(tx, register, message, chat, met_in)
        if entry.state == "ignored" or (message.problem and chat in register.entries):
            return None
        if message.problem:
            self.admissions.keep(tx, entry)
            return message.problem
        is_asked = self.desk.ask(tx, register, entry)
        if entry.state == "asked":
            return None
        what = "我还不认识你，这件事没有办。" if is_direct(chat) else "这个群还没有启用，这件事没有办。"
        return what + ("已经去问管理员了，同意后我会告诉你。" if is_asked else "现在还没有管理员，有了我就去问。")

    def _switch(self, message: Incoming, person: str, is_enabled: bool, tx: Tx) -> str:
        if message.problem:
            return message.problem
        register, chat = self.admissions.read(tx), message.chat
        name, entry = register.name_of(chat), _entry(tx, register, message, chat, chat)
        if register.workspace.role_of(person) != "admin":
            is_asked = is_enabled and not name and entry.state != "ignored" and self.desk.ask(tx, register, entry)
            return "只有管理员可以启用或停用一个群。" + ("已经去问管理员了。" if is_asked else "")
        if self.admissions.written.group_of(chat):
            return "这个群写在 zhaoban.toml 里，一直是启用的；要停用请从那里删掉。"
        if not is_enabled:
            self.desk.ignore(tx, entry, person)
            return "好的，这个群已经停用。要恢复，请管理员说“启用本群”。"
        name = name or self.desk.admit(tx, register, entry, person, "member")
        return f"好的，这个群已经启用，叫“{name}”。说“帮助”可以看看我会什么。"

    def _list(self, tx: Tx) -> str:
        lines = [f"· {each['name']}：{each['state']}" for each in self.desk.listing(self.admissions.read(tx))]
        return (
            "\n".join([*lines, "要移除，请说“从名单移除 名字”。"])
            if lines
            else "除了 zhaoban.toml 里写的，还没有别人。"
        )

    def _pairing_for(self, message: Incoming, guess: Guess) -> Callable[[Tx], str | None] | None:
        channel, now = channel_of(message.chat), time.monotonic()
        is_private = message.chat == direct_chat(message.sender)
        if (owner := self._pairing.channel_of(guess)) and (owner != channel or not is_private):
            self._pairing.end(owner)
            return partial(_forget, message, f"配对码只能在对应的平台上单独发给我，这一个已经作废。{_ASK_AGAIN}")
        if not guess.is_announced and not owner and not (is_private and self._pairing.is_open(channel, now)):
            return None
        if is_private and self._pairing.accepts(channel, message.sender, guess, now):
            return partial(self._pair, message)
        return partial(_forget, message, f"配对码不对，或者已经失效。{_ASK_AGAIN}")

    def _pair(self, message: Incoming, tx: Tx) -> str | None:
        register, channel = self.admissions.read(tx), channel_of(message.chat)
        # Two people may have said it in the same moment.
        if has_admin_on(register.workspace, channel):
            return _forget(message, "这个平台已经有管理员了，配对码不再有效。", tx)
        if message.problem:
            return _forget(message, message.problem, tx)
        self.desk.pair(tx, register, _entry(tx, register, message, message.chat, message.chat))
        tx.after(partial(self._pairing.end, channel))
        return _forget(message, None, tx)


def has_admin_on(workspace: Workspace, channel: str) -> bool:
    admins = (workspace.contacts[name] for name in Access(workspace).people_with("admin"))
    return any(channel_of(account) == channel for admin in admins for account in admin.accounts)


def _entry(tx: Tx, register: Register, message: Incoming, chat: str, met_in: str) -> Entry:
    entry = register.entries.get(chat) or Entry(chat=chat, state="seen")
    if entry.state == "asked" or register.name_of(chat):
        return entry
    sender = names.tidy(message.sender_name or _earlier_name(tx, message.sender, met_in))
    caller = register.workspace.person_of(message.sender) or f"「{sender or names.tidy(local_id(message.sender))}」"
    label = (sender if is_direct(chat) else names.tidy(message.chat_name)) or entry.label
    return entry.model_copy(update={"label": label, "caller": caller, "met_in": met_in})


def _earlier_name(tx: Tx, sender: str, chat: str) -> str:
    """A click comes without one."""
    said = sa.select(tables.inbox.c.body).filter_by(chat=chat, sender=sender).order_by(tables.inbox.c.id.desc())
    earlier = map(Incoming.model_validate_json, tx.sql.scalars(said.limit(10)).all())
    return next((message.sender_name for message in earlier if message.sender_name), "")


def _forget(message: Incoming, reply: str | None, tx: Tx) -> str | None:
    """Takes the code out of the inbox. Even a wrong one may be a slip away from the right one."""
    body = Incoming(chat=message.chat, id=message.id, sender=message.sender, text="配对 ****").model_dump_json()
    tx.sql.execute(sa.update(tables.inbox).filter_by(chat=message.chat, message=message.id).values(body=body))
    return reply
