"""Who a sender is, whether the bot works for them here, and how to reach a person."""

from collections.abc import Collection
from datetime import datetime

from engine.access import Access
from engine.plan import Origin
from skills.addresses import account_of, channel_of, direct_chat, is_direct
from skills.workspace import Workspace


class People:
    def __init__(self, access: Access, channels: Collection[str]) -> None:
        self.access = access
        self._channels = channels

    @property
    def workspace(self) -> Workspace:
        return self.access.workspace

    def origin(self, account: str, chat: str | None, text: str = "") -> Origin:
        return Origin(person=self.workspace.person_of(account) or account, account=account, chat=chat, text=text)

    def is_served(self, account: str, chat: str | None) -> bool:
        """A group must be listed or enabled, and anyone else must be a contact."""
        if chat is None or is_direct(chat):
            return self.workspace.person_of(account) is not None and (chat is None or account_of(chat) == account)
        return self.workspace.group_of(chat) is not None

    def direct_chats(self, names: list[str], near: str | None = None, workspace: Workspace | None = None) -> list[str]:
        """Each person's 1:1 chat: on the channel of `near` if they have one there, and on the web page last."""
        chats, contacts = [], (workspace or self.workspace).contacts
        for name in names:
            accounts = contacts[name].accounts if name in contacts else []
            if usable := [account for account in accounts if channel_of(account) in self._channels]:
                best = min(
                    usable, key=lambda each: (channel_of(each) != channel_of(near or ""), channel_of(each) == "web")
                )
                chats.append(direct_chat(best))
        return chats

    def local_time(self, at: float) -> datetime:
        return self.workspace.local_time(at)
