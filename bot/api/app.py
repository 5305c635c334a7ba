"""The application: one token check, and one form for every error."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from bot.api import listeners, microphone
from bot.api.chats import ChatApi
from bot.api.common import as_json
from bot.api.nodes import NodeAdminApi
from bot.api.routing import CALLER, operation_of
from bot.api.runs import RunApi
from bot.bot import Bot
from engine import node_api
from engine.database import Deposed
from engine.plan import Origin, Refused

MAX_BODY_BYTES = 4_000_000

_PAGE = Path(__file__).parent.with_name("page")
_SELF_GUARDED = (node_api.PREFIX, listeners.PREFIX, microphone.PATH, "/callbacks/")
_STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "gone": 410,
    "too_large": 413,
    "overloaded": 429,
    "unavailable": 503,
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

log = structlog.get_logger()


def _error(status: int, code: str, message: str) -> web.Response:
    return as_json({"error": message, "code": code}, status)


def make_app(bot: Bot, token: str, is_ready: Callable[[], bool]) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        return web.json_response({"ready": is_ready()}, status=200 if is_ready() else 503)

    async def page(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE / request.match_info.get("name", "index.html"), headers=_PAGE_HEADERS)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # The routes of nodes, listeners and the microphone check their own credentials.
        is_open = request.match_info.handler in (health, page) or request.path.startswith(_SELF_GUARDED)
        operation = operation_of(request.match_info.handler)
        if node_api.has_token(request, token):
            request[CALLER] = Origin()
        elif not is_open and not (operation and operation.who == "anyone"):
            return _error(401, "unauthorized", "需要管理员令牌：Authorization: Bearer 令牌")
        try:
            return await handler(request)
        except Refused as refusal:
            return _error(_STATUS.get(refusal.code, 400), refusal.code, str(refusal))
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            return _error(400, "invalid_request", f"{'.'.join(map(str, problem['loc'])) or '请求'}：{problem['msg']}")
        except web.HTTPError as error:
            return _error(error.status, "http", error.text or error.reason)
        except (sa.exc.DBAPIError, Deposed):
            return _error(503, "unavailable", "数据库现在写不进去，请稍后再试。")
        except Exception:
            log.exception("request_failed", path=request.path)
            return _error(500, "internal", "内部出错了，详情在日志里。")

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [web.get("/healthz", health), web.get("/", page), web.get(r"/page/{name:\w+\.(?:css|js|svg)}", page)]
    )
    app.add_routes([*RunApi(bot).routes(), *ChatApi(bot).routes(), *NodeAdminApi(bot).routes()])
    app.add_routes([*microphone.MicrophoneApi(bot, token).routes(), *listeners.ListenerApi(bot).routes()])
    app.add_routes(node_api.NodeApi(bot.engine.store, bot.cluster, bot.files, token).routes())
    app.add_routes([route for service in bot.services for route in service.routes()])
    return app
