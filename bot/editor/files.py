"""The text of a workflow or a rule, on its way from and to its file."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, TypeVar

from pydantic import Field

from bot.api.common import Body
from engine.documents import MAX_BYTES, Document, DocumentError
from engine.plan import Refused

T = TypeVar("T")

_UNFILLED = ("missing", "too_short", "string_too_short", "string_pattern_mismatch")
_BLANKS: dict[object, str] = {
    ("name",): "名称或代号（name）还没有填，或者写法不对。",
    ("source",): "事件来源（source）还没有填，或者写法不对。",
    ("steps",): "还没有步骤。",
}


class Text(Body):
    text: Annotated[str, Field(max_length=MAX_BYTES)]

    def document(self) -> Document:
        """Raises `DocumentError`."""
        return Document.sent("YAML", self.text)

    async def read(self, parse: Callable[[Document], T]) -> T:
        """Raises `Refused`."""
        with refusing():
            return await asyncio.to_thread(lambda: parse(self.document()))


class Publication(Text):
    base: str | None = None
    """The file's `base` when it was opened. Without one, there must be no such file yet."""


def plainly(error: DocumentError) -> str:
    """In words for someone who sees a form."""
    return str(replace(error, why=_BLANKS.get(error.key, error.why)) if error.kind in _UNFILLED else error)


@contextmanager
def refusing() -> Iterator[None]:
    """A fault in a text or a file is the caller's to mend."""
    try:
        yield
    except DocumentError as error:
        raise Refused(plainly(error), "invalid_document") from None


def base_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_unchanged(name: str, current: str | None, base: str | None) -> None:
    if base != (None if current is None else base_of(current)):
        why = "已经有了" if base is None else "已经被删掉了" if current is None else "在你打开之后被改过"
        raise Refused(f"「{name}」{why}，所以这次没有保存。", "conflict")
