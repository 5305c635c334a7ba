"""A folder of workflows, rules or schedules. A file that breaks leaves its last good version serving."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from engine.documents import Document, DocumentError, documents_in
from skills.watching import stamp


class _HasName(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T")
Named = TypeVar("Named", bound=_HasName)


class DocumentFolder(Generic[T]):
    def __init__(self, path: Path, parse: Callable[[Document], T]) -> None:
        self.path = path
        self._parse = parse
        self._good: dict[Path, tuple[object, T]] = {}

    def read(self) -> dict[str, T | DocumentError]:
        """By file name. A good file is parsed again only when it has changed."""
        found: dict[str, T | DocumentError] = {}
        good = {}
        for path in documents_in(self.path):
            mark, known = stamp(path), self._good.get(path)
            try:
                good[path] = known if known and known[0] == mark else (mark, self._parse(Document.read(path)))
                found[path.name] = good[path][1]
            except DocumentError as error:
                if os.path.lexists(path):  # Or it was removed just now.
                    found[path.name] = error
        self._good = good
        return found


def serving(
    found: Mapping[str, Named | DocumentError], before: Mapping[str, Named], admit: Callable[[Named, str | None], Named]
) -> tuple[dict[str, Named], dict[str, DocumentError]]:
    """By file name, what serves from now on, and what is wrong. A name stays with the file that had it first.

    `admit` is given a file's content, and the other file that has its name, if any. It refuses with `DocumentError`.
    """

    def precedence(file: str) -> tuple[bool, bool]:
        new, old = found[file], before.get(file)
        return old is None, old is not None and not isinstance(new, DocumentError) and new.name != old.name

    chosen: dict[str, Named] = {}
    owners: dict[str, str] = {}
    faults = {}
    for file in sorted(found, key=precedence):
        try:
            if isinstance(new := found[file], DocumentError):
                raise new
            chosen[file] = admit(new, owners.get(new.name))
        except DocumentError as error:
            faults[file] = error.with_traceback(None)
            if file not in before or before[file].name in owners:
                continue
            chosen[file] = before[file]
        owners[chosen[file].name] = file
    return chosen, faults
