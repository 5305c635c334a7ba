"""Listeners' tokens, for the admin, and the two routes that such a token reaches."""

from aiohttp import web
from pydantic import Field

from bot.api.common import Body, as_json
from bot.bot import Bot
from bot.channels.base import Incoming
from bot.voice.entry import enter
from bot.voice.hearing import hotwords
from bot.voice.listeners import Listeners
from engine.node_api import bearer
from engine.store import Tx

PREFIX = "/listener/"
MAX_COMMAND_CHARACTERS = 2000


class _Grant(Body):
    contact: str
    group: str | None = None


class _Command(Body):
    id: str = Field(pattern=r"^[\w-]{1,100}$")
    text: str = Field(min_length=1, max_length=MAX_COMMAND_CHARACTERS)


class ListenerApi:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._store = bot.engine.store
        self._listeners = Listeners(bot.people, bot.cluster.roster)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/listeners", self._list),
            web.post("/api/listeners/{node}", self._add),
            web.delete("/api/listeners/{node}", self._remove),
            web.get(PREFIX + "words", self._words),
            web.post(PREFIX + "messages", self._say),
        ]

    async def _list(self, _: web.Request) -> web.Response:
        return as_json({"listeners": await self._store.write(self._listeners.all)})

    async def _add(self, request: web.Request) -> web.Response:
        node, grant = request.match_info["node"], _Grant.model_validate_json(await request.read())
        token = await self._store.write(lambda tx: self._listeners.add(tx, node, grant.contact, grant.group))
        return as_json({"token": token})

    async def _remove(self, request: web.Request) -> web.Response:
        await self._store.write(lambda tx: self._listeners.remove(tx, request.match_info["node"]))
        return as_json({})

    async def _words(self, request: web.Request) -> web.Response:
        listener = await self._store.write(lambda tx: self._listeners.holder_of(tx, bearer(request)))
        wake_words = self._listeners.wake_words(listener.node)
        return as_json(
            {"contact": listener.contact, "wake_words": wake_words, "hotwords": hotwords(self._bot.engine.access)}
        )

    async def _say(self, request: web.Request) -> web.Response:
        said = _Command.model_validate_json(await request.read())

        def accept(tx: Tx) -> None:
            listener = self._listeners.holder_of(tx, bearer(request))
            message = Incoming(
                chat=listener.chat,
                id=f"listener-{said.id}",
                sender=listener.account,
                text=said.text,
                heard=True,
                near=listener.node,
            )
            enter(self._bot.inbox, self._bot.web, message, tx)

        await self._store.write(accept)
        return as_json({})
