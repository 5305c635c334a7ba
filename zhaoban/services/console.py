"""The console."""

from bot.service import Service
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    return []
