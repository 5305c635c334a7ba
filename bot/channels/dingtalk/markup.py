"""Plain text as DingTalk markdown that shows just that text, and its splitting by size.

Only what could be read as markup is escaped, so that dates, amounts and most file names travel unchanged.
"""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

_LINE_BREAK = "  \n  "
_INVISIBLE = "\u200b"
_ZERO_WIDTH_JOINER = "\u200d"
_TITLE_CHARACTERS = 20

_ALWAYS_MARKUP = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])")
_PAIRED_MARKUP = re.compile(r"[\\`*\[\]_]")
_ENTITY = re.compile(r"&(?=#?\w+;)", re.ASCII)
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=[#>]|[-+](?:\s|$)|[-=:|][-=:|\s]*$)")
# Clients make links of bare addresses after the markdown has been read, so no escape would help there.
_LINK_OR_MENTION = re.compile(r":(?=//)|www(?=\.)|(?<![a-z0-9])@|@(?![a-z0-9])", re.IGNORECASE)
_NOT_IN_TITLE = re.compile(r"[^\w ，。、：；？！（）“”.,%-]|_")


def markdown(text: str) -> str:
    return _LINE_BREAK.join(map(_escape, text.splitlines()))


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
    """The text in pieces whose `size` is within the limit, cut between lines where possible."""
    lines: list[str] = []
    used = 0
    break_size = len(compact_json(_LINE_BREAK))
    for whole_line in text.splitlines():
        for position, line in enumerate(_cut(whole_line, limit)):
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
    words = (_PAIRED_MARKUP if words.count("_") > 1 else _ALWAYS_MARKUP).sub(r"\\\g<0>", words)
    if words.count("~") > 1:
        words = words.replace("~", r"\~")
    words = _ENTITY.sub("&amp;", words).replace("<", "&lt;")
    if start := _BLOCK_START.match(words):
        words = f"{start[0]}\\{words[start.end() :]}"
    # Ordinary spaces would be dropped, or would start a code block.
    return "\u00a0" * indent + _LINK_OR_MENTION.sub(rf"\g<0>{_INVISIBLE}", words)


def _unless_blank(lines: list[str]) -> Iterator[str]:
    if (text := "\n".join(lines)).strip():
        yield text


def _cut(line: str, limit: int) -> Iterator[str]:
    start = 0
    while True:
        length = _fitting_length(line[start : start + limit], limit)
        yield line[start : start + length]
        start += length
        if start >= len(line):
            return


def _fitting_length(line: str, limit: int) -> int:
    if len(line) < limit and size(line) <= limit:
        return len(line)
    most = bisect_right(range(1, len(line)), limit, key=lambda length: size(line[:length]))
    return next((length for length in range(most, 0, -1) if not _joined(line[length - 1], line[length])), most)


def _joined(before: str, after: str) -> bool:
    """Whether two code points show as one character, as with accents and composed emoji."""
    return _ZERO_WIDTH_JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
