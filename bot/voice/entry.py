"""Where words that were spoken outside any platform join the typed ones."""

from bot.channels.base import Incoming
from bot.channels.web import WebChannel
from bot.inbox import Inbox
from engine.store import Tx
from skills.addresses import channel_of


def enter(inbox: Inbox, web: WebChannel, message: Incoming, tx: Tx) -> None:
    if inbox.accept(tx, message) and channel_of(message.chat) == web.name:
        web.show(tx, message)
