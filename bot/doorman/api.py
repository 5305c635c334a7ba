"""The list of admissions, and new pairing codes, for whoever holds the admin token."""

from aiohttp import web

from bot.api.common import as_json
from bot.doorman.door import Doorman
from engine.store import Store


def routes(store: Store, doorman: Doorman) -> list[web.RouteDef]:
    async def listing(_: web.Request) -> web.Response:
        return as_json({"admissions": doorman.desk.listing(doorman.admissions.committed)})

    async def remove(request: web.Request) -> web.Response:
        return as_json({"text": await store.write(lambda tx: doorman.desk.remove(tx, request.match_info["name"]))})

    async def pair(_: web.Request) -> web.Response:
        return as_json({"codes": doorman.issue_codes()})

    return [
        web.get("/api/admissions", listing),
        web.delete("/api/admissions/{name}", remove),
        web.post("/api/pairing", pair),
    ]
