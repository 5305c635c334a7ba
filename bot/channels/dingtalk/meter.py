"""What the channel tells its host: each counted use, a used-up allowance, and faults that only the admin can mend."""

import time
from typing import Literal

from bot.channels.base import Host

_REMINDER_SECONDS = 86400

Pool = Literal["messages", "calls"]


class Meter:
    def __init__(self, host: Host | None = None) -> None:
        """A command that runs once has no host."""
        self._host = host
        self._quiet_until: dict[str, float] = {}

    def spend(self, *pools: Pool) -> None:
        if self._host:
            for pool in pools:
                self._host.spend("dingtalk", pool)

    def exhausted(self, pool: Pool) -> None:
        if self._host:
            self._host.exhausted("dingtalk", pool)

    def alert(self, text: str) -> None:
        """Once a day, since sending the alert may run into the same fault."""
        if self._host and time.monotonic() >= self._quiet_until.get(text, 0):
            self._quiet_until[text] = time.monotonic() + _REMINDER_SECONDS
            self._host.alert(text)
