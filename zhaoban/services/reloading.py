"""Keeps the coordinator's skills and workflows as the workspace has them."""

from bot.service import Service
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    return []
