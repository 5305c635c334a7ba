"""Plain text as markdown that shows just that text, the way back, and its splitting by size.

Only what could be read as markup is escaped, so that dates, amounts and most file names travel unchanged.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator

from bot.channels import links

Size = Callable[[str], int]
"""The bytes that a plain text takes on the wire, at least one for each character."""

_INVISIBLE = "\u200b"
_FIXED_SPACE = "\u00a0"
_ZERO_WIDTH_JOINER = "\u200d"

_ALWAYS_MARKUP = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])")
_PAIRED_MARKUP = re.compile(r"[\\`*\[\]_]")
_ENTITY = re.compile(r"&(?=#?\w+;)", re.ASCII)
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=[#>]|[-+](?:\s|$)|[-=:|][-=:|\s]*$)")
# Clients make links of bare addresses after the markdown has been read, so no escape would help there.
_LINK_OR_MENTION = re.compile(r":(?=//)|www(?=\.)|(?<![a-z0-9])@|@(?![a-z0-9])", re.IGNORECASE)
_ESCAPED = re.compile(
    r"\\([\\`*\[\]_~.)#>+=:|!-])|&lt;|&amp;|\[((?i:https?://|www\.)(?:[^\s\\\[\]]|\\.)+)\]\([^\s()]+\)"
)
_ENTITIES = {"&lt;": "<", "&amp;": "&"}


def escape(text: str, line_break: str = "\n") -> str:
    """Markdown whose only markup is a web address that links to itself. `line_break` is the platform's own."""
    return line_break.join(map(_escape, text.splitlines()))


def unescape(markdown: str) -> str:
    """What `escape` was given, for when a platform quotes our own message back."""
    text = "\n".join(line.strip(" ") for line in markdown.splitlines())
    text = _ESCAPED.sub(lambda match: match[1] or _ENTITIES.get(match[0]) or unescape(match[2]), text)
    return text.replace(_INVISIBLE, "").replace(_FIXED_SPACE, " ")


def utf8_size(text: str) -> int:
    return len(text.encode())


def pieces(text: str, limit: int, size: Size = utf8_size) -> Iterator[str]:
    """The text in pieces whose `size` is within the limit, cut between lines where possible."""
    lines: list[str] = []
    used = 0
    break_size = size("a\na") - size("a")
    for whole_line in text.splitlines():
        for position, line in enumerate(_cut(whole_line, limit, size)):
            needed = size(line) + break_size
            if position or used + needed > limit:
                yield from _unless_blank(lines)
                lines, used = [], 0
            lines.append(line)
            used += needed
    yield from _unless_blank(lines)


def _escape(line: str) -> str:
    words = line.strip()
    indent = len(line) - len(line.lstrip()) if words else 0
    # One underscore inside a word, or one tilde, has nothing to pair with.
    markup = _PAIRED_MARKUP if words.count("_") > 1 else _ALWAYS_MARKUP
    tilde = r"\~" if words.count("~") > 1 else "~"

    def literal(text: str) -> str:
        return _ENTITY.sub("&amp;", markup.sub(r"\\\g<0>", text).replace("~", tilde)).replace("<", "&lt;")

    shown = ""
    for before, address in links.split(words):
        shown += _LINK_OR_MENTION.sub(rf"\g<0>{_INVISIBLE}", literal(before))
        if address:
            shown = shown[:-1] + r"\!" if shown.endswith("!") else shown  # It would make the link an image.
            shown += f"[{literal(address)}]({_ENTITY.sub('&amp;', links.target(address))})"
    if start := _BLOCK_START.match(shown):
        shown = f"{start[0]}\\{shown[start.end() :]}"
    # Ordinary spaces would be dropped, or would start a code block.
    return _FIXED_SPACE * indent + shown


def _unless_blank(lines: list[str]) -> Iterator[str]:
    if (text := "\n".join(lines)).strip():
        yield text


def _cut(line: str, limit: int, size: Size) -> Iterator[str]:
    start = 0
    while True:
        length = _fitting_length(line[start : start + limit], limit, size)
        yield line[start : start + length]
        start += length
        if start >= len(line):
            return


def _fitting_length(line: str, limit: int, size: Size) -> int:
    if len(line) < limit and size(line) <= limit:
        return len(line)
    most = bisect_right(range(1, len(line)), limit, key=lambda length: size(line[:length]))
    return next((length for length in range(most, 0, -1) if not _joined(line[length - 1], line[length])), most)


def _joined(before: str, after: str) -> bool:
    """Whether two code points show as one character, as with accents and composed emoji."""
    return _ZERO_WIDTH_JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
