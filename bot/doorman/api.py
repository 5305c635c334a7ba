"""The list of admissions, and new pairing codes."""

from aiohttp import web

from bot.api.common import as_json
from bot.api.routing import CALLER, route, routes_of
from bot.doorman.door import Doorman
from engine import journal
from engine.store import Store, Tx


class _DoorApi:
    def __init__(self, store: Store, doorman: Doorman) -> None:
        self._store = store
        self._doorman = doorman

    @route("GET", "/api/admissions")
    async def _list(self, _: web.Request) -> web.Response:
        """The people and groups that admins have admitted."""
        return as_json({"admissions": self._doorman.desk.listing(self._doorman.admissions.committed)})

    @route("DELETE", "/api/admissions/{name}")
    async def _remove(self, request: web.Request) -> web.Response:
        """Removes an admitted group, or a person, also one in zhaoban.toml. That ends their rights and sessions."""
        name = request.match_info["name"]

        def remove(tx: Tx) -> str:
            text = self._doorman.desk.remove(tx, name)
            journal.record(tx, request[CALLER].person, "admission.removed", name)
            return text

        return as_json({"text": await self._store.write(remove)})

    @route("POST", "/api/pairing", who="token")
    async def _pair(self, _: web.Request) -> web.Response:
        """New one-time codes that make their speaker an admin."""
        return as_json({"codes": self._doorman.issue_codes()})


def routes(store: Store, doorman: Doorman) -> list[web.RouteDef]:
    return routes_of(_DoorApi(store, doorman))
