"""WeCom on loopback, written from the platform's published protocol. It shares no code with the channel."""

from tests.emulators.wecom.chats import Message
from tests.emulators.wecom.facade import WeComEmulator

__all__ = ["Message", "WeComEmulator"]
