"""The routes, and what stands in front of each: injected faults and the rate limit."""

import asyncio
import time
from collections import defaultdict, deque

from aiohttp import web

from tests.emulators.dingtalk.state import MEGABYTE, Answer, api_error, oapi_error

_RATE_LIMITED = ("group", "direct", "upload", "card", "update")


def application(state, gateway, rest):
    recent = defaultdict(deque)

    def limit_rate(name):
        now, times = time.monotonic(), recent[name]
        while times and times[0] <= now - 1:
            times.popleft()
        if len(times) >= state.switches.calls_per_second:
            code = "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi"
            raise oapi_error(90018) if name == "upload" else api_error(code, status=403)
        times.append(now)

    def endpoint(name, handler):
        async def handle(request):
            state.calls[name] += 1
            fault = state.faults[name].popleft() if state.faults[name] else None
            try:
                if fault and fault.kind == "answer":
                    raise Answer(fault.status, fault.body)
                if name in _RATE_LIMITED:
                    limit_rate(name)
                result = await handler(request)
            except Answer as answer:
                return answer.response
            if fault and fault.kind == "stall":
                await asyncio.Event().wait()
            if fault and fault.kind == "lose":
                request.transport.abort()
            return web.json_response(result) if isinstance(result, dict) else result

        return handle

    app = web.Application(client_max_size=64 * MEGABYTE)
    for name, method, path, handler in [
        ("open", "POST", "/v1.0/gateway/connections/open", gateway.open),
        ("connect", "GET", "/connect", gateway.connect),
        ("token", "POST", "/v1.0/oauth2/accessToken", rest.token),
        ("webhook", "POST", "/robot/sendBySession", rest.webhook),
        ("group", "POST", "/v1.0/robot/groupMessages/send", rest.group),
        ("direct", "POST", "/v1.0/robot/oToMessages/batchSend", rest.direct),
        ("upload", "POST", "/media/upload", rest.upload),
        ("card", "POST", "/v1.0/card/instances/createAndDeliver", rest.create_card),
        ("update", "PUT", "/v1.0/card/instances", rest.update_card),
    ]:
        app.router.add_route(method, path, endpoint(name, handler))
    return app
