"""A part of the coordinator that has routes or work of its own."""

from aiohttp import web

from bot.api.routing import routes_of
from engine.store import Tx


class Service:
    def routes(self) -> list[web.RouteDef]:
        return routes_of(self)

    async def start(self) -> None:
        """Once the engine and the bot have taken up their stored work, and before any request."""

    async def run(self) -> None:
        """From when the coordinator is ready, until it is cancelled. An error here stops the coordinator."""

    def backlogs(self, tx: Tx) -> dict[str, int]:
        """How much waits in each of its queues."""
        return {}
