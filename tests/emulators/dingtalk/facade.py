"""The emulator for synchronous tests: it runs in a thread, and each method blocks.

Endpoints are named open, connect, token, webhook, group, direct, upload, download, fetch, card, update,
departments and users.
"""

import asyncio
import json
import threading
import time
import uuid
from urllib.parse import parse_qs, urlsplit

from aiohttp import web

from tests.emulators.dingtalk import quotes
from tests.emulators.dingtalk.contacts import Contacts
from tests.emulators.dingtalk.gateway import CLICKS, MESSAGES, Gateway
from tests.emulators.dingtalk.rest import Rest
from tests.emulators.dingtalk.server import application
from tests.emulators.dingtalk.state import BOT, PUBLIC_TEMPLATE, Fault, State

_ACK_SECONDS = 20
_CLICK_SECONDS = 2
_CORP = "dingcorp"


class DingTalkEmulator:
    """Leaving the `with` block fails if the client broke the protocol at any point."""

    def __init__(self):
        self._state = state = State()
        self._gateway, self._rest, self._contacts = Gateway(state), Rest(state), Contacts(state)
        self.client_id, self.client_secret = state.client_id, state.client_secret
        self.switches, self.calls, self.violations = state.switches, state.calls, state.violations
        self.secrets = state.secrets
        """The client secret, and every ticket, token and webhook session given out."""

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(10), "the emulator did not start"
        return self

    def __exit__(self, kind, error, trace):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        assert error or not self.violations, self.violations

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        app = application(self._state, self._gateway, self._rest, self._contacts)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = self._state.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        ready.set()
        await self._stop.wait()
        await self._gateway.drop()
        await runner.cleanup()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    # What people do and see

    @property
    def sockets(self):
        return len(self._gateway.links)

    def wait_connected(self, timeout=30):
        deadline = time.monotonic() + timeout
        while not self._gateway.serving():
            assert time.monotonic() < deadline, "no client connected"
            time.sleep(0.005)

    def say(self, conversation_id, staff_id, text, msg_id=None):
        """Returns the message's id once it is acknowledged. In a group, the bot's @ leaves a space."""
        return self._say(conversation_id, staff_id, text, msg_id)

    def say_voice(self, staff_id, data, recognition=""):
        content = {"downloadCode": self._state.download_code(data), "recognition": recognition, "duration": 3000}
        return self._send(None, staff_id, msgtype="audio", content=content)

    def say_file(self, staff_id, name, data):
        content = {"downloadCode": self._state.download_code(data), "fileName": name, "spaceId": "1", "fileId": "2"}
        return self._send(None, staff_id, msgtype="file", content=content)

    def quote_text(self, conversation_id, staff_id, quoted, text):
        return self._say(conversation_id, staff_id, text, **quotes.of_text(self._state, quoted))

    def quote_voice(self, conversation_id, staff_id, data, text, recognition=""):
        return self._say(conversation_id, staff_id, text, **quotes.of_voice(self._state, data, recognition))

    def quote_file(self, conversation_id, staff_id, name, data, text):
        return self._say(conversation_id, staff_id, text, **quotes.of_file(self._state, name, data))

    def quote(self, conversation_id, staff_id, bot_message, text):
        """`bot_message` is from `messages`."""
        return self._say(conversation_id, staff_id, text, **quotes.of_bot_message(self._state, bot_message))

    def _say(self, conversation_id, staff_id, text, msg_id=None, **quoting):
        content = {"content": f" {text}" if conversation_id else text}
        if quoting:
            content |= {"isReplyMsg": True, "repliedMsg": quoting.pop("repliedMsg")}
        return self._send(conversation_id, staff_id, msg_id, msgtype="text", text=content, **quoting)

    def _send(self, conversation_id, staff_id, msg_id=None, **fields):
        msg_id = msg_id or f"msg{uuid.uuid4().hex}"
        _expect_ok(self.deliver(conversation_id, staff_id, msgId=msg_id, **fields))
        return msg_id

    def deliver(self, conversation_id, staff_id, **fields):
        """Sends a message of any type, and returns its ACK. Without a staff id, the sender is an outsider."""
        session, now = self._state.new_secret(), time.time()
        expires = now + self.switches.webhook_seconds
        sender_id = f"$:LWCP_v1:${uuid.uuid5(uuid.NAMESPACE_OID, str(staff_id)).hex}"
        lapse = self.switches.webhook_lapses_after
        self._state.webhooks[session] = (
            conversation_id or staff_id or sender_id,
            expires if lapse is None else now + lapse,
        )
        payload = {
            "msgId": f"msg{uuid.uuid4().hex}",
            "createAt": int(now * 1000),
            "conversationId": conversation_id or f"cid{sender_id[-16:]}==",
            "conversationType": "2" if conversation_id else "1",
            "senderId": sender_id,
            "senderNick": f"昵称{staff_id or ''}",
            "senderCorpId": _CORP,
            "isAdmin": False,
            "chatbotUserId": BOT,
            "chatbotCorpId": _CORP,
            "robotCode": self.client_id,
            "sessionWebhook": f"{self.url}/robot/sendBySession?session={session}",
            "sessionWebhookExpiredTime": int(expires * 1000),
        }
        if staff_id:
            payload["senderStaffId"] = staff_id
        if conversation_id:
            assert fields["msgtype"] not in ("audio", "file", "video"), "a group never passes this type on"
            payload |= {"conversationTitle": "测试群", "isInAtList": True, "atUsers": [{"dingtalkId": BOT}]}
        payload |= fields
        if "messages" in self.switches.used_up:
            payload = {key: value for key, value in payload.items() if key not in ("text", "content")}
            payload |= {"errorCode": 20001, "errorMessage": "调用量已超出额度"}
        if self.switches.redelivers:
            self._run(self._gateway.push("CALLBACK", MESSAGES, payload, _ACK_SECONDS))
        return self._run(self._gateway.push("CALLBACK", MESSAGES, payload, _ACK_SECONDS))

    def click(self, card, label, staff_id):
        """`card` is from `messages`. An old copy still has its buttons, like a screen that has not refreshed."""
        assert label in card.buttons, f"{label} is not among {card.buttons}"
        action = card.actions[card.buttons.index(label)]
        if "url" in action:
            link = urlsplit(action["url"])
            assert link[:3] == ("dtmd", "dingtalkclient", "/sendMessage"), "this button only opens a page"
            if card.chat == staff_id or self.switches.link_buttons_mention:
                self.say(None if card.chat == staff_id else card.chat, staff_id, parse_qs(link.query)["content"][0])
        else:
            self._run(self._call_back(card.card, action["id"], staff_id))

    async def _call_back(self, name, button_id, staff_id):
        card = self._state.cards[name]
        assert card.get("callbackType") == "STREAM", "this card's clicks do not go to the stream"
        if card["cardTemplateId"] == PUBLIC_TEMPLATE:
            if not self.switches.public_template_clicks:
                return
            action = {"actionIds": [button_id], "params": {}}
        else:  # A template made as the set-up guide says.
            action = {"actionIds": ["node_1"], "params": {"zhaoban": button_id}}
        payload = {"type": "actionCallback", "outTrackId": name, "corpId": _CORP, "userId": staff_id}
        payload["content"] = json.dumps({"cardPrivateData": action})
        self._state.open_callbacks[name] += 1
        try:
            ack = await self._gateway.push("CALLBACK", CLICKS, payload, _CLICK_SECONDS)
        finally:
            self._state.open_callbacks[name] -= 1
        _expect_ok(ack)
        if "cardData" in (update := ack["data"]["response"] or {}):
            self._rest.change_card(name, update)

    def messages(self, chat):
        """What the bot has put in a group (by conversation id) or a 1:1 chat (by staff id), oldest first."""
        return list(self._state.chats[chat])

    def employ(self, staff_id, name, email="", departments=()):
        """Adds someone to the directory. A department inside another is written `华东/销售部`."""
        self._contacts.add(staff_id, name, email, departments)

    # What the platform does, and how it fails

    def push(self, kind, topic, data):
        """Sends any frame, subscribed to or not, and returns its ACK."""
        return self._run(self._gateway.push(kind, topic, data, _ACK_SECONDS, subscribed_only=False))

    def send_raw(self, text):
        self._run(self._gateway.send_raw(text))

    def disconnect(self):
        """Announces the end of each socket, delivers nothing more on it, and closes it 10 s later."""
        self._run(self._gateway.disconnect())

    def drop(self):
        self._run(self._gateway.drop())

    def go_silent(self):
        """Each socket stays open and answers nothing, not even a ping or a close."""
        self._run(self._gateway.go_silent())

    def cross_goodbye(self, payload):
        """This message is already on its way when the client next closes a socket."""
        self._gateway.crossing.append(payload)

    def go_deaf(self):
        """Each socket answers pings, and is given no more messages."""
        self._run(self._gateway.go_deaf())

    def rate_limit(self, times=1):
        """The next calls that have a rate limit, whichever they are, are told to slow down."""
        self._state.throttled += times

    def exhaust(self, *pools):
        """Uses up the month's `messages` or `calls`. Clearing `switches.used_up` begins a new month."""
        assert pools
        assert set(pools) <= {"messages", "calls"}
        self.switches.used_up.update(pools)

    def expire_token(self):
        self._state.token_expires = 0

    def expire_webhooks(self):
        self._state.webhooks.clear()

    def refuse(self, endpoint, code, status=400, times=1):
        """The next calls get this error: a number is an `errcode`, with HTTP 200, and a string is a `code`."""
        if isinstance(code, int):
            self.answer(endpoint, 200, {"errcode": code, "errmsg": "refused"}, times)
        else:
            self.answer(endpoint, status, {"code": code, "message": "refused", "requestid": "0"}, times)

    def answer(self, endpoint, status, body, times=1):
        self._state.faults[endpoint].extend([Fault("answer", status, body)] * times)

    def lose_answer(self, endpoint, times=1):
        """The next calls take effect, and then the line is cut."""
        self._state.faults[endpoint].extend([Fault("lose")] * times)

    def stall(self, endpoint):
        """The next call takes effect and is never answered."""
        self._state.faults[endpoint].append(Fault("stall"))


def _expect_ok(ack):
    assert ack["code"] == 200, ack
    assert "response" in ack["data"], ack
