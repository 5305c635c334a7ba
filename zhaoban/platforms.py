"""Builds the channels that the settings name. Each is imported only if it is used."""

from dataclasses import dataclass, field

from aiohttp import web

from bot.allowance import Allowances
from bot.channels.base import Channel
from engine.engine import Engine
from engine.files import FileStore
from zhaoban.sections import Settings


@dataclass
class Platforms:
    allowances: Allowances
    channels: list[Channel] = field(default_factory=list)
    routes: list[web.RouteDef] = field(default_factory=list)


def build_platforms(settings: Settings, engine: Engine, files: FileStore) -> Platforms:
    dingtalk, wecom = settings.dingtalk, settings.wecom
    limits = {"messages": dingtalk.monthly_messages, "calls": dingtalk.monthly_calls} if dingtalk else {}
    platforms = Platforms(Allowances(engine, {("dingtalk", pool): limit for pool, limit in limits.items()}))
    if dingtalk:
        from bot.channels.dingtalk.channel import DingTalkChannel

        platforms.channels.append(DingTalkChannel(dingtalk, files.path, platforms.allowances))
    if wecom:
        from bot.channels.wecom.channel import WeComChannel

        channel = WeComChannel(wecom, files.path, platforms.allowances)
        platforms.channels.append(channel)
        platforms.routes += channel.routes()
    return platforms
