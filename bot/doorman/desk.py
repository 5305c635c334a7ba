"""Asks the admins about a newcomer, and carries out what they decide."""

import secrets
from typing import Any

from bot.cards import Answer, Cards, Option
from bot.channels.base import Outgoing
from bot.doorman import names
from bot.doorman.admissions import Admissions, Entry, Register
from bot.doorman.pairing import PLATFORMS
from bot.people import People
from engine.access import Access
from engine.plan import Refused
from engine.store import Tx
from skills.addresses import account_of, channel_of, is_direct, local_id
from skills.workspace import Role, Workspace

ROLES = {"member": "成员", "approver": "审批人", "admin": "管理员"}

_FOR_PERSON = [
    Option(label="设为成员", verdict="member"),
    Option(label="设为审批人", verdict="approver"),
    Option(label="关联", verdict="link"),
    Option(label="忽略", verdict="ignore"),
]
_FOR_GROUP = [Option(label="启用", verdict="member"), Option(label="忽略", verdict="ignore")]
_FOR_PAIRED = [Option(label="关联", verdict="link"), Option(label="不用关联", verdict="ignore")]
_MOST_SHOWN = 5


class Desk:
    """Every method runs in a transaction, and may raise `Refused` before it has changed anything."""

    def __init__(self, admissions: Admissions, people: People, cards: Cards) -> None:
        self._admissions = admissions
        self._people = people
        self._cards = cards

    def say(self, tx: Tx, chat: str, text: str) -> None:
        self._cards.post(tx, Outgoing(chat=chat, text=text), [])

    def ask(self, tx: Tx, register: Register, entry: Entry) -> bool:
        """Each admin who has no card about it gets one. False if no admin can be reached."""
        if entry.state != "asked":
            entry = entry.model_copy(update={"state": "asked", "hold": _new_hold()})
            self._admissions.keep(tx, entry)
        assert entry.hold
        workspace = register.workspace
        asked = {workspace.person_of(account_of(chat)) for chat in self._cards.chats_of(tx, entry.hold)}
        admins = [name for name in Access(workspace).people_with("admin") if name not in asked]
        chats = self._people.direct_chats(admins, near=entry.chat, workspace=workspace)
        code = self._cards.code_for(tx, entry.hold)
        for chat in chats:
            text, advice = _question(workspace, entry, code, _removal_of(register, entry))
            options = _FOR_PERSON if is_direct(entry.chat) else _FOR_GROUP
            self._cards.post(tx, Outgoing(chat=chat, text=text), options, advice=advice, hold=entry.hold, code=code)
        return bool(asked or chats)

    def decide(self, tx: Tx, answer: Answer, admin: str) -> str:
        """Gives what to tell the admin."""
        register, verdict = self._admissions.read(tx), answer.option.verdict
        if register.workspace.role_of(admin) != "admin":
            raise Refused("只有管理员可以决定这件事。")
        entry = next((each for each in register.entries.values() if each.hold == answer.hold), None)
        if entry is None:
            raise Refused("这件事已经处理过了。")
        if verdict == "link":
            name = self._link(tx, register, entry, admin, answer)
            done = f"{_shown(entry)}已关联到联系人{name}"
        elif entry.state == "admitted":
            self._settle(tx, entry, admin, "没有关联")
            return "好的，没有关联。"
        elif verdict == "ignore":
            self.ignore(tx, entry, admin)
            return f"已忽略{_shown(entry)}，不会再为此打扰你。"
        else:
            assert verdict
            name = self.admit(tx, register, entry, admin, verdict, answer.rest)
            done = f"{name}已设为{ROLES[verdict]}" if is_direct(entry.chat) else f"{name}已启用"
        if entry.state != "admitted":
            who = f"{name}，你现在可以找我办事了" if is_direct(entry.chat) else f"这个群已经启用，叫“{name}”"
            text = f"管理员同意了。{who}。之前说的我没有办，需要的话请再说一遍；说“帮助”可以看看我会什么。"
            self.say(tx, entry.met_in or entry.chat, text)
        return f"{done}。"

    def admit(self, tx: Tx, register: Register, entry: Entry, admin: str, role: Role, wanted: str = "") -> str:
        """Gives the name that they go by from now on."""
        name = _new_name(register.workspace, entry, wanted)
        if wanted and name != wanted:
            raise Refused("这个名字用不了：它会和已有的名字或说法混淆，或者带了符号。请换一个。")
        how = f"已设为{ROLES[role]}" if is_direct(entry.chat) else "已启用"
        # For someone in zhaoban.toml, the role goes when the contact does.
        is_written = self._admissions.file(register).name_of(entry.chat) is not None
        changes = {"state": "admitted", "name": name, "role": role, "link": None, "is_written": is_written}
        return self._settle(tx, entry, admin, how, **changes).name_of(entry.chat) or name

    def ignore(self, tx: Tx, entry: Entry, admin: str) -> None:
        self._settle(tx, entry, admin, "已忽略", state="ignored")

    def pair(self, tx: Tx, register: Register, entry: Entry) -> None:
        """Makes an admin, who is then asked whatever has been waiting for one."""
        known = register.name_of(entry.chat)
        if known and entry.state == "admitted":
            name = known
            self._settle(tx, entry, name, "已配对", role="admin")
        else:
            name = self.admit(tx, register, entry, "配对码", "admin")
        text = f"配对成功，{name}，你现在是管理员了。有我不认识的人或群来找我，我会先问你。"
        register = self._admissions.read(tx)
        entry = register.entries[entry.chat]
        if not known and (likely := _likely(register.workspace, entry)):
            hold = _new_hold()
            self._admissions.keep(tx, entry.model_copy(update={"hold": hold}))
            code = self._cards.code_for(tx, hold)
            text += (
                f"\n\n联系人里已经有{_listed(register.workspace, likely)}。如果那就是你，请关联，免得审批时算成两个人。"
            )
            advice = f"也可以回复“关联 {code} 联系人的名字”。"
            self._cards.post(tx, Outgoing(chat=entry.chat, text=text), _FOR_PAIRED, advice=advice, hold=hold, code=code)
        else:
            self.say(tx, entry.chat, text)
        for waiting in register.entries.values():
            if waiting.state == "asked" and not register.name_of(waiting.chat):
                self.ask(tx, register, waiting)

    def listing(self, register: Register) -> list[dict[str, str]]:
        return [
            {
                "name": _listed_name(register, entry),
                "address": _address(entry),
                "state": _state(register, entry),
                "decided_by": entry.decided_by or "",
            }
            for entry in register.entries.values()
            if entry.state != "seen"
        ]

    def remove(self, tx: Tx, name: str) -> str:
        """By name or address, also someone in zhaoban.toml. Whoever is removed is a stranger again."""
        register = self._admissions.read(tx)
        file = self._admissions.file(register).workspace
        entries = [each for each in register.entries.values() if each.state not in ("seen", "removed")]
        found = [each for each in entries if name in (_listed_name(register, each), _address(each))]
        written = name if name in file.contacts and not file.contacts[name].members else file.person_of(name)
        if not found and not written:
            if any(name in (each.name, *each.accounts) for each in _removals(register)):
                return f"{name}之前已经移除了。"
            raise Refused(f"名单里没有{name}。写在 zhaoban.toml 里的群和部门，请从那里删掉。", "not_found")
        own = register.workspace.contacts[written].accounts if written else []
        if len({register.name_of(each.chat) or each.chat for each in found} | {written} - {None}) > 1:
            addresses = dict.fromkeys([*own, *map(_address, found)])
            raise Refused(f"名单里有不止一个{name}，请改用账号：{'、'.join(addresses)}", "conflict")
        if written and not own:  # Nobody could write in to undo the removal.
            raise Refused(f"{written}没有聊天账号，请从 zhaoban.toml 里删掉，再重启。")
        accounts = {*own, *map(_address, found)}
        found = [each for each in entries if _address(each) in accounts or each.link in accounts]
        for entry in found:
            if entry.hold:
                self._cards.close(tx, "已从名单里移除", hold=entry.hold)
        self._admissions.drop(tx, [each.chat for each in found])
        if written:
            self._admissions.keep(tx, Entry(chat=f"removed:{written}", state="removed", name=written, accounts=(*own,)))
            return f"已移除{written}，zhaoban.toml 里写的也不再生效。要恢复，请对方单聊找我，再在卡片上选“关联”。"
        group = file.group_of(found[0].chat)
        return f"已移除{name}。" + (f"zhaoban.toml 里写的{group}仍然有效。" if group else "")

    def _link(self, tx: Tx, register: Register, entry: Entry, admin: str, answer: Answer) -> str:
        if (removal := _removal_of(register, entry)) and answer.rest in ("", removal.name):
            self._admissions.drop(tx, [removal.chat])
            is_written = self._admissions.written.person_of(_address(entry)) is not None
            changes = {"state": "admitted", "link": removal.name, "role": "member", "is_written": is_written}
            return self._settle(tx, entry, admin, "已恢复", **changes).name_of(entry.chat) or removal.name
        workspace, own = register.workspace, register.name_of(entry.chat)
        if written := self._admissions.written.person_of(_address(entry)):
            raise Refused(f"zhaoban.toml 里已经把这个账号写给{written}了。")
        if answer.rest in workspace.contacts:
            likely = [answer.rest]
        else:
            likely = names.namesakes(workspace, answer.rest) if answer.rest else _likely(workspace, entry)
        likely = [name for name in likely if name != own and not workspace.contacts[name].members]
        if len(likely) != 1:
            found = f"可能是{_listed(workspace, likely)}" if likely else "我没有找到这个人"
            raise Refused(f"要关联到哪位联系人？{found}。请回复“关联 {answer.code} 联系人的名字”。")
        link = self._admissions.link_to(register, likely[0])
        for other in register.entries.values():
            if other.link == _address(entry):
                self._admissions.keep(tx, other.model_copy(update={"link": link}))
        role = entry.role if entry.state == "admitted" else "member"
        self._settle(tx, entry, admin, f"已关联到{likely[0]}", state="admitted", link=link, role=role)
        return likely[0]

    def _settle(self, tx: Tx, entry: Entry, admin: str, how: str, **changes: Any) -> Register:
        if entry.hold:
            self._cards.close(tx, f"{admin}：{how}（{self._people.local_time(tx.now):%m-%d %H:%M}）", hold=entry.hold)
        return self._admissions.keep(tx, entry.model_copy(update=changes | {"hold": None, "decided_by": admin}))


