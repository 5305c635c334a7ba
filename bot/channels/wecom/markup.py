"""Text as WeCom's markdown, and as the plain text of cards, the app and webhooks."""

import re

from bot.channels import links, plain

REPEAT_MARK_BYTES = 24
"""Room for what the outbox puts before a repeated send."""

_LINE_BREAK = "  \n"
# Even in plain text, WeCom makes a link of `<a href>` or a bare address, and a mention of `<@userid>`.
_LIVE = re.compile(r"<(?=[a-z/@]|$)|:(?=//)|www(?=\.)|(?<![a-z0-9])@|@(?![a-z0-9])", re.IGNORECASE)


def markdown(text: str) -> str:
    return plain.escape(text.strip("\n"), _LINE_BREAK)


def inert(text: str) -> str:
    """Only web addresses stay live, and the client links each to itself."""
    return "".join(_LIVE.sub("\\g<0>\u200b", words) + address for words, address in links.split(text))


def markdown_pieces(text: str) -> list[str]:
    return list(
        plain.pieces(text, 20480 - REPEAT_MARK_BYTES, lambda piece: plain.utf8_size(plain.escape(piece, _LINE_BREAK)))
    )


def text_pieces(text: str) -> list[str]:
    return list(plain.pieces(text, 2048 - REPEAT_MARK_BYTES, lambda piece: plain.utf8_size(inert(piece))))


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"
