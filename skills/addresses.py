"""How accounts, chats and mailboxes are written.

An account is `web:li`, a group chat is `web:ops`, and an account's 1:1 chat with the bot is `web:@li`.
"""

import re

_ADDRESS = re.compile(r"(web|dingtalk|wecom):[^\s@]\S*")
_EMAIL = re.compile(r"[A-Za-z0-9_%+'-]+(\.[A-Za-z0-9_%+'-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


def is_address(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None


def is_email(text: str) -> bool:
    return len(text) <= 254 and _EMAIL.fullmatch(text) is not None


def channel_of(address: str) -> str:
    return address.partition(":")[0]


def local_id(address: str) -> str:
    """The platform's own id for an account, a group, or the person in a 1:1 chat."""
    return address.partition(":")[2].removeprefix("@")


def is_direct(chat: str) -> bool:
    return chat.partition(":")[2].startswith("@")


def direct_chat(account: str) -> str:
    return f"{channel_of(account)}:@{local_id(account)}"


def account_of(chat: str) -> str:
    """The account that a 1:1 chat is with."""
    return f"{channel_of(chat)}:{local_id(chat)}"
