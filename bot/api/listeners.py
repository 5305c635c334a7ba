"""Listeners' tokens, for the admin, and the two routes that such a token reaches."""

from aiohttp import web
from pydantic import Field

from bot.api.common import Body, Invitation, as_json
from bot.api.routing import route
from bot.bot import Bot
from bot.channels.base import Incoming
from bot.voice.entry import enter
from bot.voice.hearing import hotwords
from bot.voice.listeners import Listener, Listeners
from engine import journal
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

    @route("GET", "/api/listeners", who="token", answer=dict[str, list[Listener]])
    async def _list(self, _: web.Request) -> web.Response:
        """Each listener's node, and as whom and where it speaks."""
        return as_json({"listeners": await self._store.write(self._listeners.all)})

    @route("POST", "/api/listeners/{node}", who="token", body=_Grant, answer=Invitation)
    async def _add(self, request: web.Request) -> web.Response:
        """A new listener token, which revokes the node's old one."""
        node, grant = request.match_info["node"], _Grant.model_validate_json(await request.read())

        def add(tx: Tx) -> str:
            token = self._listeners.add(tx, node, grant.contact, grant.group)
            journal.record(tx, None, "listener.invited", node, grant.contact)
            return token

        return as_json({"token": await self._store.write(add)})

    @route("DELETE", "/api/listeners/{node}", who="token")
    async def _remove(self, request: web.Request) -> web.Response:
        """Revokes a node's listener token."""
        node = request.match_info["node"]

        def remove(tx: Tx) -> None:
            self._listeners.remove(tx, node)
            journal.record(tx, None, "listener.removed", node)

        await self._store.write(remove)
        return as_json({})

    @route("GET", PREFIX + "words", who="anyone")
    async def _words(self, request: web.Request) -> web.Response:
        """For the bearer of a listener token: its `contact`, `wake_words` and `hotwords`."""
        listener = await self._store.write(lambda tx: self._listeners.holder_of(tx, bearer(request)))
        wake_words = self._listeners.wake_words(listener.node)
        return as_json(
            {"contact": listener.contact, "wake_words": wake_words, "hotwords": hotwords(self._bot.engine.access)}
        )

    @route("POST", PREFIX + "messages", who="anyone", body=_Command)
    async def _say(self, request: web.Request) -> web.Response:
        """For the bearer of a listener token: says what it heard. A repeated `id` is ignored."""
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
