"""Finds every process that a child has started, also after the child has crashed.

A process group would not do: browsers and daemons leave it, and the child should stay in its node's. On Linux the child
gets a random value for a resource limit that the kernel no longer applies, which all its descendants inherit.
"""

import secrets
from contextlib import suppress

import psutil

_MARKS = range(2**61, 2**62)


def mark(pid: int) -> int | None:
    """`None` where the system has no such limit."""
    value = _MARKS.start + secrets.randbelow(len(_MARKS))
    with suppress(AttributeError, OSError, ValueError, psutil.Error):
        process = psutil.Process(pid)
        process.rlimit(psutil.RLIMIT_LOCKS, (value, process.rlimit(psutil.RLIMIT_LOCKS)[1]))
    return value if mark_of(pid) == value else None


def mark_of(pid: int) -> int | None:
    with suppress(AttributeError, OSError, ValueError, psutil.Error):
        value = psutil.Process(pid).rlimit(psutil.RLIMIT_LOCKS)[0]
        return value if value in _MARKS else None
    return None


def descendants(pid: int) -> set[psutil.Process]:
    with suppress(psutil.Error):
        return {*psutil.Process(pid).children(recursive=True)}
    return set()


def end(known: set[psutil.Process], marked: int | None, but: int) -> None:
    """Kills these, and then all that bear the mark, until none of them has started another."""
    killed: set[psutil.Process] = set()
    while left := (known | _bearing(marked, but)) - killed:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        killed |= left


def _bearing(marked: int | None, but: int) -> set[psutil.Process]:
    found = set()
    for pid in psutil.pids() if marked else ():
        with suppress(psutil.Error):
            if pid != but and mark_of(pid) == marked:
                found.add(psutil.Process(pid))
    return found
