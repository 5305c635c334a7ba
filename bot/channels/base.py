"""The small interface that each platform implements. `skills.addresses` says how accounts and chats are written."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from skills.values import File

MAX_ATTACHMENT_BYTES = 100_000_000


class Attachment(BaseModel, frozen=True):
    """A file or a voice memo, sent with a message or quoted by it."""

    kind: Literal["file", "voice"]
    name: str = ""
    transcript: str = ""
    """The platform's own, if it has one."""
    file: File | None = None
    """Set if we have the bytes already."""
    handle: dict[str, str] = {}
    """Otherwise, what `Channel.download` needs."""


class Quote(BaseModel, frozen=True):
    """The message that another one replies to, as far as the platform tells."""

    text: str = ""
    """As a person saw it, with the channel's own escapes undone."""
    receipts: list[str] = []
    """Ids of which one may be what `Channel.send` gave for it."""


class Incoming(BaseModel, frozen=True):
    chat: str
    id: str
    """The same when the platform delivers the message again."""
    sender: str
    sender_name: str = ""
    sent_at: float | None = None
    """By the platform's clock, if it tells."""
    text: str = ""
    chat_name: str = ""
    attachment: Attachment | None = None
    quote: Quote | None = None
    heard: bool = False
    """`text` comes from speech."""
    near: str | None = None
    """The node that it was spoken to."""
    click: str | None = None
    """The value of a clicked button."""
    problem: str | None = None
    """Why the content cannot be used (a picture, an over-quota stub), as a sentence for the sender."""
    raw: dict[str, Any] = {}
    """The platform's own payload, without secrets."""


def sent_time(stamp: object) -> float | None:
    """From a platform's Unix seconds or milliseconds. Anything else says nothing."""
    digits = str(stamp)
    return int(digits) / 10 ** (len(digits) - 10) if digits.isdecimal() and len(digits) in (10, 13) else None


class Button(BaseModel, frozen=True):
    label: str
    value: str
    """ASCII, at most 64 characters."""


class Outgoing(BaseModel, frozen=True):
    chat: str
    text: str = ""
    """Plain text with line breaks. The channel keeps it from being read as markup."""
    files: list[File] = []
    mentions: list[str] = []
    """Accounts to @ in a group, where the platform can."""
    buttons: list[Button] = []
    card: str | None = None
    """Names the message, uniquely, when it has buttons, so that they can be taken away later."""
    closes: str | None = None
    """Not a new message: the card of this name loses its buttons and shows `text` instead of its own."""
    link: str | None = None
    """An address of our own, shown after the text as a link that works. It is set as the message is sent."""


class Undelivered(Exception):
    """The platform certainly did not take the message."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        """Seconds, or `None` if trying again cannot help."""


class OverQuota(Undelivered):
    """The company's allowance on this platform is used up, so the message should go another way."""


class Unavailable(Exception):
    """An attachment cannot be had. The message is for its sender."""


class NoAnswer(Exception):
    """The request went out and no verdict came back, so the message may have arrived."""


Receive = Callable[[Incoming], Awaitable[None]]
"""Returns once the message is stored. A channel acknowledges only after that."""


class Host(Protocol):
    """What a channel may tell the bot, from the event loop."""

    def alert(self, text: str) -> None:
        """For the admin."""

    def spend(self, channel: str, pool: str) -> None:
        """Counts one use of a monthly allowance."""

    def exhausted(self, channel: str, pool: str) -> None:
        """The platform says that an allowance is used up."""


@dataclass(frozen=True)
class Finding:
    """One line of `zhaoban doctor`."""

    what: str
    fix: str | None = None
    """`None` if all is well."""


class Channel(Protocol):
    name: str
    hears_only_mentions: bool
    """In a group."""

    @property
    def is_connected(self) -> bool:
        """Whether messages can come in now."""

    async def listen(self, receive: Receive) -> None:
        """Passes messages on, reconnecting as needed, until cancelled."""

    def split(self, message: Outgoing) -> list[Outgoing]:
        """The message as parts that each take one send, in order. Pure."""

    async def send(self, key: str, part: Outgoing) -> str | None:
        """Returns once the platform has said that it took the part, with its id for it if there is one.

        `key` is the same on every try of that part.
        """

    async def download(self, attachment: Attachment) -> tuple[str, bytes]:
        """Its name and its bytes, at most `MAX_ATTACHMENT_BYTES`. Raises `Unavailable`."""
