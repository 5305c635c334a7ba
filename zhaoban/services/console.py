"""The console."""

from bot.console.signin import SignIn
from bot.service import Service
from zhaoban.environment import admin_token
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    return [SignIn(site.bot, site.url, admin_token(site.folder))]
