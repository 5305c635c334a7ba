"""The small interface that each platform implements. `skills.addresses` says how accounts and chats are written."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from pydantic import BaseModel

from skills.values import File


class Incoming(BaseModel, frozen=True):
    chat: str
    id: str
    """The same when the platform delivers the message again."""
    sender: str
    sender_name: str = ""
    text: str = ""
    click: str | None = None
    """The value of a clicked button."""
    problem: str | None = None
    """Why the content cannot be used (a picture, an over-quota stub), as a sentence for the sender."""
    raw: dict[str, Any] = {}
    """The platform's own payload, without secrets."""


class Button(BaseModel, frozen=True):
    label: str
    value: str
    """ASCII, at most 64 characters."""


class Outgoing(BaseModel, frozen=True):
    chat: str
    text: str = ""
    """Plain text with line breaks. The channel keeps it from being read as markup."""
    files: list[File] = []
    buttons: list[Button] = []
    card: str | None = None
    """Names the message, uniquely, when it has buttons, so that they can be taken away later."""
    closes: str | None = None
    """Not a new message: the card of this name loses its buttons and shows `text` instead of its own."""


class Undelivered(Exception):
    """The platform certainly did not take the message."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        """Seconds, or `None` if trying again cannot help."""


class NoAnswer(Exception):
    """The request went out and no verdict came back, so the message may have arrived."""


Receive = Callable[[Incoming], Awaitable[None]]
"""Returns once the message is stored. A channel acknowledges only after that."""


class Channel(Protocol):
    name: str

    async def listen(self, receive: Receive) -> None:
        """Passes messages on, reconnecting as needed, until cancelled."""

    def split(self, message: Outgoing) -> list[Outgoing]:
        """The message as parts that each take one send, in order. Pure."""

    async def send(self, key: str, part: Outgoing) -> None:
        """Returns once the platform has said that it took the part. `key` is the same on every try of that part."""
