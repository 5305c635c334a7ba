"""Stream mode: tickets, sockets, frames and their acknowledgements."""

import asyncio
import json
import random
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.emulators.dingtalk.state import Answer, api_error

MESSAGES = "/v1.0/im/bot/messages/get"
CLICKS = "/v1.0/card/instances/callback"
_TICKET_SECONDS = 90
_FAREWELL_SECONDS = 10


@dataclass
class Link:
    socket: web.WebSocketResponse
    transport: asyncio.Transport
    topics: set[str]
    serving: bool = True
    silent: bool = False
    awaited: dict = field(default_factory=dict)


class Gateway:
    def __init__(self, state):
        self.state = state
        self.tickets = {}
        self.links = []
        self.crossing = []

    def serving(self):
        return [link for link in self.links if link.serving]

    async def open(self, request):
        state = self.state
        body = await state.body_of(request)
        state.require_strings(body, ["clientId", "clientSecret"])
        if (body["clientId"], body["clientSecret"]) != (state.client_id, state.client_secret):
            raise api_error("authFailed", "鉴权失败", 401)
        subscriptions = body.get("subscriptions")
        state.require(isinstance(subscriptions, list) and subscriptions, "InvalidParameter", "subscriptions")
        for subscription in subscriptions:
            state.require_strings(subscription, ["type", "topic"])
        topics = {entry["topic"] for entry in subscriptions if entry["type"] == "CALLBACK"}
        ticket = state.new_secret()
        self.tickets[ticket] = topics, time.monotonic() + _TICKET_SECONDS
        return {"endpoint": state.url.replace("http", "ws", 1) + "/connect", "ticket": ticket}

    async def connect(self, request):
        topics, expires = self.tickets.pop(request.query.get("ticket"), (None, 0))
        if time.monotonic() > expires:
            self.state.violations.append("a ticket was unknown, used or expired")
            raise Answer(401, "invalid ticket")
        most = self.state.switches.most_sockets
        if most is not None and len(self.links) >= most:
            raise Answer(429, "too many connections")
        socket = web.WebSocketResponse(autoping=False, autoclose=False)
        await socket.prepare(request)
        link = Link(socket, request.transport, topics)
        self.links.append(link)
        pinging = asyncio.create_task(self._keep_pinging(link))
        try:
            async for received in socket:
                if received.type is WSMsgType.PING and not link.silent:
                    await socket.pong(received.data)
                elif received.type is WSMsgType.TEXT:
                    self._acknowledged(link, received.data)
            link.serving = False
            if self.crossing:
                await socket.send_json(_frame("CALLBACK", MESSAGES, self.crossing.pop(), messageId=uuid.uuid4().hex))
            if link.silent:
                await asyncio.sleep(_FAREWELL_SECONDS)
        finally:
            pinging.cancel()
            self.links.remove(link)
            for waiter in link.awaited.values():
                if not waiter.done():
                    waiter.set_exception(ConnectionError("the socket closed before the ACK"))
        return socket

    async def _keep_pinging(self, link):
        while (seconds := self.state.switches.ping_seconds) and not link.silent:
            await asyncio.sleep(seconds)
            opaque = {"opaque": uuid.uuid4().hex}
            with suppress(ConnectionError):
                if (await self._ask(link, "SYSTEM", "ping", opaque))["data"] != opaque:
                    self.state.violations.append("a ping was not echoed")

    def _acknowledged(self, link, text):
        try:
            ack = json.loads(text)
            ack["data"] = json.loads(ack["data"])
            well_formed = (
                ack["code"] in (200, 404, 500)
                and (ack["message"] == "OK" or ack["code"] != 200)
                and ack["headers"]["contentType"] == "application/json"
            )
            waiter = link.awaited.pop(ack["headers"]["messageId"])
        except (KeyError, TypeError, ValueError):
            self.state.violations.append(f"not an ACK for an open frame of this socket: {text}")
            return
        if not well_formed:
            self.state.violations.append(f"malformed ACK: {text}")
        if not waiter.done():
            waiter.set_result(ack)

    async def push(self, kind, topic, data, seconds, *, subscribed_only=True):
        """Sends a frame down one socket, picked at random, and returns its ACK."""
        links = [link for link in self.serving() if not subscribed_only or topic in link.topics]
        if not links:
            raise ConnectionError(f"no socket takes {topic}, so the message is lost")
        async with asyncio.timeout(seconds):
            return await self._ask(random.choice(links), kind, topic, data)

    async def _ask(self, link, kind, topic, data):
        message_id = uuid.uuid4().hex
        waiter = link.awaited[message_id] = asyncio.get_running_loop().create_future()
        await link.socket.send_json(_frame(kind, topic, data, messageId=message_id))
        return await waiter

    async def send_raw(self, text):
        await random.choice(self.serving()).socket.send_str(text)

    async def disconnect(self):
        for link in self.serving():
            link.serving = False
            await link.socket.send_json(_frame("SYSTEM", "disconnect", {"reason": "connection is expired"}))
            asyncio.get_running_loop().call_later(_FAREWELL_SECONDS, link.transport.close)

    async def drop(self):
        for link in self.links:
            link.serving = False
            link.transport.abort()

    async def go_deaf(self):
        for link in self.links:
            link.serving = False

    async def go_silent(self):
        for link in self.links:
            link.serving, link.silent = False, True


def _frame(kind, topic, data, **headers):
    headers |= {"topic": topic, "contentType": "application/json", "time": str(int(time.time() * 1000))}
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return {"specVersion": "1.0", "type": kind, "headers": headers, "data": text}
