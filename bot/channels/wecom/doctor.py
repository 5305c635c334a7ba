"""What `zhaoban doctor` checks of WeCom. It sends no message to anyone."""

from collections.abc import Awaitable

import aiohttp

from bot.channels.base import Finding, NoAnswer, Undelivered
from bot.channels.wecom import crypto
from bot.channels.wecom.connection import connect, subscribe
from bot.channels.wecom.rest import App, webhook_url
from bot.channels.wecom.settings import AppSettings, WeComSettings
from skills.settings import MissingVariable, Secret


async def check(settings: WeComSettings, *, bot_running: bool = False) -> list[Finding]:
    """Trying the bot's credentials would kick a running bot, so with `bot_running` only the way there is tried."""
    bot = "企业微信机器人的网络（照办正在运行，没有试凭证）" if bot_running else "企业微信机器人的连接和凭证"
    async with aiohttp.ClientSession() as session:
        findings = [await _finding(bot, _bot(settings, session, bot_running))]
        if app := settings.app:
            # Any call shows whether this address is trusted, and this one changes nothing.
            findings.append(await _finding("企业微信应用的凭证和可信 IP", App(app, session).plain_userid("zhaoban")))
            findings.append(await _finding("企业微信应用回调密钥的格式", _callback_keys(app)))
    for name, address in settings.webhooks.items():
        findings.append(await _finding(f"企业微信群“{name}”推送地址的格式", _webhook(address)))
    return findings


async def _finding(what: str, trial: Awaitable[object]) -> Finding:
    try:
        await trial
    except (Undelivered, NoAnswer, MissingVariable) as error:
        return Finding(what, str(error))
    return Finding(what)


async def _bot(settings: WeComSettings, session: aiohttp.ClientSession, bot_running: bool) -> None:
    settings.secret.reveal()
    async with connect(session, settings.url, lambda req_id, body: None) as connection:
        if not bot_running:
            await subscribe(connection, settings)


async def _callback_keys(app: AppSettings) -> None:
    app.token.reveal()
    try:
        crypto.read_key(app.aes_key.reveal())
    except ValueError:
        raise Undelivered("[wecom.app] 的 aes_key 应是 43 位的 EncodingAESKey，请重新复制。") from None


async def _webhook(address: Secret) -> None:
    webhook_url(address)
