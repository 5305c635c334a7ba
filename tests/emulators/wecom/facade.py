"""The emulator for tests: it runs in a thread, and each method blocks until WeCom has done its part.

A fault names a command (`aibot_send_msg`), an HTTP path (`message/send`), `download`, or `message` for whichever
reply or send comes next.
"""

import asyncio
import secrets
import threading
import time

from aiohttp import ClientSession, ClientTimeout, web

from tests.emulators.wecom import sealing
from tests.emulators.wecom.api import Api
from tests.emulators.wecom.chats import Chats
from tests.emulators.wecom.commands import Commands
from tests.emulators.wecom.gateway import Gateway
from tests.emulators.wecom.state import MEGABYTE, Callback, State


class WeComEmulator:
    """Leaving the `with` block fails if the client broke the protocol at any point."""

    def __init__(self, bot_name="照办"):
        self._state = state = State()
        self._chats = Chats(state)
        self._gateway, self._api = Gateway(state, Commands(state, self._chats)), Api(state, self._chats)
        self.bot_id, self.secret, self.bot_name = state.bot_id, state.secret, bot_name
        self.switches, self.calls, self.violations = state.switches, state.calls, state.violations
        self.secrets = state.secrets
        self.app = self._api.settings
        """The keys of `[wecom.app]`."""
        self.callback_url = None
        """Where the app's messages go. Set by `verify_callback`."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, kind, error, trace):
        self.drop()
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert error or not self.violations, self.violations

    async def _start(self):
        app = web.Application(client_max_size=32 * MEGABYTE)
        app.add_routes([web.get("/", self._gateway.connect), *self._api.routes()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url, self.api_url = f"ws://{host}", f"http://{host}"

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    # What people do and see

    def wait_connected(self, timeout=30):
        deadline = time.monotonic() + timeout
        while not self._gateway.serving():
            assert time.monotonic() < deadline, "no client subscribed"
            time.sleep(0.005)

    def meet(self, chatid, userid):
        """This person wrote to the bot there some day, so the bot may write first."""
        self._state.chat_types[chatid or userid] = 2 if chatid else 1

    def say(self, chatid, userid, text, msg_id=None, **fields):
        """Returns the message's id. WeCom waits for no acknowledgement, so the bot may not have it yet."""
        content = f"@{self.bot_name} {text}" if chatid else text
        return self.deliver(chatid, userid, msg_id, msgtype="text", text={"content": content}, **fields)

    def say_voice(self, userid, transcript):
        return self.deliver(None, userid, msgtype="voice", voice={"content": transcript})

    def say_file(self, userid, name, data):
        return self.deliver(None, userid, msgtype="file", file=self._offer(name, data))

    def quote_voice(self, chatid, userid, transcript, text):
        voice = {"content": transcript if self.switches.quoted_voice or not chatid else ""}
        return self.say(chatid, userid, text, quote={"msgtype": "voice", "voice": voice})

    def quote_file(self, chatid, userid, name, data, text):
        sender = "" if chatid and self.switches.group_file_without_sender else userid
        return self.say(chatid, sender, text, quote={"msgtype": "file", "file": self._offer(name, data)})

    def quote(self, chatid, userid, bot_message, text):
        if bot_message.files:
            return self.quote_file(chatid, userid, *bot_message.files[0], text)
        content = bot_message.source if self.switches.quote_as_source else bot_message.text
        return self.say(chatid, userid, text, quote={"msgtype": "text", "text": {"content": content}})

    def deliver(self, chatid, userid, msg_id=None, **fields):
        """Sends a message of any type."""
        assert not chatid or fields["msgtype"] in ("text", "mixed"), "a group never passes this type on"
        self.meet(chatid, userid)
        body = self._envelope(chatid, userid, msg_id) | fields
        self._run(self._gateway.push("aibot_msg_callback", body, Callback("message", chatid or userid, userid)))
        return body["msgid"]

    def click(self, message, label, userid):
        """`message` is from `messages`. An old copy still has its buttons, like a screen that has not refreshed."""
        assert label in message.buttons, f"{label} is not among {message.buttons}"
        key = message.actions[message.buttons.index(label)]["key"]
        if message.via == "app":
            code = self._state.new_secret()
            self._api.response_codes[code] = message.chat, message.card
            click = {"EventKey": key, "TaskId": message.card, "CardType": "button_interaction", "ResponseCode": code}
            self.tell_app(userid, MsgType="event", Event="template_card_event", **click)
        else:
            click = {"card_type": "button_interaction", "event_key": key, "task_id": message.card}
            chatid = message.chat if self._state.chat_types[message.chat] == 2 else None
            self.event(chatid, userid, "template_card_event", template_card_event=click)

    def event(self, chatid, userid, kind, **fields):
        body = self._envelope(chatid, userid, None) | {"create_time": int(time.time()), "msgtype": "event"}
        task_id = fields.get("template_card_event", {}).get("task_id")
        callback = Callback("click" if task_id else kind, chatid or userid, userid, task_id=task_id)
        self._run(self._gateway.push("aibot_event_callback", body | {"event": {"eventtype": kind, **fields}}, callback))

    def messages(self, chat):
        """What the bot has put in a group (by chat id or webhook name) or a 1:1 chat (by userid), oldest first."""
        return list(self._chats.shown[chat])

    def _envelope(self, chatid, userid, msg_id):
        body = {"msgid": msg_id or secrets.token_hex(16), "aibotid": self.bot_id, "from": {"userid": userid}}
        if self.switches.response_url:
            body["response_url"] = f"{self.api_url}/cgi-bin/aibot/response?response_code={self._state.new_secret()}"
        return body | ({"chattype": "group", "chatid": chatid} if chatid else {"chattype": "single"})

    def _offer(self, name, data):
        key, address = sealing.new_key(), self._state.new_secret()
        self.secrets.append(key)
        self._state.downloads[address] = name, sealing.encrypt(key, data), time.monotonic() + 300
        return {"url": f"{self.api_url}/download/{address}", "aeskey": key}

    # The self-built app and group webhooks

    def add_webhook(self, name):
        """Returns its address."""
        key = self._state.new_secret()
        self._api.webhooks[key] = name
        return f"{self.api_url}/cgi-bin/webhook/send?key={key}"

    def verify_callback(self, url):
        echo = str(secrets.randbits(63))
        sealed, query = self._seal(echo)
        assert self._run(_call("GET", url, 1, params=query | {"echostr": sealed})) == (200, echo)
        self.callback_url = url

    def tell_app(self, userid, **fields):
        """Posts a message or an event, up to four times. Returns whether it was taken."""
        head = {"ToUserName": self.app["corp_id"], "AgentID": self.app["agent_id"]}
        fields = head | {"FromUserName": userid, "CreateTime": int(time.time())} | fields
        if fields["MsgType"] != "event":
            fields.setdefault("MsgId", secrets.randbits(63))
        sealed, query = self._seal(_xml(fields))
        post = {"params": query, "data": _xml(head | {"Encrypt": sealed})}
        return any(self._run(_call("POST", self.callback_url, 5, **post))[0] == 200 for _ in range(4))

    def tell_app_voice(self, userid, audio):
        media_id = secrets.token_hex(12)
        self._api.voices[media_id] = audio
        return self.tell_app(userid, MsgType="voice", MediaId=media_id, Format="amr")

    def _seal(self, text):
        return sealing.seal(self.app["aes_key"], self.app["token"], self.app["corp_id"], text, str(int(time.time())))

    # How the platform fails

    def send_raw(self, text):
        self._run(self._gateway.serving().socket.send_str(text))

    def drop(self, cleanly=False):
        self._run(self._gateway.drop(cleanly))

    def kick(self):
        """As when another program subscribes with the same bot."""
        self._run(self._gateway.kick())

    def go_silent(self):
        """The socket stays open and answers nothing, not even a close."""
        self._gateway.serving().silent = True

    def unsubscribe(self):
        """The socket stays open, and WeCom forgets whose it is."""
        self._gateway.serving().subscribed = False

    def expire_replies(self):
        for callback in list(self._state.callbacks.values()):
            callback.at -= 86401

    def expire_downloads(self):
        self._state.downloads.clear()

    def expire_token(self):
        self._api.token_expires = 0

    def rate_limit(self, times=1):
        self.refuse("message", 846607, times)

    def refuse(self, name, code, times=1):
        self._state.faults[name].extend([code] * times)

    def lose_answer(self, name):
        """The next call takes effect, and then the line is cut."""
        self._state.faults[name].append("lose")

    def stall(self, command):
        """The next such command takes effect and is never acknowledged."""
        self._state.faults[command].append("stall")


def _xml(fields):
    return "<xml>" + "".join(f"<{name}><![CDATA[{value}]]></{name}>" for name, value in fields.items()) + "</xml>"


async def _call(method, url, seconds, **options):
    try:
        async with (
            ClientSession(timeout=ClientTimeout(seconds)) as http,
            http.request(method, url, **options) as answer,
        ):
            return answer.status, await answer.text()
    except TimeoutError:
        return None, ""
