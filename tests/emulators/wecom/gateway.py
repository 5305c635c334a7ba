"""The AI bot's WebSocket: subscribing, acknowledging, and passing on what people do."""

import asyncio
import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from tests.emulators.wecom.state import Refusal


@dataclass(eq=False)
class Connection:
    socket: web.WebSocketResponse
    transport: asyncio.Transport
    subscribed: bool = False
    silent: bool = False


class Gateway:
    def __init__(self, state, commands):
        self._state, self._commands = state, commands
        self.connections = []
        self._missed = []

    def serving(self):
        return next((each for each in list(self.connections) if each.subscribed and not each.silent), None)

    async def connect(self, request):
        socket = web.WebSocketResponse(autoping=False, autoclose=False, timeout=0.05, compress=False)
        await socket.prepare(request)
        connection = Connection(socket, request.transport)
        self.connections.append(connection)
        try:
            with suppress(TimeoutError, ConnectionError):
                while (frame := await socket.receive(self._state.switches.idle_seconds)).type == WSMsgType.TEXT:
                    if not connection.silent:
                        await self._answer(connection, json.loads(frame.data))
        finally:
            self.connections.remove(connection)
        if connection.silent:
            await asyncio.Event().wait()
        return socket

    async def _answer(self, connection, frame):
        state, name, req_id = self._state, frame.get("cmd"), frame.get("headers", {}).get("req_id")
        ack, fault = {"headers": {"req_id": req_id}, "errcode": 0, "errmsg": "ok"}, None
        try:
            state.require(req_id and isinstance(req_id, str), 846605, "a frame needs a req_id")
            state.require(("body" in frame) == (name != "ping"), 40058, "every frame but a ping has a body")
            fault = state.next_fault(name)
            if name == "aibot_subscribe":
                await self._subscribe(connection, frame["body"])
            elif not connection.subscribed:
                raise Refusal(846609)
            else:
                state.require(name in self._commands.by_name, 40058, f"no command {name}")
                if body := self._commands.by_name[name](connection, req_id, frame.get("body")):
                    ack["body"] = body
        except Refusal as refusal:
            ack |= {"errcode": refusal.code, "errmsg": "refused"}
        if fault == "lose":
            connection.transport.abort()
        elif fault != "stall":
            await connection.socket.send_json(ack)
        while self._missed and self.serving():
            await self.push(*self._missed.pop(0))

    async def _subscribe(self, connection, body):
        self._state.spend("subscribes", 45009, self._state.switches.subscribes_per_minute)
        if body != {"bot_id": self._state.bot_id, "secret": self._state.secret}:
            raise Refusal(853000)
        await self.kick()
        connection.subscribed = True

    async def push(self, name, body, callback):
        state, connection = self._state, self.serving()
        if not connection:
            if state.switches.replay_offline and callback.kind == "message":
                self._missed.append((name, body, callback))
            return
        if callback.kind == "message" and state.switches.limit_in_progress and self._in_progress(callback.userid) >= 3:
            return
        req_id, callback.connection = secrets.token_urlsafe(12), connection
        state.callbacks[req_id] = callback
        await connection.socket.send_json({"cmd": name, "headers": {"req_id": req_id}, "body": body})

    def _in_progress(self, userid):
        since = time.monotonic() - self._state.switches.stream_seconds
        callbacks = self._state.callbacks.values()
        return sum((c.kind, c.userid, c.answered) == ("message", userid, False) and c.at > since for c in callbacks)

    async def kick(self):
        if old := self.serving():
            old.subscribed = False
            body = {"msgid": secrets.token_hex(8), "aibotid": self._state.bot_id, "create_time": int(time.time())}
            body |= {"msgtype": "event", "event": {"eventtype": "disconnected_event"}}
            frame = {"cmd": "aibot_event_callback", "headers": {"req_id": secrets.token_hex(8)}, "body": body}
            with suppress(ConnectionError):
                await old.socket.send_json(frame)
                await old.socket.close()

    async def drop(self, cleanly=False):
        for connection in list(self.connections):
            connection.subscribed = False
            if cleanly:
                await connection.socket.close()
            else:
                connection.transport.abort()
