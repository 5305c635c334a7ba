"""The console."""

from bot.console.audit import Audit
from bot.console.overview import Overview
from bot.console.signin import SignIn
from bot.console.teaching import Teaching
from bot.service import Service
from zhaoban.environment import admin_token
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    bot = site.bot
    return [SignIn(bot, site.url, admin_token(site.folder)), Overview(bot), Audit(bot.engine), Teaching(bot)]
