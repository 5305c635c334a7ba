"""Room on the disk. New work is refused before it is gone, and a reserve is let go so that accepted work can finish."""

import errno
import math
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from engine.database import DiskFull
from engine.plan import Refused

FLOOR_BYTES = 200 * 2**20
RESERVE_BYTES = 16 * 2**20
LOW_BYTES = 2 * 2**30
PAUSE_SECONDS = 5
"""After a write has found no room, although there seemed to be some: a quota, or the database's own disk."""

FULL = "磁盘满了，暂时不接新的请求。请管理员腾出空间，之后会自动恢复。"

_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_POSTGRES_FULL = "53100"


def is_out_of_room(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        isinstance(cause, DiskFull)
        or getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(cause, "sqlite_errorname", None) in _SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRES_FULL
    )


class Disk:
    """For any thread. On a small disk the floor and the reserve are a tenth of it each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reserve = folder / "reserve"
        self._is_short = False
        self._failed_at = -math.inf

    def usage(self) -> tuple[int, int]:
        """The bytes that are free, and all of them."""
        usage = shutil.disk_usage(self._folder)
        return usage.free, usage.total

    def is_low(self) -> bool:
        free, total = self.usage()
        return free < min(LOW_BYTES, total // 4)

    def is_full(self) -> bool:
        free, total = self.usage()
        floor = min(FLOOR_BYTES, total // 10)
        if free < floor:
            self._is_short = True
            self._release()
        elif free >= floor + 2 * _reserve_bytes(total):
            self._is_short = False
        return self._is_short or time.monotonic() - self._failed_at < PAUSE_SECONDS

    def check(self) -> None:
        """Before taking on new work."""
        if self.is_full():
            raise Refused(FULL, "unavailable")

    def note_failure(self, error: BaseException) -> None:
        if is_out_of_room(error):
            self._failed_at = time.monotonic()
            self._release()

    def keep_reserve(self) -> None:
        """Blocks. Random bytes, since a file system may compress zeros away."""
        if not self.is_full() and not self._reserve.exists():
            try:
                self._reserve.write_bytes(os.urandom(_reserve_bytes(self.usage()[1]) // 16) * 16)
            except OSError:
                self._release()

    def _release(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()


def _reserve_bytes(total: int) -> int:
    return min(RESERVE_BYTES, total // 10)
