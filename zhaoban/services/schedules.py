"""Schedules, and the watch over what runs by itself."""

from bot.schedules.service import Schedules
from bot.service import Service
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    return [Schedules(site.bot, site.folder / "schedules")]
