"""Plain text as DingTalk's markdown, and what it weighs there."""

import json
import re
from collections.abc import Iterator

from bot.channels import plain
from skills.addresses import channel_of, local_id

PICTURE_ASIDE = "（刚才消息里的图片我看不了，只看了文字。）"

_LINE_BREAK = "  \n  "
_TITLE_CHARACTERS = 20
_NOT_IN_TITLE = re.compile(r"[^\w ，。、：；？！（）“”.,%-]|_")
_STAFF_ID = re.compile(r"[\w.-]{1,64}")
_MENTION_LINE = re.compile(r"\n *@\w.*\Z")


def markdown(text: str) -> str:
    return plain.escape(text, _LINE_BREAK)


def mentionable(accounts: list[str]) -> list[str]:
    """An id stands in the markdown unescaped, and someone from outside the company has none."""
    return [
        each
        for each in dict.fromkeys(accounts)
        if channel_of(each) == "dingtalk" and _STAFF_ID.fullmatch(local_id(each))
    ]


def mention_line(accounts: list[str]) -> str:
    """Follows the text. The client shows each id as a name."""
    return _LINE_BREAK + " ".join(f"@{local_id(account)}" for account in accounts) if accounts else ""


def original(quoted: str) -> str:
    """The text that a quoted message of ours was made from."""
    return plain.unescape(_MENTION_LINE.sub("", quoted.rstrip())).removesuffix(PICTURE_ASIDE).strip()


def title(text: str) -> str:
    """What the chat list and the phone's notification show."""
    return _NOT_IN_TITLE.sub(" ", text.lstrip()[:_TITLE_CHARACTERS]).replace("www.", "").strip() or "照办"


def compact_json(value: object) -> str:
    """Limits are in bytes, so nothing is spent on spaces or on escaping Chinese."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def size(text: str) -> int:
    """The bytes that the text takes as markdown inside JSON."""
    return len(compact_json(markdown(text)).encode())


def pieces(text: str, limit: int) -> Iterator[str]:
    return plain.pieces(text, limit, size)
