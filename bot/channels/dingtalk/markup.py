"""Plain text as DingTalk's markdown, and what it weighs there."""

import json
import re
from collections.abc import Iterator

from bot.channels import plain

_LINE_BREAK = "  \n  "
_TITLE_CHARACTERS = 20
_NOT_IN_TITLE = re.compile(r"[^\w ，。、：；？！（）“”.,%-]|_")


def markdown(text: str) -> str:
    return plain.escape(text, _LINE_BREAK)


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
