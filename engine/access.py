"""Who may ask for what, and where its results may go.

A limit is named for where it comes from: `dataset:工资`, `skill:hr.pay`, or `unmasked:订单` for rows whose personal
details are whole. Steps store the names, so each check applies the settings as they are now.
"""

from collections.abc import Iterable

from engine.plan import Origin, Refused
from skills.addresses import account_of, direct_chat, is_direct
from skills.settings import Limits
from skills.workspace import Workspace

_NOBODY = Limits(people=[])


class Access:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        """Replaced, never changed, when someone is admitted or removed. Read it from here each time."""

    def is_admin(self, person: str | None) -> bool:
        return person is None or self.workspace.role_of(person) == "admin"

    def people_with(self, *roles: str) -> list[str]:
        """Those who can be reached in a chat."""
        workspace = self.workspace
        return [name for name, each in workspace.contacts.items() if each.accounts and workspace.role_of(name) in roles]

    def approvers(self, origin: Origin, limits: Iterable[str]) -> list[str]:
        """Everyone but the requester who may approve, and may see what they would be approving."""
        # The requester may have been admitted, or linked to a contact, since they asked.
        requester = (origin.person, self.workspace.person_of(origin.account or ""))
        return [
            name
            for name in self.people_with("approver", "admin")
            if name not in requester and all(self.may_see(name, origin.chat, [limit]) for limit in limits)
        ]

    def _rule(self, limit: str) -> Limits | None:
        kind, _, name = limit.partition(":")
        rule: Limits | None
        if kind == "skill":
            rule = self.workspace.skills.get(name)
        elif dataset := self.workspace.datasets.get(name):
            rule = dataset if kind == "dataset" else Limits(people=dataset.unmasked_for)
        else:
            rule = _NOBODY
        return rule if rule and (rule.people is not None or rule.groups is not None) else None

    def is_limited(self, limits: Iterable[str]) -> bool:
        return any(self._rule(limit) for limit in limits)

    def may_receive(self, person: str | None, limits: Iterable[str]) -> bool:
        return all(self.workspace.is_among(person, rule.people or ()) for rule in map(self._rule, limits) if rule)

    def may_show(self, chat: str, limits: Iterable[str]) -> bool:
        if is_direct(chat):
            return self.may_receive(self.workspace.person_of(account_of(chat)), limits)
        return all(self.workspace.group_of(chat) in (rule.groups or ()) for rule in map(self._rule, limits) if rule)

    def may_see(self, person: str | None, chat: str | None, limits: Iterable[str]) -> bool:
        """In person, or as a member of this chat."""
        return self.may_receive(person, limits) or (chat is not None and self.may_show(chat, limits))

    def may_ask(self, origin: Origin, limit: str) -> bool:
        rule, people = self._rule(limit), [each for each in (origin.person, origin.author) if each is not None]
        if rule is None or not people:
            return True
        if rule.people is not None:
            return all(self.workspace.is_among(each, rule.people) for each in people)
        return origin.chat is not None and self.may_show(origin.chat, [limit])

    def reply_chat(self, origin: Origin, limits: Iterable[str]) -> str | None:
        """The asking chat or, if the result may not be shown there, the requester's 1:1 chat."""
        chats = (origin.chat, direct_chat(origin.account) if origin.account else None)
        return next((chat for chat in chats if chat and self.may_show(chat, limits)), None)

    def check_asker(self, origin: Origin, limits: Iterable[str]) -> None:
        for limit in limits:
            if not self.may_ask(origin, limit):
                why = "你在这里不能使用。需要的话请找管理员。"
                if origin.author and not self.may_ask(Origin(person=origin.author, chat=origin.chat), limit):
                    why = f"写这些步骤的{origin.author}在这里不能使用。"
                raise Refused(f"{_spelled(limit)}有权限限制，{why}", "forbidden")
            # Who is in a group is not known, so a limit to groups goes by the caller's chat alone.
            people = rule.people if origin.publishers and (rule := self._rule(limit)) else None
            for name in origin.publishers:
                if people is not None and not self.workspace.is_among(name, people):
                    why = f"{_spelled(limit)}有权限限制，{name}发布的流程不能用它。请有权限的管理员来发布这个流程。"
                    raise Refused(why, "forbidden")

    def check_exits(self, limits: Iterable[str], recipients: list[str], groups: list[str]) -> None:
        for limit in limits:
            what = _spelled(limit)
            for recipient in self.workspace.receivers(recipients):
                if not self.may_receive(self.workspace.contact_of(recipient), [limit]):
                    raise Refused(f"{what}有权限限制，不能发给{recipient}。需要的话请找管理员。", "forbidden")
            for group in groups:
                if not self.may_show(self.workspace.groups[group].chat, [limit]):
                    raise Refused(f"{what}有权限限制，不能发到{group}。需要的话请找管理员。", "forbidden")


def _spelled(limit: str) -> str:
    kind, _, name = limit.partition(":")
    return {"dataset": f"「{name}」数据", "unmasked": f"「{name}」里未打码的个人信息"}.get(kind, f"「{name}」这个技能")
