"""Keeping under WeCom's published rates. The app drops what exceeds them without a word."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from bot.channels.base import Undelivered

_PER_HOUR = 1000
_MARGIN_SECONDS = 1


class Pace:
    def __init__(self, per_minute: int) -> None:
        self._limits = (per_minute, 60), (_PER_HOUR, 3600)
        self._uses: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_PER_HOUR))

    @contextmanager
    def turn(self, chat: str = "") -> Iterator[None]:
        """Counts what happens inside, unless it certainly did not arrive."""
        uses, now = self._uses[chat], time.monotonic()
        waits = [uses[-most] + seconds + _MARGIN_SECONDS - now for most, seconds in self._limits if len(uses) >= most]
        if (wait := max(waits, default=0)) > 0:
            raise Undelivered("达到了企业微信的发送频率上限，稍后再发。", retry_after=wait)
        uses.append(now)
        try:
            yield
            # An upload may have gone before the message, and WeCom counts from the message.
            uses[-1] = time.monotonic()
        except Undelivered:
            uses.pop()
            raise
