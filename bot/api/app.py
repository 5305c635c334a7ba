"""The application: one guard, and one form for every error."""

from collections.abc import Callable

import sqlalchemy as sa
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from bot.api import pages
from bot.api.catalog import CatalogApi
from bot.api.chats import ChatApi
from bot.api.common import as_json
from bot.api.files import FileApi
from bot.api.listeners import ListenerApi
from bot.api.microphone import MicrophoneApi
from bot.api.nodes import NodeAdminApi
from bot.api.openapi import DescriptionApi
from bot.api.routing import CALLER, HAS_TOKEN, Who, operation_of, routes_of
from bot.api.runs import RunApi
from bot.bot import Bot
from bot.console.signin import SignIn
from engine import node_api
from engine.database import Deposed
from engine.plan import Origin, Refused
from skills.faults import worded

MAX_BODY_BYTES = 4_000_000

_SELF_GUARDED = (node_api.PREFIX, "/callbacks/")
_JSON_FIXES = {"json_invalid": "不是有效的 JSON（{error}）", "model_type": "要写成对象", "dict_type": "要写成对象"}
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

log = structlog.get_logger()


def _error(status: int, code: str, message: str) -> web.Response:
    return as_json({"error": message, "code": code}, status)


def _signed_in(bot: Bot, request: web.Request, who: Who) -> Origin:
    sign_in = bot.service(SignIn)
    session = sign_in.session_of(request)
    if session is None:
        raise Refused("需要登录，或者管理员令牌：Authorization: Bearer 令牌", "unauthorized")
    if sign_in.is_forged(request, session):
        raise Refused("这个请求不是从控制台发出的，或者页面已经过期。请刷新后再试。", "forbidden")
    if who == "token" and request.match_info.http_exception is None:
        raise Refused("这个接口只接受管理员令牌。", "forbidden")
    if who == "admin" and not bot.engine.access.is_admin(session.person):
        raise Refused("只有管理员可以这样做。", "forbidden")
    return session.origin


async def _protect(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    response.headers.setdefault("Cache-Control", "no-store")


def make_app(bot: Bot, token: str, is_ready: Callable[[], bool]) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        return web.json_response({"ready": is_ready()}, status=200 if is_ready() else 503)

    def admit(request: web.Request) -> None:
        request[HAS_TOKEN] = node_api.has_token(request, token)
        operation = operation_of(request.match_info.handler)
        who = operation.who if operation else "token"
        # The routes of nodes and the platforms' callbacks check their own credentials.
        is_open = request.match_info.handler in (health, pages.page) or request.path.startswith(_SELF_GUARDED)
        if request[HAS_TOKEN]:
            request[CALLER] = Origin()
        elif not is_open and who != "anyone":
            request[CALLER] = _signed_in(bot, request, who)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            admit(request)
            return await handler(request)
        except Refused as refusal:
            return _error(_STATUS.get(refusal.code, 400), refusal.code, str(refusal))
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            where = ".".join(map(str, problem["loc"])) or "请求"
            return _error(400, "invalid_request", f"{where}：{worded(problem, **_JSON_FIXES)}")
        except web.HTTPError as error:
            return _error(error.status, "http", error.text or error.reason)
        except (sa.exc.DBAPIError, Deposed):
            return _error(503, "unavailable", "数据库现在写不进去，请稍后再试。")
        except Exception:
            log.exception("request_failed", path=request.path)
            return _error(500, "internal", "内部出错了，详情在日志里。")

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.on_response_prepare.append(_protect)
    app.add_routes([web.get("/healthz", health), *pages.routes()])
    app.add_routes(routes_of(RunApi(bot), ChatApi(bot), FileApi(bot), NodeAdminApi(bot), CatalogApi(bot)))
    app.add_routes(routes_of(MicrophoneApi(bot, token), ListenerApi(bot), DescriptionApi()))
    app.add_routes(node_api.NodeApi(bot.engine.store, bot.cluster, bot.files, token).routes())
    app.add_routes([route for service in bot.services for route in service.routes()])
    return app
