"""Signing in: the words in a chat, the link that answers them, and the cookie that it turns into."""

import asyncio
import hmac
import re
from contextlib import suppress
from functools import partial

from aiohttp import web
from pydantic import BaseModel, Field
from yarl import URL

from bot.api.common import Body, as_json
from bot.api.routing import HAS_TOKEN, route
from bot.bot import Bot
from bot.channels.base import Incoming, Outgoing
from bot.console.sessions import LINK_SECONDS, SESSION_SECONDS, Session, Sessions
from bot.inbox import Response
from bot.service import Service
from engine import journal
from engine.database import STORE_ERRORS
from engine.plan import Origin, Refused
from engine.store import Tx
from skills.addresses import channel_of, direct_chat
from skills.workspace import Role

COOKIE = "zhaoban_session"
CSRF_HEADER = "X-CSRF-Token"

_ASKING = re.compile(
    r"\s*(@\S+\s+)?(请|我要|我想|帮我)?(登[录陆]\s*(控制台|链接)?|(打开|进入?)?控制台(登[录陆])?)(一下)?[\s。.!！]*"
)
_TICKET = re.compile(r"\n〔一次性链接 ([0-9a-f]{16})〕")
_LINK = re.compile(r"#login=([0-9a-f]{32})")


class _Entering(Body):
    link: str | None = Field(None, max_length=200, description="The code in a one-time link.")


class Me(BaseModel):
    person: str | None
    role: Role
    csrf: str = Field(description=f"To be sent as {CSRF_HEADER} with every request that changes something.")
    timezone: str


class SignIn(Service):
    def __init__(self, bot: Bot, url: str, token: str) -> None:
        self._bot = bot
        self._store = bot.engine.store
        self._url = url.rstrip("/")
        self._sessions = Sessions(bot.engine.access, token)
        bot.commands.append(self._hear)
        bot.outbox.before_send.append(self._for_platform)

    async def start(self) -> None:
        await self._store.write(self._sessions.load)

    async def run(self) -> None:
        """Forgets what has lapsed, so that someone who is removed and then admitted again must sign in again."""
        while True:
            for session in self._sessions.lapsed():
                with suppress(*STORE_ERRORS):
                    await self._store.write(partial(self._sessions.end, session=session))
            await asyncio.sleep(0.5)

    def _hear(self, message: Incoming, origin: Origin) -> Response | None:
        if pasted := _LINK.search(message.text):
            return partial(self._revoke, self._sessions.find(pasted[1], is_link=True), message.chat)
        if _ASKING.fullmatch(message.text) and not message.attachment:
            return partial(self._send_link, message, origin)
        return None

    def _say(self, tx: Tx, chat: str, text: str) -> None:
        self._bot.outbox.post(tx, Outgoing(chat=chat, text=text))

    def _revoke(self, link: Session | None, chat: str, tx: Tx) -> None:
        if link:
            self._sessions.end(tx, link)
        self._say(tx, chat, "登录链接要在浏览器里打开。发到聊天里的这个已经作废，需要的话请再说“登录”。")

    def _send_link(self, message: Incoming, origin: Origin, tx: Tx) -> None:
        if self._bot.people.workspace.person_of(message.sender) is None:
            self._say(tx, message.chat, "只有通讯录里的人才能登录控制台。需要的话请找管理员。")
            return
        own, ticket = direct_chat(message.sender), self._sessions.issue_link(tx, origin)
        advice = f"{LINK_SECONDS // 60} 分钟内有效，只能用一次，请不要转发。"
        if channel_of(own) != "web" and URL(self._url).host in ("127.0.0.1", "::1", "localhost"):
            advice += "这个地址只能在运行照办的电脑上打开；要在别处用，请管理员设置 [server] url。"
        self._say(tx, own, f"打开下面的链接，登录照办控制台。{advice}\n〔一次性链接 {ticket}〕")
        if message.chat != own:
            self._say(tx, message.chat, f"登录链接已经单独发给{origin.person}了。")

    def with_link(self, message: Outgoing) -> Outgoing:
        """A stored message as its own chat sees it."""
        if not (ticket := _TICKET.search(message.text)):
            return message
        code = self._sessions.code_of(ticket[1])
        found = self._sessions.find(code, is_link=True)
        link = (
            f"{self._url}/console#login={code}" if found and direct_chat(found.account or "") == message.chat else None
        )
        return message.model_copy(
            update={"text": _TICKET.sub("" if link else "\n（链接已失效）", message.text), "link": link}
        )

    def _for_platform(self, message: Outgoing) -> Outgoing:
        """The web channel stores what it is sent, so its link is filled in when the chat is read."""
        return message if channel_of(message.chat) == "web" else self.with_link(message)

    def session_of(self, request: web.Request) -> Session | None:
        return self._sessions.find(request.cookies.get(COOKIE, ""))

    def is_forged(self, request: web.Request, session: Session) -> bool:
        given = request.headers.get(CSRF_HEADER, "").encode(errors="replace")
        is_safe = request.method in ("GET", "HEAD")
        return not is_safe and not hmac.compare_digest(given, self._sessions.csrf(session).encode())

    def _me(self, session: Session | None) -> web.Response:
        workspace, person = self._bot.people.workspace, session.person if session else None
        csrf = self._sessions.csrf(session) if session else ""
        role = workspace.role_of(person) if person else "admin"
        return as_json(Me(person=person, role=role, csrf=csrf, timezone=workspace.timezone))

    @route("POST", "/api/session", who="anyone", body=_Entering, answer=Me)
    async def _enter(self, request: web.Request) -> web.Response:
        """Starts a session from a one-time link, or from the admin token."""
        # Another site's form cannot send this type, so it cannot sign a visitor in as someone else.
        if request.content_type != "application/json":
            raise Refused("Content-Type 要是 application/json。")
        code = _Entering.model_validate_json(await request.read()).link
        if code is None and not request[HAS_TOKEN]:
            raise Refused("令牌不对。", "unauthorized")
        link, earlier = self._sessions.find(code or "", is_link=True), self.session_of(request)

        def enter(tx: Tx) -> tuple[str, Session]:
            if code is not None and not (link and self._sessions.end(tx, link)):
                raise Refused("这个链接已经用过或者过期了。请再对照办说一次「登录」。", "unauthorized")
            if earlier:
                self._sessions.end(tx, earlier)
            origin = link.origin if link else Origin()
            journal.record(tx, origin.person, "session.started", "控制台")
            return self._sessions.start(tx, origin)

        secret, session = await self._store.write(enter)
        is_tls = self._url.startswith("https:") or request.headers.get("X-Forwarded-Proto") == "https"
        response = self._me(session)
        response.set_cookie(COOKIE, secret, max_age=SESSION_SECONDS, httponly=True, samesite="Strict", secure=is_tls)
        return response

    @route("GET", "/api/session", who="person", answer=Me)
    async def _who(self, request: web.Request) -> web.Response:
        """Who has signed in."""
        return self._me(self.session_of(request))

    @route("DELETE", "/api/session", who="person")
    async def _leave(self, request: web.Request) -> web.Response:
        """Signs out."""

        def leave(session: Session, tx: Tx) -> None:
            self._sessions.end(tx, session)
            journal.record(tx, session.person, "session.ended", "控制台")

        if session := self.session_of(request):
            await self._store.write(partial(leave, session))
        response = as_json({})
        response.del_cookie(COOKIE)
        return response
