"""Notices changes to the files of a workspace."""

import threading
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

# A time-out gives the first signal, so that nothing is missed between reading the files and watching them.
_OPTIONS: dict[str, Any] = {
    "debounce": 500,
    "step": 50,
    "rust_timeout": 500,
    "yield_on_timeout": True,
    "recursive": False,
}


async def changes(*folders: Path) -> AsyncIterator[None]:
    """Once the watch is in place, and then after each change to a file in these folders."""
    from watchfiles import awatch

    is_first = True
    async for changed in awatch(*_made(folders), **_OPTIONS):
        if changed or is_first:
            is_first = False
            yield


def changes_until(stop: threading.Event, *folders: Path) -> Iterator[None]:
    """The same for a thread."""
    from watchfiles import watch

    for number, changed in enumerate(watch(*_made(folders), stop_event=stop, **_OPTIONS)):
        if changed or not number:
            yield


def _made(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    for folder in folders:
        folder.mkdir(exist_ok=True)
    return folders
