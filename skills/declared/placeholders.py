"""Declared text with holes: `{customer}`, `{reply.data.id}` and `${ENV}`.

Holes are filled in one pass, so what a value says is never read as another hole.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from skills.errors import NotDone
from skills.settings import Secret, expand

_PATH = r"[A-Za-z]\w*(?:\.[\w-]+)*"
HOLE = re.compile(rf"\$\{{(?P<variable>[^{{}}]*)\}}|\{{\{{(?P<kept>{_PATH})\}}\}}|\{{(?P<path>{_PATH})\}}")
# Anything shorter is a port or a number, and would be blanked out of innocent text.
_SHORTEST_SECRET = 6
_SCHEMES = ("http://", "https://")
_IN_URL = re.compile(r":([^/@]+)@|=([^&]+)|/([^/?]{16,})")


class Absent(NotDone):
    def __init__(self, path: str) -> None:
        super().__init__(f"里面没有 {path}。", code="bad_reply", passing=False)


def holes(written: Any, kind: str = "path") -> Iterator[str]:
    """The paths, or the variables, in a text or anywhere in a table or a list."""
    if isinstance(written, str):
        yield from (match[kind] for match in HOLE.finditer(written) if match[kind] is not None)
    elif isinstance(written, dict | list):
        for item in written.values() if isinstance(written, dict) else written:
            yield from holes(item, kind)


def before_values(written: str) -> str:
    """The beginning of a text, up to where the first value goes."""
    return written[: next((match.start() for match in HOLE.finditer(written) if match["path"]), None)]


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case float() if value.is_integer():
            return str(int(value))
        case list() if not any(isinstance(item, dict | list) for item in value):
            return ",".join(map(as_text, value))
        case _:
            return json.dumps(value, ensure_ascii=False)


def dug(value: Any, path: str) -> Any:
    """Raises `Absent`. A number in the path picks from a list."""
    try:
        for part in path.split("."):
            value = value[int(part)] if isinstance(value, list) else value[part]
    except (LookupError, TypeError, ValueError):
        raise Absent(path) from None
    return value


def _secrets_in(value: str) -> list[str]:
    """Of a URL, only what may be a password or a token, since results often link to the site itself."""
    if not value.startswith(_SCHEMES):
        return [value.strip(), value.strip().rpartition(" ")[2]]
    return [unquote("".join(found)) for found in _IN_URL.findall(value.partition("//")[2])]


@dataclass
class Filler:
    """The values of one call, and the secrets that it has read."""

    values: dict[str, Any]
    parts: dict[str, Any] = field(default_factory=dict)
    """By their whole path, such as `ctx.key` and `period.start`."""
    secrets: set[str] = field(default_factory=set)

    def knowing(self, **more: Any) -> "Filler":
        return Filler(self.values | more, self.parts, self.secrets)

    def at(self, path: str) -> Any:
        return self.parts[path] if path in self.parts else dug(self.values, path)

    def secret(self, variable: str) -> str:
        value = expand(f"${{{variable}}}")
        if len(value) >= _SHORTEST_SECRET and not value.startswith(_SCHEMES):
            Secret(f"${{{variable}}}").reveal()  # So that the node blanks it out of logs and tracebacks too.
        for secret in _secrets_in(value):
            if len(secret) >= _SHORTEST_SECRET:
                self.secrets |= {secret, quote(secret, safe=""), quote(secret), quote_plus(secret)}
                self.secrets |= {json.dumps(secret)[1:-1], json.dumps(secret)[1:-1].replace("/", "\\/")}
        return value

    def text(self, written: str, escape: Callable[[str], str] = str, escape_secret: Callable[[str], str] = str) -> str:
        def filled(match: re.Match[str]) -> str:
            if match["path"]:
                return escape(as_text(self.at(match["path"])))
            return f"{{{match['kept']}}}" if match["kept"] else escape_secret(self.secret(match["variable"]))

        return HOLE.sub(filled, written)

    def value(self, written: Any) -> Any:
        """A hole that stands alone keeps its value's type, and a key whose value was not given is left out."""
        if isinstance(written, dict):
            return {key: value for key, item in written.items() if (value := self.value(item)) is not None}
        if isinstance(written, list):
            return [value for item in written if (value := self.value(item)) is not None]
        if not isinstance(written, str):
            return written.isoformat() if isinstance(written, date | time) else written
        whole = HOLE.fullmatch(written)
        return self.at(whole["path"]) if whole and whole["path"] else self.text(written)

    def hidden(self, value: Any) -> Any:
        """Without this call's secrets, which the other side may well repeat."""
        if isinstance(value, dict):
            return {self.hidden(key): self.hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hidden(item) for item in value]
        if isinstance(value, str):
            for secret in sorted(self.secrets, key=len, reverse=True):
                value = value.replace(secret, "***")
        return value

    def quoted(self, words: Any, most: int = 200) -> str:
        """The other side's words, fit for a message."""
        return " ".join(self.hidden(as_text(words)).split())[:most].rstrip("。.")
