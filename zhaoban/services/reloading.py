"""Keeps the coordinator's skills and workflows as the workspace has them."""

import asyncio

from bot.service import Service
from zhaoban.catalog import load_catalog
from zhaoban.services.site import Site


class Reloading(Service):
    def __init__(self, site: Site) -> None:
        self._site = site

    async def reload(self) -> None:
        """Returns once the workflows on disk are in force."""
        fresh, catalog = await asyncio.to_thread(load_catalog, self._site.folder), self._site.bot.engine.catalog
        await self._site.bot.engine.store.write(lambda _: catalog.replace(fresh))
        await self._site.bot.engine.store.write(lambda _: self._site.bot.cluster.roster.refresh())


def build(site: Site) -> list[Service]:
    return [Reloading(site)]