def _new_hold() -> str:
    return "door-" + secrets.token_hex(8)


def _removals(register: Register) -> list[Entry]:
    return [each for each in register.entries.values() if each.state == "removed"]


def _removal_of(register: Register, entry: Entry) -> Entry | None:
    return next((each for each in _removals(register) if _address(entry) in each.accounts), None)


def _address(entry: Entry) -> str:
    if entry.state == "removed":
        return "、".join(entry.accounts)
    return account_of(entry.chat) if is_direct(entry.chat) else entry.chat


def _shown(entry: Entry) -> str:
    """WeCom gives no names, but its people's ids are often readable."""
    readable = is_direct(entry.chat) or channel_of(entry.chat) == "web"
    own_id = names.tidy(local_id(entry.chat)) if readable else ""
    return entry.label or own_id or ("新同事" if is_direct(entry.chat) else "新群")


def _new_name(workspace: Workspace, entry: Entry, wanted: str = "") -> str:
    name = names.tidy(wanted) or _shown(entry)
    if not is_direct(entry.chat) and not wanted:
        name = name.removesuffix("群") + "群"
    return names.unmistakable(workspace, name)


def _listed_name(register: Register, entry: Entry) -> str:
    if entry.state == "removed":
        return entry.name
    return (register.name_of(entry.chat) if entry.state == "admitted" else None) or _shown(entry)


