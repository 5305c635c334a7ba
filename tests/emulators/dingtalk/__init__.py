"""DingTalk on loopback, written from the platform's published protocol. It shares no code with the channel."""

from tests.emulators.dingtalk.chats import Message
from tests.emulators.dingtalk.facade import DingTalkEmulator
from tests.emulators.dingtalk.state import PUBLIC_TEMPLATE

__all__ = ["PUBLIC_TEMPLATE", "DingTalkEmulator", "Message"]
