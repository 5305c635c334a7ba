"""While the original of a restored workspace is running, the copy does nothing by itself."""

import asyncio
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from bot.bot import Bot
from bot.rules.service import Rules
from bot.schedules.service import Schedules
from engine.plan import Refused
from skills.proxy import proxy_for
from zhaoban.environment import original_file, unseen_file

PROBE_SECONDS = 2


async def running_original(workspace: Path, public_url: str | None) -> str | None:
    """Where it answers, or may be at work unseen. Ask before listening, since the copy may have the same address."""
    if unseen_file(workspace).is_file():
        return unseen_file(workspace).read_text("utf-8", "replace") or "别的机器"
    if not original_file(workspace).is_file():
        return None
    addresses = filter(None, {original_file(workspace).read_text("utf-8").strip(), public_url})
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=PROBE_SECONDS)) as session:
        answered = await asyncio.gather(*(_answering(session, address) for address in addresses))
    return next(filter(None, answered), None)


async def _answering(session: aiohttp.ClientSession, address: str) -> str | None:
    with suppress(aiohttp.ClientError, OSError, ValueError):
        url = URL(address.rstrip("/") + "/healthz")
        async with session.get(url, proxy=proxy_for(url), allow_redirects=False) as response:
            match await response.json():
                case {"ready": _}:
                    return address
    return None


def standing_back(workspace: Path, address: str) -> str:
    meanwhile = "所以这一台只用来查看和演练：不连钉钉和企业微信，定时任务和规则也不办。"
    if unseen_file(workspace).is_file():
        return (
            f"这里看不到原来的那一台（{address}）是不是还开着，{meanwhile}"
            f"要正式接手，请确认那一台已经停了，再删掉 {unseen_file(workspace)} 并重启这一台。"
        )
    return (
        f"原来的那一台还开着（{address}），{meanwhile}"
        f"要正式接手，请停掉那一台，再重启这一台。那一台和这份备份无关的话，请删掉 {original_file(workspace)} 再重启。"
    )


async def listen_aside(bot: Bot) -> None:
    services = (each for each in bot.services if not isinstance(each, Schedules | Rules))
    await asyncio.gather(bot.web.listen(bot.inbox.receive), *(service.run() for service in services))


@web.middleware
async def refuse_events(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method == "POST" and request.path.startswith("/api/events/"):
        raise Refused("这一台是从备份恢复的，还没有正式接手，不收事件。请发给原来的那一台。", "unavailable")
    return await handler(request)