def _state(register: Register, entry: Entry) -> str:
    if entry.state != "admitted":
        return {"ignored": "已忽略", "removed": "已移除"}.get(entry.state, "等管理员决定")
    name = register.name_of(entry.chat)
    if name is None:
        return "关联的联系人已经不在了"
    return ROLES[register.workspace.role_of(name)] if is_direct(entry.chat) else "已启用的群"


def _likely(workspace: Workspace, entry: Entry) -> list[str]:
    """Who this account may belong to. Whoever has just paired may be an admin that zhaoban.toml already names."""
    own = workspace.person_of(_address(entry))
    found = [name for name in names.namesakes(workspace, _shown(entry)) if name != own]
    if not found and own:
        return [name for name in Access(workspace).people_with("admin") if name != own]
    return found


def _listed(workspace: Workspace, people: list[str]) -> str:
    return "、".join(f"{name}（{ROLES[workspace.role_of(name)]}）" for name in people[:_MOST_SHOWN])


def _question(workspace: Workspace, entry: Entry, code: str, removal: Entry | None) -> tuple[str, str]:
    platform, name = PLATFORMS[channel_of(entry.chat)], _new_name(workspace, entry)
    if not is_direct(entry.chat):
        which = f"{platform}群「{_shown(entry)}」" if entry.label or platform == "网页" else f"一个{platform}群"
        return (
            f"{entry.caller}在{which}里找我办事。要启用这个群吗？启用后，群里的每个人都能使唤我，我会叫它“{name}”。",
            f"也可以回复“启用 {code}”或“忽略 {code}”；要另起名字，回复“启用 {code} 群名”。",
        )
    lines = [f"{platform}上的「{_shown(entry)}」想找我办事，我还不认识这个人。名字可能是对方自己填的，请先核实。"]
    if removal:
        lines.append(f"这个账号是之前移除的{removal.name}的。选“关联”会恢复 zhaoban.toml 里给对方的全部权限。")
    elif likely := _likely(workspace, entry):
        lines.append(
            f"联系人里已经有{_listed(workspace, likely)}。是同一个人就请选“关联”，对方会得到那位联系人的全部权限。"
        )
        accounts = (account for each in likely for account in workspace.contacts[each].accounts)
        if channel_of(entry.chat) in map(channel_of, accounts):
            lines.append(f"注意：同名的联系人已经有另一个{platform}账号了。")
    lines.append(f"作为新的联系人加入的话，我会叫对方“{name}”。")
    advice = f"也可以回复“设为成员 {code}”（后面可以跟一个名字）、“关联 {code} 联系人的名字”或“忽略 {code}”。"
    return "\n".join(lines), advice
