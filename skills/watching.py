"""Notices changes to the files of a workspace."""

import os
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import Any, NamedTuple

# A time-out gives the first signal, so that nothing is missed between reading the files and watching them.
_OPTIONS: dict[str, Any] = {
    "debounce": 500,
    "step": 50,
    "rust_timeout": 500,
    "yield_on_timeout": True,
    "recursive": False,
}


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    """In nanoseconds, as is `changed`."""
    changed: int


def stamp(path: Path | str) -> Stamp | None:
    """Changes when the file does, or when a folder gains or loses one. `None` if it is not there."""
    try:
        status = os.stat(path)  # noqa: PTH116 - also for text, many times a second
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


async def changes(*folders: Path) -> AsyncIterator[None]:
    """Once the watch is in place, and then after each change to a file in these folders."""
    from watchfiles import awatch

    while True:
        for folder in folders:
            folder.mkdir(exist_ok=True)
        marks, is_first = [*map(stamp, folders)], True
        async with aclosing(awatch(*folders, **_OPTIONS)) as watch:
            async for changed in watch:
                if changed or is_first:
                    is_first = False
                    yield
                elif marks != [*map(stamp, folders)]:
                    break  # A folder that was replaced has taken its watch with it.
