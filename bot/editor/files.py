"""The text of a workflow or a rule, on its way from and to its file."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from bot.api.common import Body
from engine.documents import MAX_BYTES, Document, DocumentError
from engine.plan import Refused
from skills.decoding import decoded

_BLANK = re.compile("(?<=：)(name|source|steps)：(?:缺少这一项|太长了|不能).*")
_BLANKS = {
    "name": "名称或代号（name）还没有填，或者写法不对。",
    "source": "事件来源（source）还没有填，或者写法不对。",
    "steps": "还没有步骤。",
}


class Text(Body):
    text: Annotated[str, Field(max_length=MAX_BYTES)]

    def document(self) -> Document:
        """Raises `DocumentError`."""
        if len(self.text.encode()) > MAX_BYTES:
            raise DocumentError(f"内容不能超过 {MAX_BYTES // 1000} KB。")
        return Document("YAML", self.text)


class Publication(Text):
    base: str | None = None
    """The file's `base` when it was opened. Without one, there must be no such file yet."""


def plainly(error: DocumentError) -> str:
    return _BLANK.sub(lambda found: _BLANKS[found[1]], str(error))


@contextmanager
def refusing() -> Iterator[None]:
    """A fault in a text that was sent is the caller's."""
    try:
        yield
    except DocumentError as error:
        raise Refused(plainly(error), "invalid_document") from None


def text_in(path: Path) -> str:
    """Also of a file that is broken, so that it can be mended."""
    text = decoded(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
    if text is None:
        raise Refused(f"{path.name} 太大，或者不是文本文件。请直接改这个文件。")
    return text


def base_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_unchanged(name: str, current: str | None, base: str | None) -> None:
    if base != (None if current is None else base_of(current)):
        why = "已经有了" if base is None else "已经被删掉了" if current is None else "在你打开之后被改过"
        raise Refused(f"「{name}」{why}，所以这次没有保存。", "conflict")
