"""Checks the credentials and each permission. It posts nothing, and opens no socket to take a bot's messages."""

import secrets
from collections.abc import Awaitable

from bot.channels.base import Finding, NoAnswer, Outgoing, Undelivered
from bot.channels.dingtalk import cards, refusals
from bot.channels.dingtalk.rest import BASE_SCOPE, CARD_SCOPE, SEND_SCOPE, connected
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.stream import TOPICS

_EMPTY_ZIP = b"PK\x05\x06" + bytes(18)


async def check(settings: DingTalkSettings) -> list[Finding]:
    """A permission is there if DingTalk gets as far as missing a file or a card that does not exist."""
    nothing = f"zhaoban-doctor-{secrets.token_hex(8)}"
    closing = cards.closing(Outgoing(chat="", text="自检", closes=nothing))
    async with connected(settings) as rest:
        credentials = await _finding("钉钉应用凭证", rest.token())
        if credentials.fix:
            return [credentials]
        return [
            credentials,
            await _finding("钉钉 Stream 接入", rest.stream_address(TOPICS)),
            await _finding(f"钉钉权限 {BASE_SCOPE}（上传文件）", rest.upload("file", "zhaoban.zip", _EMPTY_ZIP)),
            await _finding(f"钉钉权限 {SEND_SCOPE}（收发消息和文件）", rest.download(nothing), refusals.NO_SUCH_FILE),
            await _finding(f"钉钉权限 {CARD_SCOPE}（带按钮的卡片）", rest.update_card(closing), refusals.NO_SUCH_CARD),
        ]


async def _finding(what: str, call: Awaitable[object], hoped_for: str | None = None) -> Finding:
    try:
        await call
    except (Undelivered, NoAnswer) as error:
        if not (isinstance(error, refusals.Refused) and error.code == hoped_for):
            return Finding(what, str(error))
    return Finding(what)
