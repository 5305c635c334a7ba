"""The routes, and what stands in front of each: injected faults, allowances and rate limits."""

import asyncio
import time
from collections import defaultdict, deque

from aiohttp import web

from tests.emulators.dingtalk.state import MEGABYTE, Answer, api_error, oapi_error

_COUNTED = ("group", "direct", "upload", "download", "card", "update")
_CONTACTS = ("departments", "users")
_OLD_STYLE = ("webhook", "upload", *_CONTACTS)


def application(state, gateway, rest, contacts):
    recent, switches = defaultdict(deque), state.switches

    def denial(name, code, errcode):
        if name in _OLD_STYLE:
            return oapi_error(errcode)
        return api_error(f"Forbidden.AccessDenied.{code}", status=switches.throttle_status)

    def is_within(name, most, seconds):
        now, times = time.monotonic(), recent[name]
        while times and times[0] <= now - seconds:
            times.popleft()
        if most is not None and len(times) >= most:
            return False
        times.append(now)
        return True

    def limit(name):
        pool = switches.webhook_pool if name == "webhook" else "calls" if name in _COUNTED else None
        if pool in switches.used_up:
            raise denial(name, "ApiCountLimitForOrg", 90020) if pool == "calls" else oapi_error(20001)
        if state.throttled and (pool or name in _CONTACTS):
            state.throttled -= 1
            raise denial(name, "QpsLimitForAppkeyAndApi", 90018)
        if name == "webhook" and not is_within(name, switches.webhook_per_minute, 60):
            raise oapi_error(410100, "send too fast")
        if name in _COUNTED + _CONTACTS and not is_within(name, switches.calls_per_second, 1):
            raise denial(name, "QpsLimitForAppkeyAndApi", 90018)

    def endpoint(name, handler):
        async def handle(request):
            state.calls[name] += 1
            fault = state.faults[name].popleft() if state.faults[name] else None
            try:
                if fault and fault.kind == "answer":
                    raise Answer(fault.status, fault.body)
                limit(name)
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
        ("download", "POST", "/v1.0/robot/messageFiles/download", rest.download),
        ("fetch", "GET", "/files/{code}.file", rest.fetch),
        ("departments", "POST", "/topapi/v2/department/listsub", contacts.departments),
        ("users", "POST", "/topapi/v2/user/list", contacts.users),
        ("card", "POST", "/v1.0/card/instances/createAndDeliver", rest.create_card),
        ("update", "PUT", "/v1.0/card/instances", rest.update_card),
    ]:
        app.router.add_route(method, path, endpoint(name, handler))
    return app
