"""Notices for the admins."""

from functools import partial

from bot.allowance import Allowances
from bot.channels.base import Outgoing
from bot.outbox import ALERT, Outbox
from bot.people import People
from engine.store import Tx

REST_SECONDS = 600
MERGE_SECONDS = 1
MERGE_SECONDS_WHEN_TIGHT = 5


class Alerts:
    def __init__(self, people: People, outbox: Outbox, allowances: Allowances) -> None:
        self._people = people
        self._outbox = outbox
        self._allowances = allowances
        self._sent_at: dict[str, float] = {}

    def send(self, tx: Tx, text: str) -> None:
        """The same words are not repeated for a while, and notices that come close together go as one."""
        if tx.now - self._sent_at.get(text, 0) > REST_SECONDS:
            tx.after(partial(self._note, text, tx.now))
            for chat in self._people.direct_chats(self._people.access.people_with("admin")):
                delay = MERGE_SECONDS_WHEN_TIGHT if self._allowances.is_tight(chat) else MERGE_SECONDS
                self._outbox.merge(tx, Outgoing(chat=chat, text=text), ALERT, delay)

    def _note(self, text: str, now: float) -> None:
        self._sent_at = {key: at for key, at in self._sent_at.items() if now - at <= REST_SECONDS} | {text: now}
